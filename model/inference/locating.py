"""Finding the box that an annotator would have drawn, from clicks alone.

The field network answers the clicks on the whole frame, and then on closer windows while the object is too small to
see well. The box of that answer goes on to the usual crop.
"""

import math
from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from ..config import Config
from ..geometry.crop import Crop
from ..geometry.masks import tight_box
from ..geometry.prompt import Prompt
from ..geometry.raster import distance_inside
from ..runtime.cache import Cache
from .fields import Fields
from .level_sets import obeying, with_detail
from .view import Cutout, view_of

ROUNDS = 5  # so many inside clicks, and one outside click fewer, shape the box. Later ones can only make it grow
MOVED = 0.05  # of the box's side: a smaller change keeps the box, and so the crop's features
GAP = 0.4  # of a clicked piece's side: the widest gap to another part of its object
ROOM = 2  # a closer window is at least so many times as wide as the object
CLOSEST = 64  # image pixels across the closest window
SURE = 0.85  # the stability at which an answer needs no second look
NATIVE_PITCH = 1.5  # image pixels to a crop pixel: a finer window hides no object

Cut = Callable[[Crop], Cutout]  # a frame's pixels


class Sighting(NamedTuple):
    box: np.ndarray  # (2, 2) in image pixels
    stability: float  # the share of the likely object that is sure, from 0 to 1
    cut_off: bool  # whether the object runs out of the window


class Locator:
    def __init__(self, fields: Fields, config: Config) -> None:
        self._fields, self._config = fields, config
        self._boxes = Cache[np.ndarray](1000, lambda _: 1)

    def box(self, prompt: Prompt, frame: tuple[int, int], cut: Cut, key: Hashable) -> np.ndarray:
        """The object's box, for a prompt with an inside click. `key` stands for the frame's pixels."""
        box = None
        for count in range(1, ROUNDS + 1):
            early = Prompt(None, prompt.positive[:count], prompt.negative[: count - 1], prompt.boundary)
            found = self._boxes.get((key, early.clicks.tobytes()), partial(self._search, early, frame, cut))
            if box is None or np.any(np.abs(found - box) > 1 + MOVED * (box[1] - box[0])):
                box = found
        assert box is not None
        return box

    def _search(self, prompt: Prompt, frame: tuple[int, int], cut: Cut) -> np.ndarray:
        config, clicked = self._config, np.array([prompt.positive.min(axis=0), prompt.positive.max(axis=0)])
        crop = Crop(0, 0, *frame, config.large_crop if math.prod(frame) > config.small_crop**2 else config.small_crop)
        best = latest = self._look(prompt, crop, frame, cut)
        while True:
            side = max(crop.extent)
            closer = self._window(latest.box, ROOM * np.ptp(latest.box, axis=0).max(), frame)
            is_small = 2 * max(closer.extent) <= side
            if not is_small and latest.stability < SURE and crop.pitch.max() > NATIVE_PITCH:
                # An unsure answer may be the ground around an object that this window is too coarse to show.
                closer = self._window(clicked, max(side / 6, ROOM * np.ptp(clicked, axis=0).max()), frame)
            if 2 * max(closer.extent) > side:
                return best.box
            was_best, crop, latest = latest is best, closer, self._look(prompt, closer, frame, cut)
            if not latest.cut_off and ((is_small and was_best) or latest.stability > best.stability):
                best = latest

    def _window(self, box: np.ndarray, least: float, frame: tuple[int, int]) -> Crop:
        """A square around the box, within the frame. Its size and place are rounded, so that it often comes again."""
        side = round(2 ** (math.ceil(2 * math.log2(max(least, CLOSEST))) / 2))
        centre = np.round(box.mean(axis=0) / (side / 6)) * (side / 6)
        start = (centre - side / 2).clip(0, np.maximum(np.subtract(frame, side), 0)).astype(int)
        (left, top), (right, bottom) = start.tolist(), np.minimum(start + side, frame).tolist()
        return Crop(left, top, right, bottom, self._config.small_crop)

    def _look(self, prompt: Prompt, crop: Crop, frame: tuple[int, int], cut: Cut) -> Sighting:
        view = view_of(prompt, None, crop, cut(crop))
        field = self._fields.after_clicks(view)
        levels = obeying(with_detail(field.phi, field.detail), view.clicks, crop.size)
        stability = np.count_nonzero(levels > 1) / max(1, int(np.count_nonzero(levels > -1)))

        cells = view.clicks[view.clicks[:, 2] > 0, :2] * len(levels) / crop.size
        found = tight_box(_clicked_object(levels > 0, cells.astype(int)))  # in cells
        corners = np.vstack([crop.to_image(found * crop.size / len(levels)), prompt.positive - 1, prompt.positive + 1])
        window = np.array([(crop.left, crop.top), (crop.right, crop.bottom)])
        open_sides = window != [(0, 0), frame]
        cut_off = np.any(open_sides & (found == [[0], [len(levels)]]))
        return Sighting(np.array([corners.min(axis=0), corners.max(axis=0)]), stability, bool(cut_off))


def _clicked_object(mask: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The mask's pieces under the (P, 2) clicked cells, and those close enough to be parts of the same object."""
    mask[cells[:, 1], cells[:, 0]] = True
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    clicked = np.isin(labels, labels[cells[:, 1], cells[:, 0]])
    area = np.count_nonzero(clicked)
    near = np.zeros(len(stats), bool)
    near[labels[mask & (distance_inside(~clicked) <= GAP * area**0.5)]] = True
    return clicked | (near & (stats[:, cv2.CC_STAT_AREA] >= 0.1 * area))[labels]
