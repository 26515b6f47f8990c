"""The XML of CVAT's format "CVAT for images"."""

import itertools
import re
from collections.abc import Callable
from xml.etree import ElementTree

from .instance import File, Instance, Picture
from .shapes import OUTLINED, Shape, instances_of


def parse_cvat(text: bytes, find: Callable[[str, str], File]) -> list[Instance]:
    """The objects. `find` takes a picture's name and its subset."""
    root, found, numbers = ElementTree.fromstring(text), [], itertools.count(1)
    if root.find("image") is None and root.find("track") is not None:
        raise ValueError('it is "CVAT for video". Export as "CVAT for images" or "COCO 1.0"')
    for image in root.iterfind("image"):
        if shapes := [_shape(next(numbers), item) for item in image if item.tag in OUTLINED]:
            name, size = image.attrib["name"], (int(image.attrib["height"]), int(image.attrib["width"]))
            found += instances_of(shapes, Picture(name, find(name, image.get("subset", "")), size))
    return found


def _shape(number: int, item: ElementTree.Element) -> Shape:
    def values(*names: str) -> list[float]:
        return [float(word) for name in names for word in re.split("[,;]", item.attrib[name])]

    if item.tag == "polygon":
        points = values("points")
    elif item.tag == "ellipse":
        x, y, across, down = values("cx", "cy", "rx", "ry")
        points = [x, y, x + across, y - down]
    else:
        left, top, width, height = values("left", "top", "width", "height")
        points = [*values("rle"), left, top, left + width - 1, top + height - 1]
    return Shape(number, item.tag, points, int(item.get("group_id", 0)), float(item.get("rotation", 0)))
