"""Boolean masks: their boxes, pieces and holes."""

import cv2
import numpy as np


def tight_box(mask: np.ndarray) -> np.ndarray:
    return np.reshape(cv2.boundingRect(mask.astype(np.uint8)), (2, 2)).cumsum(axis=0, dtype=float)


def box_side(mask: np.ndarray) -> float:
    """The side of a square with the area of the mask's tight box."""
    return float(np.sqrt(np.ptp(tight_box(mask), axis=0).prod()))


def pieces(mask: np.ndarray) -> list[np.ndarray]:
    """The mask's 8-connected components."""
    count, labels = cv2.connectedComponents(mask.astype(np.uint8))
    return [labels == label for label in range(1, count)]


def without_specks(mask: np.ndarray, least: float) -> np.ndarray:
    """The mask without its pieces of under `least` pixels."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return mask & (stats[:, cv2.CC_STAT_AREA] >= least)[labels]


def least_part(area: float) -> float:
    """How many pixels a piece of an object of this area needs to count as a part."""
    return max(16, 0.02 * area)


def count_parts(mask: np.ndarray) -> int:
    return len(pieces(without_specks(mask, least_part(int(np.count_nonzero(mask))))))


def holes(mask: np.ndarray) -> np.ndarray:
    """The pixels outside the mask that it encloses."""
    _, labels = cv2.connectedComponents(np.pad(~mask, 1, constant_values=True).view(np.uint8), connectivity=4)
    return ~mask & (labels[1:-1, 1:-1] != labels[0, 0])
