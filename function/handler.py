"""The Nuclio entry points.

Nuclio looks for `init_context` in this file, and imports it outside its package, so no import here can be relative.
"""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING, Any

import orjson

from splitgcn.errors import DeviceError, ImageError, IncompleteError, InputError, LimitError
from splitgcn.function import plugin, tracker
from splitgcn.function.request import Frame, Frames, Request, read_body
from splitgcn.function.response import Answer, respond
from splitgcn.function.settings import Settings, Version, find_version
from splitgcn.function.states import to_state
from splitgcn.geometry.dragging import Drag, nearest_vertex
from splitgcn.geometry.outline import Outline
from splitgcn.geometry.polygons import on_frame
from splitgcn.geometry.simplifying import simplified
from splitgcn.inference.fields import SHOWN
from splitgcn.inference.predictor import Predictor
from splitgcn.inference.rectangles import outline_in
from splitgcn.inference.tracking import Track
from splitgcn.runtime.devices import count_gpus, cpu_threads

if TYPE_CHECKING:
    from nuclio_sdk import Context, Event, Response

# CVAT shows the annotator the status alone, so each kind of fault has its own.
STATUSES = {LimitError: 413, ImageError: 415, IncompleteError: 422}
GUIDED_DRAGS = 20  # of one request. The neighbours of later ones follow by a plain fall-off, which bounds its time


def init_context(context: Context, settings: Settings | None = None) -> None:
    state, settings = context.user_data, settings or Settings.from_environment()
    state.settings, state.frames, state.fallback = settings, Frames(), None
    try:
        state.predictor = _ready(settings, settings.device)
    except (MemoryError, DeviceError) as error:
        state.fallback = str(error)
        context.logger.error_with("The GPU cannot be used: running on the CPU", reason=state.fallback)
        state.predictor = _ready(settings, "cpu")
    context.logger.info_with("Ready", device=state.predictor.device, threads=cpu_threads())


def _ready(settings: Settings, device: str | None) -> Predictor:
    if device and device.startswith("cuda") and not count_gpus():
        raise DeviceError("a GPU was asked for, but none is usable. Check the NVIDIA driver, and the gpu extra")
    predictor = Predictor.load(settings.weights, device, method=settings.method)
    predictor.warm_up()
    return predictor


def handler(context: Context, event: Event) -> Response:
    state, started, options = context.user_data, time.perf_counter(), None
    try:
        body = read_body(event.body)
        options = plugin.options_in(body)
        if tracker.is_for_tracker(body):
            reply = tracker.respond(state.predictor, body, state.frames)
        else:
            cvat = state.settings.cvat_version or find_version(str(event.get_header("User-Agent")), after="CVAT/")
            reply = _interaction(state, body, options, cvat)
        if body.get("report_device") and isinstance(reply, dict):
            reply |= {"device": state.predictor.device, "fallback": state.fallback}
    except InputError as error:
        return refuse(context, error, to_plugin=options is not None)
    except MemoryError as error:
        context.logger.error_with("Out of memory", device=state.predictor.device, reason=str(error))
        return _failure(context, "out of memory", 507, to_plugin=options is not None)
    milliseconds = round(1000 * (time.perf_counter() - started))
    context.logger.debug_with("Answered", ms=milliseconds)
    return _json(context, reply, 200)


def _interaction(state: Any, body: dict[str, Any], options: dict[str, Any] | None, cvat: Version | None) -> Any:
    """The response to CVAT, or to the plugin where there are its `options`."""
    predictor, output = state.predictor, state.settings.output
    request = Request.parse(body | (options or {}), extremes=predictor.takes_extremes)
    frame = state.frames.get(request.image)
    if isinstance(request.track, Track):
        outline, track = predictor.tracker.step(frame.pixels, request.track)
    else:
        outline = _outline(predictor, request, frame)
        track = predictor.tracker.start(frame.pixels, outline) if request.track else None
    prompt, shape = outline.prompt or request.prompt, frame.pixels.shape
    answer = Answer(outline, simplified(outline, request.tolerance, prompt.clicks, (shape[1], shape[0])), prompt, shape)
    if options is None:
        reply = respond(answer, output, None if track else cvat)
    else:
        reply = plugin.respond(answer, options, output)
    return reply | {"track": to_state(track)} if track else reply


def _outline(predictor: Predictor, request: Request, frame: Frame) -> Outline:
    """The answer to the box and the clicks, or the given polygons after the clicks; then each drag in turn."""
    image, prompt, outline = frame.pixels, request.prompt, request.outline
    if request.rotation and prompt.box is not None:
        outline = outline_in(predictor, image, prompt.box, request.rotation)
    elif outline is None:
        outline = predictor.answer(image, prompt, frame.key)
    elif len(prompt.clicks) or not (request.drags or request.track):
        outline = predictor.refine(image, outline, prompt.positive, prompt.negative, key=frame.key)
    else:
        outline = on_frame(outline, (image.shape[1], image.shape[0]))
    guided = GUIDED_DRAGS if len(prompt.clicks) <= SHOWN else 0  # each guided drag goes over the clicks again
    for count, (start, to) in enumerate(request.drags):
        if not outline.parts:
            break
        part, hole, vertex = nearest_vertex(outline, start)
        if count < guided:
            outline = predictor.move_vertex(image, outline, part, vertex, to, hole=hole, key=frame.key)
        else:
            drag = Drag.of(outline, part, hole, vertex, to, image.shape[1::-1])
            outline = drag.by_rule(3 * math.dist(drag.points[0], drag.to))
    return outline


def refuse(context: Context, error: InputError, *, to_plugin: bool = False) -> Response:
    status = STATUSES.get(type(error), 400)
    context.logger.warn_with("Refused a request", status=status, reason=str(error))
    return _failure(context, str(error), status, to_plugin=to_plugin)


def _failure(context: Context, reason: str, status: int, *, to_plugin: bool) -> Response:
    return _json(context, plugin.failure(reason), 200) if to_plugin else _json(context, {"error": reason}, status)


def _json(context: Context, value: Any, status: int) -> Response:
    body = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return context.Response(body=body, content_type="application/json", status_code=status)
