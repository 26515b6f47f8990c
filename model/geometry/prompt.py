"""What the annotator drew, checked and put into one form."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..errors import IncompleteError, InputError, LimitError

MAX_CLICKS = 256
EXTREMES = 4
FARTHEST = 1e9  # of a coordinate
NUMBERS = (int, float, np.integer, np.floating)


@dataclass(frozen=True)
class Prompt:
    box: np.ndarray | None  # (2, 2): top left, bottom right
    positive: np.ndarray  # (P, 2), in the order that they were made
    negative: np.ndarray
    boundary: np.ndarray  # points on the outline, the extreme ones first

    @classmethod
    def parse(
        cls,
        box: ArrayLike | None,
        positive: ArrayLike = (),
        negative: ArrayLike = (),
        boundary: ArrayLike = (),
        *,
        extremes: bool = False,
    ) -> Self:
        """`box` is any two opposite corners, nested or flat. The others are lists of `(x, y)`.

        With `extremes`, the first four positive clicks are the extreme points, and their bounds replace `box`.
        """
        names, cells = ("positive", "negative", "boundary"), [_cells(value) for value in (positive, negative, boundary)]
        for points, name in zip(cells, names, strict=True):
            if points.shape != (0,) and points.shape[1:] != (2,):
                raise InputError(f"the {name} clicks must be a list of [x, y]")
        if (count := sum(map(len, cells))) > MAX_CLICKS:
            raise LimitError(f"there are {count} clicks, and the limit is {MAX_CLICKS}")
        inside, outside, on = (
            parse_numbers(points.flat, f"a {name} click") for points, name in zip(cells, names, strict=True)
        )
        if extremes:
            if len(inside) < EXTREMES:
                raise IncompleteError("DELSE needs four positive clicks: the object's top, bottom, left and right")
            first = inside[:EXTREMES]
            corners = np.floor([first.min(axis=0), first.max(axis=0) + 1])
            return cls(corners, inside[EXTREMES:], outside, np.vstack([first, on]))
        if len(on):
            raise InputError("only DELSE takes boundary clicks")
        if box is None:
            return cls(None, inside, outside, on)
        if (corners := _cells(box)).shape not in ((4,), (2, 2)):
            raise InputError("the box must be two corners, [[x0, y0], [x1, y1]]")
        return cls(np.sort(parse_numbers(corners.flat, "the box"), axis=0), inside, outside, on)

    def within(self, frame: tuple[int, int]) -> Self:
        """The prompt on a frame of `(width, height)`.

        The box is cut to the frame, and is a pixel wide at least. Each click moves to its pixel's centre. Inside and
        outside clicks off the frame go, as do repeats, and two on one pixel cancel. Boundary points move onto it.
        """
        box, last = self.box, np.subtract(frame, 1)
        if box is not None:
            if np.any(box[0] > frame) or np.any(box[1] < 0):
                raise InputError(f"the box lies outside the {frame[0]} x {frame[1]} image")
            start = box[0].clip(0, last)
            box = np.array([start, box[1].clip(start + 1, frame)])
        inside, outside = (_pixels(points, frame) for points in (self.positive, self.negative))
        kept = ([pixel for pixel in own if pixel not in other] for own, other in ((inside, outside), (outside, inside)))
        pixels = (*kept, np.floor(self.boundary).clip(0, last))
        return type(self)(box, *(np.reshape(points, (-1, 2)) + 0.5 for points in pixels))

    @property
    def clicks(self) -> np.ndarray:
        """`(K, 3)`: x, y and a side of 1 for inside or -1 for outside."""
        sides = np.repeat([1, -1], [len(self.positive), len(self.negative)])
        return np.column_stack([np.vstack([self.positive, self.negative]), sides])


def parse_point(value: ArrayLike, name: str) -> np.ndarray:
    if (cells := _cells(value)).shape != (2,):
        raise InputError(f"{name} must be [x, y]")
    return parse_numbers(cells.flat, name)[0]


def _cells(value: ArrayLike) -> np.ndarray:
    if isinstance(value, list | tuple) and len(value) > MAX_CLICKS:
        raise LimitError(f"a list has {len(value)} points, and the limit is {MAX_CLICKS} clicks")
    try:
        return np.array(value, dtype=object)
    except ValueError:
        return np.array(None)


def parse_numbers(cells: Iterable[Any], name: str) -> np.ndarray:
    """x, y, x, y and so on, as (N, 2)."""
    cells = list(cells)
    for cell in cells:
        if not isinstance(cell, NUMBERS) or isinstance(cell, bool) or not -FARTHEST < cell < FARTHEST:
            raise InputError(f"{name} has {cell!r:.40} where a coordinate should be")
    return np.array(cells, float).reshape(-1, 2)


def _pixels(points: np.ndarray, frame: tuple[int, int]) -> dict[tuple[int, ...], None]:
    """The pixels under the points that lie on the frame, in order and once each."""
    points = points[np.all((points >= 0) & (points <= frame), axis=1)]
    return dict.fromkeys(map(tuple, np.minimum(points.astype(int), np.subtract(frame, 1)).tolist()))
