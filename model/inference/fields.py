"""The field network's answers to a view, cached so that a click costs one step."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..config import STRIDE
from ..runtime.cache import MEGABYTE, Cache
from ..runtime.interface import Step
from .level_sets import obeying
from .replay import replay
from .view import View


class Field(NamedTuple):
    """For a crop of S x S pixels."""

    phi: np.ndarray  # (S/4, S/4), positive inside the object
    detail: np.ndarray  # (S/2, S/2), what `with_detail` adds to it
    motion: np.ndarray  # (2, S/4, S/4), pointing at the outline
    features: np.ndarray  # (C, S/4, S/4)


class Fields:
    def __init__(self, steps: Mapping[str, Step]) -> None:
        self._steps = steps
        self._features = Cache[tuple[Any, ...]](48 * MEGABYTE, lambda levels: sum(level.nbytes for level in levels))
        self._fields = Cache[Field](24 * MEGABYTE, lambda field: sum(maps.nbytes for maps in field))
        self._phis = Cache[np.ndarray](16 * MEGABYTE, lambda phi: phi.nbytes)

    def after_clicks(self, view: View) -> Field:
        """The field after every click."""

        def field(order: np.ndarray, previous: np.ndarray | None) -> Field:
            return self._fields.get((view.question, order.tobytes()), lambda: self.step(view, order, previous))

        def phi(order: np.ndarray, previous: np.ndarray | None) -> np.ndarray:
            """Cached apart from the whole field, since a replay needs only this of the earlier clicks."""
            key = view.question, order.tobytes()
            return self._phis.get(key, lambda: obeying(field(order, previous).phi, order, view.crop.size))

        return field(*replay(view.clicks, phi))

    def step(self, view: View, clicks: np.ndarray, previous: np.ndarray | None) -> Field:
        """One run of the network, in which the last of `clicks` corrects the level set `previous`."""
        size, pixels = view.crop.size, view.cutout.pixels[None]
        fine, middle, coarse, contrast = self._features.get(
            view.cutout.digest, lambda: self._steps["encode"](pixels=pixels)
        )
        prompts = {
            "box": view.box / size,
            "extent": view.crop.extent,
            "clicks": clicks / (size, size, 1),
            "previous": np.zeros((1, size // STRIDE, size // STRIDE)) if previous is None else previous[None],
            "start": (0, 0),  # there is a box, and `previous` is the network's own
        }
        batch = {name: np.array(value, np.float32)[None] for name, value in prompts.items()}
        phi, detail, motion, features = self._steps["predict_field"](
            fine=fine, middle=middle, coarse=coarse, contrast=contrast, **batch
        )
        return Field(phi[0, 0], detail[0, 0], motion[0], features[0])
