"""Polygons that a caller gives, checked and repaired into an outline."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from ..errors import InputError, LimitError
from .editing import like
from .outline import Outline, Part
from .prompt import FARTHEST, parse_numbers
from .region import repaired

MAX_VERTICES = 5000
MAX_RINGS = 500
MAX_NEAR_EDGES = 50_000  # pairs of edges whose boxes overlap. Repairing more crossings would take long
FORM = '[{"exterior": [[x, y], ...], "holes": [[[x, y], ...], ...]}, ...]'


def parse_polygons(value: Any) -> Outline:
    """An outline from the form of `Outline.to_json`, in which `holes` may be missing."""
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value[: MAX_RINGS + 1]):
        raise InputError(f"the polygons must be {FORM}")
    _check_size(len(value), 0)
    if not all(isinstance(item.get("holes") or [], list) for item in value):
        raise InputError(f"the polygons must be {FORM}")
    return checked(Outline(tuple(Part(item.get("exterior"), tuple(item.get("holes") or ())) for item in value)))


def checked(outline: Outline) -> Outline:
    """The outline with float32 rings. Valid polygons keep every vertex, and others are repaired."""
    if not isinstance(outline, Outline):
        raise InputError(f"the outline must be an Outline, not {type(outline).__name__}")
    rings = outline.rings
    if not all(isinstance(ring, list | tuple) or (isinstance(ring, np.ndarray) and ring.ndim) for ring in rings):
        raise InputError("each of a polygon's rings must be a list of [x, y]")
    _check_size(len(rings), sum(map(len, rings)))
    parts = tuple(Part(_ring(part.exterior), tuple(map(_ring, part.holes))) for part in outline.parts)
    outline = replace(outline, parts=parts)
    if outline.is_valid:
        return outline
    if _near_edges(outline.rings) > MAX_NEAR_EDGES:
        raise InputError("the polygons cross themselves too often to be repaired")
    if not (parts := repaired(outline).parts):
        raise InputError("the polygons enclose nothing")
    return replace(outline, parts=parts)


def on_frame(outline: Outline, frame: tuple[int, int]) -> Outline:
    """A valid outline, without what lies off a frame of `(width, height)`."""
    if all(ring.min() >= 0 and np.all(ring <= frame) for ring in outline.rings):
        return outline
    if not (parts := like(outline, outline.region.intersection(shapely.box(0, 0, *frame))).parts):
        raise InputError(f"the polygons lie outside the {frame[0]} x {frame[1]} image")
    return replace(outline, parts=parts)


def _check_size(rings: int, vertices: int) -> None:
    if rings > MAX_RINGS:
        raise LimitError(f"there are {rings} polygons and holes, and the limit is {MAX_RINGS}")
    if vertices > MAX_VERTICES:
        raise LimitError(f"the polygons have {vertices} vertices, and the limit is {MAX_VERTICES}")


def _ring(points: Any) -> np.ndarray:
    """Without a repeated last vertex."""
    if not isinstance(points, np.ndarray):
        if not all(isinstance(point, list | tuple | np.ndarray) and len(point) == 2 for point in points):
            raise InputError("each of a polygon's rings must be a list of [x, y]")
        points = parse_numbers([cell for point in points for cell in point], "a polygon")
    elif points.dtype.kind not in "iuf" or points.shape[1:] != (2,) or not np.all(np.abs(points) < FARTHEST):
        raise InputError("each of a polygon's rings must be an (N, 2) array of coordinates")
    ring = points.astype(np.float32)
    if len(ring) > 1 and np.array_equal(ring[0], ring[-1]):
        ring = ring[:-1]
    if len(ring) < 3:
        raise InputError(f"a polygon has {len(ring)} vertices, and needs three")
    return ring


def _near_edges(rings: list[np.ndarray]) -> int:
    edges = np.concatenate([np.stack([ring, np.roll(ring, -1, axis=0)], axis=1) for ring in rings])
    tree, count = shapely.STRtree(lines := shapely.linestrings(edges)), 0
    for start in range(0, len(lines), 100):
        if (count := count + tree.query(lines[start : start + 100]).shape[1]) > MAX_NEAR_EDGES:
            break
    return count
