"""Outlines drawn on their pictures."""

import cv2
import numpy as np

from .geometry.outline import Outline
from .geometry.raster import rasterise

COLOURS = ((255, 64, 129), (0, 229, 255), (255, 214, 0), (118, 255, 3), (213, 0, 249), (255, 145, 0))
SHIFT = 4  # bits of sub-pixel precision


def overlay(image: np.ndarray, outline: Outline, *, fill: float = 0.3) -> np.ndarray:
    """A copy of the image with each part tinted and outlined in its own colour."""
    canvas, thickness = image.copy(), max(1, round(max(image.shape) / 500))
    for index, part in enumerate(outline.parts):
        colour, patch = COLOURS[index % len(COLOURS)], rasterise(part.rings, image.shape)
        region = canvas[patch.window]
        region[patch.mask] = (1 - fill) * region[patch.mask] + np.multiply(fill, colour)
        rings = [np.round((ring - 0.5) * 2**SHIFT).astype(np.int32) for ring in part.rings]
        cv2.polylines(canvas, rings, True, colour, thickness, cv2.LINE_AA, SHIFT)
    return canvas
