"""The library's face: a picture and a prompt in, an outline out."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..config import Config
from ..errors import IncompleteError, InputError
from ..geometry.crop import Crop
from ..geometry.dragging import Drag
from ..geometry.editing import edited
from ..geometry.outline import Outline, Part
from ..geometry.polygons import checked, on_frame
from ..geometry.prompt import Prompt
from ..geometry.region import to_outline
from ..geometry.rings import Rings
from ..images import frame_of
from ..methods import METHODS, can_track, resolve
from ..runtime.cache import MEGABYTE, Cache
from ..runtime.interface import Runtime
from ..runtime.loading import open_runtime
from ..runtime.weights import read_weights
from .level_sets import drawn_level_set
from .locating import Locator
from .segmenter import Segmenter
from .splitgcn import SplitGcnSegmenter
from .tracking import Tracker
from .view import Cutout, steady_crop, view_of, window

REJOIN = 1.5  # crop pixels: after a drag, the outline stays as it was from where the network's curve comes this near


class Predictor:
    """Answers depend on the arguments alone; caches only make them quicker. Safe to share between threads."""

    def __init__(self, config: Config, runtime: Runtime) -> None:
        method = METHODS[config.method]
        self.config, self.device, self.takes_extremes = config, runtime.device, method.takes_extremes
        self.segmenter: Segmenter = resolve(method.segmenter)(config, runtime)
        self._locator = Locator(self.segmenter.fields, config)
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

        Without a box it is the object under the first positive click, and without either the outline is empty.
        DELSE has no box: the first four positive clicks are the extreme points, and `boundary` has more on the outline.
        `image` is `(height, width, 3)` uint8 RGB, as `read_image` gives it. Calls that share a `key` promise
        the same pixels, which saves reading a large image again for each click.
        """
        return self.answer(image, Prompt.parse(box, positive, negative, boundary, extremes=self.takes_extremes), key)

    def answer(self, image: np.ndarray, prompt: Prompt, key: Hashable | None = None) -> Outline:
        """`predict`, for a prompt that is parsed already."""
        frame = frame_of(image)
        prompt = prompt.within(frame)
        if prompt.box is None:
            if not len(prompt.positive):
                return Outline((), prompt)
            if not self.config.any_start:
                raise IncompleteError("these weights have not learned to start from a click: draw a box first")
            key = object() if key is None else key  # the search looks at some windows several times
            box = self._locator.box(prompt, frame, partial(self._cut, image, key), key)
            prompt = replace(prompt, box=box).within(frame)
        box, crop = window(prompt, np.empty((0, 2)), frame, self.config)
        rings = self.segmenter.segment(view_of(prompt, box, crop, self._cut(image, key, crop), image))
        return replace(to_outline(list(map(crop.to_image, rings.each())), prompt.clicks, frame), prompt=prompt)

    def refine(
        self,
        image: np.ndarray,
        outline: Outline,
        positive: ArrayLike = (),
        negative: ArrayLike = (),
        *,
        key: Hashable | None = None,
    ) -> Outline:
        """An outline that exists already, fitted to its object, or else corrected where it is clicked.

        With clicks, all that they do not concern stays as it was given, vertex for vertex.
        """
        frame, asked = frame_of(image), Prompt.parse(None, positive, negative)
        given = on_frame(checked(outline), frame)
        if not given.parts:
            return self.predict(image, None, positive, negative, key=key)
        clicked = asked.within(frame)
        prompt = replace(self._prompt_around(given, frame), positive=clicked.positive, negative=clicked.negative)
        box = window(prompt, np.empty((0, 2)), frame, self.config)[0]
        crop = steady_crop(box, frame, self.config)
        view = view_of(prompt, box, crop, self._cut(image, key, crop), image)
        if self.config.any_start:
            view = replace(view, drawn=drawn_level_set(Rings.of(list(map(crop.to_crop, given.rings))).mask(crop.size)))
        rings = self.segmenter.segment(view)
        if len(asked.clicks):
            return replace(edited(given, rings, crop, prompt.clicks), prompt=clicked, pins=given.pins)
        fitted = to_outline(list(map(crop.to_image, rings.each())), prompt.clicks, frame)
        return replace(fitted if fitted.parts else given, prompt=clicked)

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
        frame = frame_of(image)
        drag = Drag.of(outline, part, hole, vertex, to, frame)
        points, prompt = np.vstack(outline.rings).astype(float), outline.prompt
        held = np.array([*outline.pins, drag.to, points.min(axis=0), points.max(axis=0)])
        if prompt and prompt.box is not None:
            box, crop = window(prompt := prompt.within(frame), held, frame, self.config)
        else:
            box = window(prompt := self._prompt_around(outline, frame), held, frame, self.config)[0]
            crop = steady_crop(box, frame, self.config)
        view = view_of(prompt, box, crop, self._cut(image, key, crop), image)

        def follow() -> Outline:
            if np.array_equal(drag.to, drag.points[0]):
                return drag.by_rule(0)
            others = [ring for index, ring in enumerate(outline.rings) if index != drag.ring]
            local = [view.crop.to_crop(ring) for ring in (drag.points, *others)]
            pins = view.crop.to_crop(np.reshape(outline.pins, (-1, 2)))
            proposal = self.segmenter.follow_drag(view, Rings.of(local), view.crop.to_crop(drag.to), pins)
            return drag.towards(list(map(view.crop.to_image, proposal.each())), REJOIN * view.crop.zoom)

        asked = view.question, view.clicks.tobytes(), prompt.clicks.tobytes(), drag.ring, vertex, drag.to.tobytes()
        return self._drags.get((asked, tuple(ring.tobytes() for ring in outline.rings), outline.pins), follow)

    def track(self, frames: Iterable[np.ndarray], outline: Outline) -> Iterator[Outline]:
        """The object that `outline` shows on the first of the frames, on each later one. It is empty while hidden."""
        tracker, frames = self.tracker, iter(frames)
        if (first := next(frames, None)) is None:
            raise InputError("there are no frames")
        track = tracker.start(first, outline)
        for image in frames:
            outline, track = tracker.step(image, track)
            yield outline

    @property
    def tracker(self) -> Tracker:
        """`track` a step at a time."""
        if not (can_track(self.config) and isinstance(self.segmenter, SplitGcnSegmenter)):
            raise IncompleteError("tracking takes the default method's weights, from release 0.3.0 or later")
        return Tracker(self.segmenter)

    def warm_up(self, *, tracking: bool = False) -> None:
        """Answer once at each crop size, so that the first real request is as quick as the rest."""
        import_module("scipy.optimize")  # which only some answers need
        side = 2 * self.config.large_from
        image = np.zeros((side, side, 3), np.uint8)
        image[8 : side // 5, 8 : side // 5] = 200
        for reach in (side // 4, side):
            square = Outline((Part(np.array([(0, 0), (reach, 0), (reach, reach), (0, reach)], np.float32)),))
            self.answer(image, replace(self._prompt_around(square, (side, side)), positive=np.array([(20, 20)])))
        if tracking and can_track(self.config):
            list(self.track([image, image], square))

    def _cut(self, image: np.ndarray, key: Hashable | None, crop: Crop) -> Cutout:
        def cut() -> Cutout:
            return Cutout(crop.cut(np.asarray(image)))

        return cut() if key is None else self._cutouts.get((key, crop), cut)

    def _prompt_around(self, outline: Outline, frame: tuple[int, int]) -> Prompt:
        """What an annotator would have drawn for an object with this outline."""
        points = np.vstack(outline.rings).astype(float)
        extremes = points[[*points.argmin(axis=0), *points.argmax(axis=0)]] if self.takes_extremes else ()
        bounds = [points.min(axis=0), points.max(axis=0)]
        return Prompt.parse(bounds, extremes, extremes=self.takes_extremes).within(frame)
