"""Picture files to RGB pixels."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps

from .errors import ImageError, InputError, LimitError

MAX_PIXELS = 150_000_000  # under the point at which Pillow itself refuses
WHITES = (1, 2**8 - 1, 2**12 - 1, 2**16 - 1)
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "JPEG2000")

ImageFile.LOAD_TRUNCATED_IMAGES = True  # annotation tools show what there is of a file that was cut short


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
    too_large = LimitError(f"the image has more than {MAX_PIXELS // 10**6} megapixels")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height <= MAX_PIXELS:
                return _rgb(image, data, upright)
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise ImageError(f"the image is none of {', '.join(FORMATS)}") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's readers raise many kinds on a damaged file
        raise ImageError(f"the image is damaged: {error}") from error
    raise too_large


def _rgb(image: ImageFile.ImageFile, data: bytes, upright: bool) -> np.ndarray:
    if image.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in image.tile) and image.format != "BMP":
        # Pillow would keep only the high byte of 16-bit colour, which leaves a 12-bit picture black.
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
        if (deep := cv2.imdecode(np.frombuffer(data, np.uint8), flags)) is not None:
            return _eight_bit(deep)
    if upright:
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode[0] in "IF":
        return cv2.cvtColor(_eight_bit(np.asarray(image)), cv2.COLOR_GRAY2RGB)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _eight_bit(values: np.ndarray) -> np.ndarray:
    """Deep pixels, scaled from the usual range that they fill a fair part of, or else stretched over their own."""
    values = values.astype(np.float32)
    known = np.isfinite(values)
    low, high = float(values.min(where=known, initial=np.inf)), float(values.max(where=known, initial=-np.inf))
    for white in WHITES:
        if low >= 0 and high <= white and high - low >= white / 4:
            low, high = 0, white
            break
    if not high > low:
        return np.zeros(values.shape, np.uint8)
    values[~known] = low
    return cv2.convertScaleAbs(values - low, alpha=255 / (high - low))


def write_image(image: np.ndarray, path: Path) -> None:
    """Save RGB pixels in the format that the name ends in."""
    try:
        Image.fromarray(image).save(path, compress_level=1, quality=90)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {path}: {error}") from error
