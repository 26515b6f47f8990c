"""The `serve` and `bench` commands."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from splitgcn.function.settings import Settings

from .options import AddCommand, add_device, add_model_options, add_output_option


def register(add: AddCommand) -> None:
    command = add_output_option(add_model_options(add(serve)))
    command.add_argument("--port", type=int, default=8080, help="default: 8080")
    command.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1. Requests are not authenticated")
    add_device(add(bench)).add_argument("--weights", type=Path, metavar="DIR", help="default: the bundled weights")


def serve(args: Namespace) -> None:
    """Answer CVAT's interactor requests over HTTP, without Nuclio, and show a page to try it on."""
    from splitgcn.function.server import Server

    given = {name: value for name in ("weights", "method", "device", "output") if (value := getattr(args, name))}
    with Server(args.host, args.port, replace(Settings.from_environment(), **given)) as server:
        print(f"Listening on http://{args.host}:{server.server_port}", flush=True)
        server.serve_forever()


def bench(args: Namespace) -> None:
    """Time the library, the handler and the server on this machine, from tiny objects to huge frames."""
    from splitgcn.function.bench import report

    for line in report(Settings(args.weights, args.device)):
        print(line, flush=True)
