"""Synthetic occlusion: poles, bars and other objects pasted over a labelled one, which splits it with exact truth."""

import cv2
import numpy as np

from ...data.instance import Instance
from ...geometry.masks import box_side


def occlude(
    image: np.ndarray, mask: np.ndarray, donor: Instance, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The image with something from `donor` in front, and what is left of `mask`, the object's share of each pixel."""
    rows, columns = np.nonzero(mask > 0.5)
    points = np.column_stack([columns, rows])
    side = box_side(mask > 0.5)
    source = donor.picture.pixels()
    kind = rng.random()
    if kind < 0.1:
        layers = [_railing(source, mask.shape, points, side, rng)]
    elif kind < 0.5:
        heading = rng.choice([np.pi / 2, 0, rng.uniform(0, np.pi)], p=[0.55, 0.1, 0.35])
        count = rng.choice([1, 2, 3], p=[0.72, 0.2, 0.08])
        layers = [_bar(source, mask.shape, rng.choice(points), side / count**0.5, heading, rng) for _ in range(count)]
    else:
        layers = [cutout(source, donor, mask.shape, rng.choice(points), side, rng)]
    light = image.mean(axis=(0, 1))
    for colours, alpha in layers:
        colours = colours + rng.uniform(0, 0.7) * (light - colours[alpha > 0.5 * alpha.max()].mean(axis=0))
        soft = cv2.GaussianBlur(alpha, (0, 0), rng.uniform(0.4, 0.9))[..., None]
        image, mask = image + soft * (colours.astype(np.float32) - image), mask * (1 - alpha)
    return image, mask


def _bar(
    source: np.ndarray, shape: tuple[int, ...], through: np.ndarray, side: float, angle: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A shaded, sometimes bent or rough pole, skinned with a patch of `source` drawn out along it."""
    angle += rng.normal(0, 0.06)
    y, x = np.indices(shape, np.float32) - through[::-1, None, None].astype(np.float32)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    radius = max(0.9, side * np.exp(rng.uniform(np.log(0.012), np.log(0.13))))
    if rng.random() < 0.3:
        across = across + side * rng.uniform(0, 0.12) * np.sin(along / side * rng.uniform(1, 4))
        radius = radius * (1 + rng.uniform(0, 0.4) * np.sin(along / side * rng.uniform(2, 12) + rng.uniform(0, 6)))
    alpha = np.clip(radius - np.abs(across) + 0.5, 0, 1)
    if rng.random() < 0.2:
        alpha = alpha * np.clip(along * rng.choice([-1, 1]) + side * rng.uniform(0.1, 0.6), 0, 1)  # it ends
    start = rng.uniform(0, 1, 2) * source.shape[1::-1]
    lookup = np.dstack([across * rng.uniform(0.1, 1), along * rng.uniform(0.02, 0.6)]) + start
    skin = cv2.remap(source, lookup.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    shade = 1 + rng.uniform(-0.25, 0.25) * np.clip(across / radius, -1, 1)
    return skin * shade[..., None], alpha.astype(np.float32)


def _railing(
    source: np.ndarray, shape: tuple[int, ...], points: np.ndarray, side: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Thin posts and rails of one colour."""
    row, column = rng.integers(source.shape[:2])
    paint, slope = source[row : row + 4, column : column + 4], rng.normal(0, 0.25)
    angles = [np.pi / 2] * rng.integers(1, 4) + [slope] * rng.integers(1, 4)
    bars = [_bar(paint, shape, rng.choice(points), 0.35 * side, angle, rng) for angle in angles]
    colours, alphas = map(np.array, zip(*bars, strict=True))
    return np.take_along_axis(colours, alphas.argmax(axis=0)[None, ..., None], axis=0)[0], alphas.max(axis=0)


def cutout(
    source: np.ndarray, donor: Instance, shape: tuple[int, ...], at: np.ndarray, side: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The donor object, either narrowed so that it crosses the object, or in its own shape and hiding much of it."""
    width, height = donor.bbox[2:]
    if rng.random() < 0.5:
        size = side * np.array([rng.uniform(0.2, 0.6), rng.uniform(0.9, 1.8)])[:: 1 if height >= width else -1]
    else:
        size = side * rng.uniform(0.5, 1.15) * np.array([width, height]) / donor.side
    size = np.maximum(size, 3).astype(int)
    layer = np.dstack([source[donor.window], donor.mask()[donor.window]]).astype(np.float32)
    layer = cv2.resize(layer, size.tolist(), interpolation=cv2.INTER_AREA)
    placement = cv2.getRotationMatrix2D((size / 2).tolist(), rng.normal(0, 12), 1)
    placement[:, 2] += at - size / 2
    alpha = cv2.warpAffine(layer[..., 3], placement, shape[::-1])
    return cv2.warpAffine(layer[..., :3], placement, shape[::-1], borderMode=cv2.BORDER_REPLICATE), alpha
