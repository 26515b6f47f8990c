"""The `splitgcn` command."""

import logging
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from splitgcn import __version__
from splitgcn.errors import DeviceError, InputError

from . import cvat, deploy, package, plugin, predict, serve, track, train

PURPOSE = "A box and clicks in, one polygon for each part out."
EXTRAS = dict.fromkeys(["cvat_sdk", "fontTools", "matplotlib", "pycocotools", "torch", "torchvision"], "train")
EXTRAS |= dict.fromkeys(["onnx", "onnxscript"], "dev")


def main(argv: list[str] | None = None) -> int:
    parser = ArgumentParser(prog="splitgcn", description=PURPOSE, suggest_on_error=True)
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(run: Callable[[Namespace], None]) -> ArgumentParser:
        command = subparsers.add_parser(run.__name__.replace("_", "-"), help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        return command

    for module in (predict, track, serve, deploy, plugin, cvat, train, package):
        module.register(add)
    args = parser.parse_args(argv)
    os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")  # or PyTorch wants a C compiler for a GPU
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # beside a busy program, threads that spin starve each other
    logging.getLogger("splitgcn").handlers = [logging.StreamHandler()]
    logging.getLogger("splitgcn").setLevel(logging.INFO)
    logging.getLogger("splitgcn").propagate = False
    try:
        args.run(args)
    except (InputError, DeviceError, MemoryError, OSError) as error:
        return _failed(str(error) or "out of memory")
    except ModuleNotFoundError as error:
        if not (extra := EXTRAS.get(str(error.name).partition(".")[0])):
            raise
        return _failed(f"this command needs the {extra} extra. In a clone, run: pip install '.[{extra}]'")
    except KeyboardInterrupt:
        return 130
    return 0


def _failed(reason: str) -> int:
    print(f"splitgcn: {reason}", file=sys.stderr)
    return 1
