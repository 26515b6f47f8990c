"""The frames of a video or of a folder of pictures, and writing a video."""

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from .errors import InputError
from .images import FORMATS, read_image

FOLDER_RATE = 25.0  # frames a second
CODECS = {".mp4": "mp4v", ".avi": "MJPG"}


class Video(NamedTuple):
    frames: Iterator[np.ndarray]  # RGB, each read when it is asked for
    length: int  # of a video, only what its header says
    rate: float
    names: list[str]  # of a folder's pictures


def read_video(path: Path, first: int = 0) -> Video:
    """From the frame `first` on. A folder's pictures are in order of name, with 9 before 10."""
    if path.is_dir():
        suffixes = {suffix for suffix, name in Image.registered_extensions().items() if name in FORMATS}
        files = [file for file in path.iterdir() if file.suffix.lower() in suffixes and not file.name.startswith(".")]
        files = sorted(files, key=_natural)[first:]
        return Video(map(read_image, files), len(files), FOLDER_RATE, [file.name for file in files])
    if not path.is_file():
        raise InputError(f"{path}: No such file or directory")
    capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise InputError(f"{path} is not a video that can be read")
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    length, rate = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), capture.get(cv2.CAP_PROP_FPS)
    return Video(_decoded(capture, first), max(length - first, 0), rate if 0 < rate <= 1000 else FOLDER_RATE, [])


def _decoded(capture: cv2.VideoCapture, first: int) -> Iterator[np.ndarray]:
    if all(capture.grab() for _ in range(first)):  # seeking may land on another frame
        while (frame := capture.read()[1]) is not None:
            yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)


def _natural(file: Path) -> list[str | int]:
    return [int(piece) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", file.name.lower())]


@contextlib.contextmanager
def writing_video(path: Path, frame: tuple[int, int], rate: float) -> Iterator[Callable[[np.ndarray], None]]:
    """A function that adds an RGB frame of `(width, height)`."""
    if not (codec := CODECS.get(path.suffix.lower())):
        raise InputError(f"cannot write {path}: its name must end in {', '.join(CODECS)}")
    writer = cv2.VideoWriter(str(path.resolve()), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), rate, frame)
    if not writer.isOpened():
        raise InputError(f"cannot write {path}")
    try:
        yield lambda image: writer.write(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    finally:
        writer.release()
