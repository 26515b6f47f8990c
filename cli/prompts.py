"""The options that say which object is meant, for `segment` and `track`."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from splitgcn.errors import InputError

if TYPE_CHECKING:
    from splitgcn.geometry.outline import Outline

CLICKS = {"positive": "inside the object", "negative": "outside the object"}


def add_prompt_options(command: ArgumentParser, polygons_help: str) -> ArgumentParser:
    start = command.add_mutually_exclusive_group()
    start.add_argument("--polygons", type=Path, metavar="FILE", help=polygons_help)
    text = "without one, the first positive click picks the object"
    start.add_argument("--box", nargs=4, type=float, metavar=("X0", "Y0", "X1", "Y1"), help=text)
    for name, place in CLICKS.items():
        add_click_option(command, name, place)
    return command


def add_click_option(command: ArgumentParser, name: str, place: str) -> None:
    text = f"a click {place}; repeat for more"
    command.add_argument(f"--{name}", nargs=2, type=float, action="append", default=[], metavar=("X", "Y"), help=text)


def given_polygons(args: Namespace) -> Outline | None:
    """From `{"parts": [...]}`, a response's `{"polygons": [...]}`, or the bare list. None for a box or a click."""
    from splitgcn.geometry.polygons import parse_polygons

    if not (args.box or args.positive or args.polygons):
        raise InputError("say which object, with --box, --positive or --polygons")
    if not args.polygons:
        return None
    try:
        value = json.loads(args.polygons.read_bytes())
        return parse_polygons(value.get("parts", value.get("polygons")) if isinstance(value, dict) else value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{args.polygons}: {error}") from error
