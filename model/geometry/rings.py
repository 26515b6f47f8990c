"""The graph: vertices that each name a successor, so that they form closed rings.

A ring around a part has a positive area by the shoelace formula, and a ring around a hole a negative one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import contourpy
import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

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
        closed = np.pad(np.pad(phi, 1, mode="edge"), 1, constant_values=-1)
        lines = contourpy.contour_generator(axis, axis, closed, line_type="Separate").lines(0)
        rings = [np.clip(line[:-1], 0, size) for line in map(np.asarray, lines)]
        rings = sorted((ring for ring in rings if area(ring)), key=lambda ring: -abs(area(ring)))[:MAX_RINGS]
        spacing = max(spacing, sum(edge_lengths(ring).sum() for ring in rings) / MAX_VERTICES)
        counts = (max(MIN_VERTICES, round(edge_lengths(ring).sum() / spacing)) for ring in rings)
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
    def normals(self) -> np.ndarray:
        """Unit vectors that point out of the object."""
        behind2, behind, ahead, ahead2 = self.points[self.ahead(-2, -1, 1, 2)]
        tangent = 2 * (ahead - behind) + ahead2 - behind2
        return tangent[:, ::-1] * (1, -1) / np.hypot(*tangent.T).clip(1e-9)[:, None]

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
        successor = self.ahead(1)[0]
        successor[tails] = successor[tails[takes]]
        links = dict(zip(*(v[changed[self.ring]].tolist() for v in (self.ahead(0)[0], successor)), strict=True))
        rings += [self.points[cycle] for cycle in cycles(links) if len(cycle) >= 3]
        if rings:
            spacing = max(spacing, sum(edge_lengths(ring).sum() for ring in rings) / MAX_VERTICES)
        return self.of([subdivided(ring, spacing) for ring in rings])


def best_successors(scores: np.ndarray) -> np.ndarray:
    """The permutation with the highest total of directed scores, which always closes into rings."""
    return linear_sum_assignment(scores, maximize=True)[1]


def closed_successors(scores: np.ndarray) -> np.ndarray:
    """`best_successors` for every vertex at once. A cycle of under three joins another where that costs least."""
    scores = scores - 1e6 * np.eye(len(scores))
    successors = best_successors(scores)
    while len(short := min(cycles(dict(enumerate(successors.tolist()))), key=len)) < min(3, len(scores)):
        a, others = short[0], np.delete(np.arange(len(scores)), short)
        gains = scores[a, successors[others]] + scores[others, successors[a]] - scores[others, successors[others]]
        b = others[gains.argmax()]
        successors[[a, b]] = successors[[b, a]]
    return successors


def cycles(successors: dict[int, int]) -> list[list[int]]:
    """The rings of a permutation, each as its vertices in order."""
    unvisited, found = dict(successors), []
    while unvisited:
        found.append(cycle := [next(iter(unvisited))])
        while (following := unvisited.pop(cycle[-1])) != cycle[0]:
            cycle.append(following)
    return found


def bridged(rings: Sequence[np.ndarray]) -> np.ndarray:
    """Parts and holes as one polygon, tied together by bridges of no width."""
    joined = rings[0] if rings else np.empty((0, 2))
    for ring in rings[1:]:
        distances, nearest = KDTree(joined).query(ring)
        start = distances.argmin()
        joined = np.vstack([joined[: nearest[start] + 1], ring[start:], ring[: start + 1], joined[nearest[start] :]])
    return joined


def area(ring: np.ndarray) -> float:
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def edge_lengths(ring: np.ndarray) -> np.ndarray:
    return np.hypot(*np.diff(ring, axis=0, append=ring[:1]).T)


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
