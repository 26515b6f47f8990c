"""Whether labels were drawn on a picture as its EXIF turns it, or on the pixels as they are stored."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import cv2
import numpy as np

from .instance import Instance
from .tally import Tally

CLEAR = 1.5  # times: how much stronger the picture's edges must be along the outlines, one way than the other
UNDECIDED = (
    "objects on pictures that EXIF flips or turns, where the labels fit neither way clearly (save those upright)"
)


def settled(instances: list[Instance], left_out: Tally) -> Iterator[Instance]:
    """Where a picture's size does not tell, as after a half turn, its edges do. `instances` are in order of picture."""
    for picture, group in groupby(instances, lambda instance: instance.picture):
        items = list(group)
        if picture.upright is None:
            outlines = np.any(
                [_outline(item) for item in items if item.segmentation] or [np.ones(picture.size)], axis=0
            )
            upright, stored = (_edges(replace(picture, upright=way).pixels())[outlines].mean() for way in (True, False))
            if max(upright, stored) <= CLEAR * min(upright, stored):
                left_out[UNDECIDED] += len(items)
                continue
            picture = replace(picture, upright=bool(upright > stored))
        yield from (replace(item, picture=picture) for item in items)


def _outline(instance: Instance) -> np.ndarray:
    return cv2.morphologyEx(instance.mask().view(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))


def _edges(pixels: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(cv2.blur(pixels, (3, 3)), cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)).max(axis=2)
