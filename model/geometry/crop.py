"""The window around an object, and the mapping between the image and its crop.

Points everywhere are `(x, y)`, and pixel `(0, 0)` covers `[0, 1) x [0, 1)`. A box is its two corners, `(2, 2)`.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ..config import Config


@dataclass(frozen=True)
class Crop:
    """Whole image pixels from `(left, top)` up to `(right, bottom)`, stretched to a square of `size`."""

    left: int
    top: int
    right: int
    bottom: int
    size: int

    @classmethod
    def around(cls, box: np.ndarray, frame: tuple[int, int], config: Config) -> Self:
        """The box and its context, within a frame of `(width, height)`."""
        margin = np.maximum(config.context * (box[1] - box[0]), 2)
        corners = np.clip([np.floor(box[0] - margin), np.ceil(box[1] + margin)], 0, frame).astype(int)
        (left, top), (right, bottom) = corners.tolist()
        large = (right - left) * (bottom - top) >= config.large_from**2
        return cls(left, top, right, bottom, config.large_crop if large else config.small_crop)

    @property
    def extent(self) -> tuple[int, int]:
        """Width and height in image pixels."""
        return self.right - self.left, self.bottom - self.top

    @property
    def pitch(self) -> np.ndarray:
        """How many image pixels one crop pixel spans, along x and y."""
        return np.divide(self.extent, self.size)

    @property
    def zoom(self) -> float:
        """The mean of `pitch`."""
        return float(self.pitch.prod() ** 0.5)

    def holds(self, points: np.ndarray) -> np.ndarray:
        return np.all((points >= (self.left, self.top)) & (points < (self.right, self.bottom)), axis=-1)

    def to_crop(self, points: np.ndarray) -> np.ndarray:
        return (points - (self.left, self.top)) / self.pitch

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return points * self.pitch + (self.left, self.top)

    def cut(self, image: np.ndarray) -> np.ndarray:
        """The window's pixels, `(size, size, ...)`."""
        view = image[self.top : self.bottom, self.left : self.right]
        shrunk = np.minimum(self.extent, self.size).tolist()
        view = cv2.resize(view, shrunk, interpolation=cv2.INTER_AREA)
        return cv2.resize(view, (self.size, self.size), interpolation=cv2.INTER_CUBIC)
