"""The field network's answers to a view, cached so that a click costs one step."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..config import STRIDE
from ..geometry.prompt import EXTREMES
from ..runtime.cache import MEGABYTE, Cache
from ..runtime.interface import Step
from .level_sets import obeying, with_detail
from .replay import replay
from .view import Cutout, View

SHOWN = 24  # the first few clicks and the latest ones. The others are in `previous`, and would only cost time
ON_OUTLINE = 3  # crop pixels


class Field(NamedTuple):
    """For a crop of S x S pixels."""

    phi: np.ndarray  # (S/4, S/4), positive inside the object
    detail: np.ndarray  # (S/2, S/2), what `with_detail` adds to it
    motion: np.ndarray  # (2, S/4, S/4), pointing at the outline
    features: np.ndarray  # (C, S/4, S/4)


class Fields:
    def __init__(self, steps: Mapping[str, Step], guarded: bool) -> None:
        """`guarded` is for a field that has learned to swap one reading of the object for another at a click."""
        self._steps, self._guarded = steps, guarded
        self._features = Cache[tuple[Any, ...]](48 * MEGABYTE, lambda levels: sum(level.nbytes for level in levels))
        self._fields = Cache[Field](24 * MEGABYTE, lambda field: sum(maps.nbytes for maps in field))
        self._phis = Cache[np.ndarray](16 * MEGABYTE, lambda phi: phi.nbytes)

    def features(self, cutout: Cutout) -> tuple[Any, ...]:
        """The encoder's `Features`."""
        return self._features.get(cutout.digest, lambda: self._steps["encode"](pixels=cutout.pixels[None]))

    def after_clicks(self, view: View) -> Field:
        """The field after every click."""
        earlier: dict[int, np.ndarray | None] = {}  # by the number of clicks: the level set that the last corrected

        def step(order: np.ndarray, previous: np.ndarray | None) -> Field:
            if view.drawn is not None and len(order) <= 1:
                return self.step(view, order, view.drawn, is_drawn=True)
            after = self.step(view, order, previous)
            if previous is not None and self._guarded and _is_upheaval(previous, after.phi):
                before = field(order[:-1], earlier[len(order) - 1])
                if _is_on_outline(before, order[-1], view.crop.size):
                    return before  # such a click means a few pixels, and `obeying` moves those
            return after

        def field(order: np.ndarray, previous: np.ndarray | None) -> Field:
            return self._fields.get((view.question, order.tobytes()), lambda: step(order, previous))

        def phi(order: np.ndarray, previous: np.ndarray | None) -> np.ndarray:
            """Cached apart from the whole field, since a replay needs only this of the earlier clicks."""
            earlier[len(order)] = previous
            if view.drawn is not None and not len(order):
                return view.drawn
            key = view.question, order.tobytes()
            return self._phis.get(key, lambda: obeying(field(order, previous).phi, order, view.crop.size))

        return field(*replay(view.clicks, phi, has_box=view.box is not None))

    def step(self, view: View, clicks: np.ndarray, previous: np.ndarray | None, *, is_drawn: bool = False) -> Field:
        """One run of the network, in which the last of `clicks` corrects the level set `previous`."""
        size, (fine, middle, coarse, contrast) = view.crop.size, self.features(view.cutout)
        if len(clicks) > SHOWN:
            clicks = np.vstack([clicks[:EXTREMES], clicks[EXTREMES - SHOWN :]])
        prompts = {
            "box": [(0, 0), (1, 1)] if view.box is None else view.box / size,
            "extent": view.crop.extent,
            "clicks": clicks / (size, size, 1),
            "previous": np.zeros((1, size // STRIDE, size // STRIDE)) if previous is None else previous[None],
            "start": (view.box is None, is_drawn),
        }
        batch = {name: np.array(value, np.float32)[None] for name, value in prompts.items()}
        phi, detail, motion, features = self._steps["predict_field"](
            fine=fine, middle=middle, coarse=coarse, contrast=contrast, **batch
        )
        return Field(phi[0, 0], detail[0, 0], motion[0], features[0])


def _is_upheaval(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether more cells changed sides than half of those that the object had."""
    return bool(np.count_nonzero((before > 0) != (after > 0)) > 0.5 * np.count_nonzero(before > 0))


def _is_on_outline(field: Field, click: np.ndarray, size: int) -> bool:
    """Whether the field has both sides right beside the click."""
    levels = with_detail(field.phi, field.detail)
    scale = len(levels) / size
    (left, top), (right, bottom) = (
        ((click[:2] + reach) * scale).clip(0).astype(int) for reach in (-ON_OUTLINE, ON_OUTLINE)
    )
    inside = levels[top : bottom + 1, left : right + 1] > 0
    return bool(inside.any() and not inside.all())
