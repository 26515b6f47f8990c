"""A CVAT job: its own shapes, and changing them.

A task's annotations leave out its consensus replicas and take in its ground truth, so changes go job by job.
"""

from functools import cached_property

import orjson
from cvat_sdk import Client, models

from splitgcn.errors import InputError

from .tasks import Json, Task, all_pages, by_frame


class Job:
    def __init__(self, client: Client, task: Task, details: Json) -> None:
        self.id, self.task, self._api = details["id"], task, client.api_client.jobs_api
        self.is_ground_truth = details["type"] == "ground_truth"
        self.suffix = "" if details["type"] == "annotation" else f"-job-{self.id}"  # where jobs share their frames

    @cached_property
    def annotations(self) -> Json:
        """`shapes`, `tracks` and `tags`, as they were when first asked for."""
        return orjson.loads(self._api.retrieve_annotations(self.id, _parse_response=False)[1].data)

    @cached_property
    def frames(self) -> dict[int, list[Json]]:
        return by_frame(self.annotations["shapes"])

    def change(self, action: str, shapes: list[Json]) -> None:
        """`create`, `update` or `delete` all of these shapes, or none."""
        if shapes:
            request = models.PatchedLabeledDataRequest(shapes=shapes, _check_type=False)
            self._api.partial_update_annotations(
                action, self.id, patched_labeled_data_request=request, _parse_response=False
            )


def chosen_jobs(client: Client, tasks: list[Task], named: set[int]) -> tuple[list[Job], list[Job]]:
    """The `named` jobs of the tasks, or else all but those of ground truth; and those that are spared for being so."""
    list_page = client.api_client.jobs_api.list
    jobs = [
        Job(client, task, details) for task in tasks for details in all_pages(list_page, task_id=task.id, sort="id")
    ]
    if unknown := named - {job.id for job in jobs}:
        raise InputError(f"there is no job {min(unknown)} at this address")
    if named:
        return [job for job in jobs if job.id in named], []
    return [job for job in jobs if not job.is_ground_truth], [job for job in jobs if job.is_ground_truth]
