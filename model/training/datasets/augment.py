"""One labelled object in, one of endlessly many training crops out."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...config import Config
from ...data.instance import Instance
from ...evaluation.annotator import loose_box, tight_box
from ...geometry.crop import Crop
from .occlusion import occlude
from .tethers import tether

OCCLUDED = 0.35  # the share of crops with something pasted in front
TETHERED = 0.04  # and with lines attached


@dataclass(frozen=True)
class Example:
    pixels: np.ndarray  # (S, S, 3) uint8
    cover: np.ndarray  # (S, S) uint8: the object's share of each pixel, out of 255
    box: np.ndarray  # (2, 2), from 0 to 1 across the crop
    extent: np.ndarray  # (2,) the crop's width and height in image pixels


def make_example(
    instance: Instance, donor: Instance, side: float, config: Config, rng: np.random.Generator, staging: float = 1
) -> Example | None:
    """A crop of the object, scaled to `side` pixels across, or None where too little of it is left.

    `staging` scales the chance that something is pasted in.
    """
    chance = rng.random() / staging
    working = max(side, min(instance.side, 2 * side, 128))  # paste at a finer scale, then shrink
    image, cover = _surroundings(instance, working, 2 if chance < TETHERED else 0.4)
    image, cover = _turned(image, cover, rng)
    if not (cover > 0.5).any():
        return None
    if chance < TETHERED:
        image, cover = tether(image, cover, rng)
    elif chance < TETHERED + OCCLUDED:
        hidden, left = occlude(image, cover, donor, rng)
        if left.sum() > 0.22 * cover.sum():
            image, cover = hidden, left
    image, cover = (_scaled(layer, side / working) for layer in (image, cover))
    box = _drawn(tight_box(cover > 0.5), (cover.shape[1], cover.shape[0]), rng)
    return _cropped(_rephotographed(image, rng), cover, box, config)


def published_example(instance: Instance, config: Config, rng: np.random.Generator) -> Example | None:
    """A crop with the paper's augmentation alone: a rotation, a horizontal flip, and a scaling within the crop."""
    layers = np.dstack(_surroundings(instance, min(instance.side, config.large_crop), 0.5))
    size = layers.shape[1], layers.shape[0]
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.uniform(-15, 15), 1)
    layers = cv2.warpAffine(layers, turn, size)[:, :: rng.choice([-1, 1])]
    box = tight_box(layers[..., 3] > 0.5)
    box = box.mean(axis=0) + (box - box.mean(axis=0)) * rng.uniform(0.9, 1.1)
    return _cropped(np.round(layers[..., :3].clip(0, 255)).astype(np.uint8), layers[..., 3], box, config)


def _cropped(image: np.ndarray, cover: np.ndarray, box: np.ndarray, config: Config) -> Example | None:
    if np.count_nonzero(cover > 0.5) < 30:
        return None
    crop = Crop.around(box, (cover.shape[1], cover.shape[0]), config)
    cover = crop.cut(np.round(255 * cover).astype(np.uint8))
    if not (cover > 127).any():
        return None
    return Example(crop.cut(image), cover, crop.to_crop(box) / crop.size, np.array(crop.extent))


def _surroundings(instance: Instance, side: float, context: float) -> tuple[np.ndarray, np.ndarray]:
    """The object with room around it, as float32, at the scale that makes it `side` across."""
    room = Crop.around(instance.box, instance.picture.size[::-1], Config(context=context))
    window = np.s_[room.top : room.bottom, room.left : room.right]
    image, mask = instance.picture.pixels()[window], instance.mask()[window]
    return _scaled(image, side / instance.side), _scaled(mask, side / instance.side)


def _scaled(layer: np.ndarray, scale: float) -> np.ndarray:
    size = np.maximum(np.round(np.multiply(layer.shape[1::-1], scale)), 1).astype(int).tolist()
    return cv2.resize(layer.astype(np.float32), size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)


def _turned(image: np.ndarray, cover: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    layers = np.dstack([image, cover])
    if rng.random() < 0.5:
        layers = layers[:, ::-1]
    if rng.random() < 0.08:
        layers = np.rot90(layers, int(rng.integers(1, 4)))
    return np.ascontiguousarray(layers[..., :3]), np.ascontiguousarray(layers[..., 3])


def _drawn(box: np.ndarray, frame: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Tight, loose, or with one side cut short, so that clicks must bring the rest in."""
    kind = rng.random()
    if kind < 0.55:
        return box
    if kind < 0.96:
        return loose_box(box, frame, rng)
    corner, axis = rng.integers(2, size=2)
    box[corner, axis] += rng.uniform(0.05, 0.13) * (box[1 - corner, axis] - box[corner, axis])
    return box


def _rephotographed(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another camera's view: exposure, colour, focus, noise and compression."""
    if rng.random() < 0.6:
        gray = image.mean(axis=2, keepdims=True)
        saturation = 0 if rng.random() < 0.12 else rng.uniform(0.6, 1.3)
        tinted = image * rng.uniform(0.92, 1.08, 3)
        image = np.clip((gray + saturation * (tinted - gray)) * rng.uniform(0.65, 1.25), 0, 255)
        image = 255 * (image / 255) ** np.exp(rng.uniform(-0.3, 0.3))
    if rng.random() < 0.15:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.1))
    if rng.random() < 0.15:
        image = image + rng.normal(0, rng.uniform(1, 6), (*image.shape[:2], 1))
    image = np.clip(image + 0.5, 0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        _, file = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 98))])
        image = np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))
    return image
