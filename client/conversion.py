"""Adding polygons to a CVAT task for each of its rectangles."""

import itertools
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from tqdm import tqdm

from splitgcn.errors import InputError
from splitgcn.geometry.bridges import cvat_points
from splitgcn.geometry.outline import Outline
from splitgcn.images import write_image
from splitgcn.inference.predictor import Predictor
from splitgcn.inference.rectangles import outline_in
from splitgcn.overlay import overlay

from .pending import SOURCE, pending
from .tasks import Json, Task

WORKERS = 3  # boxes at once, so that the cores stay busy between one network and the next
AHEAD = 3  # frames
SAVE_SECONDS = 5
KEPT = ("frame", "label_id", "attributes", "occluded", "z_order")

Started = tuple[np.ndarray, list[Future[Outline]]]  # a frame, and an outline for each of its rectangles


def convert(task: Task, predictor: Predictor, previews: Path | None) -> Counter[str]:
    """Convert what is left to convert, or only draw it in `previews`. Returns the rectangles by their fate."""
    counts, work = survey(task)
    everything = (item for kind in ("shapes", "tracks", "tags") for item in task.annotations[kind])
    groups = itertools.count(max((item["group"] or 0 for item in everything), default=0) + 1)

    unsaved, saved = list[Json](), time.monotonic()
    with tqdm(total=sum(map(len, work.values())), desc="Converting", unit="box", disable=None) as bar:
        for frame, answer in _outlined(task, predictor, work):
            bar.update(len(work[frame]))
            try:
                image, futures = answer.result()
            except InputError as error:
                bar.write(f"Skipped: {error}", file=sys.stderr)
                counts["on frames that cannot be read"] += len(work[frame])
                continue
            outlines, drawn = (
                [future.result() for future in futures],
                {_signature(shape) for shape in task.frames[frame]},
            )
            for rectangle, outline in zip(work[frame], outlines, strict=True):
                polygons = _polygons(rectangle, outline, groups.__next__)
                if not polygons:
                    counts["with nothing found"] += 1
                elif _signature(polygons[0]) in drawn:
                    counts["had an outline already"] += 1
                else:
                    counts["converted"] += 1
                    unsaved += polygons
                    drawn.add(_signature(polygons[0]))
            if previews:
                everything_found = Outline(tuple(part for outline in outlines for part in outline.parts))
                write_image(overlay(image, everything_found), previews / f"task-{task.id}-frame-{frame:06}.jpg")
            elif unsaved and time.monotonic() - saved > SAVE_SECONDS:
                task.add(unsaved)
                unsaved, saved = [], time.monotonic()
    if unsaved and not previews:
        task.add(unsaved)
    return +counts


def survey(task: Task) -> tuple[Counter[str], dict[int, list[Json]]]:
    """The counts of the rectangles that need or get no work, and the others by frame."""
    counts, work = Counter[str](), {}
    tracks = (track["shapes"] for track in task.annotations["tracks"])
    counts["tracks skipped"] = sum(any(shape["type"] == "rectangle" for shape in shapes) for shapes in tracks)
    for frame, shapes in task.frames.items():
        left = pending(shapes)
        counts["had an outline already"] += sum(shape["type"] == "rectangle" for shape in shapes) - len(left)
        if frame in task.deleted_frames:
            counts["on deleted frames"] += len(left)
        elif left:
            work[frame] = left
    return counts, work


def _outlined(task: Task, predictor: Predictor, work: dict[int, list[Json]]) -> Iterator[tuple[int, Future[Started]]]:
    """Each frame in turn, decoded once, while the next ones are under way."""
    if predictor.takes_extremes:
        raise InputError("these weights are DELSE's, which takes extreme points and no box")
    fetcher, workers = ThreadPoolExecutor(1), ThreadPoolExecutor(WORKERS)

    def start(frame: int) -> Started:
        image = task.picture(frame).pixels()
        boxes = ((np.reshape(shape["points"], (2, 2)), shape["rotation"]) for shape in work[frame])
        return image, [workers.submit(outline_in, predictor, image, *box) for box in boxes]

    coming = ((frame, fetcher.submit(start, frame)) for frame in work)
    try:
        started = deque(itertools.islice(coming, AHEAD))
        while started:
            yield started.popleft()
            started.extend(itertools.islice(coming, 1))
    finally:
        for pool in (fetcher, workers):
            pool.shutdown(cancel_futures=True)


def _polygons(rectangle: Json, outline: Outline, new_group: Callable[[], int]) -> list[Json]:
    """One for each part, in the rectangle's group, or in a new one if there are several."""
    shared = {key: rectangle[key] for key in KEPT} | {"type": "polygon", "source": SOURCE}
    shared["group"] = rectangle["group"] or (new_group() if len(outline.parts) > 1 else 0)
    return [shared | {"points": cvat_points(part)} for part in outline.parts]


def _signature(shape: Json) -> tuple[int, tuple[float, ...]]:
    return shape["label_id"], tuple(shape["points"])
