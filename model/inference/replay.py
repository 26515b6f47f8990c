"""Replaying a request's clicks one at a time, each correcting the field that the earlier ones left.

A request keeps the order within the inside clicks and within the outside ones, but not between them. People click
where the answer is wrong, so of the two that could come next, the one that is more wrong goes first.
"""

from collections.abc import Callable

import cv2
import numpy as np

from ..config import STRIDE

Step = Callable[[np.ndarray, np.ndarray | None], np.ndarray]  # the clicks so far and the last phi, to the next phi


def replay(clicks: np.ndarray, step: Step, *, has_box: bool = True) -> tuple[np.ndarray, np.ndarray | None]:
    """Call `step` for the box and then for each of `clicks` but the last. They are `(K, 3)`, in crop pixels.

    Points on the outline, of side 0, go with the box. Without a box, the first inside click takes its place.
    Returns the arguments for the step that remains.
    """
    queues = [clicks[clicks[:, 2] == side].tolist() for side in (1, -1)]
    order, phi = clicks[clicks[:, 2] == 0], None
    if not has_box:
        order = np.vstack([order, queues[0].pop(0)])
    while queues := [queue for queue in queues if queue]:
        phi = step(order, phi)
        queue = queues[0] if len(queues) == 1 else queues[np.argmax([_wrongness(phi, queue[0]) for queue in queues])]
        order = np.vstack([order, queue.pop(0)])
    return order, phi


def drag_clicks(start: np.ndarray, end: np.ndarray, *, was_inside: bool) -> np.ndarray:
    """A drag as two clicks: its end is on the outline, and the middle of the ground that it crossed changes sides."""
    return np.array([(*end, 0), (*(start + end) / 2, -1 if was_inside else 1)])


def _wrongness(phi: np.ndarray, click: list[float]) -> float:
    """The squared distance, in cells, from a click to the nearest cell on its own side."""
    x, y, side = click
    centres = np.arange(len(phi)) + 0.5
    squares = np.add.outer((centres - y / STRIDE) ** 2, (centres - x / STRIDE) ** 2)
    own_side = (phi > 0 if side > 0 else phi < 0).view(np.uint8)
    return min(cv2.minMaxLoc(squares, own_side)[0], len(phi) ** 2) if own_side.any() else len(phi) ** 2
