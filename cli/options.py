"""The options that several groups of commands share."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path

from splitgcn.function.settings import OUTPUTS
from splitgcn.methods import BUNDLED

DATA = "a folder, a zip or a label file: COCO, LVIS, CVAT, YOLO, LabelMe, Pascal VOC, PNG masks or Cityscapes"
AddCommand = Callable[[Callable[[Namespace], None]], ArgumentParser]


def add_output_option(command: ArgumentParser) -> ArgumentParser:
    text = "polygons (default): a shape for each part, holes slit open; mask: one shape for the whole object"
    command.add_argument("--output", choices=OUTPUTS, help=text)
    return command


def add_model_options(command: ArgumentParser) -> ArgumentParser:
    return add_device(add_weights(command))


def add_weights(command: ArgumentParser) -> ArgumentParser:
    command.add_argument("--weights", type=Path, metavar="DIR", help="default: the bundled weights")
    command.add_argument("--method", choices=BUNDLED, help="which bundled weights (default: splitgcn)")
    return command


def add_auto_option(command: ArgumentParser) -> ArgumentParser:
    command.add_argument("--include-auto", action="store_true", help="also take shapes whose source is auto")
    return command


def add_device(command: ArgumentParser) -> ArgumentParser:
    command.add_argument("--device", help="cpu, cuda or cuda:N (default: CUDA where there is one)")
    return command


def above_zero(kind: type) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise ArgumentTypeError("must be above zero")
        return value

    return number


def from_zero(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError("must be a whole number, zero or more")
    return int(text) % 2**63
