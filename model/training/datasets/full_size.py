"""Objects with exact outlines at their pictures' own resolution, and the field's answers to them."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ...config import Config
from ...data.instance import Instance
from ...geometry.crop import Crop
from ...geometry.masks import tight_box
from ...geometry.prompt import Prompt
from ...inference.fields import Fields
from ...inference.level_sets import with_detail
from ...inference.view import Cutout, view_of
from .augment import Augmentation, photographed, rephotographed
from .drawings import Kinds, drawing
from .scene import Scene
from .shapes import SOLID_SHAPES

DRAWN_SHARE = 0.25
CUT_SHARE = 0.2  # of the pictures end across their object
LEAST_IOU = 0.7  # of an answer that is worth refining
PASTED = Augmentation(occluded=0.1, patched=0, joined=0.05, tethered=0, rotated=0, scanned=0.03)


class Answered(NamedTuple):
    image: np.ndarray  # (H, W, 3) uint8
    mask: np.ndarray  # (H, W) float32: the object's share of each pixel
    crop: Crop
    levels: np.ndarray  # the field's level set on the crop


def answered(
    exact: list[Instance], others: list[Instance], fields: Fields, config: Config, rng: Generator
) -> Answered | None:
    """One of the `exact` objects or a drawing, or None where the field chose another object. `others` lend textures."""
    scene = _scene(exact, others, rng)
    scene = _cut(scene, rng) if rng.random() < CUT_SHARE else scene
    box = tight_box(scene.mask > 0.5)
    crop = Crop.around(box, scene.size, config)
    if crop.size != config.large_crop:
        return None
    image = rephotographed(scene.image, PASTED, rng)
    field = fields.after_clicks(view_of(Prompt.parse(box), box, crop, Cutout(crop.cut(image))))
    levels = with_detail(field.phi, field.detail)
    found, truth = cv2.resize(levels, (crop.size, crop.size)) > 0, crop.cut(scene.mask) > 0.5
    return (
        Answered(image, scene.mask, crop, levels) if (found & truth).sum() > LEAST_IOU * (found | truth).sum() else None
    )


def coarsened(levels: np.ndarray, factor: float, rng: Generator) -> np.ndarray:
    """The level set as a field with cells `factor` times as wide might give it: blurred, and bent by smooth noise.

    Exact masks come with small photographs, so this stands in for the field's mistakes on large ones.
    """
    side, cells = len(levels), max(2, round(len(levels) / (factor * rng.uniform(2.5, 8))))
    noise = cv2.resize(rng.standard_normal((cells, cells, 2), np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    places = np.indices((side, side), np.float32).T + float(rng.uniform(0.1, 0.45) * (factor - 1)) * noise
    blurred = cv2.GaussianBlur(levels, (0, 0), 0.45 * factor)
    return cv2.remap(blurred, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _scene(exact: list[Instance], others: list[Instance], rng: Generator) -> Scene:
    def any_of(instances: list[Instance]) -> Instance:
        return instances[rng.integers(len(instances))]

    if not exact or rng.random() < DRAWN_SHARE:
        side = np.exp(rng.uniform(np.log(200), np.log(800)))
        return drawing(side, Kinds(0, 0, SOLID_SHAPES), lambda: any_of(others).picture.pixels(), (), rng)
    instance = any_of(exact)
    scale = rng.choice([1, rng.uniform(0.7, 1), rng.uniform(1, 2)], p=[0.65, 0.2, 0.15])
    return photographed(instance, any_of(exact), scale * min(instance.side, 1000), PASTED, rng)


def _cut(scene: Scene, rng: Generator) -> Scene:
    box, corner, axis = tight_box(scene.mask > 0.5), rng.integers(2), rng.integers(2)
    bounds = np.array([(0, 0), scene.size])
    bounds[corner, axis] = box[corner, axis] + rng.uniform(-0.02, 0.3) * (box[1 - corner, axis] - box[corner, axis])
    (left, top), (right, bottom) = bounds.clip(0).tolist()
    return scene.transformed(lambda layer: layer[top:bottom, left:right])
