"""Several rings as one polygon, for CVAT, whose polygons have neither holes nor parts."""

from collections.abc import Sequence

import numpy as np

from .outline import DECIMALS, Part
from .rings import area, distances


def bridged(rings: Sequence[np.ndarray]) -> np.ndarray:
    """The rings tied together by bridges of no width. The nearest is tied on first, which keeps the bridges short."""
    if not rings:
        return np.empty((0, 2))
    joined, loose = rings[0], list(rings[1:])
    gaps = [distances(ring, joined).min() for ring in loose]
    while loose:
        ring = loose.pop(index := int(np.argmin(gaps)))
        del gaps[index]
        start, nearest = divmod(int(distances(ring, joined).argmin()), len(joined))
        joined = np.vstack([joined[: nearest + 1], ring[start:], ring[: start + 1], joined[nearest:]])
        gaps = [min(gap, distances(other, ring).min()) for gap, other in zip(gaps, loose, strict=True)]
    return joined


def cvat_points(part: Part) -> list[float]:
    """A polygon shape's `points`. Its holes turn against its exterior, so that they are empty by either fill rule."""
    holes = [hole[::-1] if area(hole) * area(part.exterior) > 0 else hole for hole in part.holes]
    return bridged([part.exterior, *holes]).astype(float).round(DECIMALS).ravel().tolist()
