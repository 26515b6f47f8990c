"""A simulated annotator, for training and for evaluation: the boxes that it draws and the places that it clicks."""

import cv2
import numpy as np

from .. import raster


def tight_box(mask: np.ndarray) -> np.ndarray:
    return np.reshape(cv2.boundingRect(mask.astype(np.uint8)), (2, 2)).cumsum(axis=0, dtype=float)


def loose_box(box: np.ndarray, frame: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """A box as people draw it: each side from 3% inside to 12% outside the tight one."""
    outwards = rng.uniform(-0.03, 0.12, (2, 2)) * (box[1] - box[0])
    return np.clip([box[0] - outwards[0], box[1] + outwards[1]], 0, frame)


def next_click(
    answer: np.ndarray, truth: np.ndarray, clicked: np.ndarray, rng: np.random.Generator | None = None
) -> np.ndarray:
    """Where to click next, as `(x, y, side)` with side 1 for inside and -1 for outside.

    The click lands on the pixel deepest in an error (Sofiiuk et al. 2021), but not twice on one of `clicked`,
    which is `(K, 2)`. With `rng` it lands on any pixel of an error, deep ones more often.
    """
    errors = np.pad([answer & ~truth, truth & ~answer], ((0, 0), (1, 1), (1, 1)))
    depth = np.stack([raster.depth(error) for error in errors])[:, 1:-1, 1:-1]
    columns, rows = clicked.astype(int).T
    depth[:, rows, columns] = 0
    if rng is not None:
        depth = depth**3 / rng.exponential(size=depth.shape)  # the largest is a draw in proportion to depth cubed
    _, row, column = np.unravel_index(depth.argmax(), depth.shape)
    return np.array([column + 0.5, row + 0.5, 1.0 if truth[row, column] else -1.0])
