"""The commands that can read a CVAT server: finetune and convert-boxes."""

import contextlib
import re
import shlex
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from splitgcn.errors import InputError

from .options import AddCommand, above_zero, add_device

if TYPE_CHECKING:
    from splitgcn.data.instance import Instance

SHOWN = {"box": "IoU from the box", "+1": "IoU after a click", "+3": "IoU after three", "NoC90": "Clicks to IoU 90"}


def register(add: AddCommand) -> None:
    command = _add_sign_in(add_device(add(finetune)))
    command.add_argument("data", help="a COCO folder, a zip that CVAT exported, or a CVAT task's or project's address")
    command.add_argument("--out", type=Path, required=True, metavar="DIR", help="the new weights folder")
    command.add_argument("--minutes", type=above_zero(float), default=5, help="for everything (default: 5)")
    command.add_argument("--start", type=Path, metavar="DIR", help="weights to tune (default: the bundled ones)")

    command = _add_sign_in(add_device(add(convert_boxes)))
    command.add_argument("--host", required=True, metavar="URL", help="the CVAT server")
    command.add_argument("--task", required=True, type=above_zero(int), metavar="ID")
    command.add_argument("--weights", type=Path, metavar="DIR", help="default: the bundled weights")
    command.add_argument("--dry-run", action="store_true", help="change nothing, and draw a preview of each frame")
    command.add_argument("--previews", type=Path, default=Path("previews"), metavar="DIR", help="default: previews")


def finetune(args: Namespace) -> None:
    """Tune the weights to your own labelled pictures. After an interruption, the same command resumes."""
    deadline = time.monotonic() + 60 * args.minutes
    from splitgcn.runtime.devices import pick_device
    from splitgcn.training.finetune import SHEET, finetune
    from splitgcn.training.workspace import check_unused

    check_unused(args.out)
    with _opened(args) as (source, instances):
        print(f"{len(instances)} objects on {len({item.picture for item in instances})} pictures", flush=True)
        verdict = finetune(instances, source, args.start, args.out, deadline, pick_device(args.device))
    heading = f"On {verdict.after['n']} held-out objects"
    print(f"\n{heading:28}Before   After")
    for column, name in SHOWN.items():
        print(f"{name:28}{verdict.before[column]:6.1f}{verdict.after[column]:8.1f}")
    print(f"\nThe worst of them are in {args.out / SHEET}", flush=True)
    if not verdict.helped:
        raise InputError("tuning did not help, so no weights were written. Try more pictures, or more --minutes")
    print(f"Tuning helped. To use it in CVAT: splitgcn deploy --weights {shlex.quote(str(args.out))} --name tuned")


def convert_boxes(args: Namespace) -> None:
    """Add polygons to a CVAT task for each of its rectangles. The rectangles stay, and a second run adds nothing."""
    from splitgcn.client.conversion import convert
    from splitgcn.client.session import signed_in
    from splitgcn.client.tasks import Task
    from splitgcn.inference.predictor import Predictor

    with signed_in(args.host, args) as client:
        task, predictor = Task(client, args.task), Predictor.load(args.weights, args.device)
        if args.dry_run:
            args.previews.mkdir(parents=True, exist_ok=True)
        counts = convert(task, predictor, args.previews if args.dry_run else None)
    print(
        "Rectangles, in a real run:" if args.dry_run else "Rectangles:",
        ", ".join(f"{count} {fate}" for fate, count in sorted(counts.items())) or "none",
    )
    if args.dry_run:
        print(f"This was a dry run, and nothing was added. The previews are in {args.previews}")


@contextlib.contextmanager
def _opened(args: Namespace) -> Iterator[tuple[str, list["Instance"]]]:
    """A name for the data that stays the same between runs, and its objects."""
    if not re.match("https?://", args.data):
        from splitgcn.data.reading import read_instances

        yield str(Path(args.data).resolve()), read_instances(Path(args.data))
        return
    from splitgcn.client.session import signed_in
    from splitgcn.client.tasks import Task, project_tasks

    if not (address := re.match(r"(.+?)/(tasks|projects)/(\d{1,12})(?=$|[/?#])", args.data)):
        raise InputError("the address must be a task's or a project's, such as https://cvat.example.com/tasks/12")
    host, kind, number = address.groups()
    with signed_in(host, args) as client, tempfile.TemporaryDirectory(prefix="splitgcn-") as frames:
        tasks = [Task(client, int(number))] if kind == "tasks" else project_tasks(client, int(number))
        yield address[0], [item for task in tasks for item in task.instances(Path(frames))]


def _add_sign_in(command: ArgumentParser) -> ArgumentParser:
    text = "the CVAT user, whose password comes from PASS or a prompt (default: the token in CVAT_ACCESS_TOKEN)"
    command.add_argument("--auth", metavar="USER", help=text)
    command.add_argument("--org", metavar="SLUG", help="the CVAT organization")
    return command
