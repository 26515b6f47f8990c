"""The commands that need only the library: segment, evaluate, train, and the two that ready data for training.

Each imports its work when it runs, so that `--help` is immediate.
"""

import json
import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from .errors import InputError

AddCommand = Callable[[Callable[[Namespace], None]], ArgumentParser]
ABLATIONS: dict[str, dict[str, Any]] = {
    "graph": {"rounds": 0},
    "separator": {"separate": False},
    "motion": {"motion": False},
}


def register(add: AddCommand) -> None:
    command = add_model_options(add(segment))
    command.add_argument("image", type=Path)
    command.add_argument("--box", nargs=4, type=float, required=True, metavar=("X0", "Y0", "X1", "Y1"))
    for name, side in (("--positive", "inside"), ("--negative", "outside")):
        text = f"a click {side} the object; repeat for more"
        command.add_argument(name, nargs=2, type=float, action="append", default=[], metavar=("X", "Y"), help=text)
    command.add_argument("--overlay", type=Path, metavar="FILE", help="default: NAME.overlay.png, in this folder")

    command = add_model_options(add(evaluate))
    command.add_argument("data", nargs="+", type=Path, help="COCO folders, each with annotations.json and images/")
    command.add_argument("--box-only", action="store_true", help="make no clicks, which is quicker")
    command.add_argument("--without", choices=ABLATIONS, help="switch a part of the network off")
    command.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    command.add_argument("--sheet", type=Path, metavar="FILE", help="write a picture of the worst cases")

    command = _add_training_options(add(train), "a COCO folder, or crops from `prepare`", "the new weights folder")
    command.add_argument("--steps", type=_above_zero(int), help="steps in each stage, in place of minutes: repeatable")
    command.add_argument("--seed", type=_seed, default=0)
    command.add_argument("--start", type=Path, metavar="DIR", help="weights to go on from (default: SAM 2.1's decoder)")
    command.add_argument("--only", choices=("field", "graph"), help="train one stage")

    command = _add_training_options(add(prepare), "a COCO folder", "the folder of crops to add to")
    command.add_argument("--teacher", type=Path, metavar="FILE", help="outlines from `label`, to use as well")
    command.add_argument("--large-share", type=float, default=0.25, help="of the crops, from 0 to 1 (default: 0.25)")
    command.add_argument("--seed", type=_seed, default=0)

    command = _add_training_options(add(label), "a COCO folder", "the COCO file to write, or to add to")
    command.add_argument("--boxes", type=Path, metavar="FILE", help="a COCO file of more objects, with boxes only")


def segment(args: Namespace) -> None:
    """Print one object's polygons as JSON, and draw them on the picture."""
    from .drawing import overlay
    from .images import read_image, write_image
    from .prompt import Prompt

    image, picture = read_image(args.image), args.overlay or Path(f"{args.image.stem}.overlay.png")
    Prompt.parse(args.box, args.positive, args.negative).within((image.shape[1], image.shape[0]))
    if picture.exists() and picture.samefile(args.image):
        raise InputError(f"the overlay would replace {args.image}")
    from .predictor import Predictor

    outline = Predictor.load(args.weights, args.device).predict(image, args.box, args.positive, args.negative)
    print(json.dumps({"parts": outline.to_json()}))
    write_image(overlay(image, outline), picture)
    print(f"Parts: {len(outline.parts)}. Overlay: {picture}", file=sys.stderr)


def evaluate(args: Namespace) -> None:
    """Measure IoU, outline accuracy and clicks on labelled pictures."""
    from .images import write_image
    from .predictor import Predictor
    from .training import evaluation
    from .training.coco import read_instances
    from .training.contact_sheet import contact_sheet

    names = [folder.resolve().name for folder in args.data]
    names = names if len(set(names)) == len(names) else list(map(str, args.data))
    sets = dict(zip(names, map(read_instances, args.data), strict=True))
    predictor = Predictor.load(args.weights, args.device)
    predictor.network.config = replace(predictor.network.config, **ABLATIONS.get(args.without, {}))
    results = {name: evaluation.evaluate(predictor, items, clicks=not args.box_only) for name, items in sets.items()}
    rows = evaluation.summarise(results)
    print(evaluation.table(rows))
    if args.json:
        args.json.write_text(json.dumps(rows, indent=1) + "\n")
    if args.sheet:
        write_image(contact_sheet([result for group in results.values() for result in group]), args.sheet)


def train(args: Namespace) -> None:
    """Train weights on labelled pictures. After an interruption, the same command resumes."""
    from .devices import pick_device
    from .training import recipe

    plan = recipe.Plan(args.data, args.minutes, args.steps, args.seed, args.start, args.only)
    recipe.train(plan, args.out, pick_device(args.device))
    print(f"The weights are in {args.out}")


def prepare(args: Namespace) -> None:
    """Encode augmented crops once, for several training runs to share."""
    from .config import Config
    from .devices import pick_device
    from .training import recipe
    from .training.loop import Budget
    from .training.store import Store

    if not 0 <= args.large_share <= 1:
        raise InputError("--large-share is from 0 to 1")
    options = {"teacher": args.teacher, "large_share": args.large_share, "seed": args.seed}
    recipe.prepare(args.data, Store(args.out), Budget(60 * args.minutes), Config(), pick_device(args.device), **options)


def label(args: Namespace) -> None:
    """Have SAM 2.1 sharpen coarse outlines, and outline objects that have only a box."""
    from .devices import pick_device
    from .training import teacher

    teacher.label(args.data, args.boxes, args.out, args.minutes, pick_device(args.device))


def add_model_options(command: ArgumentParser) -> ArgumentParser:
    command.add_argument("--weights", type=Path, metavar="DIR", help="default: the bundled weights")
    return _add_device(command)


def _add_device(command: ArgumentParser) -> ArgumentParser:
    command.add_argument("--device", help="cpu, cuda or cuda:N (default: CUDA where there is one)")
    return command


def _add_training_options(command: ArgumentParser, data: str, out: str) -> ArgumentParser:
    command.add_argument("data", type=Path, help=data)
    command.add_argument("--out", type=Path, required=True, help=out)
    command.add_argument("--minutes", type=_above_zero(float), default=30, help="how long to work (default: 30)")
    return _add_device(command)


def _above_zero(kind: type) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise ArgumentTypeError("must be above zero")
        return value

    return number


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("must be a whole number, zero or more")
    return int(text) % 2**63
