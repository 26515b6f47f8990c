"""The answer: an object's parts, as polygons in image pixels."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely

from .prompt import Prompt
from .raster import rasterise

DECIMALS = 3  # of a coordinate in JSON


@dataclass(frozen=True)
class Part:
    """One connected piece. Each ring is `(N, 2)` float32, x and y, without a repeated last vertex."""

    exterior: np.ndarray
    holes: tuple[np.ndarray, ...] = ()

    @property
    def rings(self) -> tuple[np.ndarray, ...]:
        return self.exterior, *self.holes


@dataclass(frozen=True)
class Outline:
    """Valid polygons that do not overlap, largest first. There are none where nothing was found."""

    parts: tuple[Part, ...]
    prompt: Prompt | None = field(default=None, repr=False, compare=False)  # what it answers, for later drags
    pins: tuple[tuple[float, ...], ...] = field(default=(), repr=False, compare=False)  # where vertices were dragged

    @classmethod
    def of(cls, polygons: list[shapely.Polygon]) -> Self:
        parts = []
        for polygon in sorted(shapely.orient_polygons(polygons), key=lambda polygon: -polygon.area):
            exterior, *holes = (np.array(ring.coords[:-1], np.float32) for ring in shapely.get_rings(polygon))
            parts.append(Part(exterior, tuple(holes)))
        return cls(tuple(parts))

    @property
    def rings(self) -> list[np.ndarray]:
        return [ring for part in self.parts for ring in part.rings]

    @cached_property
    def region(self) -> shapely.MultiPolygon:
        return shapely.MultiPolygon([shapely.Polygon(part.exterior, part.holes) for part in self.parts])

    @property
    def box(self) -> np.ndarray:
        """The two corners of its bounds. It must not be empty."""
        return np.reshape(self.region.bounds, (2, 2))

    @property
    def is_valid(self) -> bool:
        """Whether no edges cross, even once `to_json` has rounded them."""
        return self.region.is_valid and shapely.transform(self.region, lambda points: points.round(DECIMALS)).is_valid

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """A boolean `(height, width)` array, set where a pixel's centre is in the object."""
        return rasterise(self.rings, shape).on_frame(shape)

    def to_json(self) -> list[dict[str, Any]]:
        """The parts as `{"exterior": [[x, y], ...], "holes": [...]}`, to a thousandth of a pixel."""
        rounded = ([ring.astype(float).round(DECIMALS).tolist() for ring in part.rings] for part in self.parts)
        return [{"exterior": exterior, "holes": holes} for exterior, *holes in rounded]
