"""One labelled object."""

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, Literal, Protocol, Self

import numpy as np
from pycocotools import mask as coco_mask

from ..errors import InputError
from ..images import decode_image, read_header


class File(Protocol):
    """A path, a member of a zip, or a frame on a server. It is hashable, and prints as its name."""

    def read_bytes(self) -> bytes: ...

    def open(self, mode: Literal["rb"]) -> IO[bytes]: ...


@dataclass(frozen=True)
class Picture:
    name: str  # as the labels call it
    file: File
    size: tuple[int, int]  # height, width
    upright: bool | None = True  # whether it was labelled as its EXIF turns it. None until that is known

    @classmethod
    def of(cls, name: str, file: File, size: tuple[Any, Any] | None = None, *, upright: bool | None = None) -> Self:
        """Checked against the file's header. `upright` is for a labelling tool that is known to obey EXIF."""
        with _named(file), file.open("rb") as stream:
            header = read_header(stream)
        size = (int(size[0]), int(size[1])) if size else header.upright_size
        fits = [way for way, found in ((True, header.upright_size), (False, header.size)) if found == size]
        if not fits:
            raise _misfit(file, header.upright_size, size)
        return cls(name, file, size, fits[0] if len(fits) == 1 or header.orientation == 1 else upright)

    def pixels(self) -> np.ndarray:
        """As it was labelled."""
        with _named(self.file):
            image = decode_image(self.file.read_bytes(), upright=bool(self.upright))
        if image.shape[:2] != self.size:
            raise _misfit(self.file, image.shape, self.size)
        return image


def _misfit(file: File, found: tuple[int, ...], labelled: tuple[int, int]) -> InputError:
    return InputError(f"{file} is {found[1]} x {found[0]}, but its labels are for {labelled[1]} x {labelled[0]}")


@contextlib.contextmanager
def _named(file: File) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{file}: {error}") from error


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
    """Lists of x and y, flat or in pairs, as one `segmentation`, or None where none has three vertices."""
    flat = [np.asarray(polygon, float).ravel() for polygon in polygons if np.size(polygon) >= 6]
    if not all(len(points) % 2 == 0 and np.all(np.abs(points) < 10 * max(size)) for points in flat):
        raise ValueError("a polygon has half a vertex, or one that is far outside its image")
    return coco_mask.merge(coco_mask.frPyObjects([points.tolist() for points in flat], *size)) if flat else None
