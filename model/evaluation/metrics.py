"""Measures of one boolean mask against another, from 0 to 1."""

import cv2
import numpy as np

from ..geometry.masks import least_part
from ..geometry.raster import distance_inside


def iou(a: np.ndarray, b: np.ndarray) -> float:
    return int(np.count_nonzero(a & b)) / max(1, int(np.count_nonzero(a | b)))


def boundary_f(a: np.ndarray, b: np.ndarray, radius: int) -> float:
    """The F-score of outline pixels that lie within `radius` of the other outline (Perazzi et al. 2016)."""
    outlines = [_outline(mask) for mask in (a, b)]
    if not all(outline.any() for outline in outlines):
        return 0.0
    distances = [distance_inside(~outline) for outline in outlines]
    precision, recall = (np.mean(d[o] <= radius) for o, d in zip(outlines, distances[::-1], strict=True))
    return float(2 * precision * recall / max(precision + recall, 1e-9))


def sizeable(parts: list[np.ndarray]) -> list[np.ndarray]:
    """Those of an object's pieces that count as parts."""
    least = least_part(sum(map(np.count_nonzero, parts)))
    return [part for part in parts if np.count_nonzero(part) >= least]


def parts_f(found: list[np.ndarray], true: list[np.ndarray]) -> float:
    """The F-score of parts, where a pair matches above an IoU of 0.5."""
    matches = sum(max((iou(part, other) for other in found), default=0) > 0.5 for part in true)
    return 2 * matches / (len(found) + len(true))


def _outline(mask: np.ndarray) -> np.ndarray:
    """Pixels that differ from a neighbour to the right or below."""
    kernel = np.ones((2, 2), np.uint8)
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_GRADIENT, kernel, anchor=(0, 0)) > 0
