"""The `deploy` and `doctor` commands."""

import shlex
import shutil
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

from splitgcn.deploy import rollout
from splitgcn.deploy.doctor import Finding, check_function, check_machine, check_port
from splitgcn.deploy.host import Host
from splitgcn.deploy.staging import DEFAULT_NAME, Function, check_name, stage
from splitgcn.errors import InputError
from splitgcn.methods import METHODS
from splitgcn.runtime import onnx_graphs
from splitgcn.runtime.weights import read_weights

from .options import AddCommand, add_output_option, add_weights

START_SECONDS = 60  # for Docker's health check to pass, after nuctl has seen the function ready


def register(add: AddCommand) -> None:
    command = add_weights(add_output_option(add(deploy)))
    flavour = command.add_mutually_exclusive_group()
    flavour.add_argument("--gpu", action="store_true", help="the default where Docker can use an NVIDIA GPU")
    flavour.add_argument("--cpu", action="store_true", help="an image without PyTorch or CUDA")
    command.add_argument("--name", help="another name deploys beside the first function (default: the method's)")
    command.add_argument("--port", type=int, help="default: the one it had, or the first free one from 31710")
    command.add_argument("--dry-run", action="store_true", help="stage the folder and print the commands")

    command = add(doctor)
    command.add_argument("--name", default=DEFAULT_NAME, help="the function to check")
    command.add_argument("--gpu", action="store_true", help="check for a GPU, though the function is not using one")


def deploy(args: Namespace) -> None:
    """Build the function and start it beside the CVAT on this machine."""
    weights = read_weights(args.weights, args.method)
    onnx_graphs.check(weights)
    method = METHODS[weights.config.method].interactor
    args.name = method if args.name is None else args.name
    check_name(args.name)
    host = Host()
    gpu = args.gpu or (not args.cpu and host.has_gpu)
    port = rollout.choose_port(host, args.name, args.port)
    needs_torch, needs_box = not onnx_graphs.serve(weights.config), not weights.config.any_start
    function = Function(args.name, gpu, args.output or Function.output, port, method, needs_torch, needs_box)
    if _report([*check_machine(host, gpu), *check_port(host, args.name, port)]) and not args.dry_run:
        raise InputError("nothing was deployed")

    folder = Path(tempfile.mkdtemp(prefix="splitgcn-"))
    keep = False
    try:
        stage(function, weights, folder)
        commands = rollout.commands(host, function, folder)
        if keep := args.dry_run:
            print(f"Staged in {folder}. A real run does this:", *map(shlex.join, commands), sep="\n")
            return
        for command in commands:
            rollout.run(command)
    finally:
        if not keep:
            shutil.rmtree(folder)
    if _report(check_function(_once_started(args.name), args.name)):
        raise InputError("the function was deployed, but does not answer CVAT")
    print(f"{args.name} answered a test request. Reload CVAT, and find it under AI Tools > Interactors.")


def doctor(args: Namespace) -> None:
    """Find out why the function cannot be deployed, or does not answer."""
    check_name(args.name)
    host = Host()
    container = host.containers.get(host.container_name(args.name))
    gpu = args.gpu or bool(container and container.environment.get("SPLITGCN_DEVICE") == "cuda")
    findings = list(check_machine(host, gpu))
    if host.network:
        findings += check_function(host, args.name)
    if _report(findings):
        raise InputError("the checks failed")
    print(f"All is well: {args.name} answered a test request from CVAT's container.")


def _once_started(name: str) -> Host:
    deadline = time.monotonic() + START_SECONDS
    while True:
        host = Host()
        container = host.containers.get(host.container_name(name))
        if not container or container.state != "starting" or time.monotonic() > deadline:
            return host
        time.sleep(1)


def _report(findings: Iterable[Finding]) -> bool:
    """Print the findings, and say whether any is in the way."""
    blocked = False
    for finding in findings:
        print(finding, flush=True)
        blocked |= finding.blocks
    return blocked
