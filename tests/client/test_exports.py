"""One task, read from the server and from exports in the forms that people have them in, gives the same objects."""

import json
import unicodedata
import zipfile
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest
from drawings import ring_scene, split_scene, team_pictures

from splitgcn import InputError
from splitgcn.cli.cvat import _opened
from splitgcn.data.instance import run_lengths
from splitgcn.data.reading import read_instances

XML = (Path(__file__).parent / "recorded" / "annotations.xml").read_bytes()
BOXES = [(40, 35, 160, 91), (2, 1, 10, 8), (65, 25, 111, 111), (59, 41, 123, 79), (122, 35, 78, 91)]


def pictures(folder="images/", rename=lambda name: name):
    return {folder + rename(name): data for name, data in team_pictures().items()}


def coco(rename=lambda name: name, **sideways):
    """As CVAT's exporter writes it: a group is one annotation, and a mask is marked as a crowd."""
    images = [
        {"id": n, "file_name": rename(name), "width": 240, "height": 160} for n, name in enumerate(team_pictures())
    ]
    images[4] |= sideways
    ellipse = np.zeros((160, 240), bool)
    ellipse[41:120, 59:182] = True
    own = {"attributes": {"occluded": False}}
    annotations = [
        {"image_id": 0, "segmentation": [[40, 60, 104, 35, 104, 126, 40, 100], [122, 35, 201, 80, 122, 126]]} | own,
        {"image_id": 0, "segmentation": [[2, 1, 12, 1, 12, 9, 2, 9]]} | own,
        {"image_id": 1, "segmentation": run_lengths(ring_scene()[1]), "iscrowd": 1} | own,
        {"image_id": 1, "segmentation": run_lengths(~ring_scene()[1]), "iscrowd": 1},  # a real crowd
        {"image_id": 2, "segmentation": run_lengths(ellipse), "iscrowd": 1} | own,
        {"image_id": 2, "segmentation": [], "bbox": [5, 5, 25, 25]} | own,
        {"image_id": 4, "segmentation": [[122, 35, 201, 80, 122, 126]]} | own,
    ]
    data = {"images": images, "annotations": [item | {"id": n} for n, item in enumerate(annotations)]}
    return json.dumps(data, default=bytes.decode, ensure_ascii=False).encode()


def zipped(folder, files):
    with zipfile.ZipFile(folder / "export.zip", "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return folder / "export.zip"


def unzipped(folder, files):
    with zipfile.ZipFile(zipped(folder, files)) as archive:
        archive.extractall(folder / "export")
    return folder / "export"


def check(instances):
    assert [item.bbox for item in instances] == BOXES
    assert np.array_equal(instances[2].mask(), ring_scene()[1])
    assert np.array_equal(instances[0].picture.pixels(), split_scene()[0])
    assert np.abs(instances[4].picture.pixels() - split_scene(2)[0].astype(int)).mean() < 3


FORMS = {
    "a task's XML": lambda: {"annotations.xml": XML} | pictures(),
    "a project's XML": lambda: (
        {"annotations.xml": XML.replace(b"<image ", b'<image subset="Train" ')}
        | pictures("images/Train/")
        | dict.fromkeys(pictures("images/Test/"), b"")
    ),
    "frames named without an extension": lambda: {"annotations.xml": XML.replace(b'.png"', b'"')} | pictures(),
    "COCO 1.0": lambda: {"annotations/instances_default.json": coco()} | pictures("images/default/"),
    "an older COCO 1.0": lambda: {"annotations/instances_default.json": coco()} | pictures(),
    "byte-order marks": lambda: {"annotations.json": b"\xef\xbb\xbf" + coco()} | pictures(),
    "XML with a byte-order mark": lambda: {"annotations.xml": b"\xef\xbb\xbf" + XML} | pictures(),
    "zipped again on a Mac": lambda: (
        {"my task/annotations.xml": XML, "__MACOSX/my task/._annotations.xml": b"\0"}
        | pictures("my task/images/", lambda name: unicodedata.normalize("NFD", name))
    ),
    "accents": lambda: {"labels.json": coco(lambda name: "é" + name)} | pictures("e\u0301"),
    "paths from Windows": lambda: (
        {"annotations.json": coco(lambda name: "C:\\data\\" + name.replace("/", "\\"))} | pictures()
    ),
    "an unlabelled picture is missing": lambda: (
        {"annotations.xml": XML} | {name: data for name, data in pictures().items() if "empty" not in name}
    ),
}


@pytest.mark.parametrize("save", [zipped, unzipped])
@pytest.mark.parametrize("form", FORMS)
def test_exports(tmp_path, save, form):
    check(read_instances(save(tmp_path, FORMS[form]())))


@pytest.mark.parametrize("path", ["tasks/9", "tasks/9/jobs/9?frame=1", "projects/4"])
def test_the_server(cvat, path):
    with _opened(Namespace(data=f"{cvat.url}/{path}", auth="ann", org=None, include_auto=False)) as (_, instances):
        assert cvat.fetched == []
        check(instances)
        check(instances)
    assert cvat.fetched == [0, 4]


def test_honeypots_and_unreviewed_shapes_are_left_out(cvat):
    cvat.api["/api/tasks/9"]["validation_mode"] = "gt_pool"
    cvat.api["/api/tasks/9/validation_layout"] = {
        "mode": "gt_pool",
        "honeypot_frames": [1],
        "honeypot_real_frames": [4],
    }
    for shape in cvat.api["/api/tasks/9/annotations/"]["shapes"][1:3]:  # one part of a group, and a whole object
        shape["source"] = "auto"
    for include_auto, boxes in ((False, [BOXES[0], *BOXES[3:]]), (True, [*BOXES[:2], *BOXES[3:]])):
        with _opened(Namespace(data=f"{cvat.url}/tasks/9", auth="ann", org=None, include_auto=include_auto)) as opened:
            assert [item.bbox for item in opened[1]] == boxes


def test_labels_for_the_unturned_pixels_get_those(tmp_path):
    files = {"annotations.json": coco(width=160, height=240)} | pictures()
    assert read_instances(zipped(tmp_path, files))[-1].picture.pixels().shape == (240, 160, 3)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (lambda: pictures(), "has no labels"),
        (lambda: {"annotations.xml": XML}, "Save images"),
        (lambda: {"annotations.xml": XML[:900]} | pictures(), r"annotations\.xml cannot be used"),
        (lambda: {"annotations.xml": XML.replace(b'rle="48', b'rle="4800000000')} | pictures(), "mask on day 1/кольцо"),
        (lambda: {"annotations.xml": XML.replace(b"12.00,1.00", b"nan,1e30")} | pictures(), "polygon on day 1/a"),
        (lambda: {"annotations.xml": XML, "annotations/instances_a.json": coco()} | pictures(), "labelled twice"),
        (lambda: {"annotations.xml": XML.replace(b"day 1/a", b"a")} | pictures(), "could be images/day 1/.* or "),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_instances(zipped(tmp_path, files()))


def test_a_zip_writes_nothing(tmp_path):
    (inner := tmp_path / "inner").mkdir()
    check(read_instances(zipped(inner, {"annotations.xml": XML, "../escaped.txt": b"x"} | pictures())))
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["export.zip", "inner"]
