import copy

import cv2
import numpy as np
import pytest
from drawings import SPLIT_BOX, ring_scene, split_scene

from splitgcn import read_image
from splitgcn.client import uploads
from splitgcn.client.pending import pending
from splitgcn.evaluation.metrics import iou
from splitgcn.geometry.bridges import cvat_points
from splitgcn.geometry.raster import rasterise


@pytest.fixture
def convert(run, cvat):
    return lambda *words: run("convert-boxes", "--host", cvat.url, "--task", 10, "--auth", "ann", *words)


def polygons(cvat, frame):
    return [shape for shape in cvat.shapes if shape["type"] == "polygon" and shape["frame"] == frame]


def painted(shapes):
    return rasterise([np.reshape(shape["points"], (-1, 2)) for shape in shapes], (160, 240)).on_frame((160, 240))


def test_rectangles_gain_exact_grouped_polygons_and_stay(convert, cvat, predictor):
    before = copy.deepcopy(cvat.shapes)
    assert convert()[:2] == (0, "Rectangles: 5 converted, 1 on deleted frames, 1 tracks skipped\n")
    assert [shape | {"group": 0} for shape in cvat.shapes[: len(before)]] == [shape | {"group": 0} for shape in before]
    assert sorted(cvat.fetched) == [0, 1, 2, 4]
    for shape in cvat.shapes[len(before) :]:  # so an export counts each object once
        assert {other["type"] for other in cvat.shapes if other["group"] == shape["group"]} == {"polygon", "rectangle"}

    parts = predictor.predict(split_scene()[0], SPLIT_BOX).parts
    assert [shape["points"] for shape in polygons(cvat, 0)] == [cvat_points(part) for part in parts]
    for shape in polygons(cvat, 0):
        assert (shape["group"], shape["occluded"], shape["z_order"]) == (8, True, 2)
        assert (shape["label_id"], shape["attributes"]) == (before[0]["label_id"], before[0]["attributes"])
    assert [shape["group"] for frame in (1, 4) for shape in polygons(cvat, frame)] == [9, 7, 7]
    tilted = cv2.ellipse(np.zeros((160, 240), np.uint8), (120, 80), (70, 22), 30, 0, 360, 1, -1) > 0
    assert iou(painted(polygons(cvat, 2)), tilted) > 0.93
    assert iou(painted(polygons(cvat, 4)), split_scene()[1]) > 0.93  # the picture that is saved sideways


def test_a_hole_stays_open(convert, cvat):
    assert convert()[0] == 0
    assert iou(painted(polygons(cvat, 1)), ring_scene()[1]) > 0.94


def rectangles(shapes):
    return [shape["frame"] for shape in shapes if shape["type"] == "rectangle"]


@pytest.mark.parametrize("converted_before", [False, True])
def test_replacing_deletes_just_the_rectangles_that_have_their_polygons(convert, cvat, converted_before):
    cvat.shapes.append(cvat.shapes[-1] | {"id": 99, "frame": 4, "group": 7, "points": [300, 0, 400, 50]})
    assert not converted_before or convert()[0] == 0
    assert convert("--replace")[0] == 0
    assert (rectangles(cvat.shapes), len(polygons(cvat, 0))) == ([3, 4], 2)


def test_labels_are_chosen_by_name_and_one_for_rectangles_gets_no_polygon(convert, cvat):
    assert convert("--label", "dog") == (1, "", "splitgcn: there is no label 'dog'\n")
    cvat.labels[0]["type"] = "rectangle"
    assert "1 of other labels" in convert("--label", "thing")[1]
    assert not [shape for shape in cvat.shapes if shape["type"] == "polygon"]
    assert "1 converted" in convert()[1]
    assert {shape["label_id"] for shape in cvat.shapes if shape["type"] == "polygon"} == {12}


