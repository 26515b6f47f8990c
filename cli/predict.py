"""The commands that use weights: `segment` and `evaluate`."""

import json
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from splitgcn.errors import InputError
from splitgcn.methods import METHODS

from .options import DATA, AddCommand, add_auto_option, add_model_options
from .prompts import add_click_option, add_prompt_options, given_polygons

ABLATIONS = {part: None for method in METHODS.values() for part in method.ablations}


def register(add: AddCommand) -> None:
    command = add_model_options(add(segment))
    command.add_argument("image", type=Path)
    add_prompt_options(
        command, "as this command prints them: they are fitted to the object, or corrected where clicked"
    )
    add_click_option(command, "boundary", "on the outline, for DELSE, which starts from four positive extreme points")
    command.add_argument("--overlay", type=Path, metavar="FILE", help="default: NAME.overlay.png, in this folder")

    command = add_auto_option(add_model_options(add(evaluate)))
    command.add_argument("data", nargs="+", type=Path, help=f"data sets, each {DATA}")
    text = "the first prompt: the tight box (default), one click, or a rough polygon"
    command.add_argument("--start", choices=("box", "click", "polygon"), default="box", help=text)
    kind = command.add_mutually_exclusive_group()
    kind.add_argument("--box-only", action="store_true", help="make no corrections, which is quicker")
    kind.add_argument("--boundary", action="store_true", help="correct DELSE with points on the outline")
    kind.add_argument("--drags", action="store_true", help="correct by dragging the worst vertex, and plot the IoU")
    command.add_argument("--plot", type=Path, default=Path("drags.png"), metavar="FILE", help="default: drags.png")
    command.add_argument("--without", choices=ABLATIONS, help="switch a part of the network off")
    command.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    command.add_argument("--sheet", type=Path, metavar="FILE", help="write a picture of the worst cases")


def segment(args: Namespace) -> None:
    """Print one object's polygons as JSON, and draw them on the picture."""
    from splitgcn.images import read_image, write_image
    from splitgcn.overlay import overlay

    image, picture = read_image(args.image), args.overlay or Path(f"{args.image.stem}.overlay.png")
    if picture.exists() and picture.samefile(args.image):
        raise InputError(f"the overlay would replace {args.image}")
    if (given := given_polygons(args)) and args.boundary:
        raise InputError("--polygons takes no --boundary clicks")
    from splitgcn.inference.predictor import Predictor

    predictor = Predictor.load(args.weights, args.device, method=args.method)
    if given:
        outline = predictor.refine(image, given, args.positive, args.negative)
    else:
        outline = predictor.predict(image, args.box, args.positive, args.negative, boundary=args.boundary)
    print(json.dumps({"parts": outline.to_json()}))
    write_image(overlay(image, outline), picture)
    print(f"Parts: {len(outline.parts)}. Overlay: {picture}", file=sys.stderr)


def evaluate(args: Namespace) -> None:
    """Measure IoU, outline accuracy and clicks on labelled pictures."""
    from splitgcn.data.reading import read_test_sets
    from splitgcn.evaluation import clicks as evaluation
    from splitgcn.evaluation.contact_sheet import contact_sheet
    from splitgcn.images import write_image
    from splitgcn.inference.predictor import Predictor
    from splitgcn.runtime.loading import open_runtime
    from splitgcn.runtime.weights import read_weights

    if args.drags and args.sheet:
        raise InputError("--drags draws a plot, and no sheet")
    if args.start != "box" and (args.box_only or args.boundary or args.drags or args.sheet):
        raise InputError("--box-only, --boundary, --drags and --sheet are for --start box")
    sets, weights = read_test_sets(args.data, args.include_auto), read_weights(args.weights, args.method)
    ablations = METHODS[weights.config.method].ablations
    if args.without not in (None, *ablations):
        raise InputError(f"this method has no {args.without}")
    predictor = Predictor(
        replace(weights.config, **ablations.get(args.without, {})), open_runtime(weights, args.device)
    )
    if args.start != "box":
        from splitgcn.evaluation.starts import start_scores

        rows = start_scores(predictor, sets, args.start)
    elif args.drags:
        from splitgcn.evaluation.drags import drag_curves, plot

        rows = drag_curves(predictor, sets)
    else:
        corrections = None if args.box_only else "boundary" if args.boundary else "clicks"
        results = {name: list(evaluation.evaluate(predictor, items, corrections)) for name, items in sets.items()}
        rows = evaluation.summarise(results)
    print(evaluation.table(rows, "IoU after drags" if args.drags else "set"))
    if args.json:
        args.json.write_text(json.dumps(rows, indent=1) + "\n")
    if args.drags:
        plot(rows, args.plot)
    if args.sheet:
        write_image(contact_sheet([result for group in results.values() for result in group]), args.sheet)
