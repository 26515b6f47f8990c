"""Patches that belong to the object, as its clothes, labels and panels do.

They balance the occluders: a patch ends at the object's outline, whereas an occluder goes on past it.
"""

import cv2
import numpy as np

from ...data.instance import Instance
from ...geometry.masks import box_side, tight_box
from .occlusion import cutout
from .scene import Scene


def patch(scene: Scene, donor: Instance, rng: np.random.Generator) -> Scene:
    """The scene with a part of its object in other colours. The alternative is the object without that part."""
    points = np.argwhere(scene.mask > 0.5)[:, ::-1]
    side = box_side(scene.mask > 0.5)
    region = cv2.GaussianBlur(_region(scene.mask.shape, rng.choice(points), side, rng), (0, 0), 0.6) * scene.mask
    if not 0.03 < region.sum() / scene.mask.sum() < 0.6:
        return scene
    if rng.random() < 0.6:  # dyed, with the shading that it had
        shading = scene.image.mean(axis=2, keepdims=True)
        shading = shading - (shading[..., 0] * region).sum() / region.sum()
        paint = np.float32(rng.uniform(10, 245) + rng.normal(0, 45, 3)) + rng.uniform(0.3, 1) * shading
    else:
        paint = cv2.resize(donor.picture.pixels()[donor.window], scene.size)
    image = scene.image + region[..., None] * (paint.clip(0, 255) - scene.image)
    return Scene(image, scene.mask, scene.mask - region)


def join(scene: Scene, donor: Instance, rng: np.random.Generator) -> Scene:
    """The scene with the donor as a further part of its object, which only the larger box tells from an occluder.

    The alternative is what is left to see of the object itself.
    """
    box = tight_box(scene.mask > 0.5)
    corner, axis = rng.integers(2, size=2)
    points = np.argwhere(scene.mask > 0.5)[:, ::-1]
    at = points[np.abs(points[:, axis] - box[corner, axis]).argmin()]
    colours, alpha = cutout(donor.picture.pixels(), donor, scene.mask.shape, at, np.ptp(box, axis=0).prod() ** 0.5, rng)
    union = np.maximum(scene.mask, alpha)
    if np.ptp(tight_box(union > 0.5), axis=0).prod() < 1.2 * np.ptp(box, axis=0).prod():
        return scene
    soft = cv2.GaussianBlur(alpha, (0, 0), 0.6)[..., None]
    return Scene(scene.image + soft * (colours - scene.image), union, scene.mask * (1 - alpha))


def _region(shape: tuple[int, ...], at: np.ndarray, side: float, rng: np.random.Generator) -> np.ndarray:
    """One end of the object, a band across it, or a spot on it, with a wavy border."""
    y, x = (np.indices(shape, np.float32) - np.float32(at[::-1, None, None])) / side
    angle = rng.choice([np.pi / 2, -np.pi / 2, rng.uniform(0, 2 * np.pi)]) + rng.normal(0, 0.15)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    along, across = x * cos + y * sin, y * cos - x * sin
    along = along + rng.uniform(0, 0.07) * np.sin(across * rng.uniform(3, 12) + rng.uniform(0, 6))
    kind = rng.random()
    if kind < 0.45:
        inside = along > 0
    elif kind < 0.7:
        inside = np.abs(along) < rng.uniform(0.04, 0.25)
    else:
        power = rng.choice([2, 8])  # round or square
        inside = np.abs(along / rng.uniform(0.1, 0.35)) ** power + np.abs(across / rng.uniform(0.1, 0.35)) ** power < 1
    return inside.astype(np.float32)
