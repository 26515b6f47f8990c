import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from cvat_sdk.masks import decode_mask
from drawings import RING_BOX, SPLIT_BOX, SPLIT_EXTREMES, encoded, request, ring_scene, split_scene
from PIL import Image

import splitgcn.function.handler
from splitgcn import InputError
from splitgcn.evaluation.metrics import iou
from splitgcn.function import request as request_module
from splitgcn.geometry.masks import pieces
from splitgcn.geometry.raster import rasterise
from splitgcn.runtime.torch_runtime import _step

IMAGE, TRUTH = split_scene()
GOOD = request(IMAGE, SPLIT_BOX)


def masks(answer):
    return [decode_mask(shape["points"], image_width=240, image_height=160) for shape in answer["shapes"]]


def test_each_part_is_a_mask_shape_with_its_exact_polygon_beside_it(function):
    status, answer = function.call(GOOD)
    assert (status, sorted(answer)) == (200, ["polygons", "shapes"])
    assert [(shape["type"], shape["attributes"]) for shape in answer["shapes"]] == [("mask", [])] * 2
    assert iou(np.any(masks(answer), axis=0), TRUTH) > 0.94
    for mask, polygon in zip(masks(answer), answer["polygons"], strict=True):
        assert iou(mask, rasterise([np.array(polygon["exterior"])], mask.shape).on_frame(mask.shape)) > 0.999


@pytest.mark.parametrize("agent", [None, "curl/8.1", "CVAT/2.60.0", "CVAT/2.100.1.dev2027", "CVAT/3.0.0"])
def test_recent_and_unknown_callers_get_shapes(function, agent):
    assert function.call(GOOD, agent) == function.call(GOOD)


def test_older_releases_get_their_own_formats(function):
    whole = np.any(masks(function.call(GOOD)[1]), axis=0)
    answer = function.call(GOOD, "CVAT/2.59.1 python-requests/2.32")[1]
    left, top, right, bottom = answer["bounds"]
    assert "shapes" not in answer
    assert np.array_equal(answer["mask"], whole[top : bottom + 1, left : right + 1])
    assert iou(rasterise([np.array(answer["points"])], whole.shape).on_frame(whole.shape), whole) > 0.999
    assert np.array_equal(function.call(GOOD, "CVAT/2.4.3")[1]["mask"], whole)
    assert function.call(GOOD, "CVAT/2.2.0")[1] == answer["points"]


def test_the_environment_overrides_the_callers_version(start):
    assert "bounds" in start(cvat_version="2.30").call(GOOD)[1]
    with pytest.raises(InputError, match="SPLITGCN_CVAT_VERSION"):
        start(cvat_version="new")


def test_drags_move_the_nearest_vertices_in_turn(function):
    drags = [{"from": [201, 80], "to": [208, 80.5]}, {"from": [40, 80], "to": [33.25, 80]}]
    answer = function.call(GOOD | {"drags": drags})[1]
    vertices = [vertex for polygon in answer["polygons"] for vertex in polygon["exterior"]]
    assert all(drag["to"] in vertices for drag in drags)
    assert np.any(masks(answer), axis=0)[80, [30, 36, 205, 211]].tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    ("drags", "status"),
    [
        ("left", 400),
        ([[1, 2]], 400),
        ([{"to": [1, 2]}], 400),
        ([{"from": [1, 2], "to": ["a", 2]}], 400),
        ([{}] * 101, 413),
    ],
)
def test_malformed_drags_are_refused(function, drags, status):
    assert function.call(GOOD | {"drags": drags})[0] == status


def test_no_box_is_needed(function):
    assert function.call(GOOD | {"obj_bbox": []}) == (200, {"shapes": [], "polygons": []})
    image, truth = ring_scene()
    answer = function.call(request(image, RING_BOX, [(80, 80)]) | {"obj_bbox": []})[1]
    assert np.any(masks(answer), axis=0)[truth].mean() > 0.95


def test_polygons_are_fitted_unless_they_come_with_an_edit(function):
    given = [{"exterior": [[42.125, 80], [70, 47], [103, 38], [103, 122], [70, 113]], "holes": []}]
    asked = GOOD | {"obj_bbox": [], "polygons": given}
    assert len(function.call(asked)[1]["polygons"][0]["exterior"]) > 10
    (dragged,) = function.call(asked | {"drags": [{"from": [42, 80], "to": [40, 80]}]})[1]["polygons"]
    assert (dragged["exterior"][0], dragged["exterior"][2:4]) == ([40, 80], given[0]["exterior"][2:4])
    assert given[0] in function.call(asked | {"pos_points": [[160, 80]]})[1]["polygons"]


