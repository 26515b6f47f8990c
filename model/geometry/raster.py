"""Rings to pixels, and distances among them. A pixel is set when its centre lies inside an odd number of rings."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Patch:
    """A boolean mask whose first pixel is `(left, top)` in the image."""

    mask: np.ndarray
    left: int
    top: int

    @property
    def window(self) -> tuple[slice, slice]:
        height, width = self.mask.shape
        return np.s_[self.top : self.top + height, self.left : self.left + width]

    def on_frame(self, shape: tuple[int, ...]) -> np.ndarray:
        frame = np.zeros(shape[:2], bool)
        frame[self.window] = self.mask
        return frame


def rasterise(rings: Iterable[np.ndarray], shape: tuple[int, ...]) -> Patch:
    """The rings' pixels within an image of `(height, width)`, in a patch about as large as the rings."""
    edges = [np.hstack([ring, np.roll(ring, -1, axis=0)]) for ring in rings]
    x0, y0, x1, y1 = np.concatenate([np.empty((0, 4)), *edges]).T
    first, last = np.ceil(np.sort([y0, y1], axis=0) - 0.5).clip(0, shape[0]).astype(int)
    edge = np.repeat(np.arange(len(first)), last - first)  # once for each row of pixel centres that it crosses
    if not len(edge):
        return Patch(np.zeros((0, 0), bool), 0, 0)
    rows = np.arange(len(edge)) - (last - first).cumsum()[edge] + last[edge]
    x = x0[edge] + (rows + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    columns = np.ceil(x - 0.5).clip(0, shape[1]).astype(int)
    left, top = int(columns.min()), int(rows.min())
    width, height = int(columns.max()) - left, int(rows.max()) + 1 - top
    runs = np.diff(np.sort((rows - top) * width + columns - left), prepend=0, append=width * height)
    return Patch(np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width), left, top)


def around(mask: np.ndarray, margin: int = 0) -> tuple[tuple[slice, slice], np.ndarray]:
    """The rows and columns that hold the mask, with a margin and a pixel at least; and their first pixel, `(x, y)`."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    x, y = max(left - margin, 0), max(top - margin, 0)
    return np.s_[y : top + max(height, 1) + margin, x : left + max(width, 1) + margin], np.array([x, y])


def distance_inside(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance to the nearest one outside the mask."""
    distance = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.sqrt(np.rint(np.square(distance.clip(max=1e6))))  # OpenCV's last digits vary from run to run


def signed_distance(mask: np.ndarray) -> np.ndarray:
    """Each pixel's distance to the mask's outline, positive inside. The outline closes along the border."""
    inside = distance_inside(np.pad(mask, 1))[1:-1, 1:-1]
    return np.where(mask, inside - 0.5, 0.5 - distance_inside(~mask)).clip(-len(mask), len(mask))
