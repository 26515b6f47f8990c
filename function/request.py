"""CVAT's request: the frame in base64, a box, and two lists of clicks. Other callers may add more."""

import base64
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import orjson

from splitgcn.errors import ImageError, InputError, LimitError
from splitgcn.geometry.outline import Outline
from splitgcn.geometry.polygons import parse_polygons
from splitgcn.geometry.prompt import Prompt, parse_point
from splitgcn.images import decode_image
from splitgcn.inference.tracking import Track
from splitgcn.runtime.cache import Cache

from .states import parse_state

MAX_IMAGE_BYTES = 144 * 2**20
MAX_BODY_BYTES = MAX_IMAGE_BYTES * 4 // 3 + 2**20
MAX_DRAGS = 100
MAX_PINS = 1000
MAX_TOLERANCE = 100
FRAME_CACHE_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Request:
    image: str
    prompt: Prompt
    drags: list[tuple[np.ndarray, np.ndarray]]  # from and to
    outline: Outline | None = None  # as it stands, where the request has `polygons`
    tolerance: float = 0  # pixels
    rotation: float = 0  # of the box, in degrees
    track: Track | bool = False  # the one to go on with, or whether to start one

    @classmethod
    def parse(cls, body: dict[str, Any], *, extremes: bool = False) -> Self:
        image = image_in(body)
        given: list[Any] = [
            body.get(key) for key in ("obj_bbox", "pos_points", "neg_points", "boundary_points", "drags")
        ]
        box, *clicks, drags = (() if value in (None, []) else value for value in given)
        if body.get("polygons") in (None, []):
            outline, prompt = None, Prompt.parse(None if box == () else box, *clicks, extremes=extremes)
        else:
            outline = replace(parse_polygons(body["polygons"]), pins=_pins(body.get("pins")))
            prompt = Prompt.parse(None, *clicks)
        rotation = _number(body, "rotation", -360, 360)
        if rotation and (prompt.box is None or len(prompt.clicks) or extremes):
            raise InputError("`rotation` is for a box without clicks")
        track = body.get("track") or False
        if not isinstance(track, bool) and (outline or drags or prompt.box is not None or len(prompt.clicks)):
            raise InputError("a track's state takes no prompt. To correct the track, start it again")
        track = track if isinstance(track, bool) else parse_state(track)
        tolerance = _number(body, "tolerance", 0, MAX_TOLERANCE)
        return cls(image, prompt, _drags(drags), outline, tolerance, rotation, track)


def image_in(body: dict[str, Any]) -> str:
    if not isinstance(image := body.get("image"), str) or not image:
        raise InputError("`image` must be the frame in base64")
    if len(image) > MAX_IMAGE_BYTES * 4 // 3:
        raise LimitError(f"the image is over {MAX_IMAGE_BYTES // 2**20} MiB")
    return image


def read_body(body: Any) -> dict[str, Any]:
    """An event's body, which Nuclio has parsed only if the content type was exactly `application/json`."""
    if isinstance(body, bytes):
        check_size(len(body))
        try:
            body = orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
        except orjson.JSONDecodeError as error:
            raise InputError(f"the body is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise InputError("the body must be a JSON object")
    return body


def _number(body: dict[str, Any], key: str, least: float, most: float) -> float:
    value = 0 if body.get(key) is None else body[key]
    if not isinstance(value, int | float) or isinstance(value, bool) or not least <= value <= most:
        raise InputError(f"`{key}` must be a number from {least} to {most}")
    return value


def _pins(points: Any) -> tuple[tuple[float, ...], ...]:
    if not isinstance(points := points or [], list):
        raise InputError("`pins` must be a list of [x, y]")
    if len(points) > MAX_PINS:
        raise LimitError(f"there are {len(points)} pins, and the limit is {MAX_PINS}")
    return tuple(tuple(parse_point(point, "a pin").astype(np.float32).tolist()) for point in points)


def _drags(items: Any) -> list[tuple[np.ndarray, np.ndarray]]:
    if not isinstance(items, list | tuple) or not all(isinstance(item, dict) for item in items):
        raise InputError('`drags` must be a list of {"from": [x, y], "to": [x, y]}')
    if len(items) > MAX_DRAGS:
        raise LimitError(f"there are {len(items)} drags, and the limit is {MAX_DRAGS}")
    return [
        (parse_point(item.get("from"), "a drag's `from`"), parse_point(item.get("to"), "a drag's `to`"))
        for item in items
    ]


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
