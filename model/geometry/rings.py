"""The graph: vertices that each name a successor, so that they form closed rings.

A ring around a part has a positive area by the shoelace formula, and a ring around a hole a negative one.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import contourpy
import cv2
import numpy as np

from .links import cycles
from .raster import around, rasterise

MIN_VERTICES = 8
MAX_VERTICES = 1500  # a longer outline spaces its vertices out
MAX_RINGS = 100  # the largest are kept


@dataclass(frozen=True)
class Rings:
    points: np.ndarray  # (N, 2), one ring after another
    sizes: np.ndarray  # (R,) vertices in each ring

    @classmethod
    def of(cls, rings: list[np.ndarray]) -> Self:
        return cls(np.concatenate([np.empty((0, 2)), *rings]), np.array([len(ring) for ring in rings], int))

    @classmethod
    def on_zero_level(cls, phi: np.ndarray, size: float, spacing: float) -> Self:
        """Evenly spaced rings where a square field that covers `[0, size]` changes sign."""
        centres = (np.arange(len(phi)) + 0.5) * size / len(phi)
        axis = np.array([-1e-3, 0, *centres, size, size + 1e-3])
        closed = cv2.copyMakeBorder(phi, 2, 2, 2, 2, cv2.BORDER_REPLICATE)
        closed[[0, -1]] = closed[:, [0, -1]] = -1
        rings = [np.clip(line[:-1], 0, size) for line in _zero_contours(axis, closed)]
        areas = np.abs([area(ring) for ring in rings])
        rings = [rings[index] for index in np.argsort(-areas, kind="stable")[:MAX_RINGS] if areas[index]]
        lengths = [edge_lengths(ring).sum() for ring in rings]
        spacing = max(spacing, sum(lengths) / MAX_VERTICES)
        counts = (max(MIN_VERTICES, round(length / spacing)) for length in lengths)
        return cls.of(list(map(evenly_spaced, rings, counts)))

    def each(self) -> list[np.ndarray]:
        return [self.points[start : start + size] for start, size in zip(self.starts, self.sizes, strict=True)]

    @cached_property
    def starts(self) -> np.ndarray:
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def ring(self) -> np.ndarray:
        """Each vertex's ring."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def areas(self) -> np.ndarray:
        return np.array([area(ring) for ring in self.each()])

    @cached_property
    def neighbours(self) -> np.ndarray:
        """(4, N): the indices of the two vertices behind each vertex, and of the two ahead."""
        return self.ahead(-2, -1, 1, 2)

    @property
    def successors(self) -> np.ndarray:
        return self.neighbours[2]

    @cached_property
    def normals(self) -> np.ndarray:
        """Unit vectors that point out of the object."""
        behind2, behind, ahead, ahead2 = self.points[self.neighbours]
        tangent = 2 * (ahead - behind) + ahead2 - behind2
        return tangent[:, ::-1] * (1, -1) / np.hypot(*tangent.T).clip(1e-9)[:, None]

    def moved_to(self, points: np.ndarray) -> Self:
        """The same links between other places. What depends on the links alone is not worked out again."""
        moved = type(self)(points, self.sizes)
        vars(moved).update(starts=self.starts, ring=self.ring, neighbours=self.neighbours)
        return moved

    def mask(self, size: int) -> np.ndarray:
        """The pixels that the rings hold, in a square crop."""
        return rasterise(self.each(), (size, size)).on_frame((size, size))

    def holds(self, point: np.ndarray) -> bool:
        rings = (ring.astype(np.float32) for ring in self.each())
        return sum(cv2.pointPolygonTest(ring, point.tolist(), False) > 0 for ring in rings) % 2 == 1

    def ahead(self, *steps: int) -> np.ndarray:
        """For each of `steps`, the index of the vertex so far along the ring from each vertex: (steps, N)."""
        start, size = self.starts[self.ring], self.sizes[self.ring]
        return start + (np.arange(len(self.points)) - start + np.array(steps)[:, None]) % size

    def relinked(self, tails: np.ndarray, takes: np.ndarray, keep: np.ndarray, spacing: float) -> Self:
        """The rings after vertex `tails[i]` takes over the successor of `tails[takes[i]]`.

        `takes` is a permutation. Rings that `keep` leaves out go, unless they are relinked, and so do cycles of
        under three vertices. Long edges get new vertices.
        """
        changed = np.isin(np.arange(len(self.sizes)), self.ring[tails[takes != np.arange(len(takes))]])
        rings = [ring for ring, stays in zip(self.each(), keep & ~changed, strict=True) if stays]
        successor = self.successors.copy()
        successor[tails] = successor[tails[takes]]
        links = dict(zip(*(v[changed[self.ring]].tolist() for v in (self.ahead(0)[0], successor)), strict=True))
        rings += [self.points[cycle] for cycle in cycles(links) if len(cycle) >= 3]
        if rings:
            spacing = max(spacing, sum(edge_lengths(ring).sum() for ring in rings) / MAX_VERTICES)
        return self.of([subdivided(ring, spacing) for ring in rings])


def _zero_contours(axis: np.ndarray, field: np.ndarray) -> list[np.ndarray]:
    """Closed lines in a field that is negative along its border. Only the positive cells' box is searched."""
    (rows, columns), _ = around(field > 0, margin=1)
    lines = contourpy.contour_generator(axis[columns], axis[rows], field[rows, columns], line_type="Separate").lines(0)
    return list(map(np.asarray, lines))


def distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(P, Q): from each of (P, 2) points to each of (Q, 2) others."""
    return np.hypot(points[:, :1] - others[:, 0], points[:, 1:] - others[:, 1])


def area(ring: np.ndarray) -> float:
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def edge_lengths(ring: np.ndarray) -> np.ndarray:
    return np.hypot(*(np.concatenate([ring[1:], ring[:1]]) - ring).T)


def evenly_spaced(ring: np.ndarray, count: int) -> np.ndarray:
    """So many vertices along the ring, starting from its first."""
    travelled = np.append(0, edge_lengths(ring).cumsum())
    stops = np.linspace(0, travelled[-1], count, endpoint=False)
    return np.column_stack([np.interp(stops, travelled, np.append(axis, axis[0])) for axis in ring.T])


def subdivided(ring: np.ndarray, spacing: float) -> np.ndarray:
    """The ring with more vertices on its long edges."""
    pieces = np.maximum(np.round(edge_lengths(ring) / spacing - 0.2), 1).astype(int)
    knots = np.append(0, pieces.cumsum())
    return np.column_stack([np.interp(np.arange(knots[-1]), knots, np.append(axis, axis[0])) for axis in ring.T])
