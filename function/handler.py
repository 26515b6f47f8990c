"""The Nuclio entry points. `init_context` must stay in this module, which is where Nuclio looks for it."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING, Any

import orjson

from splitgcn.errors import DeviceError, ImageError, IncompleteError, InputError, LimitError
from splitgcn.geometry.dragging import Drag, nearest_vertex
from splitgcn.geometry.outline import Outline
from splitgcn.geometry.polygons import on_frame
from splitgcn.inference.fields import SHOWN
from splitgcn.inference.predictor import Predictor
from splitgcn.runtime.devices import count_gpus, cpu_threads

from .request import Frame, Frames, Request
from .response import respond
from .settings import Settings, find_version

if TYPE_CHECKING:
    from nuclio_sdk import Context, Event, Response

# CVAT shows the annotator the status alone, so each kind of fault has its own.
STATUSES = {LimitError: 413, ImageError: 415, IncompleteError: 422}
GUIDED_DRAGS = 20  # of one request. The neighbours of later ones follow by a plain fall-off, which bounds its time


def init_context(context: Context, settings: Settings | None = None) -> None:
    settings = settings or Settings.from_environment()
    device = settings.device
    if device and device.startswith("cuda") and not count_gpus():
        advice = "Check the NVIDIA driver, and that the gpu extra is installed"
        context.logger.error(f"A GPU was asked for, but none is usable: running on the CPU. {advice}")
        device = "cpu"
    try:
        predictor = Predictor.load(settings.weights, device, method=settings.method)
        predictor.warm_up()
    except (MemoryError, DeviceError) as error:
        context.logger.error_with("The GPU is out of memory or unsupported: running on the CPU", reason=str(error))
        predictor = Predictor.load(settings.weights, "cpu", method=settings.method)
        predictor.warm_up()
    context.user_data.settings, context.user_data.predictor, context.user_data.frames = settings, predictor, Frames()
    context.logger.info_with("Ready", device=predictor.device, threads=cpu_threads())


def handler(context: Context, event: Event) -> Response:
    state, started = context.user_data, time.perf_counter()
    try:
        request = Request.parse(event.body, extremes=state.predictor.takes_extremes)
        frame = state.frames.get(request.image)
        outline = _outline(state.predictor, request, frame)
        cvat = state.settings.cvat_version or find_version(str(event.get_header("User-Agent")), after="CVAT/")
        answer = respond(outline, outline.prompt or request.prompt, frame.pixels.shape, state.settings.output, cvat)
    except InputError as error:
        return refuse(context, error)
    except MemoryError as error:
        context.logger.error_with("Out of memory", device=state.predictor.device, reason=str(error))
        return _json(context, {"error": "out of memory"}, 507)
    context.logger.debug_with("Answered", parts=len(outline.parts), ms=round(1000 * (time.perf_counter() - started)))
    return _json(context, answer, 200)


def _outline(predictor: Predictor, request: Request, frame: Frame) -> Outline:
    """The answer to the box and the clicks, or the given polygons after the clicks; then each drag in turn."""
    image, prompt, outline = frame.pixels, request.prompt, request.outline
    if outline is None:
        outline = predictor.answer(image, prompt, frame.key)
    elif len(prompt.clicks) or not request.drags:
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


def refuse(context: Context, error: InputError) -> Response:
    status = STATUSES.get(type(error), 400)
    context.logger.warn_with("Refused a request", status=status, reason=str(error))
    return _json(context, {"error": str(error)}, status)


def _json(context: Context, value: Any, status: int) -> Response:
    body = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return context.Response(body=body, content_type="application/json", status_code=status)
