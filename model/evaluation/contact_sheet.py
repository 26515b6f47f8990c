"""A picture of the objects that a predictor got most wrong."""

import cv2
import numpy as np

from ..config import Config
from ..geometry.crop import Crop
from ..geometry.masks import tight_box
from ..geometry.outline import Outline, Part
from ..overlay import overlay
from .clicks import Result

TILE, ACROSS, DOWN = 224, 6, 4


def contact_sheet(results: list[Result]) -> np.ndarray:
    """The lowest IoUs from the box, as RGB: the answer in colour, and the true outline in white."""
    tiles = [_tile(result) for result in sorted(results, key=lambda result: result.scores["box"])[: ACROSS * DOWN]]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % ACROSS)
    return np.vstack([np.hstack(tiles[start : start + ACROSS]) for start in range(0, len(tiles), ACROSS)])


def _tile(result: Result) -> np.ndarray:
    truth = result.instance.mask()
    crop = Crop.around(tight_box(truth), truth.shape[::-1], Config(small_crop=TILE, large_crop=TILE))
    parts = (Part(crop.to_crop(part.exterior), tuple(map(crop.to_crop, part.holes))) for part in result.outline.parts)
    tile = overlay(crop.cut(result.instance.picture.pixels()), Outline(tuple(parts)), fill=0.2)
    inside = (crop.cut(255 * truth.view(np.uint8)) > 127).view(np.uint8)
    cv2.drawContours(tile, cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0], -1, (255, 255, 255))
    caption = f"#{result.instance.id}  IoU {result.scores['box']:.0f}"
    tile[:16, : 8 * len(caption)] //= 4
    return cv2.putText(tile, caption, (2, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255), 1, cv2.LINE_AA)
