"""One picture's two objects, in every format and as people really save it, give the same masks."""

import base64
import json
import logging

import numpy as np
import pytest
from drawings import encoded, painted, square
from PIL import Image

from splitgcn import InputError
from splitgcn.data.instance import run_lengths
from splitgcn.data.reading import read_instances
from splitgcn.data.run_lengths import parse_run_lengths

BOXES = [(30, 20, 90, 60), (150, 10, 210, 40)]
RINGS = [square(*box) for box in BOXES]
VALUES = np.zeros((160, 240), np.uint8)
VALUES[20:60, 30:90], VALUES[10:40, 150:210] = 1, 2
MASKS = [VALUES == 1, VALUES == 2]
IMAGE = painted(zip(MASKS, [(200, 50, 40), (40, 80, 190)], strict=True))
PICTURE = encoded(IMAGE, "JPEG")
RUNS = [run_lengths(mask)["counts"].decode() for mask in MASKS]


def text(value):
    return json.dumps(value).encode()


def coco(name="a.jpg", outlines=None, image=None, **more):
    outlines = outlines or [[ring.ravel().tolist()] for ring in RINGS]
    annotations = [{"id": 40 + n, "image_id": 1, "segmentation": item} | more for n, item in enumerate(outlines)]
    return text(
        {"images": [image or {"id": 1, "file_name": name, "height": 160, "width": 240}], "annotations": annotations}
    )


def with_runs(change, size=(160, 240)):
    return coco(outlines=[{"size": size, "counts": change(runs)} for runs in RUNS])


def labelme(**more):
    shapes = [{"label": "a", "points": ring.tolist(), "group_id": None, "shape_type": "polygon"} for ring in RINGS]
    box = {"label": "a", "points": [[0, 0], [9, 9]], "shape_type": "rectangle"}
    return text(
        {"shapes": [*shapes, box], "imagePath": "..\\pictures\\a.jpg", "imageHeight": 160, "imageWidth": 240} | more
    )


def paletted(values):
    image = Image.fromarray(values).convert("P")
    image.putpalette(np.random.default_rng(0).integers(256, size=768).tolist())
    return encoded(image)


def points(ring):
    return ";".join(f"{x},{y}" for x, y in ring)


def cvat_images(*polygons):
    return (
        f'<annotations><image name="a.jpg" width="240" height="160">{"".join(polygons)}</image></annotations>'.encode()
    )


def cvat_video(mode):
    states = [
        'frame="7" keyframe="1" outside="0"',
        'frame="8" keyframe="0" outside="0"',
        'frame="9" keyframe="1" outside="1"',
    ]
    tracks = ("".join(f'<polygon {state} points="{points(ring)}"/>' for state in states) for ring in RINGS)
    meta = f"<meta><task><mode>{mode}</mode></task></meta>"
    return f"<annotations>{meta}{''.join(f'<track>{track}</track>' for track in tracks)}</annotations>".encode()


