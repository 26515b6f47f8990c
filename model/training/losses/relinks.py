"""The truth for the separating network: which edges should trade successors, and which rings should go."""

from itertools import combinations

import cv2
import numpy as np
from scipy import ndimage

from ...geometry.masks import without_specks
from ...geometry.raster import rasterise, signed_distance
from ...geometry.rings import Rings, area, distances

LEAST_PART = 0.015  # of the object's area
LONGEST_JOIN = 28  # crop pixels


class Truth:
    """An object's mask in its crop, ready to be looked up at points."""

    def __init__(self, mask: np.ndarray) -> None:
        self.mask, self.area = mask, np.count_nonzero(mask)
        sizeable = without_specks(mask, LEAST_PART * self.area)
        _, self.nearest_part = cv2.distanceTransformWithLabels((~sizeable).view(np.uint8), cv2.DIST_L2, 5)
        self.distance = signed_distance(mask)

    def at(self, values: np.ndarray, points: np.ndarray) -> np.ndarray:
        return ndimage.map_coordinates(values, points.T[::-1] - 0.5, order=0, mode="nearest")

    def share_along(self, start: np.ndarray, end: np.ndarray) -> float:
        """How much of a straight line lies in the object."""
        return float(self.at(self.mask, np.linspace(start, end, 12)).mean())

    def real(self, rings: Rings) -> np.ndarray:
        """For each ring, whether the truth agrees with much of what it encloses."""
        shares = []
        for ring in rings.each():
            patch = rasterise([ring], self.mask.shape)
            shares.append((self.mask[patch.window] & patch.mask).sum() / max(1, patch.mask.sum()))
        return np.where(rings.areas > 0, np.array(shares) > 0.35, np.array(shares) < 0.5)

    def trades(self, rings: Rings, real: np.ndarray) -> list[tuple[int, int]]:
        """Pairs of edges, each named by its first vertex, that should trade successors. No edge is in two pairs."""
        part = self.at(self.nearest_part, rings.points)
        found, used = [], set[int]()
        for _, a, b in sorted(self._cuts(rings, part) + self._joins(rings, part, real)):
            if not {a, b} & used:
                found.append((a, b))
                used |= set(rings.ahead(-2, -1, 0, 1, 2)[:, [a, b]].ravel().tolist())
        return found

    def _cuts(self, rings: Rings, part: np.ndarray) -> list[tuple[float, int, int]]:
        """An edge from one true part to another, and an edge back, with the gap between the parts joining them."""
        behind, successor, ahead = rings.ahead(-2, 1, 3)
        crossing = (part != part[successor]) & (part == part[behind]) & (part[successor] == part[ahead])
        middles = (rings.points + rings.points[successor]) / 2
        found = []
        for a, b in combinations(np.flatnonzero(crossing)[:24].tolist(), 2):
            if (part[a], part[b]) != (part[successor[b]], part[successor[a]]):
                continue
            chord = middles[b] - middles[a]
            length = float(np.linalg.norm(chord))
            through_inside = chord @ (rings.normals[b] - rings.normals[a]) > 0.4 * length
            in_gap = np.quantile(self.at(self.distance, np.linspace(middles[a], middles[b], 12)), 0.8) < 3
            if through_inside and in_gap and self._leaves_two_parts(rings, a, b):
                found.append((length, a, b))
        return found

    def _leaves_two_parts(self, rings: Rings, a: int, b: int) -> bool:
        """Whether neither side of a cut is a mere sliver. A cut from a ring to its hole makes no new ring."""
        if rings.ring[a] != rings.ring[b]:
            return True
        piece = area(rings.points[a + 1 : b + 1])
        return bool(min(piece, rings.areas[rings.ring[a]] - piece) > LEAST_PART * self.area)

    def _joins(self, rings: Rings, part: np.ndarray, real: np.ndarray) -> list[tuple[float, int, int]]:
        """The closest edges of two rings that lie mostly on one true part, which fills the way between them."""
        found = []
        middles = (rings.points + rings.points[rings.successors]) / 2
        for pair in combinations(np.flatnonzero(real & (rings.areas > 0))[:6], 2):
            first, second = (np.flatnonzero(rings.ring == ring) for ring in pair)
            if np.bincount(part[first]).argmax() != np.bincount(part[second]).argmax():
                continue
            gaps = distances(middles[first], middles[second])
            row, column = np.unravel_index(gaps.argmin(), gaps.shape)
            a, b, distance = int(first[row]), int(second[column]), float(gaps[row, column])
            if distance < LONGEST_JOIN and part[a] == part[b] and self.share_along(middles[a], middles[b]) > 0.7:
                found.append((distance, a, b))
        return found
