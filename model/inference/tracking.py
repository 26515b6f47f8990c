"""Following one object from frame to frame, in a window that moves with it.

SAM 2.1's memory says what the object is in the window. The field network fits that answer on the same features, and
the sum of the two goes through the usual rings and graph.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from ..config import MEMORIES, POINTERS, STRIDE, TRACK_CROP
from ..errors import InputError
from ..geometry.crop import Crop
from ..geometry.masks import tight_box
from ..geometry.outline import Outline
from ..geometry.polygons import checked, on_frame
from ..geometry.region import to_outline
from ..geometry.rings import Rings
from ..images import frame_of
from .level_sets import drawn_level_set
from .splitgcn import SplitGcnSegmenter
from .view import Cutout, View

CONTEXT, PADDING = 0.175, 30  # on each side of the last box: at least this share of its side, and so many pixels
SHRINKING = 0.9  # of its sides: the least that the box keeps from frame to frame
MOSTLY = 0.85  # of that box: an object that fills less is going out of sight
WIDER = 3  # times: the window in which a lost object is looked for
MOST_TILES = 4  # along each side of the frame, when all of it is searched
# SAM takes some other thing for an object that has gone, and then remembers that. It is unsure when it first does.
PRESENT = 1.0  # the least logit that the object is in the window
ALIKE = 0.6  # the least cosine between its pointer and one that is remembered
# Something that passes in front changes the pointer as much as another object would, but leaves SAM surer.
SURE = 5.0  # the logit above which a lower cosine will do
LENIENCE = 0.1  # how much lower, for each further logit
NO_CLICKS = np.empty((0, 3))
SHAPES = {  # of a track's arrays
    "frame": (2,),
    "box": (2, 2),
    "memories": (MEMORIES, (TRACK_CROP // 16) ** 2, 64),
    "pointers": (POINTERS, 256),
    "ages": (POINTERS,),
}


@dataclass(frozen=True)
class Track:
    """All that is carried from one frame to the next. Each remembers the first frame, then the latest first."""

    frame: np.ndarray  # width and height
    box: np.ndarray  # where the object was last seen
    memories: np.ndarray  # a window's cells with the object's mask written in
    pointers: np.ndarray  # the object as one vector
    ages: np.ndarray  # of the pointers, in frames


class Sighting(NamedTuple):
    crop: Crop
    cutout: Cutout
    logits: np.ndarray  # (S/4, S/4), positive inside the object
    pointer: np.ndarray

    @property
    def box(self) -> np.ndarray:
        """In the crop."""
        return STRIDE * tight_box(self.logits > 0)

    def is_cut_off(self, frame: np.ndarray) -> bool:
        """Whether the object reaches a side of the window that is not the frame's."""
        sides = np.array([(self.crop.left, self.crop.top), (self.crop.right, self.crop.bottom)])
        return bool(np.any((sides != [(0, 0), frame]) & (self.box == [[0], [self.crop.size]])))