YOLO = "\r\n".join("3 " + " ".join(map(str, (ring / (240, 160)).ravel())) for ring in RINGS).encode()
LABELME_XML = "".join(
    f"<object><polygon>{''.join(f'<pt><x>{x}</x><y>{y}</y></pt>' for x, y in ring)}</polygon></object>"
    for ring in RINGS
)
VOC_XML = b"<annotation><object><bndbox/></object></annotation>"
LVIS = {"id": 1, "coco_url": "http://images.example/val2017/a.jpg", "height": 160, "width": 240}
MASK_SHAPES = [
    {
        "shape_type": "mask",
        "points": [[x, y], [r - 1, b - 1]],
        "mask": base64.b64encode(encoded(np.ones((b - y, r - x), bool))).decode(),
    }
    for x, y, r, b in BOXES
]
FORMS = {
    "polygons in pairs": {"x.json": coco(outlines=[ring.tolist() for ring in RINGS])},
    "lists of polygons in pairs": {"x.json": coco(outlines=[[ring.tolist()] for ring in RINGS])},
    "bare polygons": {"x.json": coco(outlines=[ring.ravel().tolist() for ring in RINGS])},
    "runs in a list": {"x.json": coco(outlines=[[{"size": [160, 240], "counts": runs}] for runs in RUNS])},
    "runs as Python prints bytes": {"x.json": with_runs(lambda runs: str(runs.encode()))},
    "numbers as text": {"x.json": coco(iscrowd="0", id="ann-1", image_id="1")},
    "no size": {"x.json": coco(image={"id": 1, "file_name": "a.jpg"})},
    "another case": {"x.json": coco("A.JPG")},
    "UTF-16": {"x.json": coco().decode().encode("utf-16")},
    "clutter": {"x.json": coco(), "meta.json": b"[1]", ".ipynb_checkpoints/x.json": coco(), "classes.txt": b"dog"},
    "COCO with one split downloaded": {
        "annotations/instances_val2017.json": coco(),
        "annotations/person_keypoints_val2017.json": coco(),
        "annotations/captions_val2017.json": coco(segmentation=None, caption="two boxes"),
        "annotations/instances_train2017.json": coco("b.jpg"),
        "val2017/a.jpg": PICTURE,
    },
    "LVIS": {"lvis_v1_val.json": coco(image=LVIS), "val2017/a.jpg": PICTURE},
    "YOLO": {
        "labels/val/a.txt": b"\xef\xbb\xbf" + YOLO + b"\r\n0 0.5 0.5 0.1 0.1\r\n\r\n",
        "images/val/a.jpg": PICTURE,
        "images/train/a.jpg": b"",
    },
    "YOLO by split": {"valid/labels/a.txt": YOLO, "valid/images/a.jpg": PICTURE, "test/images/a.jpg": b""},
    "LabelMe": {"labels/a.json": labelme(), "pictures/a.jpg": PICTURE},
    "LabelMe with its picture inside": {"a.json": labelme(imageData=base64.b64encode(PICTURE).decode()), "b.jpg": b""},
    "LabelMe's masks": {"a.json": labelme(shapes=MASK_SHAPES)},
    "LabelMe's XML": {"a.xml": f"<annotation>{LABELME_XML}</annotation>".encode()},
    "LabelMe, and the same as YOLO": {"a.json": labelme(), "labels/a.txt": YOLO},
    "Pascal VOC": {
        "SegmentationObject/a.png": paletted(VALUES),
        "SegmentationClass/a.png": paletted(VALUES.clip(0, 1)),
        "Annotations/a.xml": VOC_XML,
        "JPEGImages/a.jpg": PICTURE,
    },
    "masks in colours": {"masks/a.png": encoded(np.uint8([(0, 0, 0), (0, 128, 0), (128, 0, 0)])[VALUES])},
    "masks in 16 bits": {"masks/train/a.png": encoded(VALUES * np.uint16(1000))},
    "masks in black and white": {"a_mask.png": encoded(VALUES > 0)},
    "CVAT for video": {"annotations.xml": cvat_video("interpolation"), "images/frame_000007.PNG": encoded(IMAGE)},
}


@pytest.fixture
def read(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("splitgcn"), "propagate", True)
    caplog.set_level(logging.INFO, "splitgcn")

    def read(files, source="", **options):
        has_picture = any(name.lower().endswith((".jpg", "7.png")) for name in files)
        for name, data in (files if has_picture else files | {"images/a.jpg": PICTURE}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(data)
        return read_instances(tmp_path / source, **options)

    return read


def check(instances):
    np.testing.assert_array_equal([item.mask() for item in sorted(instances, key=lambda item: item.bbox)], MASKS)
    assert np.abs(instances[0].picture.pixels() - IMAGE.astype(int)).mean() < 4


@pytest.mark.parametrize("form", FORMS)
def test_every_form(read, form, caplog):
    check(read(FORMS[form]))
    assert "took 2 objects on 1 pictures" in caplog.text


@pytest.mark.parametrize(
    ("form", "file"),
    [
        ("LVIS", "lvis_v1_val.json"),
        ("COCO with one split downloaded", "annotations/instances_val2017.json"),
        ("YOLO", "labels/val/a.txt"),
        ("LabelMe", "labels/a.json"),
    ],
)
def test_a_label_file_serves_as_well_as_its_folder(read, form, file):
    check(read(FORMS[form], file))


def test_every_batch_is_read(read):
    names = {"": "annotations.json", "b1/": "annotations.json", "b2/": "result.json"}
    files = {folder + name: coco() for folder, name in names.items()} | {f"{folder}a.jpg": PICTURE for folder in names}
    assert len({item.picture for item in read(files)}) == 3


def test_what_is_left_out_is_counted_with_its_reason(read, caplog):
    data = json.loads(coco())
    data["images"].append({"id": 2, "file_name": "gone.jpg"})
    more = [{"iscrowd": "1"}, {"segmentation": [], "bbox": [1, 1, 5, 5]}, {"image_id": 2}]
    data["annotations"] += [data["annotations"][0] | change for change in more]
    check(read({"x.json": text(data), "meta.json": b"{}"}))
    for words in ("1 crowd regions", "1 shapes without an outline", "missing, such as gone.jpg", "1 .json files of no"):
        assert words in caplog.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x.json": coco().replace(b"240}]", b'240}, {"id": 1, "file_name": "b.jpg"}]')}, "two images have the id 1"),
        ({"x.json": with_runs(lambda runs: runs[:20])}, "annotation 40 on a.jpg: its runs"),
        ({"x.json": with_runs(lambda runs: runs + "55")}, "annotation 40 on a.jpg: its runs cover"),
        ({"x.json": with_runs(lambda runs: runs, (240, 160))}, "annotation 40 on a.jpg: its mask is 160 x 240"),
        ({"x.json": with_runs(lambda runs: "b'" + runs)}, "annotation 40"),
        ({"x.json": coco(image_id=5)}, "annotation 40 is on the image 5"),
        ({"x.json": coco().replace(b"a.jpg", b"\xe9" * 99_999)}, "x.json is not UTF-8"),
        ({"x.json": coco()[:99]}, "x.json cannot be used"),
        ({"labels/a.txt": b"0 30 20 90 20 90 60"}, "line 1 has coordinates that are not from 0 to 1"),
        ({"masks/a.png": encoded(VALUES[:80])}, "a.jpg is 240 x 160, but its labels are for 240 x 80"),
        ({"Annotations/a.xml": VOC_XML}, "1 shapes without an outline"),
        ({"annotations.xml": cvat_video("annotation")}, 'Export as "CVAT for images"'),
    ],
)
def test_a_fault_is_named_in_one_line(read, files, message):
    with pytest.raises(InputError, match=message) as caught:
        read(files)
    assert len(str(caught.value)) < 500 and "\n" not in str(caught.value)


