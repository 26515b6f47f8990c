"""CVAT's request: the frame in base64, a box, and two lists of clicks."""

import base64
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import orjson

from splitgcn.cache import Cache
from splitgcn.errors import ImageError, InputError, LimitError
from splitgcn.images import decode_image
from splitgcn.prompt import Prompt

MAX_IMAGE_BYTES = 144 * 2**20
MAX_BODY_BYTES = MAX_IMAGE_BYTES * 4 // 3 + 2**20
FRAME_CACHE_BYTES = 128 * 2**20


class NoBoxError(InputError):
    """A request that is well formed, but has no box."""


@dataclass(frozen=True)
class Request:
    image: str
    prompt: Prompt

    @classmethod
    def parse(cls, body: Any) -> Self:
        """From an event's body, which Nuclio has parsed only if the content type was exactly `application/json`."""
        if isinstance(body, bytes):
            check_size(len(body))
            try:
                body = orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
            except orjson.JSONDecodeError as error:
                raise InputError(f"the body is not JSON: {error}") from None
        if not isinstance(body, dict):
            raise InputError("the body must be a JSON object")
        if not isinstance(image := body.get("image"), str) or not image:
            raise InputError("`image` must be the frame in base64")
        if len(image) > MAX_IMAGE_BYTES * 4 // 3:
            raise LimitError(f"the image is over {MAX_IMAGE_BYTES // 2**20} MiB")
        prompts: list[Any] = [body.get(key) for key in ("obj_bbox", "pos_points", "neg_points")]
        box, positive, negative = (() if value in (None, []) else value for value in prompts)
        if box == ():
            raise NoBoxError("the request has no `obj_bbox`: draw a box around the object first")
        return cls(image, Prompt.parse(box, positive, negative))


def check_size(length: int) -> None:
    if length > MAX_BODY_BYTES:
        raise LimitError(f"the body has {length} bytes, and the limit is {MAX_BODY_BYTES}")


@dataclass(frozen=True)
class Frame:
    pixels: np.ndarray
    weight: int
    key: object = field(default_factory=object)  # equal for the same decoded frame alone


class Frames:
    """Recent frames, decoded, in memory. CVAT sends the whole frame again with every click."""

    def __init__(self) -> None:
        self._cache = Cache[Frame](FRAME_CACHE_BYTES, lambda frame: frame.weight)

    def get(self, text: str) -> Frame:
        return self._cache.get(_Text(text), lambda: _decode(text))


@dataclass(frozen=True)
class _Text:
    """A long string as a key. Comparing all of it is much quicker than hashing all of it."""

    text: str

    def __hash__(self) -> int:
        return hash((len(self.text), self.text[:: len(self.text) // 1024 + 1]))


def _decode(text: str) -> Frame:
    try:
        data = base64.b64decode(text)
    except ValueError as error:
        raise ImageError(f"`image` is not base64: {error}") from None
    pixels = decode_image(data, upright=False)  # CVAT has turned the frame already
    return Frame(pixels, pixels.nbytes + len(text))
