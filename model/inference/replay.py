"""Replaying a request's clicks one at a time, each correcting the field that the earlier ones left.

A request keeps the order within the inside clicks and within the outside ones, but not between them. People click
where the answer is wrong, so of the two that could come next, the one that is more wrong goes first.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

Step = Callable[[np.ndarray, np.ndarray | None], np.ndarray]  # the clicks so far and the last phi, to the next phi


def replay(clicks: np.ndarray, step: Step) -> tuple[np.ndarray, np.ndarray | None]:
    """Call `step` for the box and then for each of `clicks` but the last. They are `(K, 3)`, from 0 to 1.

    Points on the outline, of side 0, go with the box. Returns the arguments for the step that remains.
    """
    queues = [clicks[clicks[:, 2] == side].tolist() for side in (1, -1)]
    order, phi = clicks[clicks[:, 2] == 0], None
    while queues := [queue for queue in queues if queue]:
        phi = step(order, phi)
        queue = queues[0] if len(queues) == 1 else queues[np.argmax([_wrongness(phi, queue[0]) for queue in queues])]
        order = np.vstack([order, queue.pop(0)])
    return order, phi


def drag_clicks(start: np.ndarray, end: np.ndarray, *, was_inside: bool) -> np.ndarray:
    """A drag as two clicks: its end is on the outline, and the middle of the ground that it crossed changes sides."""
    return np.array([(*end, 0), (*(start + end) / 2, -1 if was_inside else 1)])


def obeying(phi: np.ndarray, clicks: np.ndarray) -> np.ndarray:
    """The field, raised or lowered smoothly around any click that it has on the wrong side."""
    clicks = clicks[clicks[:, 2] != 0]
    cells = clicks[:, :2] * len(phi) - 0.5
    shortfall = 0.5 - clicks[:, 2] * ndimage.map_coordinates(phi, cells.T[::-1], order=1, mode="nearest")
    for (x, y), side, missing in zip(*(v[shortfall > 0] for v in (cells, clicks[:, 2], shortfall)), strict=True):
        down, across = (np.exp(-(((np.arange(len(phi)) - at) / 2.5) ** 2)) for at in (y, x))
        phi = phi + (side * 1.1 * missing * np.outer(down, across)).astype(phi.dtype)
    return phi


def _wrongness(phi: np.ndarray, click: list[float]) -> float:
    """How far a click is from the nearest cell on its own side."""
    x, y, side = click
    rows, columns = np.nonzero(phi * side > 0)
    return float(np.hypot(columns + 0.5 - x * len(phi), rows + 0.5 - y * len(phi)).min(initial=len(phi)))
