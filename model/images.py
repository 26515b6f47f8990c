"""Picture files to RGB pixels."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps

from .bit_depth import eight_bit
from .errors import ImageError, InputError, LimitError

MAX_PIXELS = 150_000_000  # under the point at which Pillow itself refuses
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "JPEG2000")
TIFF_STARTS = (b"II*\0", b"MM\0*")
Tag = ExifTags.Base
# For each EXIF orientation: whether the upright picture's axes swap to give the stored one, then each axis' direction.
STORED = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, -1, 1), 7: (1, -1, -1), 8: (1, 1, -1)}

ImageFile.LOAD_TRUNCATED_IMAGES = True  # annotation tools show what there is of a file that was cut short
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # its decoders would print beside our errors


class Header(NamedTuple):
    size: tuple[int, int]  # height and width, as stored
    orientation: int  # as EXIF numbers it: 1 is upright
    is_tiff: bool
    is_deep: bool  # whether Pillow would lose bits of it, or hide that it is cut short

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.orientation > 4 else self.size


def read_image(path: str | Path) -> np.ndarray:
    """A file's pixels, `(height, width, 3)` uint8 RGB, turned upright as its EXIF says."""
    try:
        return decode_image(Path(path).read_bytes(), upright=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error


def decode_image(data: bytes, *, upright: bool) -> np.ndarray:
    """The pixels of an encoded picture. With `upright` false, EXIF rotation is left alone."""
    header = read_header(io.BytesIO(data))
    with _image_errors():
        pixels = _deep_pixels(data, upright) if header.is_deep else _pixels(data, upright)
    if header.is_tiff and not upright and header.orientation in STORED:  # both libraries always turn a TIFF
        swapped, rows, columns = STORED[header.orientation]
        return np.ascontiguousarray((pixels.swapaxes(0, 1) if swapped else pixels)[::rows, ::columns])
    return pixels


def read_header(file: IO[bytes]) -> Header:
    """What can be told without decoding. A picture that is too large is refused."""
    with _image_errors():
        is_tiff = file.read(4) in TIFF_STARTS
        file.seek(0)
        header = _tiff_header(file) if is_tiff else _header(Image.open(file, formats=FORMATS))
        if header.size[0] * header.size[1] > MAX_PIXELS:
            raise Image.DecompressionBombError
    return header


def _header(image: ImageFile.ImageFile) -> Header:
    arguments = image.tile[0].args if image.tile else ()
    is_deep = image.format == "JPEG2000" or (image.format == "PNG" and ";16" in str(arguments) and image.mode != "I;16")
    is_deep |= image.format == "PPM" and image.mode == "RGB" and isinstance(arguments, tuple) and arguments[-1] > 255
    orientation = Image.Image.getexif(image).get(Tag.Orientation, 1)  # a PNG's own method would decode it
    return Header(
        (image.height, image.width), orientation if orientation in STORED else 1, image.format == "TIFF", is_deep
    )


def _tiff_header(file: IO[bytes]) -> Header:
    """From the tags alone, since Pillow does not open a TIFF of doubles or of floating-point colour."""
    (tags := Image.Exif()).load_from_fp(file)
    if Tag.ImageWidth not in tags:
        raise ImageError("the image is damaged, or cut short")
    bits, channels = int(np.max(tags.get(Tag.BitsPerSample, 1))), tags.get(Tag.SamplesPerPixel, 1)
    is_deep = bits > 32 or (bits > 8 and channels > 1)
    if is_deep and channels > 1 and tags.get(Tag.PlanarConfiguration) == 2:
        raise ImageError(f"a TIFF of {bits}-bit colour planes cannot be read. Save it with interleaved pixels")
    orientation = tags.get(Tag.Orientation, 1)
    return Header(
        (tags[Tag.ImageLength], tags[Tag.ImageWidth]), orientation if orientation in STORED else 1, True, is_deep
    )


def _pixels(data: bytes, upright: bool) -> np.ndarray:
    with Image.open(io.BytesIO(data), formats=FORMATS) as image:
        if upright:
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode[0] in "IF":
            return cv2.cvtColor(eight_bit(np.asarray(image)), cv2.COLOR_GRAY2RGB)
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _deep_pixels(data: bytes, upright: bool) -> np.ndarray:
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    if (values := cv2.imdecode(np.frombuffer(data, np.uint8), flags)) is None:
        raise ImageError("the image is damaged, cut short, or of a depth that cannot be read")
    values = values if values.dtype == np.uint8 else eight_bit(values)
    return cv2.cvtColor(values, cv2.COLOR_GRAY2RGB if values.ndim == 2 else cv2.COLOR_BGR2RGB)


@contextlib.contextmanager
def _image_errors() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Image.DecompressionBombError:
        raise LimitError(f"the image has more than {MAX_PIXELS // 10**6} megapixels") from None
    except Image.UnidentifiedImageError:
        raise ImageError(f"the image is damaged, or is none of {', '.join(FORMATS)}") from None
    except (MemoryError, InputError):
        raise
    except Exception as error:  # Pillow's readers raise many kinds on a damaged file
        raise ImageError(f"the image is damaged: {error}") from error


def frame_of(image: np.ndarray) -> tuple[int, int]:
    """The width and height of a caller's array, which must be RGB pixels."""
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise InputError(f"the image must be (height, width, 3) uint8 RGB, not {image.shape} {image.dtype}")
    return image.shape[1], image.shape[0]


def write_image(image: np.ndarray, path: Path) -> None:
    """Save RGB pixels in the format that the name ends in."""
    try:
        Image.fromarray(image).save(path, compress_level=1, quality=90)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {path}: {error}") from error
