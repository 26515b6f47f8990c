"""Adding polygons to CVAT's jobs for each of their rectangles."""

import itertools
import sys
from collections import Counter, deque
from collections.abc import Iterator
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
from splitgcn.runtime.devices import cpu_threads

from .jobs import Job
from .pending import SOURCE
from .survey import survey
from .tasks import Json, Task
from .uploads import Uploads

FETCHERS = 2  # frames at once, so that the server is busy while one is decoded
AHEAD = 8  # frames
KEPT = ("frame", "label_id", "attributes", "occluded", "z_order")

Started = tuple[np.ndarray, list[Future[Outline]]]  # a frame, and an outline for each of its rectangles


def convert(
    jobs: list[Job], predictor: Predictor, labels: set[str], replace: bool, previews: Path | None
) -> Counter[str]:
    """Convert what is left to convert, or only draw it in `previews`. Returns the rectangles by their fate."""
    if predictor.takes_extremes:
        raise InputError("these weights are DELSE's, which takes extreme points and no box")
    if unknown := labels - {label["name"] for job in jobs for label in job.task.labels.values()}:
        raise InputError(f"there is no label {min(unknown)!r}")
    surveys = [survey(job, labels) for job in jobs]
    counts = sum((found.counts for found in surveys), Counter[str]())
    everything = (item for job in jobs for kind in ("shapes", "tracks", "tags") for item in job.annotations[kind])
    groups = itertools.count(max((item["group"] or 0 for item in everything), default=0) + 1)

    total = sum(len(rectangles) for found in surveys for rectangles in found.work.values())
    with tqdm(total=total, desc="Converting", unit="box", disable=None) as bar:
        for job, (work, converted, _) in zip(jobs, surveys, strict=True):
            with Uploads(job, replace, dry_run=bool(previews)) as uploads:
                uploads.finish(converted)
                for frame, started in _outlined(job.task, predictor, work):
                    try:
                        image, futures = started.result()
                    except InputError as error:
                        bar.write(f"Skipped: {error}", file=sys.stderr)
                        counts["on frames that cannot be read"] += len(work[frame])
                    else:
                        outlines = [future.result() for future in futures]
                        counts.update(_add(uploads, job.frames[frame], work[frame], outlines, groups))
                        if previews:
                            name = f"task-{job.task.id}-frame-{frame:06}{job.suffix}.jpg"
                            write_image(overlay(image, Outline(sum((o.parts for o in outlines), ()))), previews / name)
                    bar.update(len(work[frame]))
    return +counts


def _outlined(task: Task, predictor: Predictor, work: dict[int, list[Json]]) -> Iterator[tuple[int, Future[Started]]]:
    """Each frame in turn, decoded once, while the next ones are under way."""
    fetchers, workers = ThreadPoolExecutor(FETCHERS), ThreadPoolExecutor(cpu_threads())

    def start(frame: int) -> Started:
        image = task.picture(frame).pixels()
        boxes = ((np.reshape(shape["points"], (2, 2)), shape["rotation"]) for shape in work[frame])
        return image, [workers.submit(outline_in, predictor, image, *box) for box in boxes]

    coming = ((frame, fetchers.submit(start, frame)) for frame in work)
    try:
        started = deque(itertools.islice(coming, AHEAD))
        while started:
            yield started.popleft()
            started.extend(itertools.islice(coming, 1))
    finally:
        for pool in (fetchers, workers):
            pool.shutdown(cancel_futures=True)


def _add(
    uploads: Uploads, shapes: list[Json], rectangles: list[Json], outlines: list[Outline], groups: Iterator[int]
) -> Iterator[str]:
    """Add the polygons for one frame, which has `shapes` already. Yields each rectangle's fate."""
    drawn = {(shape["label_id"], tuple(shape["points"])) for shape in shapes}
    for rectangle, outline in zip(rectangles, outlines, strict=True):
        parts = [cvat_points(part) for part in outline.parts]
        if not parts:
            yield "with nothing found"
        elif (signature := (rectangle["label_id"], tuple(parts[0]))) in drawn:
            yield "had an outline already"
        else:
            drawn.add(signature)
            shared = {key: rectangle[key] for key in KEPT} | {"group": rectangle["group"] or next(groups)}
            uploads.add(
                rectangle, [shared | {"type": "polygon", "source": SOURCE, "points": points} for points in parts]
            )
            yield "converted"
