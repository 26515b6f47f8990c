"""The `deploy`, `undeploy` and `doctor` commands."""

import shlex
import shutil
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from splitgcn.config import Config
from splitgcn.deploy import plugin, rollout, store
from splitgcn.deploy.doctor import Finding, check_function, check_machine, check_plugin, check_port, check_reply
from splitgcn.deploy.host import CVAT, DASHBOARD, Host, gate_name
from splitgcn.deploy.probe import probe
from splitgcn.deploy.staging import DEFAULT_NAME, TRACKER_NAME, Function, check_name, parse_environment, stage
from splitgcn.errors import InputError
from splitgcn.methods import METHODS, can_track
from splitgcn.runtime import onnx_graphs
from splitgcn.runtime.weights import read_weights

from .options import AddCommand, add_output_option, add_weights
from .plugin import INSTALLED

START_SECONDS = 60  # for Docker's health check to pass, after nuctl has seen the function ready


def register(add: AddCommand) -> None:
    command = add_weights(add_output_option(add(deploy)))
    flavour = command.add_mutually_exclusive_group()
    flavour.add_argument("--gpu", action="store_true", help="the default where Docker can use an NVIDIA GPU")
    flavour.add_argument("--cpu", action="store_true", help="an image without PyTorch or CUDA")
    command.add_argument("--name", help="another name deploys beside the first function (default: the method's)")
    command.add_argument("--port", type=int, help="default: the one it had, or the first free one from 31710")
    command.add_argument("--env", action="append", default=[], metavar="NAME=VALUE", help="a setting of the function")
    command.add_argument("--no-plugin", action="store_true", help="leave CVAT's page as it is")
    command.add_argument("--no-tracker", action="store_true", help="leave out the function that follows rectangles")
    command.add_argument("--dry-run", action="store_true", help="stage the folder and print the commands")

    add(undeploy).add_argument("--name", default=DEFAULT_NAME, help="the function to remove")

    command = add(doctor)
    command.add_argument("--name", default=DEFAULT_NAME, help="the function to check")
    command.add_argument("--gpu", action="store_true", help="check for a GPU, though the function is not using one")


def deploy(args: Namespace) -> None:
    """Build the function and start it beside the CVAT on this machine, with the plugin and the tracker."""
    weights, host = read_weights(args.weights, args.method), Host()
    onnx_graphs.check(weights)
    function = _function(args, weights.config, host)
    functions = [function]
    if function.name == DEFAULT_NAME and can_track(weights.config) and not args.no_tracker:
        port = rollout.choose_port(host, TRACKER_NAME, None, promised=function.port)
        functions.append(replace(function, name=TRACKER_NAME, port=port))
    findings = [*check_machine(host, function.gpu), *check_port(host, function.name, function.port)]
    if _report(findings) and not args.dry_run:
        raise InputError("nothing was deployed")

    with_plugin = not args.no_plugin and bool(plugin.labels(host) and host.network)
    folder = Path(tempfile.mkdtemp(prefix="splitgcn-"))
    try:
        stage(functions, weights, folder)
        commands = rollout.commands(host, functions, folder) + (plugin.install(host, folder) if with_plugin else [])
        if args.dry_run:
            print(f"Staged in {folder}. A real run does this:", *map(shlex.join, commands), sep="\n")
            return
        rollout.run(commands)
    finally:
        if not args.dry_run:
            shutil.rmtree(folder)
    names = [function.name for function in functions]
    for name in names if host.through_dashboard else ():
        store.address_by_name(host, name)

    if with_plugin:
        print(INSTALLED)
    host = _once_started(names)
    _report([] if args.no_plugin else check_plugin(host))
    if not (answered := _try_each(host, names)):
        raise InputError("the function was deployed, but is not in order")
    print(f"{answered}. Reload CVAT, and find it under AI Tools > Interactors.")


def undeploy(args: Namespace) -> None:
    """Remove a function from the CVAT on this machine."""
    check_name(args.name)
    if _report(check_machine(host := Host(), gpu=False)):
        raise InputError("nothing was removed")
    if not (
        commands := [command for name in _with_tracker(host, args.name) for command in rollout.removal(host, name)]
    ):
        raise InputError(f"there is no function {args.name}")
    rollout.run(commands)
    print(f"Removed {args.name}.")


def doctor(args: Namespace) -> None:
    """Find out why the function cannot be deployed, or does not answer."""
    check_name(args.name)
    host = Host()
    container = host.containers.get(host.container_name(args.name))
    gpu = args.gpu or bool(container and container.environment.get("SPLITGCN_DEVICE") == "cuda")
    blocked, answered = _report(check_machine(host, gpu)), None
    if host.running(CVAT) and host.running(DASHBOARD) and host.network:
        _report(check_plugin(host))
        answered = _try_each(host, _with_tracker(host, args.name))
    if blocked or not answered:
        raise InputError("the checks failed")
    print(f"All is well: {answered}.")


def _function(args: Namespace, config: Config, host: Host) -> Function:
    method = METHODS[config.method].interactor
    check_name(name := method if args.name is None else args.name)
    if name == TRACKER_NAME:
        raise InputError(f"{name} is the name of the tracker, which a plain `deploy` sets up")
    return Function(
        name,
        gpu=args.gpu or (not args.cpu and host.has_gpu),
        output=args.output or Function.output,
        port=rollout.choose_port(host, name, args.port),
        method=method,
        needs_torch=not onnx_graphs.serve(config),
        needs_box=not config.any_start,
        environment=parse_environment(args.env),
    )


def _with_tracker(host: Host, name: str) -> list[str]:
    has_tracker = {host.container_name(TRACKER_NAME), gate_name(TRACKER_NAME)} & host.containers.keys()
    return [name, TRACKER_NAME] if name == DEFAULT_NAME and has_tracker else [name]


def _try_each(host: Host, names: list[str]) -> str | None:
    """The first one's sentence, if all of them answer."""
    sentences = [_try(host, name) for name in names]
    return sentences[0] if all(sentences) else None


def _try(host: Host, name: str) -> str | None:
    """Print what is wrong with a function, or else give a sentence that says what answered."""
    if _report(check_function(host, name)):
        return None
    reply = probe(host, name, min(host.containers[host.container_name(name)].ports, default=None))
    if _report(check_reply(host, name, reply)):
        return None
    return f"{name} answered a test request from CVAT's container" + (f", on {reply.device}" if reply.device else "")


def _once_started(names: list[str]) -> Host:
    deadline = time.monotonic() + START_SECONDS
    while True:
        host = Host()
        containers = filter(None, (host.containers.get(host.container_name(name)) for name in names))
        if all(container.state != "starting" for container in containers) or time.monotonic() > deadline:
            return host
        time.sleep(1)


def _report(findings: Iterable[Finding]) -> bool:
    """Print the findings, and say whether any is in the way."""
    blocked = False
    for finding in findings:
        print(finding, flush=True)
        blocked |= finding.blocks
    return blocked
