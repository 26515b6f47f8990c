"""The contributors' commands, which write the files that come with the package."""

import logging
import warnings
from argparse import Namespace
from pathlib import Path

from splitgcn.errors import InputError
from splitgcn.methods import BUNDLED, WEIGHTS

from .options import AddCommand


def register(add: AddCommand) -> None:
    add(export_graphs).add_argument("out", type=Path, help="model/runtime/graphs, in a clone")
    command = add(bundle)
    command.add_argument(
        "weights", nargs="+", type=Path, help=f"a folder for each of {' and '.join(BUNDLED)}, in order"
    )
    command.add_argument("--out", type=Path, required=True, help="model/weights, in a clone")


def export_graphs(args: Namespace) -> None:
    """For contributors: write the weightless ONNX graphs again, after a change to a network."""
    from splitgcn.runtime.exporting import export_graphs

    for library in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(library).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        for name in export_graphs(args.out):
            print(name, flush=True)


def bundle(args: Namespace) -> None:
    """For contributors: write each method's weights for the package, with one copy of the encoder's updates."""
    from splitgcn.runtime.weights import read_weights, write_weights

    if len(args.weights) != len(BUNDLED):
        raise InputError(f"name a folder for each of {' and '.join(BUNDLED)}")
    found = list(map(read_weights, args.weights, BUNDLED, strict=True))
    if len({weights.encoder_digest for weights in found}) > 1:
        raise InputError("these weights have different encoders. Train the others from the first, with --start")
    for weights, folder in zip(found, BUNDLED.values(), strict=True):
        write_weights(weights, args.out / folder.relative_to(WEIGHTS), with_lora=folder == WEIGHTS)
