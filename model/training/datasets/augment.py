"""One object in, one of endlessly many training crops out."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ...config import Config
from ...data.instance import Instance
from ...evaluation.annotator import loose_box
from ...geometry.crop import Crop
from ...geometry.masks import holes, tight_box
from .occlusion import occlude
from .patches import join, patch
from .scene import Scene
from .tethers import tether

LEAST_PIXELS = 30  # of an object that can be learned from


@dataclass(frozen=True)
class Augmentation:
    """The share of the crops that get each change."""

    occluded: float = 0.19  # something pasted in front
    patched: float = 0.15  # a part in other colours
    joined: float = 0.06  # another object attached, as a rider is to a horse
    tethered: float = 0.03  # thin lines attached
    rotated: float = 0.15  # by any angle
    scanned: float = 0.05  # gray, grainy and perhaps inverted


class Example(NamedTuple):
    pixels: np.ndarray  # (S, S, 3) uint8
    mask: np.ndarray  # (S, S) uint8: the object's share of each pixel, out of 255
    alternative: np.ndarray  # (S, S) uint8: `Scene.alternative`, or the mask again
    box: np.ndarray  # (2, 2), from 0 to 1 across the crop
    extent: np.ndarray  # (2,) the crop's width and height in image pixels


def photographed(instance: Instance, donor: Instance, side: float, shares: Augmentation, rng: Generator) -> Scene:
    """The object in its picture, `side` pixels across, perhaps with something from `donor` pasted in."""
    changes = np.cumsum([shares.tethered, shares.occluded, shares.patched, shares.joined])
    change = ("tether", "occlude", "patch", "join", "none")[np.searchsorted(changes, rng.random())]
    working = max(side, min(instance.side, 2 * side, 128))  # paste at a finer scale, then shrink
    scene = _turned(surroundings(instance, working, {"tether": 2, "join": 1}.get(change, 0.4)), shares, rng)
    if not (scene.mask > 0.5).any():
        return scene
    if change == "tether":
        scene = Scene(*tether(scene.image, scene.mask, rng))
    elif change == "occlude":
        scene = occluded(scene, donor, rng)
    elif change == "patch":
        scene = patch(scene, donor, rng)
    elif change == "join":
        scene = join(scene, donor, rng)
    return scene.scaled(side / working)


def occluded(scene: Scene, donor: Instance, rng: Generator) -> Scene:
    """With something in front, unless that hides nearly all. The alternative is the object with what hides it."""
    image, visible = occlude(scene.image, scene.mask, donor, rng)
    return Scene(image, visible, scene.mask) if visible.sum() > 0.22 * scene.mask.sum() else scene


def boxed(
    scene: Scene, config: Config, shares: Augmentation, rng: Generator, size: int | None = None
) -> Example | None:
    """The crop for a box that someone might draw, of `size` or as `config` has it. None where too little is left."""
    box = _drawn(tight_box(scene.mask > 0.5), scene.size, rng)
    crop = Crop.around(box, scene.size, config)
    return _cropped(scene, rephotographed(scene.image, shares, rng), replace(crop, size=size or crop.size), box)


def unboxed(
    instance: Instance, others: list[Instance], size: int, shares: Augmentation, rng: Generator
) -> Example | None:
    """A window in which a click must find the object: much of its picture, or a few times its own width.

    The alternative is one of `others`, which are in the same picture, so that the click alone tells which is meant.
    """
    frame = np.array(instance.picture.size[::-1])
    if size > Config.small_crop or rng.random() < 0.3:
        extent = frame * (1 if rng.random() < 0.6 else rng.uniform(0.6, 1, 2))
    else:
        extent = np.minimum(max(np.ptp(instance.box, axis=0).max() * rng.uniform(1.5, 7), 48), frame)
    start = (instance.box.mean(axis=0) - extent * rng.uniform(0.3, 0.7, 2)).clip(0, frame - extent)
    (left, top), (right, bottom) = start.astype(int).tolist(), (start + extent).astype(int).tolist()
    window, crop = np.s_[top:bottom, left:right], Crop(left, top, right, bottom, size)
    seen = [item for item in others if item.id != instance.id and crop.holds(item.box.mean(axis=0))] or [instance]
    scene = Scene(
        instance.picture.pixels()[window], instance.mask()[window], seen[rng.integers(len(seen))].mask()[window]
    )
    scene = _turned(scene.scaled(min(1, 1.5 * size / max(scene.size))), replace(shares, rotated=0), rng)
    whole = np.array([(0, 0), scene.size], float)
    return _cropped(scene, rephotographed(scene.image, shares, rng), Crop(0, 0, *scene.size, size), whole)


def published_example(instance: Instance, config: Config, rng: Generator) -> Example | None:
    """A crop with the paper's augmentation alone: a rotation, a horizontal flip, and a scaling within the crop."""
    scene = _rotated(surroundings(instance, min(instance.side, config.large_crop), 0.5), rng.uniform(-15, 15))
    if rng.random() < 0.5:
        scene = scene.transformed(lambda layer: cv2.flip(layer, 1))
    box = tight_box(scene.mask > 0.5)
    box = box.mean(axis=0) + (box - box.mean(axis=0)) * rng.uniform(0.9, 1.1)
    return _cropped(scene, _eight_bit(scene.image), Crop.around(box, scene.size, config), box)


