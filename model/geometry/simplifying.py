"""Fewer vertices, for polygons that people will edit by hand. Units are image pixels."""

from dataclasses import replace

import numpy as np
import shapely

from .outline import Outline, Part
from .region import GRID, honouring, on_grid

COARSEST = 0.2  # of a part's thickness: a wire or a tiny part gets a finer tolerance than was asked for
SHARPEST = 0.5  # 1 + the cosine of a corner's turn, from which on its vertex no longer follows its edges in full


def simplified(outline: Outline, tolerance: float, clicks: np.ndarray, frame: tuple[int, int]) -> Outline:
    """Valid polygons within about `tolerance` of the outline, which still honour the (K, 3) `clicks`."""
    if not tolerance or not outline.parts:
        return outline
    for attempt in tolerance * 0.5 ** np.arange(4):  # parts that lie close together may touch at first
        coarse = Outline(tuple(_simplified(part, attempt, frame) for part in outline.parts))
        if coarse.is_valid:
            return replace(outline, parts=on_grid(honouring(coarse.region, clicks), frame).parts)
    return outline


def _simplified(part: Part, tolerance: float, frame: tuple[int, int]) -> Part:
    """Douglas-Peucker picks the vertices, and so keeps corners. Then the edges move to keep the area."""
    polygon = shapely.Polygon(part.exterior, part.holes)
    thickness = 2 * polygon.area / polygon.length
    coarse = polygon.simplify(min(tolerance, COARSEST * thickness))
    picked = [np.array(ring.coords[:-1]) for ring in shapely.get_rings(coarse)]
    balanced = [_balanced(ring, fine.astype(float), frame) for ring, fine in zip(picked, part.rings, strict=True)]
    exterior, *holes = balanced if shapely.Polygon(balanced[0], balanced[1:]).is_valid else picked
    return Part(exterior, tuple(holes))


def _balanced(ring: np.ndarray, fine: np.ndarray, frame: tuple[int, int]) -> np.ndarray:
    """`ring` has some of `fine`'s vertices, so it cuts across every curve. Each edge moves to its curve's middle."""
    places = {point: place for place, point in enumerate(map(tuple, fine.tolist()))}
    starts = np.array([places[point] for point in map(tuple, ring.tolist())])
    ends, edges = np.roll(starts, -1), np.roll(ring, -1, axis=0) - ring

    swept = np.append(0, _cross(fine, np.roll(fine, -1, axis=0)).cumsum()) / 2  # the shoelace sum up to each vertex
    cut_off = swept[ends] - swept[starts] + swept[-1] * (ends <= starts) - _cross(ring, edges) / 2
    lengths = np.hypot(*edges.T).clip(GRID)
    normals = edges[:, ::-1] * (1, -1) / lengths[:, None]
    shifts = normals * (cut_off / lengths)[:, None]

    turns = np.sum(normals * np.roll(normals, 1, axis=0), axis=1)
    moved = ring + (shifts + np.roll(shifts, 1, axis=0)) / np.maximum(1 + turns, SHARPEST)[:, None]
    on_border = (ring == 0) | (ring == frame)
    return np.where(on_border, ring, np.round(moved / GRID) * GRID).clip(0, frame)


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]
