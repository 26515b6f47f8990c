"""Fewer vertices, for polygons that people will edit by hand. Units are image pixels."""

from dataclasses import replace

import cv2
import numpy as np
import shapely

from .outline import Outline, Part
from .region import GRID, honouring, on_grid
from .rings import area, distances, edge_lengths

COARSEST = 0.2  # of a part's thickness: a wire or a tiny part gets a finer tolerance than was asked for
CORNER = 2.5  # spacings of a dense ring: how far from a corner it may be rounded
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


def thinned(ring: np.ndarray, tolerance: float, frame: tuple[int, ...]) -> np.ndarray:
    """A dense, evenly spaced ring with few vertices on its straight edges, and its corners made sharp."""
    lengths = edge_lengths(ring)
    tolerance = min(tolerance, COARSEST * abs(2 * area(ring)) / max(lengths.sum(), GRID))
    fine = ring.astype(np.float32)
    picked = cv2.approxPolyDP(fine, tolerance, True)[:, 0]
    if len(picked) < 3:
        return ring
    return _sharpened(_balanced(picked, fine, frame), float(np.median(lengths)))


def _simplified(part: Part, tolerance: float, frame: tuple[int, int]) -> Part:
    """Douglas-Peucker picks the vertices, and so keeps corners. Then the edges move to keep the area."""
    polygon = shapely.Polygon(part.exterior, part.holes)
    thickness = 2 * polygon.area / polygon.length
    coarse = polygon.simplify(min(tolerance, COARSEST * thickness))
    picked = [np.array(ring.coords[:-1], np.float32) for ring in shapely.get_rings(coarse)]
    balanced = [_balanced(ring, fine, frame) for ring, fine in zip(picked, part.rings, strict=True)]
    exterior, *holes = balanced if shapely.Polygon(balanced[0], balanced[1:]).is_valid else picked
    return Part(exterior, tuple(holes))


def _balanced(picked: np.ndarray, fine: np.ndarray, frame: tuple[int, ...]) -> np.ndarray:
    """`picked` has some of `fine`'s vertices, so it cuts across every curve. Each edge moves to its curve's middle."""
    starts = np.flatnonzero(np.isin(fine @ (1, 1j), picked @ (1, 1j)))
    ring, fine = fine[starts].astype(float), fine.astype(float)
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


def _sharpened(ring: np.ndarray, spacing: float) -> np.ndarray:
    """Where a few short edges cut the corner between two long ones, the long ones are drawn out until they meet."""
    edges, lengths = np.roll(ring, -1, axis=0) - ring, edge_lengths(ring)
    long = np.flatnonzero(lengths > 2 * CORNER * spacing)
    if len(long) < 2:
        return ring
    following = np.roll(long, -1)
    firsts = (long + 1) % len(ring)  # the corner's vertices run from `firsts` to `following`
    before, after = (edges[index] / lengths[index, None] for index in (long, following))
    across, turns = ring[following] - ring[firsts], _cross(before, after)
    turns = np.where(np.abs(turns) > 0.3, turns, np.nan)
    forwards, backwards = _cross(across, after) / turns, _cross(before, across) / turns
    counts, reach = (following - firsts) % len(ring), CORNER * spacing
    is_corner = (counts <= 2 * CORNER) & (np.maximum(np.abs(forwards), np.abs(backwards)) < reach)

    ring, kept = ring.copy(), np.ones(len(ring), bool)
    for index in np.flatnonzero(is_corner & (counts > 0)).tolist():
        corner, cut = (
            ring[firsts[index]] + forwards[index] * before[index],
            np.arange(counts[index] + 1) + firsts[index],
        )
        if distances(ring[cut % len(ring)], corner[None]).min() < spacing:  # or it is a curve, and meant
            ring[firsts[index]], kept[cut[1:] % len(ring)] = corner, False
    return ring[kept] if kept.sum() >= 3 else ring


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]