def test_replicas_are_converted_and_ground_truth_only_when_it_is_named(run, cvat):
    for number, kind in ((11, "consensus_replica"), (12, "ground_truth")):
        cvat.jobs.append({"id": number, "type": kind})
        cvat.api[f"/api/jobs/{number}/annotations/"] = {
            "shapes": copy.deepcopy(cvat.shapes[:1]),
            "tracks": [],
            "tags": [],
        }
    replica, truth = (cvat.api[f"/api/jobs/{number}/annotations/"]["shapes"] for number in (11, 12))
    status, out, _ = run("convert-boxes", f"{cvat.url}/projects/4?page=1", "--auth", "ann")
    assert (status, "add --job 12" in out, len(replica), len(truth)) == (0, True, 3, 1)
    assert run("convert-boxes", f"{cvat.url}/tasks/10/jobs/12", "--auth", "ann")[:2] == (0, "Rectangles: 1 converted\n")
    assert "no job 13" in run("convert-boxes", f"{cvat.url}/tasks/10", "--job", 13, "--auth", "ann")[2]


def test_an_interrupted_run_goes_on_and_a_finished_one_adds_nothing(convert, cvat, monkeypatch):
    monkeypatch.setattr(uploads, "SAVE_SECONDS", -1)
    cvat.writes_left = 5  # two frames, and the third one's group without its polygons
    status, _, err = convert()
    assert (status, "may not" in err) == (1, True)
    cvat.writes_left = 99
    polygons(cvat, 0)[0]["points"][0] += 3  # someone has corrected it since
    assert "3 converted, 2 had an outline already" in convert()[1]
    finished, cvat.fetched = copy.deepcopy(cvat.shapes), []
    assert "5 had an outline already" in convert()[1]
    assert (cvat.shapes, cvat.fetched) == (finished, [])


def test_a_dry_run_only_draws(convert, cvat, tmp_path):
    cvat.writes_left = 0
    assert convert("--dry-run")[0] == 0
    assert len(list((tmp_path / "previews").iterdir())) == 4
    changed = np.abs(read_image("previews/task-10-frame-000000.jpg") - split_scene()[0].astype(int)).max(axis=2) > 20
    assert changed[80, [10, 70, 112, 160]].tolist() == [False, True, False, True]


def test_a_damaged_frame_and_a_box_off_its_frame_cost_only_themselves(convert, cvat):
    cvat.frames[0] = b"not a picture"
    next(shape for shape in cvat.shapes if shape["frame"] == 1)["points"] = [300, 0, 400, 50]
    _, out, err = convert()
    assert "3 converted" in out and "1 on frames that cannot be read" in out and "1 with nothing found" in out
    assert "frame 0 of task 10" in err


def test_credentials_come_from_the_environment_and_are_never_shown(run, cvat, monkeypatch):
    words = "convert-boxes", "--host", cvat.url, "--task", 404
    monkeypatch.setenv("CVAT_ACCESS_TOKEN", "token")
    assert "no such thing" in run(*words)[2]
    monkeypatch.setenv("CVAT_ACCESS_TOKEN", "s3cret")
    monkeypatch.setenv("PASS", "s3cret")
    for more, message in [
        ((), "did not accept"),
        (("--auth", "ann"), "did not accept"),
        (("--host", cvat.url.replace("//", "//ann:s3cret@")), "leave the user"),
    ]:
        status, out, err = run(*words, *more)
        assert (status, message in err, "s3cret" in out + err) == (1, True, False)


def shape(kind, points, **others):
    return {"type": kind, "points": points, "group": 0, "label_id": 1, "rotation": 0, "source": "manual"} | others


BIG, SMALL = shape("rectangle", [0, 0, 100, 100]), shape("rectangle", [10, 10, 30, 30])


@pytest.mark.parametrize(
    ("outlines", "left"),
    [
        ([], [BIG, SMALL]),
        ([shape("polygon", [10, 10, 30, 10, 30, 30], source="auto")], [BIG]),
        ([shape("polygon", [10, 10, 30, 10, 30, 30], label_id=2)], [BIG, SMALL]),
        ([shape("mask", [0, 400, 10, 10, 29, 29])], [BIG]),
        ([shape("polygon", [50, 50, 70, 50, 70, 70])], [BIG, SMALL]),
        ([shape("polygon", [0, 0, 9, 0, 9, 9], group=3), shape("polygon", [90, 90, 99, 90, 99, 99], group=3)], [SMALL]),
    ],
)
def test_an_outline_accounts_for_its_own_rectangle_alone(outlines, left):
    assert pending([BIG, SMALL, *outlines]) == left
    assert pending(outlines) == []
