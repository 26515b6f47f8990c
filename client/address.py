"""The address of a project, a task or a job, as the browser shows it."""

import re
from dataclasses import dataclass
from typing import Self

from cvat_sdk import Client

from splitgcn.errors import InputError

from .tasks import Task, all_pages

FORM = re.compile(r"(.+?)/(?:projects/(\d{1,12})|tasks/(\d{1,12})(?:/jobs/(\d{1,12}))?)(?=$|[/?#])")


@dataclass(frozen=True)
class Address:
    host: str
    project: int | None = None
    task: int | None = None
    job: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := FORM.match(text)):
            raise InputError("the address must be a task's or a project's, such as https://cvat.example.com/tasks/12")
        return cls(match[1], *(int(number) if number else None for number in match.groups()[1:]))

    def tasks(self, client: Client) -> list[Task]:
        """The task, or those of the project that have pictures."""
        if self.task is not None:
            return [Task(client, self.task)]
        client.projects.retrieve(self.project)  # a list would just be empty for one that is not there
        listed = all_pages(client.api_client.tasks_api.list, project_id=self.project)
        numbers = (task["id"] for task in listed if task.get("size") and task["dimension"] == "2d")
        return [Task(client, number) for number in sorted(numbers)]

    def __str__(self) -> str:
        return f"{self.host}/projects/{self.project}" if self.task is None else f"{self.host}/tasks/{self.task}"
