"""Moving one vertex of an outline, and its neighbours with it. Every vertex keeps its index. Units are image pixels."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import shapely
from numpy.typing import ArrayLike

from ..errors import InputError
from .outline import Outline, Part
from .prompt import parse_point
from .region import enclosed, repaired
from .rings import area, distances, edge_lengths

REACHES = (1.5, 4.0)  # of the plain fall-offs that compete with the network's curve, in lengths of the drag
FURTHEST = 1.5  # lengths of the drag: how far the network's curve may take the outline
WIDEST = 8  # and how far from the vertex it may change it
PINNED = 0.01  # a vertex this near to a pin is the one that was dragged there, but for rounding
SPARSEST = 1 / 10  # of a ring's length: a neighbour that is further off does not follow a short drag


@dataclass(frozen=True)
class Drag:
    outline: Outline
    ring: int  # among `outline.rings`
    vertex: int
    to: np.ndarray
    frame: tuple[int, ...]  # width, height

    @classmethod
    def of(
        cls, outline: Outline, part: int, hole: int | None, vertex: int, to: ArrayLike, frame: tuple[int, ...]
    ) -> Self:
        """Checked, and with `to` brought onto the frame."""
        _check(part, len(outline.parts), "part")
        if hole is not None:
            _check(hole, len(outline.parts[part].holes), "hole")
        ring = sum(len(earlier.rings) for earlier in outline.parts[:part]) + (0 if hole is None else hole + 1)
        _check(vertex, len(outline.rings[ring]), "vertex")
        return cls(
            outline, ring, vertex, parse_point(to, "`to`").clip(0, frame).astype(np.float32).astype(float), frame
        )

    @cached_property
    def points(self) -> np.ndarray:
        """The vertex's ring, starting from it."""
        return np.roll(self.outline.rings[self.ring].astype(float), -self.vertex, axis=0)

    @cached_property
    def sides(self) -> list[np.ndarray]:
        """Going forwards and going backwards: the indices in `points` up to the first vertex that must stay."""
        stays = distances(self.points, np.reshape(self.outline.pins, (-1, 2))).min(axis=1, initial=1) < PINNED
        stays[[0, len(stays) // 2]] = False, True
        orders = (way * np.arange(len(stays)) % len(stays) for way in (1, -1))
        return [order[: stays[order].argmax() + 1] for order in orders]

    def by_rule(self, reach: float) -> Outline:
        """Without a network: the neighbours follow less and less, up to `reach` pixels along the ring."""
        return self._best([self._fallen_off(reach)], None)

    def towards(self, proposal: list[np.ndarray], tolerance: float) -> Outline:
        """The neighbours follow the network's `proposal` as far as it parts from the outline by over `tolerance`."""
        length = float(np.hypot(*(self.to - self.points[0])))
        candidates = [self._fallen_off(reach * length + 2 * tolerance) for reach in REACHES]
        is_hole = not any(part.exterior is self.outline.rings[self.ring] for part in self.outline.parts)
        if alike := [ring for ring in proposal if (area(ring) < 0) == is_hole]:
            nearest = min(alike, key=lambda ring: distances(ring, self.to[None]).min())
            spliced = self._spliced(nearest if area(nearest) * area(self.points) > 0 else nearest[::-1], tolerance)
            if self._is_modest(spliced, length + 2 * tolerance):
                candidates.insert(0, spliced)
        return self._best(candidates, enclosed(proposal))

    def _fallen_off(self, reach: float) -> np.ndarray:
        """On a sparse ring it reaches past the next vertices, unless those are as far off as a rectangle's corners."""
        edges = edge_lengths(self.points)
        nearby = [edge for edge in (edges[0], edges[-1]) if reach and edge < SPARSEST * edges.sum()]
        return _pulled(self.points, self.sides, self.to, max(reach, 1.35 * max(nearby, default=0)))

    def _is_modest(self, moved: np.ndarray, length: float) -> bool:
        """Whether the nearest neighbours follow, distant ones stay, and none moves much further than `length`."""
        changed = (moved != self.points).any(axis=1)
        spread = distances(self.points[2:-1][changed[2:-1]], self.points[:1]).max(initial=0)
        if not changed[[1, -1]].any() or spread > WIDEST * length:
            return False
        return shapely.hausdorff_distance(*map(shapely.linearrings, (self.points, moved))) <= FURTHEST * length

    def _spliced(self, curve: np.ndarray, tolerance: float) -> np.ndarray:
        gaps = distances(curve, self.to[None])[:, 0]
        curve = np.roll(curve, -gaps.argmin(), axis=0)
        halves = [way * np.arange(len(curve) // 2 + 1) for way in (1, -1)]
        curve, moved = _pulled(curve, halves, self.to, 3 * gaps.min() + 4 * tolerance), self.points.copy()
        for side, half in zip(self.sides, halves, strict=True):
            stretch = _rejoining(curve[half], self.points[side], tolerance)
            moved[side[: len(stretch)]] = stretch
        return moved

    def _best(self, candidates: Iterable[np.ndarray], wanted: shapely.Geometry | None) -> Outline:
        """The valid candidate that is most like `wanted`. Where all cross themselves, that one is repaired."""
        outlines = [self._with(points) for points in candidates]
        valid = [outline for outline in outlines if outline.is_valid]
        choices = valid or list(map(repaired, outlines))
        if wanted is not None and len(choices) > 1:
            choices.sort(key=lambda outline: outline.region.symmetric_difference(wanted).area)
        return replace(choices[0], prompt=self.outline.prompt, pins=(*self.outline.pins, tuple(self.to.tolist())))

    def _with(self, points: np.ndarray) -> Outline:
        rings = self.outline.rings
        rings[self.ring] = np.roll(points.clip(0, self.frame), self.vertex, axis=0).astype(np.float32)
        queue = iter(rings)
        return Outline(tuple(Part(next(queue), tuple(next(queue) for _ in part.holes)) for part in self.outline.parts))


def nearest_vertex(outline: Outline, point: np.ndarray) -> tuple[int, int | None, int]:
    """Its part, its hole if it is on one, and its index."""
    found = [
        (gaps.min(), (number, place - 1 if place else None, int(gaps.argmin())))
        for number, part in enumerate(outline.parts)
        for place, gaps in enumerate(distances(ring, point[None])[:, 0] for ring in part.rings)
    ]
    return min(found, key=lambda item: item[0])[1]


def _check(index: int, count: int, name: str) -> None:
    if not isinstance(index, int | np.integer) or isinstance(index, bool) or not 0 <= index < count:
        raise InputError(f"there is no {name} {index!r:.40}: there are {count}, numbered from 0")


def _pulled(points: np.ndarray, sides: list[np.ndarray], to: np.ndarray, reach: float) -> np.ndarray:
    """A ring with its first vertex at `to`, and a smooth fall-off along each side, whose last vertex stays."""
    moved = points.copy()
    for side in sides:
        along = np.append(0, edge_lengths(points[side])[:-1].cumsum())
        share = (along / max(min(reach, along[-1]), 1e-9)).clip(max=1)
        moved[side] = points[side] + (to - points[0]) * np.cos(np.pi / 2 * share)[:, None] ** 2 * (share < 1)[:, None]
    moved[0] = to
    return moved


def _rejoining(curve: np.ndarray, old: np.ndarray, tolerance: float) -> np.ndarray:
    """New places for the first vertices of the line `old`: along `curve`, until that comes back to the line."""
    line, marks = shapely.LineString(old), shapely.points(curve[1:])
    gaps = shapely.distance(marks, line)
    join = int((gaps < tolerance).argmax() if gaps.min() < tolerance else gaps.argmin())
    along = np.append(0, edge_lengths(old)[:-1].cumsum())
    after = int(np.searchsorted(along, line.project(marks[join]), side="right").clip(1, len(old) - 1))
    # A long detour borrows vertices from further on, but from no further than it is long.
    furthest = int(np.searchsorted(along, along[after] + edge_lengths(curve[: join + 2])[:-1].sum())) - 1
    last = min(max(after, min(join + 2, furthest)), len(old) - 1)
    return _with_count(np.vstack([curve[: join + 2], old[after : last + 1]]), last + 1, tolerance / 16)


def _with_count(path: np.ndarray, count: int, tolerance: float) -> np.ndarray:
    """An open path with exactly `count` vertices, which keeps its ends and, as far as it can, its corners."""
    line = shapely.LineString(path)
    while len(path) > count:
        path, tolerance = shapely.get_coordinates(line.simplify(tolerance, preserve_topology=False)), 1.4 * tolerance
    while len(path) < count:
        longest = edge_lengths(path)[:-1].argmax()
        path = np.insert(path, longest + 1, path[longest : longest + 2].mean(axis=0), axis=0)
    return path
