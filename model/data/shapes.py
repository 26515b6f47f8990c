"""CVAT's shapes as objects, for its XML and its REST API alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask
from shapely import Point, affinity

from .instance import Instance, Picture, from_polygons, run_lengths

OUTLINED = ("polygon", "mask", "ellipse")


@dataclass(frozen=True)
class Shape:
    """`points` are as in the REST API."""

    id: int
    kind: str  # one of OUTLINED
    points: Sequence[float]
    group: int = 0  # 0 for none
    rotation: float = 0


def instances_of(shapes: Iterable[Shape], picture: Picture) -> list[Instance]:
    """One object for each group on a picture, and one for each shape outside a group."""
    groups: dict[object, list[tuple[int, Any]]] = {}
    for shape in shapes:
        try:
            if segmentation := _segmentation(shape, picture.size):
                groups.setdefault(shape.group or (shape.id,), []).append((shape.id, segmentation))
        except ValueError as error:
            raise ValueError(f"a {shape.kind} on {picture.name}: {error}") from error
    return [
        Instance.of(parts[0][0], picture, coco_mask.merge([part for _, part in parts])) for parts in groups.values()
    ]


def _segmentation(shape: Shape, size: tuple[int, int]) -> dict[str, Any] | None:
    if shape.kind == "polygon":
        return from_polygons([shape.points], size)
    if shape.kind == "ellipse":
        x, y, right, top = shape.points
        ellipse = affinity.rotate(affinity.scale(Point(x, y).buffer(1), right - x, y - top), shape.rotation)
        return from_polygons([np.ravel(ellipse.exterior.coords)], size)
    *runs, left, top, right, bottom = map(round, shape.points)
    height, width = bottom + 1 - top, right + 1 - left
    if min(left, top) < 0 or sum(runs) != height * width or height * width > 4 * size[0] * size[1]:
        raise ValueError("its runs do not fill its bounds")
    mask = np.zeros(size, np.uint8, order="F")
    window = mask[top : bottom + 1, left : right + 1]
    window[:] = np.repeat(np.arange(len(runs)) % 2, runs).reshape(height, width)[: len(window), : window.shape[1]]
    return run_lengths(mask)