class Tracker:
    """It keeps nothing between calls, so any process can go on with a `Track`."""

    def __init__(self, segmenter: SplitGcnSegmenter) -> None:
        self._segmenter, self._steps, self._fields = segmenter, segmenter.steps, segmenter.fields

    def start(self, image: np.ndarray, outline: Outline) -> Track:
        frame = frame_of(image)
        if not (outline := on_frame(checked(outline), frame)).parts:
            raise InputError("the outline is empty, so there is nothing to track")
        blank = Track(**{name: np.zeros(shape, np.float32) for name, shape in SHAPES.items()})
        track = replace(blank, frame=np.array(frame), box=outline.box)
        cutout = Cutout((crop := _window(track.box, track.frame)).cut(image))
        track = replace(track, memories=np.array([self._memory(crop, cutout, outline)] * MEMORIES))
        return replace(track, pointers=np.array([self._recall(cutout, track)[2]] * POINTERS))

    def step(self, image: np.ndarray, track: Track) -> tuple[Outline, Track]:
        """The object on the next frame, which is empty where it is not seen; and the track for the frame after."""
        if (frame := frame_of(image)) != tuple(track.frame):
            raise InputError("a frame is {} x {}, and the first was {:.0f} x {:.0f}".format(*frame, *track.frame))
        track = replace(track, ages=track.ages + 1)
        if not (seen := self._find(image, track)) or not (outline := self._outline(image, seen)).parts:
            return Outline(()), replace(track, memories=track.memories[[0, 2, 2]])  # the latest may show only a sliver
        found = outline.box
        sides = np.maximum(found[1] - found[0], SHRINKING * (track.box[1] - track.box[0]))
        memory = self._memory(seen.crop, seen.cutout, outline)
        # While something covers the object bit by bit, one memory of all of it stays.
        earlier = 1 if np.prod((found[1] - found[0]) / sides) > MOSTLY else 2
        return outline, Track(
            track.frame,
            found.mean(axis=0) + np.array([-sides, sides]) / 2,
            np.array([track.memories[0], memory, track.memories[earlier]]),
            _with_latest(track.pointers, seen.pointer),
            _with_latest(track.ages, 0),
        )

    def _find(self, image: np.ndarray, track: Track) -> Sighting | None:
        """Look where it was. What is found further off counts only if it is also seen from close by."""

        def closer(seen: Sighting) -> Sighting | None:
            return self._look(image, _window(seen.crop.to_image(seen.box), track.frame), track)

        if not (seen := self._look(image, _window(track.box, track.frame), track)):
            afar = filter(None, (self._look(image, crop, track, strict=False) for crop in _searches(track)))
            seen = next(filter(None, map(closer, afar)), None)
        if seen and seen.is_cut_off(track.frame):
            return closer(seen) or seen
        return seen

    def _look(self, image: np.ndarray, crop: Crop, track: Track, *, strict: bool = True) -> Sighting | None:
        logits, presence, pointer = self._recall(cutout := Cutout(crop.cut(image)), track)
        is_there = _is_same_object(presence.item(), pointer, track) if strict else presence > 0
        return Sighting(crop, cutout, logits, pointer) if is_there and logits.max() > 0 else None

    def _recall(self, cutout: Cutout, track: Track) -> tuple[np.ndarray, ...]:
        fine, middle, coarse, _ = self._fields.features(cutout)
        remembered = {"memories": track.memories, "pointers": track.pointers, "pointer_ages": track.ages}
        return self._steps["recall"](fine=fine, middle=middle, coarse=coarse, **remembered)

    def _memory(self, crop: Crop, cutout: Cutout, outline: Outline) -> np.ndarray:
        mask = Rings.of(list(map(crop.to_crop, outline.rings))).mask(crop.size).astype(np.float32)
        return self._steps["remember"](coarse=self._fields.features(cutout)[2], mask=mask)[0]

    def _outline(self, image: np.ndarray, seen: Sighting) -> Outline:
        drawn = drawn_level_set(cv2.resize(seen.logits, (seen.crop.size,) * 2) > 0)
        view = View(seen.crop, seen.cutout, image, seen.box, NO_CLICKS, drawn)
        field = self._fields.after_clicks(view)
        both = cv2.resize(field.phi + seen.logits, field.detail.shape, interpolation=cv2.INTER_CUBIC)
        rings = self._segmenter.rings(view, field, (both + field.detail) / 2, NO_CLICKS)
        return to_outline(list(map(seen.crop.to_image, rings.each())), NO_CLICKS, frame_of(image))


def _is_same_object(presence: float, pointer: np.ndarray, track: Track) -> bool:
    """Whether SAM is sure enough, and what it sees is enough like the object on one of the remembered frames."""
    least_cosine = ALIKE - LENIENCE * max(presence - SURE, 0)
    lengths = np.linalg.norm(track.pointers, axis=1) * np.linalg.norm(pointer)
    return presence > PRESENT and bool(np.any(track.pointers @ pointer > least_cosine * lengths))


def _window(box: np.ndarray, frame: np.ndarray, scale: float = 1) -> Crop:
    sides = box[1] - box[0]
    reach = scale * (sides / 2 + np.maximum(CONTEXT * sides, PADDING))
    return _crop(box.mean(axis=0) - reach, box.mean(axis=0) + reach, frame)


def _crop(start: np.ndarray, end: np.ndarray, frame: np.ndarray) -> Crop:
    (left, top), (right, bottom) = np.rint([start, end]).clip(0, frame).astype(int).tolist()
    return Crop(left, top, right, bottom, TRACK_CROP)


def _searches(track: Track) -> list[Crop]:
    """Where to look for a lost object: around its last place, and in another tile of the picture on each frame."""
    near = _window(track.box, track.frame, WIDER)
    columns, rows = (min(math.ceil(side / max(near.extent)), MOST_TILES) for side in track.frame)
    row, column = divmod(int(track.ages[1]) % (columns * rows), columns)
    start, end = (track.frame / (columns, rows) * (column + edge, row + edge) for edge in (-0.125, 1.125))
    return list(dict.fromkeys([near, _crop(start, end, track.frame)]))


def _with_latest(kept: np.ndarray, latest: np.ndarray | float) -> np.ndarray:
    """The first frame's stays, and the oldest of the others goes."""
    return np.insert(kept[:-1], 1, latest, axis=0)
