"""Timing each way of calling Split-GCN on this machine."""

import contextlib
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import nuclio_sdk
import numpy as np
import requests

from splitgcn.errors import InputError
from splitgcn.inference.predictor import Predictor

from . import handler
from .settings import Settings
from .workloads import WORKLOADS, Workload, request_body

Prepare = Callable[[int, tuple[list, list, list]], Callable[[], object]]  # a frame's number and a prompt, to a call
COMMAND = [sys.executable, "-m", "splitgcn.deploy"]


def report(settings: Settings, workloads: tuple[Workload, ...] = WORKLOADS, repeats: int = 3) -> Iterator[str]:
    """The lines of a Markdown report, each as soon as it is measured."""
    context = nuclio_sdk.Context(nuclio_sdk.Logger(0))
    handler.init_context(context, settings)
    predictor = Predictor.load(settings.weights, settings.device)
    predictor.warm_up()
    options = [f"--{name}={value}" for name in ("weights", "device") if (value := getattr(settings, name))]
    with _serving(options) as (url, process, ready):
        yield f"On {predictor.device}, `serve` is ready in {ready:.1f} s and holds {_memory(process, 'VmRSS')}.\n"
        yield "Median milliseconds for the first object of a frame / a later object / one more click.\n"
        yield "| Input | Library | Handler | `serve` |\n|---|---|---|---|"
        for workload in workloads:
            image = workload.draw()
            file = workload.encode(image)
            interfaces: list[Prepare] = [
                partial(_prepare_library, predictor, image, workload),
                partial(_prepare, partial(_handle, context), file),
                partial(_prepare, partial(_post, url), file),
            ]
            yield f"| {workload.name} | {' | '.join(_times(each, workload, repeats) for each in interfaces)} |"
        yield f"\n`serve` held {_memory(process, 'VmHWM')} at its peak."
    yield f"`segment` takes {_segment_seconds(workloads[0], options):.1f} s from start to exit."


def _times(prepare: Prepare, workload: Workload, repeats: int) -> str:
    def timed(frame: int, shift: int, clicks: int) -> float:
        call = prepare(frame, workload.prompt(shift, clicks))
        started = time.perf_counter()
        call()
        return 1000 * (time.perf_counter() - started)

    first, later, click = [], [], []
    for repeat in range(repeats if workload.annotators == 1 else 1):
        frames = range(repeat * workload.annotators, (repeat + 1) * workload.annotators)
        first += [timed(frame, 2 * frame, 0) for frame in frames]
        later += [timed(frame, 2 * frame + 1, 0) for frame in frames]
        click += [timed(frame, 2 * frame + 1, count) for count in (1, 2, 3) for frame in frames]
    return " / ".join(f"{median(times):,.0f}" for times in (first, later, click))


def _prepare_library(
    predictor: Predictor, image: np.ndarray, workload: Workload, frame: int, prompt: tuple
) -> Callable[[], object]:
    return partial(predictor.predict, image, *prompt, key=(workload, frame))


def _prepare(send: Callable[[bytes], int], file: bytes, frame: int, prompt: tuple) -> Callable[[], None]:
    body = request_body(file, frame, prompt)

    def call() -> None:
        if (status := send(body)) != 200:
            raise InputError(f"a benchmark request got the status {status}")

    return call


def _handle(context: nuclio_sdk.Context, body: bytes) -> int:
    return handler.handler(context, nuclio_sdk.Event(body)).status_code


def _post(url: str, body: bytes) -> int:
    with requests.Session() as session:
        session.trust_env = False  # no proxy for our own server
        return session.post(url, body, timeout=120).status_code


@contextlib.contextmanager
def _serving(options: list[str]) -> Iterator[tuple[str, int, float]]:
    """A server in its own process: its address, its process id, and the seconds that it took to start."""
    started, command = time.perf_counter(), [*COMMAND, "serve", "--port=0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            if not (line := server.stdout.readline() if server.stdout else ""):
                raise InputError("`splitgcn serve` did not start. Run it alone to see why")
            yield line.split()[-1], server.pid, time.perf_counter() - started
        finally:
            server.terminate()


def _memory(process: int, field: str) -> str:
    status = Path(f"/proc/{process}/status")
    found = re.search(rf"{field}:\s*(\d+)", status.read_text()) if status.exists() else None
    return f"{int(found[1]) * 1024 / 1e6:,.0f} MB" if found else "an unknown amount of memory"


def _segment_seconds(workload: Workload, options: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        picture = Path(folder, "picture")
        picture.write_bytes(workload.encode(workload.draw()))
        words = ["segment", str(picture), f"--overlay={picture}.jpg", "--box", *map(str, workload.box.ravel())]
        started = time.perf_counter()
        subprocess.run([*COMMAND, *words, *options], check=True, capture_output=True)
        return time.perf_counter() - started
