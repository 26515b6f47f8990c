"""Drawn shapes as objects: CVAT's, from its XML and its REST API alike, and those of formats with fewer kinds."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask
from shapely import Point, affinity

from .instance import Instance, Picture, from_polygons, run_lengths
from .tally import AUTO, EMPTY, UNOUTLINED, Tally

OUTLINED = ("polygon", "mask", "ellipse")


@dataclass(frozen=True)
class Shape:
    """`points` are as in CVAT's REST API."""

    id: int
    kind: str  # only those in OUTLINED make objects
    points: Sequence[float]
    group: Hashable = None
    rotation: float = 0
    layer: int = 0
    is_auto: bool = False  # a model made it, and nobody has changed it


def instances_of(
    shapes: Iterable[Shape], picture: Picture, left_out: Tally, include_auto: bool = False
) -> list[Instance]:
    """One object for each group on a picture, and one for each shape outside a group.

    As in CVAT's export of masks, a shape does not have the pixels that a shape on a higher layer covers.
    """
    drawn = []
    for shape in shapes:
        try:
            if shape.kind in OUTLINED and (segmentation := _segmentation(shape, picture.size)):
                drawn.append((shape, Instance.of(shape.id, picture, segmentation)))
            else:
                left_out[EMPTY if shape.kind in OUTLINED else UNOUTLINED] += 1
        except ValueError as error:
            raise ValueError(f"a {shape.kind} on {picture.name}: {error}") from error

    groups: dict[Hashable, list[tuple[Shape, Any]]] = {}
    for shape, part in drawn:
        above = [other.segmentation for higher, other in drawn if higher.layer > shape.layer]
        visible = part.segmentation
        if above:
            visible = run_lengths(part.mask() & ~Instance.of(0, picture, coco_mask.merge(above)).mask())
        groups.setdefault((shape.id,) if shape.group is None else shape.group, []).append((shape, visible))
    found = []
    for parts in groups.values():
        if not include_auto and all(shape.is_auto for shape, _ in parts):
            left_out[AUTO] += 1
        else:
            whole, coarse = coco_mask.merge([part for _, part in parts]), any(s.kind != "mask" for s, _ in parts)
            found.append(Instance.of(parts[0][0].id, picture, whole, coarse=coarse))
    return found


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
