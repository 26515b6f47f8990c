"""The field network's answers to a view, cached so that a click costs one step."""

import cv2
import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..geometry.raster import rasterise, signed_depth
from ..geometry.rings import Rings
from ..network.encoder import Features
from ..network.field import STRIDE, Field
from ..runtime.backends import Encode, Step
from ..runtime.cache import MEGABYTE, Cache
from .replay import obeying, replay
from .view import View


class Fields:
    def __init__(self, encode: Encode, step: Step, device: torch.device) -> None:
        self._encode, self._step, self._device = encode, step, device
        self._features = Cache[Features](48 * MEGABYTE, lambda features: sum(level.nbytes for level in features))
        self._fields = Cache[Field](24 * MEGABYTE, lambda field: sum(maps.nbytes for maps in field))
        self._phis = Cache[np.ndarray](16 * MEGABYTE, lambda phi: phi.nbytes)

    def after_clicks(self, view: View) -> tuple[Field, np.ndarray]:
        """The field after every click, and its level set as an array that obeys them."""

        def field(order: np.ndarray, previous: np.ndarray | None) -> Field:
            return self._fields.get((view.question, order.tobytes()), lambda: self.step(view, order, previous))

        def level_set(order: np.ndarray, previous: np.ndarray | None) -> np.ndarray:
            """Cached apart from the whole field, since a replay needs only this of the earlier clicks."""
            key = view.question, order.tobytes()
            return self._phis.get(key, lambda: obeying(field(order, previous).phi[0, 0].cpu().numpy(), order))

        last = replay(unit_clicks(view), level_set)
        return field(*last), level_set(*last)

    def step(self, view: View, clicks: np.ndarray, previous: np.ndarray | None) -> Field:
        """One run of the network. `clicks` are from 0 to 1, and the last one corrects the level set `previous`."""
        features = self._features.get(view.digest, lambda: self._encode(view.pixels))
        prompt = self.tensor(view.box / view.crop.size), self.tensor(view.crop.extent), self.tensor(clicks)
        return self._step(features, *prompt, None if previous is None else self.tensor(previous[None]))

    def tensor(self, values: ArrayLike) -> Tensor:
        """A batch of one."""
        return torch.tensor(values, dtype=torch.float32, device=self._device)[None]


def unit_clicks(view: View) -> np.ndarray:
    return view.clicks / (view.crop.size, view.crop.size, 1)


def depth_in(rings: Rings, size: int) -> np.ndarray:
    """For each cell of the field, how many crop pixels it lies inside the rings."""
    mask = rasterise(rings.each(), (size, size)).on_frame((size, size))
    return cv2.resize(signed_depth(mask), (size // STRIDE,) * 2, interpolation=cv2.INTER_AREA)
