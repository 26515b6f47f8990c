"""Picture files to RGB pixels."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps

from .errors import ImageError, InputError, LimitError

MAX_PIXELS = 150_000_000  # under the point at which Pillow itself refuses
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
                if upright:
                    ImageOps.exif_transpose(image, in_place=True)
                return _rgb(image)
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise ImageError(f"the image is none of {', '.join(FORMATS)}") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's readers raise many kinds on a damaged file
        raise ImageError(f"the image is damaged: {error}") from error
    raise too_large


def _rgb(image: Image.Image) -> np.ndarray:
    if image.mode[0] not in "IF":
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    # Deep gray has no agreed white, and Pillow would clip it at 255: stretch it over its own range.
    values = np.array(image, np.float32)
    known = np.isfinite(values)
    values[~known] = values.min(where=known, initial=np.finfo(np.float32).max)
    gray = cv2.normalize(values, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return cv2.cvtColor(gray, cv2.COLOR_GRAY2RGB)


def write_image(image: np.ndarray, path: Path) -> None:
    """Save RGB pixels in the format that the name ends in."""
    try:
        Image.fromarray(image).save(path, compress_level=1, quality=90)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {path}: {error}") from error