@pytest.mark.parametrize("seed", range(12))
def test_any_polygons_and_edits_get_an_answer_on_the_frame_or_a_refusal(function, seed):
    rng = np.random.default_rng(seed)
    rings = [
        rng.normal(rng.uniform(-60, 300, 2), rng.choice([0.3, 30, 1e7]), (rng.integers(3, 9), 2)) for _ in range(3)
    ]
    points = rng.uniform(0, (240, 160), (4, 2)).tolist()
    edit = [{}, {"pos_points": points[:2], "neg_points": points[2:]}, {"drags": [{"from": points[0], "to": points[1]}]}]
    status, answer = function.call(
        GOOD | {"polygons": [{"exterior": ring.tolist()} for ring in rings]} | edit[seed % 3]
    )
    assert status == 200 or "outside the 240 x 160 image" in answer["error"]
    for polygon in answer.get("polygons", []):
        assert np.min(polygon["exterior"]) >= -0.3 and np.all(np.array(polygon["exterior"]) <= (240.3, 160.3))


def test_the_last_of_many_drags_still_lands(function):
    drags = [{"from": [60 + step, 30], "to": [60 + step, 30 - step % 3]} for step in range(0, 100, 4)]
    answer = function.call(GOOD | {"drags": drags})[1]
    assert any(drags[-1]["to"] in polygon["exterior"] for polygon in answer["polygons"])


def test_delse_answers_four_clicks_without_a_box(start):
    delse, asked = start(method="delse"), GOOD | {"obj_bbox": [], "pos_points": SPLIT_EXTREMES}
    found = masks(delse.call(asked)[1])
    assert (len(found), iou(np.any(found, axis=0), TRUTH) > 0.94) == (2, True)
    assert not np.any(masks(delse.call(asked | {"neg_points": [[70, 80]]})[1]), axis=0)[80, 70]
    assert delse.call(asked | {"pos_points": SPLIT_EXTREMES[:3]})[0] == 422


def test_mask_output_is_one_shape_without_slits(function, start):
    masking, ring = start(output="mask"), request(ring_scene()[0], RING_BOX, negative=[(120, 80)])
    (mask,) = masks(masking.call(GOOD)[1])
    assert len(pieces(mask)) == 2
    assert [len(pieces(~masks(f.call(ring)[1])[0])) for f in (masking, function)] == [2, 1]
    assert len(function.call(ring)[1]["polygons"][0]["holes"]) == 1


def test_harmless_differences_change_nothing(function):
    expected, text = function.call(GOOD), json.dumps(GOOD).encode()
    assert function.call(text, content_type="application/json; charset=utf-8") == expected
    assert function.call(b"\xef\xbb\xbf" + text) == expected
    for change in [
        {"threshold": 0.5, "text_prompts": ["cat"], "weights": "/etc"},
        {"obj_bbox": GOOD["obj_bbox"][::-1]},
        {"pos_points": None, "neg_points": [[-5, 900]]},
        {"pos_points": [[9, 9]], "neg_points": [[9, 9]]},
        {"image": request(encoded(Image.fromarray(IMAGE).convert("RGBA"), "TIFF"), SPLIT_BOX)["image"]},
    ]:
        assert function.call(GOOD | change) == expected


