"""A simulated annotator, for training and for evaluation: its boxes, its clicks and its drags."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from ..geometry import raster


def loose_box(box: np.ndarray, frame: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """A box as people draw it: each side from 3% inside to 12% outside the tight one."""
    outwards = rng.uniform(-0.03, 0.12, (2, 2)) * (box[1] - box[0])
    return np.clip([box[0] - outwards[0], box[1] + outwards[1]], 0, frame)


def rough_rings(mask: np.ndarray, haste: float, rng: np.random.Generator, *, holes: bool = False) -> list[np.ndarray]:
    """The mask as someone might draw it: few vertices, each a little off. `haste` is a share of the object's side."""
    tolerance = haste * np.count_nonzero(mask) ** 0.5
    which = cv2.RETR_LIST if holes else cv2.RETR_EXTERNAL
    contours, _ = cv2.findContours(mask.astype(np.uint8), which, cv2.CHAIN_APPROX_NONE)
    rings = [cv2.approxPolyDP(contour, tolerance, True)[:, 0] + 0.5 for contour in contours]
    return [ring + rng.normal(0, 0.375 * tolerance, ring.shape) for ring in rings if len(ring) >= 3]


def extreme_points(mask: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
    """(4, 2): the object's left, top, right and bottom, each a pixel in the middle of those that reach as far.

    With `rng` each is any of those, and is off by about 1% of the object's size.
    """
    points, found = np.argwhere(mask)[:, ::-1] + 0.5, []
    for reach in (*points.T, *-points.T):
        level = points[reach == reach.min()]
        found.append(level[len(level) // 2] if rng is None else rng.choice(level))
    return np.array(found) + (0 if rng is None else rng.normal(0, 0.01, (4, 2)) * np.ptp(points, axis=0))


def next_click(
    answer: np.ndarray, truth: np.ndarray, clicked: np.ndarray, rng: np.random.Generator | None = None
) -> np.ndarray:
    """Where to click next, as `(x, y, side)` with side 1 for inside and -1 for outside.

    The click lands on the pixel deepest in an error (Sofiiuk et al. 2021), but not twice on one of `clicked`,
    which is `(K, 2)`. With `rng` it lands on any pixel of an error, deep ones more often.
    """
    window, origin = raster.around(answer | truth)
    answer, truth, clicked = answer[window], truth[window], clicked.astype(int) - origin
    errors = np.pad([answer & ~truth, truth & ~answer], ((0, 0), (1, 1), (1, 1)))
    distance = np.stack([raster.distance_inside(error) for error in errors])[:, 1:-1, 1:-1]
    columns, rows = clicked[np.all((clicked >= 0) & (clicked < truth.shape[::-1]), axis=1)].T
    distance[:, rows, columns] = 0
    if rng is not None:
        distance = distance**3 / rng.exponential(size=distance.shape)  # the largest is a draw in proportion to the cube
    _, row, column = np.unravel_index(distance.argmax(), distance.shape)
    return np.array([*(origin + (column, row) + 0.5), 1.0 if truth[row, column] else -1.0])


def next_drag(answer: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(2, 2): the point of the answer's outline that is furthest from its true place (section 3.4), and that place.

    Each point of either outline pairs with the other's nearest, and the pairs compare by Manhattan distance. One that
    crosses ground that is right already, as from one part to another, is a last resort.
    """
    true, drawn = outline_points(truth), outline_points(answer)
    if not len(drawn):
        return true[[0, 0]]
    starts = np.vstack([drawn, _nearest(drawn, true)])
    ends = np.vstack([_nearest(true, drawn), true])
    way = np.linspace(starts, ends, 10)[1:-1].astype(int).clip(0, np.subtract(truth.shape[::-1], 1))
    pixels = way[..., 1], way[..., 0]
    sound = (answer[pixels] != truth[pixels]).mean(axis=0) > 0.7
    worst = (np.abs(ends - starts).sum(axis=1) * np.where(sound, 1, 1e-6)).argmax()
    return np.array([starts[worst], ends[worst]])


def _nearest(among: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The shift keeps coordinates off zero, where SciPy's tree recurses for ever once training flushes denormals."""
    return among[KDTree(among + 1).query(points + 1)[1]]


def outline_points(mask: np.ndarray) -> np.ndarray:
    """(N, 2): the middle of each pixel edge that parts the mask from the rest."""
    window, origin = raster.around(mask)
    edges = (np.diff(mask[window], axis=axis, prepend=False, append=False) for axis in (0, 1))
    found = [np.argwhere(edge)[:, ::-1] + half for edge, half in zip(edges, ((0.5, 0), (0, 0.5)), strict=True)]
    return origin + np.vstack(found)
