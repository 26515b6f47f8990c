"""Thin lines that belong to an object and make its box much larger than its body, as leads, masts and cables do."""

import cv2
import numpy as np

from ...geometry.masks import box_side

SHIFT = 4  # bits of sub-pixel precision


def tether(image: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The image with lines that lead away from the object, and `mask`, its share of each pixel, with them added."""
    points = np.argwhere(mask > 0.5)[:, ::-1]
    side = box_side(mask > 0.5)
    lines, heading, length = np.zeros(mask.shape, np.uint8), rng.uniform(0, 2 * np.pi), side * rng.uniform(0.7, 2.2)
    for angle in heading + rng.normal(0, 0.25, rng.integers(1, 5)):
        start = rng.choice(points)
        ends = np.array([start, start + length * np.array([np.cos(angle), np.sin(angle)])])
        cv2.polylines(lines, [np.round(ends * 2**SHIFT).astype(np.int32)], False, 255, 1, cv2.LINE_AA, SHIFT)
    added = lines / np.float32(255) * (1 - mask)
    colour = np.float32(rng.uniform(0, 255) + rng.normal(0, 15, 3))
    return image + rng.uniform(0.3, 1) * added[..., None] * (colour - image), mask + added
