"""What the annotator drew, checked and put into one form."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError, LimitError

MAX_CLICKS = 256
NUMBERS = (int, float, np.integer, np.floating)


@dataclass(frozen=True)
class Prompt:
    box: np.ndarray  # (2, 2): top left, bottom right
    positive: np.ndarray  # (P, 2), in the order that they were made
    negative: np.ndarray

    @classmethod
    def parse(cls, box: ArrayLike, positive: ArrayLike = (), negative: ArrayLike = ()) -> Self:
        """`box` is any two opposite corners, nested or flat. The clicks are lists of `(x, y)`."""
        cells = [_cells(value) for value in (box, positive, negative)]
        if cells[0].shape not in ((4,), (2, 2)):
            raise InputError("the box must be two corners, [[x0, y0], [x1, y1]]")
        for points, name in zip(cells[1:], ("positive", "negative"), strict=True):
            if points.shape != (0,) and points.shape[1:] != (2,):
                raise InputError(f"the {name} clicks must be a list of [x, y]")
        if (count := len(cells[1]) + len(cells[2])) > MAX_CLICKS:
            raise LimitError(f"there are {count} clicks, and the limit is {MAX_CLICKS}")
        corners, *clicks = map(_numbers, cells, ("the box", "a positive click", "a negative click"))
        return cls(np.sort(corners, axis=0), *clicks)

    def within(self, frame: tuple[int, int]) -> Self:
        """The prompt on a frame of `(width, height)`.

        The box is cut to the frame, and is a pixel wide at least. Each click moves to its pixel's centre. Clicks off
        the frame and repeats go, and an inside and an outside click on one pixel cancel.
        """
        if np.any(self.box[0] > frame) or np.any(self.box[1] < 0):
            raise InputError(f"the box lies outside the {frame[0]} x {frame[1]} image")
        start = self.box[0].clip(0, np.subtract(frame, 1))
        inside, outside = (_pixels(points, frame) for points in (self.positive, self.negative))
        kept = ([pixel for pixel in own if pixel not in other] for own, other in ((inside, outside), (outside, inside)))
        return type(self)(
            np.array([start, self.box[1].clip(start + 1, frame)]), *(np.reshape(k, (-1, 2)) + 0.5 for k in kept)
        )

    @property
    def clicks(self) -> np.ndarray:
        """`(K, 3)`: x, y and a side of 1 for inside or -1 for outside."""
        sides = np.repeat([1, -1], [len(self.positive), len(self.negative)])
        return np.column_stack([np.vstack([self.positive, self.negative]), sides])


def _cells(value: ArrayLike) -> np.ndarray:
    if isinstance(value, list | tuple) and len(value) > MAX_CLICKS:
        raise LimitError(f"a list has {len(value)} points, and the limit is {MAX_CLICKS} clicks")
    try:
        return np.array(value, dtype=object)
    except ValueError:
        return np.array(None)


def _numbers(cells: np.ndarray, name: str) -> np.ndarray:
    for cell in cells.flat:
        if not isinstance(cell, NUMBERS) or isinstance(cell, bool) or not -1e9 < cell < 1e9:
            raise InputError(f"{name} has {cell!r:.40} where a coordinate should be")
    return cells.astype(float).reshape(-1, 2)


def _pixels(points: np.ndarray, frame: tuple[int, int]) -> dict[tuple[int, ...], None]:
    """The pixels under the points that lie on the frame, in order and once each."""
    points = points[np.all((points >= 0) & (points <= frame), axis=1)]
    return dict.fromkeys(map(tuple, np.minimum(points.astype(int), np.subtract(frame, 1)).tolist()))
