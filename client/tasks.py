"""A CVAT task: its frames and its shapes."""

import io
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import IO, Any

import orjson
from cvat_sdk import Client

from splitgcn.data.instance import Instance, Picture
from splitgcn.data.shapes import Shape, instances_of
from splitgcn.data.tally import Tally
from splitgcn.errors import InputError
from splitgcn.files import write_atomically

Json = dict[str, Any]


class Task:
    """Shapes are plain JSON here: the SDK's models take about a second for each thousand polygons."""

    def __init__(self, client: Client, number: int) -> None:
        self.id, self._api, self._labels_api = number, client.api_client.tasks_api, client.api_client.labels_api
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
    def labels(self) -> dict[int, Json]:
        """By id. In a project they are the project's."""
        return {label["id"]: label for label in all_pages(self._labels_api.list, task_id=self.id)}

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

    def instances(self, folder: Path, left_out: Tally, include_auto: bool) -> list[Instance]:
        """Its outlined objects, with those of tracks on the frames where they were drawn."""
        tracks = self.annotations["tracks"]
        tracked = [track | shape for track in tracks for shape in track["shapes"] if not shape["outside"]]
        numbers, found = itertools.count(1), []
        for frame, items in by_frame([*self.annotations["shapes"], *tracked]).items():
            if frame in self.deleted_frames:
                left_out["shapes on deleted frames"] += len(items)
            elif frame in self._honeypots:
                left_out["shapes on honeypots, which are copies of other frames"] += len(items)
            else:
                shapes = [_shape(next(numbers), item) for item in items]
                try:
                    found += instances_of(shapes, self.picture(frame, folder), left_out, include_auto)
                except ValueError as error:
                    raise InputError(str(error)) from error
        return found

    @cached_property
    def _honeypots(self) -> set[int]:
        if str(self._task.validation_mode) != "gt_pool":
            return set()
        return set(self._api.retrieve_validation_layout(self.id)[0].honeypot_frames)


def _shape(number: int, item: Json) -> Shape:
    group, is_auto = item["group"] or None, item["source"] == "auto"
    return Shape(number, item["type"], item["points"], group, item["rotation"], item["z_order"], is_auto)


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
            write_atomically(file, self.task.download(self.number))
        return file.read_bytes()

    def open(self, mode: str) -> IO[bytes]:
        return io.BytesIO(self.read_bytes())

    def __str__(self) -> str:
        return f"frame {self.number} of task {self.task.id}"


def by_frame(shapes: list[Json]) -> dict[int, list[Json]]:
    """The shapes of each frame that has any, in order of frame."""
    frame = itemgetter("frame")
    return {number: list(group) for number, group in itertools.groupby(sorted(shapes, key=frame), frame)}


def all_pages(list_page: Callable[..., tuple[Any, Any]], **filters: object) -> Iterator[Json]:
    """The results of one of the API's `list` methods."""
    for page in itertools.count(1):
        listed = orjson.loads(list_page(page=page, page_size=100, **filters, _parse_response=False)[1].data)
        yield from listed["results"]
        if not listed["next"]:
            return