@pytest.mark.parametrize("seed", range(30))
def test_any_mask_comes_back_from_its_runs_and_no_cut_passes(seed):
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(1, 400, 2).tolist())
    mask = (rng.random(size[::-1]).reshape(-1).cumsum() * rng.choice([1e-4, 0.01, 1]) % 2 > 1).reshape(size, order="F")
    runs = run_lengths(mask)["counts"]
    assert parse_run_lengths({"size": size, "counts": runs.decode()}, size)["counts"] == runs
    with pytest.raises(ValueError, match="its runs"):
        parse_run_lengths({"size": size, "counts": runs.decode()[: rng.integers(len(runs))]}, size)


@pytest.mark.parametrize("orientation", [2, 3, 4])
@pytest.mark.parametrize("labelled_upright", [False, True])
def test_a_turn_that_keeps_the_size_is_told_by_the_edges(read, orientation, labelled_upright):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = np.flip(IMAGE, {2: 1, 3: (0, 1), 4: 0}[orientation]).copy() if labelled_upright else IMAGE
    check(read({"x.json": coco(), "a.jpg": encoded(stored, "JPEG", exif=exif)}))


def test_where_the_edges_do_not_tell_the_cause_is_named(read):
    exif = Image.Exif()
    exif[0x0112] = 3
    with pytest.raises(InputError, match="EXIF flips or turns"):
        read({"x.json": coco(), "a.jpg": encoded(painted([]), "JPEG", exif=exif)})


def test_a_higher_layer_takes_its_pixels_even_where_it_is_left_out(read):
    pole = f'<polygon points="{points(square(50, 0, 60, 160))}" z_order="1" source="auto"/>'
    box = '<box xtl="0" ytl="0" xbr="240" ybr="160" z_order="2"/>'
    files = {"annotations.xml": cvat_images(f'<polygon points="{points(RINGS[0])}" z_order="0"/>', pole, box)}
    (body,) = read(files)
    np.testing.assert_array_equal(body.mask(), MASKS[0] & (np.abs(np.arange(240) - 54.5) > 5))
    assert [item.bbox for item in read(files, include_auto=True)] == [body.bbox, (50, 0, 10, 160)]


def test_vocs_void_band_is_shared_between_the_object_and_its_ground(read):
    values = np.zeros((160, 240), np.uint8)
    values[18:62, 28:92], values[22:58, 32:88] = 255, 1
    (instance,) = read({"SegmentationObject/a.png": paletted(values)})
    assert np.count_nonzero(instance.mask() != MASKS[0]) <= 12  # its corners


def test_a_value_is_one_object_unless_the_masks_are_of_classes(read, tmp_path):
    split = VALUES * (np.abs(np.arange(240) - 54.5) > 5)
    assert len(read({"masks/a.png": encoded(split)})) == 2
    (tmp_path / "masks").rename(tmp_path / "class_masks")
    assert len(read({})) == 3
