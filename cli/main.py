"""The `splitgcn` command."""

import logging
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from importlib.metadata import version

from splitgcn.errors import InputError

from . import cvat as client_commands
from . import deploy as deploy_commands
from . import predict as commands
from . import serve as function_commands
from . import train as training_commands

TRAIN_EXTRA = ("cvat_sdk", "matplotlib", "pycocotools", "tqdm")


def main(argv: list[str] | None = None) -> int:
    parser = ArgumentParser(prog="splitgcn", description="A box and clicks in, one polygon for each part out.")
    parser.add_argument("--version", action="version", version=version("splitgcn"))
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(run: Callable[[Namespace], None]) -> ArgumentParser:
        command = subparsers.add_parser(run.__name__.replace("_", "-"), help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        return command

    for module in (commands, function_commands, deploy_commands, client_commands, training_commands):
        module.register(add)
    args = parser.parse_args(argv)
    logging.getLogger("splitgcn").handlers = [logging.StreamHandler()]
    logging.getLogger("splitgcn").setLevel(logging.INFO)
    logging.getLogger("splitgcn").propagate = False
    try:
        args.run(args)
    except (InputError, OSError) as error:
        return _failed(str(error))
    except ModuleNotFoundError as error:
        if str(error.name).partition(".")[0] not in TRAIN_EXTRA:
            raise
        return _failed("this command needs the train extra. In a clone, run: pip install '.[train]'")
    except KeyboardInterrupt:
        return 130
    return 0


def _failed(reason: str) -> int:
    print(f"splitgcn: {reason}", file=sys.stderr)
    return 1
