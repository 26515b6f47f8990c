"""A picture of one object with its truth, while it is being augmented."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np


@dataclass(frozen=True)
class Scene:
    image: np.ndarray  # (H, W, 3) float32, from 0 to 255
    mask: np.ndarray  # (H, W) float32: the object's share of each pixel
    alternative: np.ndarray | None = None  # another object that the same box could mean, so that only a click tells

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.mask.shape[1], self.mask.shape[0]

    def transformed(self, change: Callable[[np.ndarray], np.ndarray]) -> Self:
        """With the same geometric change made to the picture and to its masks."""
        alternative = None if self.alternative is None else change(self.alternative)
        return type(self)(change(self.image), change(self.mask), alternative)

    def scaled(self, scale: float) -> Self:
        size = [max(1, round(length * scale)) for length in self.size]
        method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        return self.transformed(lambda layer: cv2.resize(layer.astype(np.float32), size, interpolation=method))
