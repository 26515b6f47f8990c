"""LabelMe: the JSON of the desktop program, and the XML of the web tool, which CVAT exports too."""

import base64
import io
import math
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from PIL import Image

from .files import Embedded, plain
from .instance import Instance, Picture
from .labels import LabelFile
from .shapes import Shape, instances_of
from .tally import UNOUTLINED


def is_labelme(data: Any) -> bool:
    return isinstance(data, dict) and {"shapes", "imagePath"} <= data.keys()


def read_labelme(data: dict[str, Any], labels: LabelFile) -> list[Instance]:
    """Shapes with one label and one group are one object."""
    name, size = str(data["imagePath"]), (data.get("imageHeight"), data.get("imageWidth"))
    file = labels.files.beside(labels.path, name) or labels.files.namesake(labels.path)
    if not file and data.get("imageData"):
        file = Embedded(str(labels.file), base64.b64decode(data["imageData"]))
    if not file:
        raise labels.files.missing(name, labels.file)
    picture = Picture.of(str(labels.path.with_name(plain(name).name)), file, size if all(size) else None, upright=True)
    return instances_of(_shapes(data["shapes"]), picture, labels.left_out)


def read_labelme_xml(root: Element, labels: LabelFile) -> list[Instance]:
    """Pascal VOC's XML has the same root, and boxes alone."""
    objects = [item for item in root.iter("object") if item.findtext("deleted", "0").strip() != "1"]
    polygons = [
        item for item in objects if item.find("polygon/pt") is not None and item.findtext("type") != "bounding_box"
    ]
    labels.left_out[UNOUTLINED] += len(objects) - len(polygons)
    if not polygons:
        return []
    if not (picture := labels.namesake()):
        raise labels.files.missing(root.findtext("filename", "").strip(), labels.file)
    shapes = [
        Shape(
            number,
            "polygon",
            [float(point.findtext(axis, "")) for point in item.iterfind("polygon/pt") for axis in "xy"],
        )
        for number, item in enumerate(polygons, start=1)
    ]
    return instances_of(shapes, picture, labels.left_out)


def _shapes(items: list[dict[str, Any]]) -> Iterator[Shape]:
    for number, item in enumerate(items, start=1):
        kind, points = item.get("shape_type") or "polygon", np.ravel(item["points"]).astype(float).tolist()
        group = None if item.get("group_id") is None else (item.get("label"), item["group_id"])
        if kind == "circle":
            (x, y), radius = points[:2], math.dist(points[:2], points[2:])
            kind, points = "ellipse", [x, y, x + radius, y - radius]
        elif kind == "mask":
            patch = np.asarray(Image.open(io.BytesIO(base64.b64decode(item["mask"]))).convert("L")) > 0
            runs = np.diff(np.flatnonzero(np.diff(patch.ravel(), prepend=False)), prepend=0, append=patch.size)
            left, top = int(points[0]), int(points[1])
            points = [*runs.tolist(), left, top, left + patch.shape[1] - 1, top + patch.shape[0] - 1]
        yield Shape(number, kind, points, group)
