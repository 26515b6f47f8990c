"""A prompt as a network sees it: in the pixels of one crop."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..config import Config
from ..geometry.crop import Crop
from ..geometry.prompt import Prompt


@dataclass(frozen=True)
class Cutout:
    """A crop's pixels."""

    pixels: np.ndarray  # (S, S, 3) uint8

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.pixels.data).digest()

    @cached_property
    def planes(self) -> np.ndarray:
        """(3, S, S) float32."""
        return np.array(cv2.split(self.pixels), np.float32)


@dataclass(frozen=True)
class View:
    crop: Crop
    cutout: Cutout
    image: np.ndarray | None  # the whole frame, where rings are wanted
    box: np.ndarray | None  # (2, 2)
    clicks: np.ndarray  # (K, 3): x, y and a side of 1 for inside, -1 for outside or 0 for on the outline
    drawn: np.ndarray | None = None  # the level set of an outline to start from

    @cached_property
    def question(self) -> Hashable:
        """Equal for views that differ in their clicks alone."""
        start = b"".join(values.tobytes() for values in (self.box, self.drawn) if values is not None)
        return self.cutout.digest, self.crop, hashlib.sha256(start).digest()


def window(prompt: Prompt, held: np.ndarray, frame: tuple[int, int], config: Config) -> tuple[np.ndarray, Crop]:
    """The box and its crop. The box grows to take in the object's points, and those `held`, that lie well outside."""
    box = prompt.box
    assert box is not None
    for point in (*prompt.boundary, *prompt.positive, *held):
        slack = np.maximum(0.7 * config.context * (box[1] - box[0]), 1.5)
        if np.any(np.maximum(box[0] - point, point - box[1]) > slack):
            grown = np.array([np.minimum(box[0], point), np.maximum(box[1], point)])
            box = (grown + 0.3 * (grown - box)).clip(0, frame)  # the object goes on past the click
    return box, Crop.around(box, frame, config)


def steady_crop(box: np.ndarray, frame: tuple[int, int], config: Config) -> Crop:
    """A crop around the box that stays the same while the box changes a little, so that its features serve again."""
    step = 2 ** np.floor(np.log2(np.maximum((box[1] - box[0]) / 10, 1)))
    return Crop.around(np.round(box / step) * step, frame, config)


def view_of(
    prompt: Prompt, box: np.ndarray | None, crop: Crop, cutout: Cutout, image: np.ndarray | None = None
) -> View:
    clicks = np.vstack([on_outline(prompt.boundary), prompt.clicks])
    clicks = clicks[crop.holds(clicks[:, :2])]
    clicks[:, :2] = crop.to_crop(clicks[:, :2])
    return View(crop, cutout, image, None if box is None else crop.to_crop(box), clicks)


def on_outline(points: np.ndarray) -> np.ndarray:
    """(P, 2) points as clicks of side 0."""
    return np.column_stack([points, np.zeros(len(points))])
