"""The arrays that the graph and separating networks read, made in one way for training and for answering.

Axes: N vertices, M doubtful edges, R rings. An edge is named by its first vertex, its tail.
"""

import numpy as np

from ..config import DOUBT_PRIOR
from ..geometry.rings import Rings
from .fields import Field

SETTLED = -4.5  # under this logit, an edge is not worth a closer look

Arrays = dict[str, np.ndarray]


def crop_maps(field: Field, levels: np.ndarray, planes: np.ndarray, pitch: np.ndarray, with_motion: bool) -> Arrays:
    """The network's `Maps`. `levels` is the field's finest level set, and `planes` a `Cutout`'s."""
    return {
        "features": field.features,
        "levels": 2 * np.tanh(levels / 5)[None],
        "motion": np.tanh(field.motion) * with_motion,
        "pixels": planes,
        "window": np.array([planes.shape[1], *pitch], np.float32),
    }


def move_inputs(maps: Arrays, rings: Rings, progress: float) -> Arrays:
    """All that the step `move` takes."""
    return maps | {
        "points": rings.points.astype(np.float32),
        "normals": rings.normals.astype(np.float32),
        "first": rings.starts[rings.ring],
        "length": rings.sizes[rings.ring],
        "area": rings.areas.astype(np.float32)[rings.ring],
        "progress": np.array([progress], np.float32),
    }


def doubtful_edges(doubt: np.ndarray, rings: Rings, most: int) -> np.ndarray:
    """The tails of the edges whose (N,) `doubt` is highest, each a peak along its ring."""
    peaks = np.flatnonzero(doubt >= doubt[rings.neighbours].max(axis=0))
    return peaks[np.argsort(-doubt[peaks], kind="stable")[:most]]


def needs_separating(doubt: np.ndarray, tails: np.ndarray, rings: Rings) -> bool:
    """False for a lone ring without two edges in doubt, which is the common case."""
    return len(rings.sizes) > 1 or (len(tails) > 1 and doubt[tails[1]] + DOUBT_PRIOR > SETTLED)


def separate_inputs(maps: Arrays, rings: Rings, tails: np.ndarray) -> Arrays:
    """All that the step `separate` takes, but for the outputs of `move`."""
    ring = rings.ring[tails]
    same, count = ring[:, None] == ring[None], rings.sizes[ring][:, None]  # (M, M) and (M, 1)
    apart = np.minimum((tails[None] - tails[:, None]) % count, (tails[:, None] - tails[None]) % count)

    ring_means = (rings.ring == np.arange(len(rings.sizes))[:, None]) / rings.sizes[:, None]  # (R, N)
    centres, areas = 2 * (ring_means @ rings.points) / maps["window"][0] - 1, np.abs(rings.areas) + 1
    ring_shapes = [centres, np.sign(rings.areas), np.log(areas) / 4 - 2, np.log(areas / areas.sum()) / 3]
    candidates = {
        "middles": (rings.points[tails] + rings.points[rings.successors[tails]]) / 2,
        "normals": rings.normals[tails],
        "along_ring": same[..., None] * np.stack([same, np.log1p(apart) / 2, 3 * apart / count], axis=-1),
        "ring_means": ring_means,
        "ring_shapes": np.column_stack(ring_shapes),
    }
    inputs = {name: maps[name] for name in ("features", "levels", "window")} | {"tails": tails}
    return inputs | {name: value.astype(np.float32) for name, value in candidates.items()}
