"""Which of a job's rectangles are to be converted, and why the others are not."""

from collections import Counter
from typing import NamedTuple

from .jobs import Job
from .pending import SOURCE, bounds_of, footprint, pending
from .tasks import Json


class Survey(NamedTuple):
    work: dict[int, list[Json]]  # by frame
    converted: list[Json]  # the rectangles that share a group with polygons from an earlier run
    counts: Counter[str]  # of all that are not in `work`, by their fate


def survey(job: Job, labels: set[str]) -> Survey:
    """`labels` are the names of those to convert, or empty for all."""
    found = Survey({}, [], Counter())
    tracks = (track["shapes"] for track in job.annotations["tracks"])
    found.counts["tracks skipped"] = sum(any(shape["type"] == "rectangle" for shape in shapes) for shapes in tracks)
    for frame, shapes in job.frames.items():
        left = {shape["id"] for shape in pending(shapes)}
        for shape in (shape for shape in shapes if shape["type"] == "rectangle"):
            label = job.task.labels[shape["label_id"]]
            if labels and label["name"] not in labels:
                found.counts["of other labels"] += 1
            elif label["type"] == "rectangle":
                found.counts["of labels that allow only rectangles"] += 1
            elif frame in job.task.deleted_frames:
                found.counts["on deleted frames"] += 1
            elif shape["id"] in left:
                found.work.setdefault(frame, []).append(shape)
            else:
                found.counts["had an outline already"] += 1
                if any(_is_made_from(other, shape) for other in shapes):
                    found.converted.append(shape)
    return found


def _is_made_from(shape: Json, rectangle: Json) -> bool:
    is_ours = shape["type"] == "polygon" and shape["source"] == SOURCE and shape["label_id"] == rectangle["label_id"]
    if not (is_ours and shape["group"] and shape["group"] == rectangle["group"]):
        return False
    return footprint(rectangle).contains(bounds_of([shape]).centroid)
