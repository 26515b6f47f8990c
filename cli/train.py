"""The commands that train, and the two that ready data for them."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from splitgcn.config import LARGE_SHARE
from splitgcn.errors import InputError
from splitgcn.methods import METHODS

from .options import DATA, AddCommand, above_zero, add_auto_option, add_device, from_zero

SETS = f"data sets, each {DATA}; or DUTS or Clothing Co-Parsing"


def register(add: AddCommand) -> None:
    command = _add_options(
        add_auto_option(add(train)), f"{DATA}; or crops from `prepare`", "the new weights folder", minutes=None
    )
    command.add_argument("--steps", type=above_zero(int), help="steps in each stage, in place of minutes: repeatable")
    command.add_argument("--seed", type=from_zero, default=0)
    command.add_argument("--start", type=Path, metavar="DIR", help="weights to go on from (default: pretrained ones)")
    command.add_argument("--only", choices=("field", "graph", "strips"), help="train one stage")
    command.add_argument("--preset", choices=METHODS, help="the network (default: splitgcn, or that of --start)")
    paper = command.add_argument_group("--preset paper", "The defaults are the paper's. --minutes replaces the epochs.")
    paper.add_argument("--vertices", type=above_zero(int), metavar="N", help="default: 40")
    paper.add_argument("--split-factor", type=above_zero(int), metavar="K", help="the most parts (default: 3)")
    paper.add_argument("--no-motion", dest="motion", action="store_const", const=False, help="no motion branch")
    paper.add_argument("--epochs", type=above_zero(int), help="default: 150")
    paper.add_argument("--batch", type=above_zero(int), help="default: 24")
    paper.add_argument("--learning-rate", type=above_zero(float), metavar="RATE", help="default: 0.0001")
    paper.add_argument("--frozen-backbone", action="store_const", const=True, help="encode crops once: for a CPU")

    command = _add_mixture(_add_options(add(adapt), SETS, "the new weights folder", several=True))
    command.add_argument("--steps", type=above_zero(int), help="in place of minutes: repeatable")
    text = "scales the learning rates; about 0.3 for a short run after a long one (default: 1)"
    command.add_argument("--learning-rate-scale", type=above_zero(float), default=1.0, metavar="FACTOR", help=text)
    command.add_argument("--seed", type=from_zero, default=0)
    command.add_argument("--start", type=Path, metavar="DIR", help="weights to go on from (default: the bundled ones)")

    command = _add_mixture(_add_options(add(prepare), SETS, "the folder of crops to add to", several=True))
    command.add_argument("--start", type=Path, metavar="DIR", help="the weights that `train` will go on from")
    text = "of the crops, from 0 to 1 (default: %(default)s)"
    command.add_argument("--large-share", type=float, default=LARGE_SHARE, help=text)
    command.add_argument("--seed", type=from_zero, default=0)
    command.add_argument("--preset", choices=METHODS, help="as for `train`; splitgcn and delse share their crops")

    command = _add_options(add(label), DATA, "the COCO file to write, or to add to")
    command.add_argument("--boxes", type=Path, metavar="FILE", help="a COCO file of more objects, with boxes only")


def train(args: Namespace) -> None:
    """Train weights on labelled pictures. After an interruption, the same command resumes."""
    from splitgcn.data.cityscapes import is_cityscapes
    from splitgcn.runtime.devices import pick_device
    from splitgcn.training.stages import PaperSchedule
    from splitgcn.training.train import TrainSettings, train

    shape = _given(args, "vertices", "split_factor", "motion")
    schedule = _given(args, "epochs", "batch", "learning_rate", "frozen_backbone")
    if (shape or schedule) and args.preset != "paper":
        raise InputError("the options of --preset paper need that preset")
    config = replace(METHODS[args.preset].preset, **shape) if args.preset else None
    if config and not 3 * config.split_factor <= config.vertices <= 1024:
        raise InputError("--vertices is from three for each part to 1024")
    paper = PaperSchedule(**schedule)
    settings = TrainSettings(
        args.data, args.minutes, args.steps, args.seed, args.start, args.only, config, paper, args.include_auto
    )
    train(settings, args.out, pick_device(args.device))
    print(f"The weights are in {args.out}")
    if is_cityscapes(args.data) and (args.data / "gtFine" / "val").is_dir():
        from splitgcn.data.reading import read_test_sets
        from splitgcn.evaluation.clicks import evaluate, summarise, table
        from splitgcn.inference.predictor import Predictor

        predictor, sets = Predictor.load(args.out, args.device), read_test_sets([args.data])
        print(table(summarise({name: list(evaluate(predictor, items, None)) for name, items in sets.items()})))


def adapt(args: Namespace) -> None:
    """Fit the encoder itself to labelled pictures, in a long run. After an interruption, the same command resumes."""
    from splitgcn.runtime.devices import pick_device
    from splitgcn.training.adapt import AdaptSettings, adapt
    from splitgcn.training.loop import Budget

    settings = AdaptSettings(
        args.data, args.teacher, tuple(args.fonts), args.start, args.seed, args.learning_rate_scale, args.include_auto
    )
    adapt(settings, args.out, Budget(60 * args.minutes, args.steps), pick_device(args.device))
    print(f"The weights are in {args.out}")


def prepare(args: Namespace) -> None:
    """Encode augmented crops once, for several training runs to share."""
    from splitgcn.data.reading import read_training_sets
    from splitgcn.runtime.devices import pick_device
    from splitgcn.training.datasets.encoded import EncodedCrops
    from splitgcn.training.loop import Budget
    from splitgcn.training.train import prepare, starting_point

    if not 0 <= args.large_share <= 1:
        raise InputError("--large-share is from 0 to 1")
    sets, device = read_training_sets(args.data, args.teacher, args.include_auto), pick_device(args.device)
    network = starting_point(METHODS[args.preset].preset if args.preset else None, args.start)
    options = {"large_share": args.large_share, "fonts": tuple(args.fonts), "seed": args.seed}
    prepare(sets, EncodedCrops(args.out), Budget(60 * args.minutes), network, device, **options)


def label(args: Namespace) -> None:
    """Have SAM 2.1 sharpen coarse outlines, and outline objects that have only a box."""
    from splitgcn.runtime.devices import pick_device
    from splitgcn.training import teacher

    teacher.label(args.data, args.boxes, args.out, args.minutes, pick_device(args.device))


def _add_mixture(command: ArgumentParser) -> ArgumentParser:
    command.add_argument("--teacher", type=Path, metavar="FILE", help="outlines from `label`, for the first data set")
    text = "fonts whose letters, icons and emoji join the generated drawings"
    command.add_argument("--fonts", nargs="+", type=Path, default=[], metavar="FILE", help=text)
    return add_auto_option(command)


def _add_options(
    command: ArgumentParser, data: str, out: str, minutes: float | None = 30, several: bool = False
) -> ArgumentParser:
    command.add_argument("data", nargs="+" if several else None, type=Path, help=data)
    command.add_argument("--out", type=Path, required=True, help=out)
    command.add_argument("--minutes", type=above_zero(float), default=minutes, help="how long to work (default: 30)")
    return add_device(command)


def _given(args: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(args, name)) is not None}
