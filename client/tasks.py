"""A CVAT task: its frames and its shapes."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any

import orjson
from cvat_sdk import Client, models

from splitgcn.data.instance import Instance, Picture
from splitgcn.data.shapes import OUTLINED, Shape, instances_of
from splitgcn.errors import InputError

Json = dict[str, Any]


class Task:
    """Shapes are plain JSON here: the SDK's models take about a second for each thousand polygons."""

    def __init__(self, client: Client, number: int) -> None:
        self.id, self._api = number, client.api_client.tasks_api
        self._task = client.tasks.retrieve(number)
        if str(self._task.dimension) != "2d" or not getattr(self._task, "size", 0):
            raise InputError(f"task {number} has no pictures")

    @cached_property
    def _meta(self) -> Json:
        return orjson.loads(self._api.retrieve_data_meta(self.id, _parse_response=False)[1].data)

    @cached_property
    def annotations(self) -> Json:
        """`shapes`, `tracks` and `tags`, as they were when first asked for."""
        return orjson.loads(self._api.retrieve_annotations(self.id, _parse_response=False)[1].data)

    @cached_property
    def frames(self) -> dict[int, list[Json]]:
        """The shapes of each frame that has any, in order of frame."""
        return _by_frame(self.annotations["shapes"])

    @cached_property
    def deleted_frames(self) -> set[int]:
        return set(self._meta["deleted_frames"])

    def picture(self, frame: int, folder: Path | None = None) -> Picture:
        """A frame, which is fetched when it is first read, and then kept in `folder` if there is one."""
        frames = self._meta["frames"]
        info = frames[frame if len(frames) > 1 else 0]  # a video has one entry for all its frames
        name = f"task {self.id}/{frame:06} {info['name']}"
        return Picture(name, _Frame(self, frame, folder), (info["height"], info["width"]))

    def download(self, frame: int) -> bytes:
        return self._task.get_frame(frame, quality="original").read()

    def add(self, shapes: list[Json]) -> None:
        """Add all of these shapes, or none."""
        request = models.PatchedLabeledDataRequest(shapes=shapes)
        self._api.partial_update_annotations(
            "create", self.id, patched_labeled_data_request=request, _parse_response=False
        )

    def instances(self, folder: Path) -> list[Instance]:
        """Its outlined objects, with those of tracks on the frames where they were drawn."""
        tracked = [
            shape | {"group": track["group"]} for track in self.annotations["tracks"] for shape in track["shapes"]
        ]
        numbers, found = itertools.count(1), []
        try:
            for frame, items in _by_frame([*self.annotations["shapes"], *tracked]).items():
                shapes = [
                    Shape(next(numbers), item["type"], item["points"], item["group"] or 0, item["rotation"])
                    for item in items
                    if item["type"] in OUTLINED and not item.get("outside") and frame not in self.deleted_frames
                ]
                found += instances_of(shapes, self.picture(frame, folder))
        except ValueError as error:
            raise InputError(str(error)) from error
        return found


@dataclass(frozen=True)
class _Frame:
    task: Task
    number: int
    folder: Path | None

    def read_bytes(self) -> bytes:
        if self.folder is None:
            return self.task.download(self.number)
        file = self.folder / f"{self.task.id}-{self.number}"
        if not file.exists():
            file.write_bytes(self.task.download(self.number))
        return file.read_bytes()

    def __str__(self) -> str:
        return f"frame {self.number} of task {self.task.id}"


def _by_frame(shapes: list[Json]) -> dict[int, list[Json]]:
    frame = itemgetter("frame")
    return {number: list(group) for number, group in itertools.groupby(sorted(shapes, key=frame), frame)}


def project_tasks(client: Client, number: int) -> list[Task]:
    """Those of a project's tasks that have pictures."""
    tasks = client.projects.retrieve(number).get_tasks()
    return [Task(client, task.id) for task in sorted(tasks, key=lambda task: task.id) if getattr(task, "size", 0)]
