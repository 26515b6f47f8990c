"""The library's face: a picture, a box and clicks in, an outline out."""

from collections.abc import Hashable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..config import Config
from ..errors import InputError
from ..geometry.dragging import Drag
from ..geometry.outline import Outline
from ..geometry.prompt import Prompt
from ..geometry.region import to_outline
from ..geometry.rings import Rings, subdivided
from ..methods import METHODS, resolve
from ..runtime.cache import MEGABYTE, Cache
from ..runtime.interface import Runtime
from ..runtime.loading import open_runtime
from ..runtime.weights import read_weights
from .segmenter import Segmenter
from .view import Cutout, View, view_of, window

REJOIN = 1.5  # crop pixels: after a drag, the outline stays as it was from where the network's curve comes this near


class Predictor:
    """Answers depend on the arguments alone; caches only make them quicker. Safe to share between threads."""

    def __init__(self, config: Config, runtime: Runtime) -> None:
        method = METHODS[config.method]
        self.config, self.device, self.takes_extremes = config, runtime.device, method.takes_extremes
        self.segmenter: Segmenter = resolve(method.segmenter)(config, runtime)
        self._cutouts = Cache[Cutout](28 * MEGABYTE, lambda cutout: 5 * cutout.pixels.nbytes)  # with its planes
        self._drags = Cache[Outline](4 * MEGABYTE, lambda outline: 3 * sum(ring.nbytes for ring in outline.rings) + 999)

    @classmethod
    def load(cls, weights: str | Path | None = None, device: str | None = None, *, method: str | None = None) -> Self:
        """The weights in a folder, or the bundled ones for `method`, on the named device or the best one."""
        found = read_weights(weights, method)
        return cls(found.config, open_runtime(found, device))

    def predict(
        self,
        image: np.ndarray,
        box: ArrayLike | None = None,
        positive: ArrayLike = (),
        negative: ArrayLike = (),
        *,
        boundary: ArrayLike = (),
        key: Hashable | None = None,
    ) -> Outline:
        """The object in `box`, `(x0, y0, x1, y1)`, given `(x, y)` clicks inside and outside it.

        DELSE has no box: the first four positive clicks are the extreme points, and `boundary` has more on the outline.
        `image` is `(height, width, 3)` uint8 RGB, as `read_image` gives it. Calls that share a `key` promise
        the same pixels, which saves reading a large image again for each click.
        """
        return self.answer(image, Prompt.parse(box, positive, negative, boundary, extremes=self.takes_extremes), key)

    def answer(self, image: np.ndarray, prompt: Prompt, key: Hashable | None = None) -> Outline:
        """`predict`, for a prompt that is parsed already."""
        frame = _frame(image)
        prompt = prompt.within(frame)
        view = self._view(image, prompt, np.empty((0, 2)), key)
        rings = self.segmenter.segment(view)
        return replace(to_outline(list(map(view.crop.to_image, rings.each())), prompt.clicks, frame), prompt=prompt)

    def move_vertex(
        self,
        image: np.ndarray,
        outline: Outline,
        part: int,
        vertex: int,
        to: ArrayLike,
        *,
        hole: int | None = None,
        key: Hashable | None = None,
    ) -> Outline:
        """The outline with a vertex of a part, or of one of its holes, exactly at `to`, and its neighbours following.

        Vertices keep their indices, unless the drag makes edges cross. Those that were dragged before stay put.
        """
        frame = _frame(image)
        drag = Drag.of(outline, part, hole, vertex, to, frame)
        points = np.vstack(outline.rings).astype(float)
        prompt = (outline.prompt or self._prompt_around(points)).within(frame)
        view = self._view(
            image, prompt, np.array([*outline.pins, drag.to, points.min(axis=0), points.max(axis=0)]), key
        )

        def follow() -> Outline:
            if np.array_equal(drag.to, drag.points[0]):
                return drag.by_rule(0)
            others = [ring for index, ring in enumerate(outline.rings) if index != drag.ring]
            local = [subdivided(view.crop.to_crop(ring), self.config.spacing) for ring in (drag.points, *others)]
            pins = view.crop.to_crop(np.reshape(outline.pins, (-1, 2)))
            proposal = self.segmenter.follow_drag(view, Rings.of(local), view.crop.to_crop(drag.to), pins)
            return drag.towards(list(map(view.crop.to_image, proposal.each())), REJOIN * view.crop.pitch.prod() ** 0.5)

        asked = view.question, view.clicks.tobytes(), prompt.clicks.tobytes(), drag.ring, vertex, drag.to.tobytes()
        return self._drags.get((asked, tuple(ring.tobytes() for ring in outline.rings), outline.pins), follow)

    def warm_up(self) -> None:
        """Answer once at each crop size, so that the first real request is as quick as the rest."""
        import_module("scipy.optimize")  # which only some answers need
        side = 2 * self.config.large_from
        image = np.zeros((side, side, 3), np.uint8)
        image[8 : side // 5, 8 : side // 5] = 200
        for reach in (side // 4, side):
            prompt = self._prompt_around(np.array([(0, 0), (reach, 0), (reach, reach), (0, reach)]))
            self.answer(image, replace(prompt, positive=np.array([(20, 20)])))

    def _view(self, image: np.ndarray, prompt: Prompt, held: np.ndarray, key: Hashable | None) -> View:
        box, crop = window(prompt, held, _frame(image), self.config)

        def cut() -> Cutout:
            return Cutout(crop.cut(np.asarray(image)))

        return view_of(prompt, box, crop, cut() if key is None else self._cutouts.get((key, crop), cut))

    def _prompt_around(self, points: np.ndarray) -> Prompt:
        """What an annotator would have drawn for an object with these vertices."""
        extremes = points[[*points.argmin(axis=0), *points.argmax(axis=0)]] if self.takes_extremes else ()
        return Prompt.parse([points.min(axis=0), points.max(axis=0)], extremes, extremes=self.takes_extremes)


def _frame(image: np.ndarray) -> tuple[int, int]:
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise InputError(f"the image must be (height, width, 3) uint8 RGB, not {image.shape} {image.dtype}")
    return image.shape[1], image.shape[0]