def surroundings(instance: Instance, side: float, context: float) -> Scene:
    """The object with room around it, at the scale that makes it `side` across."""
    room = Crop.around(instance.box, instance.picture.size[::-1], Config(context=context))
    window = np.s_[room.top : room.bottom, room.left : room.right]
    return Scene(instance.picture.pixels()[window], instance.mask()[window]).scaled(side / instance.side)


def _cropped(scene: Scene, image: np.ndarray, crop: Crop, box: np.ndarray) -> Example | None:
    inside = scene.mask > 0.5
    if np.count_nonzero(inside) < LEAST_PIXELS:
        return None
    alternative = np.maximum(scene.mask, holes(inside)) if scene.alternative is None else scene.alternative
    mask, alternative = (crop.cut(_eight_bit(255 * layer)) for layer in (scene.mask, alternative))
    if min(np.count_nonzero(mask > 127), np.count_nonzero(alternative > 127)) < LEAST_PIXELS:
        return None
    return Example(crop.cut(image), mask, alternative, crop.to_crop(box) / crop.size, np.array(crop.extent, float))


def _turned(scene: Scene, shares: Augmentation, rng: Generator) -> Scene:
    if rng.random() < 0.5:
        scene = scene.transformed(lambda layer: cv2.flip(layer, 1))
    if rng.random() < 0.08:
        turns = int(rng.integers(1, 4))
        scene = scene.transformed(lambda layer: np.ascontiguousarray(np.rot90(layer, turns)))
    return _rotated(scene, rng.uniform(-45, 45)) if rng.random() < shares.rotated else scene


def _rotated(scene: Scene, degrees: float) -> Scene:
    """Turned about the object's middle. The corners that this brings in are black."""
    turn = cv2.getRotationMatrix2D(tight_box(scene.mask > 0.5).mean(axis=0).tolist(), degrees, 1)
    return scene.transformed(lambda layer: cv2.warpAffine(layer, turn, scene.size))


def _drawn(box: np.ndarray, frame: tuple[int, int], rng: Generator) -> np.ndarray:
    """Tight, loose, or with one side cut short, so that clicks must bring the rest in."""
    kind = rng.random()
    if kind < 0.5:
        return box
    if kind < 0.97:
        return loose_box(box, frame, rng)
    corner, axis = rng.integers(2, size=2)
    box[corner, axis] += rng.uniform(0.05, 0.13) * (box[1 - corner, axis] - box[corner, axis])
    return box


def rephotographed(image: np.ndarray, shares: Augmentation, rng: Generator) -> np.ndarray:
    """Another camera's view, as uint8: exposure, colour, focus, noise and compression."""
    image, scanned = _eight_bit(image), rng.random() < shares.scanned
    if scanned or rng.random() < 0.6:
        saturation = 0 if scanned or rng.random() < 0.1 else rng.uniform(0.6, 1.3)
        mixing = saturation * np.diag(rng.uniform(0.92, 1.08, 3)) + (1 - saturation) / 3
        curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.3, 0.3))
        curve = curve[::-1] if scanned and rng.random() < 0.4 else curve
        image = cv2.LUT(cv2.transform(image, mixing * rng.uniform(0.65, 1.25)), _eight_bit(curve))
    if scanned or rng.random() < 0.15:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.1))
    if scanned or rng.random() < 0.15:
        grain = rng.standard_normal((*image.shape[:2], 1), np.float32)
        image = _eight_bit(image + rng.uniform(1, 14 if scanned else 6) * grain)
    if rng.random() < 0.5:
        _, file = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 98))])
        image = cv2.imdecode(file, cv2.IMREAD_COLOR)
    return image


def _eight_bit(values: np.ndarray) -> np.ndarray:
    return np.clip(values + 0.5, 0, 255).astype(np.uint8)
