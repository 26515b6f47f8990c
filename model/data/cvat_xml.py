"""The XML of CVAT's formats "CVAT for images" and "CVAT for video"."""

import itertools
import re
from collections.abc import Iterator
from xml.etree import ElementTree

from .instance import Instance, Picture
from .labels import LabelFile
from .shapes import Shape, instances_of

Frame = tuple[dict[str, str], list[ElementTree.Element]]  # an image's attributes, and its shapes


def read_cvat(root: ElementTree.Element, labels: LabelFile) -> list[Instance]:
    frames = [(image.attrib, [item for item in image if item.tag != "tag"]) for image in root.iterfind("image")]
    found, missing, numbers = list[Instance](), list[str](), itertools.count(1)
    for image, items in [*frames, *_keyframes(root, labels)]:
        if items and (file := labels.picture(image["name"], image.get("subset", ""))):
            size = (image["height"], image["width"]) if "height" in image else None
            picture, shapes = (
                Picture.of(image["name"], file, size, upright=True),
                [_shape(next(numbers), i) for i in items],
            )
            found += instances_of(shapes, picture, labels.left_out, labels.include_auto)
        elif items:
            missing.append(image["name"])
    labels.note_missing(missing, len(found))
    return found


def _keyframes(root: ElementTree.Element, labels: LabelFile) -> Iterator[Frame]:
    """The shapes of tracks, on the frames where they were drawn."""
    frames: dict[tuple[str, int], list[ElementTree.Element]] = {}
    for track in root.iterfind("track"):
        for item in (item for item in track if item.get("outside") != "1"):
            if item.get("keyframe") == "0":
                labels.left_out["shapes that CVAT interpolated"] += 1
            else:
                item.attrib = track.attrib | item.attrib
                frames.setdefault((track.get("subset", ""), int(item.attrib["frame"])), []).append(item)
    if frames and root.findtext("meta/*/mode") == "annotation":
        raise ValueError('"CVAT for video" does not name the pictures of this task. Export as "CVAT for images"')
    for (subset, number), items in sorted(frames.items()):
        yield {"name": f"frame_{number:06}", "subset": subset}, items


def _shape(number: int, item: ElementTree.Element) -> Shape:
    def values(*names: str) -> list[float]:
        return [float(word) for name in names for word in re.split("[,;]", item.attrib[name])]

    points = []
    if item.tag == "polygon":
        points = values("points")
    elif item.tag == "ellipse":
        x, y, across, down = values("cx", "cy", "rx", "ry")
        points = [x, y, x + across, y - down]
    elif item.tag == "mask":
        left, top, width, height = values("left", "top", "width", "height")
        points = [*values("rle"), left, top, left + width - 1, top + height - 1]
    group, layer = int(item.get("group_id", 0)) or None, int(item.get("z_order", 0))
    return Shape(number, item.tag, points, group, float(item.get("rotation", 0)), layer, item.get("source") == "auto")
