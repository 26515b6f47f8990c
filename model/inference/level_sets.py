"""Level sets as square arrays that cover a crop, positive inside the object. Clicks are (K, 3), in crop pixels."""

import cv2
import numpy as np

from ..config import STRIDE
from ..geometry.raster import signed_distance

SLOPE, SURE = 0.7, 6.0  # of a drawn outline's level set: logits to a crop pixel, and at most
MARGIN = 0.5  # logits, by which a click must be on its own side
SPECK, LIKELY = 0.01, 1.0  # a part under this share of the largest must reach so many logits
BUMP = 10.0  # crop pixels: the radius within which a level set is bent to obey a click


def with_detail(phi: np.ndarray, detail: np.ndarray) -> np.ndarray:
    """The finest level set. Weights whose detail stage is untrained have only `phi`."""
    return cv2.resize(phi, detail.shape, interpolation=cv2.INTER_LINEAR) + detail if detail.any() else phi


def without_doubtful_specks(levels: np.ndarray) -> np.ndarray:
    """Most of those are wrong, and each would be one more polygon for the annotator."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats((levels > 0).view(np.uint8))
    if count <= 2:
        return levels
    areas = stats[:, cv2.CC_STAT_AREA]
    doubtful = areas < SPECK * areas[1:].max()
    doubtful[0] = doubtful[labels[levels > LIKELY]] = False
    return np.where(doubtful[labels], -levels, levels)


def cell_distances(mask: np.ndarray) -> np.ndarray:
    """For each cell of the field, how many crop pixels it lies inside a crop's mask."""
    return cv2.resize(signed_distance(mask), (len(mask) // STRIDE,) * 2, interpolation=cv2.INTER_AREA)


def drawn_level_set(mask: np.ndarray) -> np.ndarray:
    """A crop's mask as the field network takes it: surer with the distance from the outline."""
    return (SLOPE * cell_distances(mask)).clip(-SURE, SURE)


def obeying(phi: np.ndarray, clicks: np.ndarray, size: int) -> np.ndarray:
    """The level set, raised or lowered smoothly around any click that it has on the wrong side."""
    bent, cell = phi, size / len(phi)
    for x, y, side in clicks[clicks[:, 2] != 0].tolist():
        column, row = x / cell - 0.5, y / cell - 0.5
        if (shortfall := MARGIN - side * cv2.getRectSubPix(phi, (1, 1), (column, row)).item()) > 0:
            down, across = (np.exp(-(((np.arange(len(phi)) - at) * cell / BUMP) ** 2)) for at in (row, column))
            bent = bent + (side * 1.1 * shortfall * np.outer(down, across)).astype(phi.dtype)
    return bent
