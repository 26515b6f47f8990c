"""What every method is asked, and what it answers."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from ..config import Config
from ..geometry.crop import Crop
from ..geometry.prompt import Prompt
from ..geometry.rings import Rings


@dataclass(frozen=True)
class View:
    """One crop, with the prompt in its pixels."""

    crop: Crop
    pixels: np.ndarray  # (S, S, 3) uint8
    box: np.ndarray  # (2, 2)
    clicks: np.ndarray  # (K, 3): x, y and a side of 1 for inside, -1 for outside or 0 for on the outline

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.pixels.data).digest()

    @property
    def question(self) -> tuple[bytes, Crop, bytes]:
        """Equal for views that differ in their clicks alone."""
        return self.digest, self.crop, self.box.tobytes()


class Tracer(ABC):
    """A method. Points are in the view's pixels, and `config` may be replaced to switch parts of the network off."""

    def __init__(self, config: Config, device: torch.device) -> None:
        self.config, self.device = config, device

    @abstractmethod
    def trace(self, view: View) -> Rings:
        """The object's outline."""

    @abstractmethod
    def retrace(self, view: View, rings: Rings, to: np.ndarray, pins: np.ndarray) -> Rings:
        """The outline as it should be, now that the annotator has dragged the first vertex of `rings`.

        `pins` is (P, 2): where earlier drags ended.
        """


def window(prompt: Prompt, held: np.ndarray, frame: tuple[int, int], config: Config) -> tuple[np.ndarray, Crop]:
    """The box and its crop. The box grows to take in the object's points, and those `held`, that lie well outside."""
    box = prompt.box
    for point in (*prompt.boundary, *prompt.positive, *held):
        slack = np.maximum(0.7 * config.context * (box[1] - box[0]), 1.5)
        if np.any(np.maximum(box[0] - point, point - box[1]) > slack):
            grown = np.array([np.minimum(box[0], point), np.maximum(box[1], point)])
            box = (grown + 0.3 * (grown - box)).clip(0, frame)  # the object goes on past the click
    return box, Crop.around(box, frame, config)


def view_of(prompt: Prompt, box: np.ndarray, crop: Crop, pixels: np.ndarray) -> View:
    clicks = np.vstack([np.pad(prompt.boundary, ((0, 0), (0, 1))), prompt.clicks])
    clicks = clicks[crop.holds(clicks[:, :2])]
    return View(crop, pixels, crop.to_crop(box), np.column_stack([crop.to_crop(clicks[:, :2]), clicks[:, 2]]))
