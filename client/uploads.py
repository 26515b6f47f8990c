"""Saving a job's new polygons in the background, in an order that an interruption cannot spoil."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from .jobs import Job
from .tasks import Json

SAVE_SECONDS = 5


class Uploads:
    """A rectangle first joins its polygons' group, so that an export counts them once and a later run can find them.

    With `replace` it goes once they are saved.
    """

    def __init__(self, job: Job, replace: bool, dry_run: bool) -> None:
        self._job, self._replace, self._dry_run = job, replace, dry_run
        self._waiting: list[tuple[Json, list[Json]]] = []
        self._thread, self._saved = ThreadPoolExecutor(1), time.monotonic()
        self._running: Future[None] = self._thread.submit(lambda: None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._thread:
            self._send()
            self._running.result()

    def add(self, rectangle: Json, polygons: list[Json]) -> None:
        self._waiting.append((rectangle, polygons))
        if time.monotonic() - self._saved > SAVE_SECONDS:
            self._send()

    def finish(self, rectangles: list[Json]) -> None:
        """For rectangles that have their polygons already."""
        self._waiting += [(rectangle, []) for rectangle in rectangles]

    def _send(self) -> None:
        self._running.result()  # raises what the last upload met
        batch, self._waiting, self._saved = self._waiting, [], time.monotonic()
        if not self._dry_run:
            self._running = self._thread.submit(self._upload, batch)

    def _upload(self, batch: list[tuple[Json, list[Json]]]) -> None:
        grouped = [
            rectangle | {"group": polygons[0]["group"]} for rectangle, polygons in batch if not rectangle["group"]
        ]
        self._job.change("update", grouped)
        self._job.change("create", [polygon for _, polygons in batch for polygon in polygons])
        self._job.change("delete", [rectangle for rectangle, _ in batch] if self._replace else [])