@pytest.mark.parametrize("box", [(-50, -50, 900, 900), (100, 20, 101, 140), (70, 80, 70, 80), (240, 160, 240, 160)])
def test_odd_boxes_are_answered(function, box):
    assert function.call(request(IMAGE, box))[0] == 200
    status, answer = function.call(request(IMAGE, box, positive=[(70, 80)]))
    assert status == 200
    assert any(mask[80, 70] for mask in masks(answer))


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        (b"", 400, "not JSON"),
        (b"\xff{", 400, "not JSON"),
        (b"[" * 100_000, 400, "not JSON"),
        ([GOOD], 400, "JSON object"),
        ({"obj_bbox": GOOD["obj_bbox"]}, 400, "`image`"),
        (GOOD | {"polygons": "round"}, 400, "polygons must be"),
        (GOOD | {"polygons": [{"exterior": [[1, 2], [3, 4]]}]}, 400, "needs three"),
        (GOOD | {"polygons": [{"exterior": [[1, 2]] * 5001}]}, 413, "vertices"),
        (GOOD | {"polygons": [{"exterior": [[1, 2], [9, 4], [5, 9]]}], "pins": [3]}, 400, "a pin"),
        (GOOD | {"obj_bbox": [[1, 2]]}, 400, "two corners"),
        (GOOD | {"obj_bbox": [[1, 2], [3, "4"]]}, 400, "coordinate"),
        (GOOD | {"obj_bbox": [[500, 0], [600, 9]]}, 400, "outside"),
        (GOOD | {"pos_points": [[float("nan"), 2]]}, 400, "coordinate"),
        (GOOD | {"neg_points": "none"}, 400, "list of"),
        (GOOD | {"pos_points": [[1, 1]] * 257}, 413, "256"),
        (GOOD | {"image": "é"}, 415, "base64"),
        (GOOD | {"image": "aGVsbG8="}, 415, "none of JPEG"),
        (GOOD | {"image": "/etc/hostname"}, 415, "image"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_requests_get_a_status_and_a_logged_reason(function, body, status, reason):
    found, answer = function.call(body)
    assert found == status
    assert reason in answer["error"]
    assert json.loads(function.log.getvalue().splitlines()[-1])["with"]["reason"] == answer["error"]
    assert function.call(GOOD)[0] == 200
    assert GOOD["image"][100:140] not in function.log.getvalue()


def test_an_oversized_image_is_refused_before_decoding(function, monkeypatch):
    monkeypatch.setattr(request_module, "MAX_IMAGE_BYTES", 1000)
    assert function.call(GOOD | {"image": "?" * 2000})[0] == 413


def test_frames_that_differ_in_one_character_are_not_confused():
    first = request(encoded(IMAGE, "BMP"), SPLIT_BOX)["image"]
    second, frames = first[:5001] + ("A" if first[5001] != "A" else "B") + first[5002:], request_module.Frames()
    assert frames.get(first) is frames.get(first.encode().decode())
    assert (frames.get(first).pixels != frames.get(second).pixels).any()


def test_running_out_of_memory_is_an_error_and_not_an_answer(function, monkeypatch):
    def fail(pixels):
        raise torch.OutOfMemoryError("CUDA out of memory")

    body = request(split_scene(seed=77)[0], SPLIT_BOX)
    with monkeypatch.context() as patch:
        steps = function.context.user_data.predictor.segmenter.steps
        patch.setitem(steps, "encode", _step("encode", fail, torch.device("cpu")))
        assert function.call(body)[0] == 507
    assert "CUDA out of memory" in function.log.getvalue()
    assert len(function.call(body)[1]["shapes"]) == 2


def test_an_absent_gpu_is_logged_and_the_cpu_answers(start, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    function = start(device="cuda")
    assert "none is usable" in function.log.getvalue()
    assert len(function.call(GOOD)[1]["shapes"]) == 2


def test_requests_that_cvat_really_sent(function):
    recorded = json.loads(Path(__file__).with_name("recorded_requests.json").read_text())["requests"]
    box, clicked, undone = (
        function.call(sent["body"].encode(), sent["headers"]["User-Agent"], sent["headers"]["Content-Type"])[1]
        for sent in recorded
    )
    assert undone == box
    for answer in (box, clicked):
        left, right = sorted(shape["points"][-4:] for shape in answer["shapes"])
        np.testing.assert_allclose([left, right], [(20, 18, 51, 62), (61, 18, 100, 62)], atol=2)


def test_nuclio_can_import_the_handler_outside_its_package():
    spec = importlib.util.spec_from_file_location("handler", splitgcn.function.handler.__file__)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    assert module.init_context.__module__ == module.handler.__module__ == "handler"


def test_the_function_says_which_device_answers_and_why(function, start):
    asked = GOOD | {"report_device": True}
    assert function.call(asked)[1]["fallback"] is None and "device" not in function.call(GOOD)[1]
    if not torch.cuda.is_available():
        answer = start(device="cuda").call(asked)[1]
        assert (answer["device"], "none is usable" in answer["fallback"]) == ("cpu", True)
