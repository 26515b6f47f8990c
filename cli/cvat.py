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

from .options import DATA, AddCommand, above_zero, add_auto_option, add_device

if TYPE_CHECKING:
    from splitgcn.data.instance import Instance

SHOWN = {"box": "IoU from the box", "+1": "IoU after a click", "+3": "IoU after three", "NoC90": "Clicks to IoU 90"}


def register(add: AddCommand) -> None:
    command = _add_sign_in(add_auto_option(add_device(add(finetune))))
    command.add_argument("data", help=f"{DATA}; or the address of a CVAT task or project")
    command.add_argument("--out", type=Path, required=True, metavar="DIR", help="the new weights folder")
    command.add_argument("--minutes", type=above_zero(float), default=5, help="for everything (default: 5)")
    command.add_argument("--start", type=Path, metavar="DIR", help="weights to tune (default: the bundled ones)")

    command = _add_sign_in(add_device(add(convert_boxes)))
    command.add_argument("address", nargs="?", help="of a project, a task or a job, as the browser shows it")
    command.add_argument("--host", metavar="URL", help="the CVAT server: with --task, in place of the address")
    command.add_argument("--task", type=above_zero(int), metavar="ID")
    text = "only this job, which may be one of ground truth. Repeat it for several"
    command.add_argument("--job", type=above_zero(int), action="append", default=[], metavar="ID", help=text)
    command.add_argument("--label", action="append", default=[], metavar="NAME", help="only this label; repeatable")
    command.add_argument("--replace", action="store_true", help="delete each rectangle once its polygons are saved")
    command.add_argument("--weights", type=Path, metavar="DIR", help="default: the bundled weights")
    command.add_argument("--dry-run", action="store_true", help="change nothing, and draw a preview of each frame")
    command.add_argument("--previews", type=Path, default=Path("previews"), metavar="DIR", help="default: previews")


def finetune(args: Namespace) -> None:
    """Tune the weights to your own labelled pictures. After an interruption, the same command resumes."""
    began = time.monotonic()
    from splitgcn.runtime.devices import pick_device
    from splitgcn.training.finetune import SHEET, check_out, finetune

    check_out(args.out)
    with _opened(args) as (source, instances):
        verdict = finetune(instances, source, args.start, args.out, args.minutes, began, pick_device(args.device))
    heading = f"On {verdict.after['n']} held-out objects"
    print(f"\n{heading:28}Before   After")
    for column, name in SHOWN.items():
        print(f"{name:28}{verdict.before[column]:6.1f}{verdict.after[column]:8.1f}")
    print(f"\nThe worst of them are in {args.out / SHEET}", flush=True)
    advice = "Try more pictures, or more --minutes"
    if not verdict.better:
        raise InputError(f"tuning did not help, so no weights were written. {advice}")
    use = f"splitgcn deploy --weights {shlex.quote(str(args.out))} --name tuned"
    if verdict.helped:
        print(f"Tuning helped. To use it in CVAT: {use}")
    else:
        print(f"A change of {verdict.gains.mean():+.1f} IoU on so few objects may be chance. {advice}.")
        print(f"To try these weights all the same: {use}")


def convert_boxes(args: Namespace) -> None:
    """Add polygons for each rectangle of a CVAT project, task or job. A second run adds nothing."""
    from splitgcn.client.address import Address
    from splitgcn.client.conversion import convert
    from splitgcn.client.jobs import chosen_jobs
    from splitgcn.client.session import signed_in
    from splitgcn.inference.predictor import Predictor
    from splitgcn.runtime.loading import open_runtime
    from splitgcn.runtime.weights import read_weights

    if bool(args.address) == bool(args.host) or bool(args.host) != bool(args.task):
        raise InputError("give an address, or else both --host and --task")
    address = Address.parse(args.address) if args.address else Address(args.host, task=args.task)
    with signed_in(address.host, args) as client:
        jobs, spared = chosen_jobs(client, address.tasks(client), set(filter(None, [*args.job, address.job])))
        weights = read_weights(args.weights)
        predictor = Predictor(weights.config, open_runtime(weights, args.device, threads=1))  # a box for each core
        if args.dry_run:
            args.previews.mkdir(parents=True, exist_ok=True)
        counts = convert(jobs, predictor, set(args.label), args.replace, args.previews if args.dry_run else None)
    print(
        "Rectangles, in a real run:" if args.dry_run else "Rectangles:",
        ", ".join(f"{count} {fate}" for fate, count in sorted(counts.items())) or "none",
    )
    for job in spared:
        print(f"Job {job.id} is ground truth, and was left as it is. To convert it, add --job {job.id}")
    if args.dry_run:
        print(f"This was a dry run, and nothing was added. The previews are in {args.previews}")


@contextlib.contextmanager
def _opened(args: Namespace) -> Iterator[tuple[str, list[Instance]]]:
    """A name for the data that stays the same between runs, and its objects."""
    if not re.match("https?://", args.data):
        from splitgcn.data.reading import read_instances

        yield str(Path(args.data).resolve()), read_instances(Path(args.data), include_auto=args.include_auto)
        return
    from splitgcn.client.address import Address
    from splitgcn.client.session import signed_in
    from splitgcn.data.tally import Tally

    address, left_out = Address.parse(args.data), Tally()
    with signed_in(address.host, args) as client, tempfile.TemporaryDirectory(prefix="splitgcn-") as frames:
        tasks = address.tasks(client)
        instances = [item for task in tasks for item in task.instances(Path(frames), left_out, args.include_auto)]
        left_out.report(address, instances)
        yield str(address), instances


def _add_sign_in(command: ArgumentParser) -> ArgumentParser:
    text = "the CVAT user, whose password comes from PASS or a prompt (default: the token in CVAT_ACCESS_TOKEN)"
    command.add_argument("--auth", metavar="USER", help=text)
    command.add_argument("--org", metavar="SLUG", help="the CVAT organization")
    return command
