"""CVAT's tracker protocol, with which its own page follows rectangles.

The first request has `shapes`, and each later one has the `states` of the last response.
"""

from typing import Any

import numpy as np
import shapely

from splitgcn.errors import InputError, LimitError
from splitgcn.geometry.outline import Outline
from splitgcn.geometry.prompt import Prompt
from splitgcn.inference.predictor import Predictor
from splitgcn.inference.tracking import Track

from .request import Frames, image_in
from .states import parse_state, to_state

MAX_OBJECTS = 100


def is_for_tracker(body: dict[str, Any]) -> bool:
    return "states" in body


def respond(predictor: Predictor, body: dict[str, Any], frames: Frames) -> dict[str, Any]:
    shapes, states = body.get("shapes") or [], body["states"] or []
    if not isinstance(shapes, list) or not isinstance(states, list):
        raise InputError("`shapes` and `states` must be lists")
    if (count := len(states or shapes)) > MAX_OBJECTS:
        raise LimitError(f"there are {count} objects to track, and the limit is {MAX_OBJECTS}")
    tracks, boxes = list(map(parse_state, states)), [] if states else list(map(_box, shapes))
    image = frames.get(image_in(body)).pixels
    found = [_followed(predictor, image, track) for track in tracks]
    found += [_started(predictor, image, box) for box in boxes]
    return {
        "shapes": [{"type": "rectangle", "points": box.astype(float).round(2).ravel().tolist()} for box, _ in found],
        "states": [to_state(track) for _, track in found],
    }


def _box(shape: Any) -> np.ndarray:
    is_rectangle = isinstance(shape, dict) and shape.get("type") == "rectangle"
    if not is_rectangle or (box := Prompt.parse(shape.get("points")).box) is None:
        raise InputError('a shape to track is {"type": "rectangle", "points": [x0, y0, x1, y1]}')
    return box


def _started(predictor: Predictor, image: np.ndarray, box: np.ndarray) -> tuple[np.ndarray, Track]:
    """The object in the box is tracked, or else all of the box."""
    tracker, outline = predictor.tracker, predictor.predict(image, box)
    return box, tracker.start(image, outline if outline.parts else Outline.of([shapely.box(*box.ravel())]))


def _followed(predictor: Predictor, image: np.ndarray, track: Track) -> tuple[np.ndarray, Track]:
    """The protocol cannot say that an object is hidden, so its rectangle waits where it was last seen."""
    outline, track = predictor.tracker.step(image, track)
    return outline.box if outline.parts else track.box.clip(0, track.frame), track
