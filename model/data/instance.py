"""One labelled object."""

import warnings
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from pycocotools import mask as coco_mask

from ..errors import InputError
from ..images import decode_image


class File(Protocol):
    """A path, a member of a zip, or a frame on a server. It is hashable, and prints as its name."""

    def read_bytes(self) -> bytes: ...


@dataclass(frozen=True)
class Picture:
    name: str  # as the labels call it
    file: File
    size: tuple[int, int]  # height, width

    def pixels(self) -> np.ndarray:
        """As it was labelled: upright, unless only the unturned pixels have the labels' size."""
        try:
            data = self.file.read_bytes()
            for upright in (True, False):
                if (image := decode_image(data, upright=upright)).shape[:2] == self.size:
                    return image
        except InputError as error:
            raise type(error)(f"{self.file}: {error}") from error
        found, labelled = (f"{width} x {height}" for height, width in (image.shape[:2], self.size))
        raise InputError(f"{self.file} is {found}, but its labels are for {labelled}")


@dataclass(frozen=True)
class Instance:
    """It has a `segmentation`, as COCO's compressed run lengths, or only a box."""

    id: int
    picture: Picture
    bbox: tuple[float, ...]  # x, y, width, height
    segmentation: Any
    coarse: bool = False  # drawn as polygons, which cut corners and fill holes

    @classmethod
    def of(cls, id: int, picture: Picture, segmentation: Any, *, coarse: bool = False) -> Self:
        return cls(id, picture, tuple(map(float, coco_mask.toBbox(segmentation))), segmentation, coarse)

    @property
    def side(self) -> float:
        return float(np.sqrt(self.bbox[2] * self.bbox[3]))

    @property
    def box(self) -> np.ndarray:
        """`bbox` as two corners."""
        return np.reshape(self.bbox, (2, 2)).cumsum(axis=0)

    @property
    def window(self) -> tuple[slice, slice]:
        """The rows and columns of its box."""
        left, top, width, height = map(int, self.bbox)
        return np.s_[top : top + height, left : left + width]

    def mask(self) -> np.ndarray:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # pycocotools on NumPy 2
            columns = coco_mask.decode(self.segmentation)
        mask = np.zeros(self.picture.size, bool)
        mask[self.window] = columns[self.window]  # turning only the box into rows is much quicker on a large frame
        return mask


def run_lengths(mask: np.ndarray) -> dict[str, Any]:
    """A mask as a `segmentation`."""
    return coco_mask.encode(np.asfortranarray(mask, np.uint8))


def from_polygons(polygons: list[Any], size: tuple[int, int]) -> dict[str, Any] | None:
    """Flat lists of x and y as one `segmentation`, or None where none has three vertices."""
    flat = [np.asarray(polygon, float).ravel() for polygon in polygons if len(polygon) >= 6]
    if not all(len(points) % 2 == 0 and np.all(np.abs(points) < 10 * max(size)) for points in flat):
        raise ValueError("a polygon has half a vertex, or one that is far outside its image")
    return coco_mask.merge(coco_mask.frPyObjects([points.tolist() for points in flat], *size)) if flat else None
