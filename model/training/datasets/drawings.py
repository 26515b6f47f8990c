"""Generated pictures with exact truth: a shape or a glyph, plain or filled with a photograph, on some ground."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from ...geometry.masks import holes
from . import shapes
from .glyphs import Font
from .scene import Scene

GLYPHS = 0.27  # the share of the plain shapes that come from a font, where there are fonts
STRUNG = 0.3  # the share of the rings with hairlines across them, which nobody would outline
ROOM = 1.3  # the picture's side, in sides of the shape's canvas

Photographs = Callable[[], np.ndarray]  # a random one at each call


class Kinds(NamedTuple):
    """The shares of the drawings that are no plain shapes, and of each shape among the others."""

    scans: float = 0.1
    marked_areas: float = 0.1
    plain: shapes.Shares = shapes.SHAPES


def drawing(side: float, kinds: Kinds, photographs: Photographs, fonts: Sequence[Font], rng: Generator) -> Scene:
    """A picture of one object of about `side` pixels across."""
    size, kind = round(1.25 * ROOM * side), rng.random()
    if kind < kinds.scans:
        return _scan(size, photographs, rng)
    if kind < kinds.scans + kinds.marked_areas:
        return _marked_area(size, photographs, rng)
    ground = _surface(size, photographs, rng)
    if fonts and rng.random() < GLYPHS:
        font = fonts[int(rng.integers(len(fonts)))]
        glyph = _placed(font.glyph(size, rng), size, rng).astype(np.float32)
        mask = glyph[..., 3] / 255
        paint = glyph[..., :3] if font.coloured else _paint(ground, mask, photographs, rng)
        return Scene(_blended(ground, paint, mask), mask)

    draw = list(kinds.plain)[rng.choice(len(kinds.plain), p=list(kinds.plain.values()))]
    mask = _shape(draw, size, rng)
    if draw is shapes.crack and rng.random() < 0.8:
        ground = (
            _surface(size, photographs, rng, plain=0.6) * 0.6
            + 60
            + _noise(size, rng.uniform(1, 3), rng.uniform(6, 22), rng)
        )
        darkness = (rng.uniform(0.15, 0.55) + _noise(size, 12, 0.12, rng)).clip(0.05, 0.9)
        core = cv2.GaussianBlur(mask, (0, 0), 0.6) ** rng.uniform(
            1, 2.5
        )  # people draw a crack wider than its dark core
        return Scene(_blended(ground, ground * (1 - darkness), core), mask)
    if rng.random() < 0.25:  # something else lies behind it
        other = _rolled(_shape(draw if rng.random() < 0.5 else shapes.plate, size, rng), rng.integers(size, size=2))
        ground = _blended(ground, _surface(size, photographs, rng), other)
    if draw is shapes.ring and rng.random() < STRUNG:
        hairlines = _shape(shapes.mesh, size, rng) * holes(mask > 0.5)
        ground = _blended(ground, rng.uniform(0, 255), rng.uniform(0.4, 1) * hairlines)
    if rng.random() < 0.3:
        shadow = cv2.blur(_rolled(mask, rng.integers(-size // 30, size // 30 + 1, 2)), (5, 5))
        ground = ground * (1 - rng.uniform(0.1, 0.5) * shadow[..., None])
    return Scene(_blended(ground, _paint(ground, mask, photographs, rng), mask), mask)


def _marked_area(size: int, photographs: Photographs, rng: Generator) -> Scene:
    """Pale lines on a dull ground, which mean the area that they bound.

    The lines are no alternative: that would teach one outside click to wipe a plain object down to its outline.
    """
    lines = _shape(shapes.markings, size, rng)
    enclosed = holes(lines > 0.02) | (lines > 0.02)
    area = np.maximum(lines, cv2.erode(enclosed.view(np.uint8), np.ones((3, 3), np.uint8)))
    dull = (rng.uniform(60, 190) + rng.normal(0, 14, 3)).astype(np.float32)
    ground = dull + rng.uniform(0.05, 0.4) * (_surface(size, photographs, rng, plain=0.2) - 128)
    if rng.random() < 0.5:
        ground = _blended(ground, ground + rng.normal(0, 14, 3).astype(np.float32), area)
    beside = np.roll(lines, size // 2, rng.integers(2)) * (1 - area) * (rng.random() < 0.4)
    image = _blended(ground, ground + rng.uniform(15, 110), np.maximum(lines, beside))
    image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1)) + _noise(size, 1.5, rng.uniform(0, 4), rng)
    return Scene(image.clip(0, 255), area)


def _scan(size: int, photographs: Photographs, rng: Generator) -> Scene:
    """A soft, gray blob with flecks in it, often within a wall and beside others like it."""
    mask = _shape(shapes.blob, size, rng)
    image = _surface(size, photographs, rng, plain=0.2).mean(axis=2, keepdims=True) * rng.uniform(0.3, 1)
    inner = rng.uniform(110, 240)
    outer = inner - rng.uniform(40, 110)
    for _ in range(rng.integers(3)):
        offset = rng.integers(size // 3, 2 * size // 3, 2)
        image = _blended(image, rng.uniform(0, 255), _rolled(_shape(shapes.blob, size, rng), offset))
    wall = cv2.GaussianBlur(mask, (0, 0), size * rng.uniform(0.02, 0.1)) > 0.12
    image = _blended(image, outer, cv2.blur(wall.astype(np.float32), (3, 3)))
    flecks = (_noise(size, size / 10, 1, rng) - rng.uniform(0.6, 2.5)).clip(0, 0.8)
    image = _blended(image, inner + (outer - inner) * flecks, mask) + _noise(size, size / 5, 10, rng)
    image = cv2.GaussianBlur(image, (0, 0), 0.5 + size * rng.uniform(0, 0.018))[..., None]
    image = image + _noise(size, rng.uniform(1, 3), rng.uniform(2, 14), rng)
    image = (image if rng.random() < 0.75 else 255 - image) * rng.uniform(0.3, 1)
    generous = cv2.GaussianBlur(mask, (0, 0), size * rng.uniform(0.015, 0.05)) > 0.25  # as people trace a soft edge
    return Scene(np.repeat(image, 3, axis=2).clip(0, 255), generous.astype(np.float32))


def _shape(draw: Callable[[np.ndarray, Generator], None], size: int, rng: Generator) -> np.ndarray:
    canvas = np.zeros((2 * size, 2 * size), np.uint8)
    draw(canvas, rng)
    return _placed(cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA), size, rng) / np.float32(255)


def _placed(layer: np.ndarray, size: int, rng: Generator) -> np.ndarray:
    """A square layer, squeezed and turned, in the middle of a picture of its size."""
    angle = rng.uniform(0, 360) if rng.random() < 0.6 else 90 * rng.integers(4)
    squeeze = 1 if rng.random() < 0.5 else rng.uniform(0.45, 1)
    linear = cv2.getRotationMatrix2D((0, 0), angle, 1 / ROOM)[:, :2] * (1, squeeze)
    return cv2.warpAffine(layer, np.column_stack([linear, size / 2 - linear.sum(axis=1) * size / 2]), (size, size))


def _paint(ground: np.ndarray, mask: np.ndarray, photographs: Photographs, rng: Generator) -> np.ndarray:
    """A surface that can be told from the ground."""
    for _ in range(5):
        paint = _surface(len(mask), photographs, rng, plain=0.6)
        if (np.abs(paint - ground).max(axis=2) * mask).sum() > 45 * mask.sum():
            break
    return paint


def _surface(size: int, photographs: Photographs, rng: Generator, plain: float = 0.35) -> np.ndarray:
    """(size, size, 3): one colour, perhaps shaded and grainy, or a part of a photograph."""
    if rng.random() < plain:
        colour = (rng.uniform(0, 255) + rng.normal(0, rng.choice([5, 70]), 3)).astype(np.float32)
        shading, grain = rng.uniform(0, (25, 8)) * (rng.random(2) < 0.6)
        return (colour + _noise(size, size / 2, shading, rng) + _noise(size, 1.5, grain, rng)).clip(0, 255)
    photograph = photographs()
    side = max(2, round(min(photograph.shape[:2]) * rng.uniform(0.25, 1)))
    top, left = rng.integers(np.maximum(np.subtract(photograph.shape[:2], side), 0) + 1)
    return cv2.resize(photograph[top : top + side, left : left + side], (size, size)).astype(np.float32)


def _noise(size: int, grain: float, strength: float, rng: Generator) -> np.ndarray:
    """(size, size, 1) noise that varies over about `grain` pixels."""
    coarse = rng.standard_normal((int(size / max(grain, 1)) + 1,) * 2, np.float32)
    return float(strength) * cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)[..., None]


def _rolled(mask: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return np.roll(mask, offset.tolist(), (0, 1))


def _blended(ground: np.ndarray, paint: np.ndarray | float, mask: np.ndarray) -> np.ndarray:
    return ground + mask[..., None] * (paint - ground)
