"""Building the image and handing the function to Nuclio."""

import json
import shlex
import subprocess
from pathlib import Path

from splitgcn.errors import InputError

from . import gate, sidecar
from .host import Host, ask, gate_name
from .sidecar import Commands
from .staging import DEFAULT_NAME, DEFAULT_PORT, Function

EPHEMERAL = 32768  # from here on, Linux may hand a port to anyone after a reboot


def choose_port(host: Host, name: str, wanted: int | None, *, promised: int | None = None) -> int | None:
    """No port behind the dashboard; otherwise the wanted one, the one that the function has, or the first free one."""
    if wanted is not None and not 1024 <= wanted < EPHEMERAL:
        raise InputError(f"the port must be from 1024 to {EPHEMERAL - 1}, so that it is still free after a reboot")
    if host.through_dashboard:
        return None
    existing = host.containers.get(host.container_name(name))
    had = [port for port in (existing.ports if existing else ()) if port < EPHEMERAL]
    candidates = [*had, *range(DEFAULT_PORT + (name != DEFAULT_NAME), EPHEMERAL)]
    return wanted or next(port for port in candidates if port != promised and not host.holder(port, name))


def commands(host: Host, functions: list[Function], folder: Path) -> Commands:
    """The commands that deploy a staged folder as functions that share one image. A second run replaces them."""
    image, flavour = functions[0].base_image, functions[0].flavour
    has_project = ask("nuctl", "get", "project", "cvat", *_where(host)).returncode == 0
    return [
        ["docker", "build", "--tag", image, "--build-arg", f"FLAVOUR={flavour}", str(folder)],
        *([] if has_project else [["nuctl", "create", "project", "cvat", *_where(host)]]),
        *(command for function in functions for command in _deployment(host, function, folder)),
    ]


def _deployment(host: Host, function: Function, folder: Path) -> Commands:
    network = gate.network_name(function.name) if function.port else host.network or "cvat_cvat"
    source = ["--path", str(folder / "function"), "--file", str(folder / function.file)]
    placement = ["--platform-config", json.dumps({"attributes": {"network": network}})]
    deploy = ["nuctl", "deploy", "--project-name", "cvat", *_where(host), *source, *placement]
    if not function.port:
        return [deploy, *_without_gate(host, function.name)]
    return [*gate.create_network(host, function.name), deploy, *gate.start(host, function.name, function.port, folder)]


def removal(host: Host, function: str) -> Commands:
    """The commands that remove what there is of a function. Its images stay."""
    is_known = ask("nuctl", "get", "function", function, *_where(host)).returncode == 0
    deletion = [["nuctl", "delete", "function", function, *_where(host)]] if is_known else []
    return deletion + _without_gate(host, function)


def _without_gate(host: Host, function: str) -> Commands:
    network = gate.network_name(function)
    return sidecar.remove(host, gate_name(function)) + [["docker", "network", "rm", network]] * (
        network in host.networks
    )


def _where(host: Host) -> list[str]:
    return ["--platform", "local", "--namespace", host.namespace]


def run(commands: Commands) -> None:
    for command in commands:
        print(f"$ {shlex.join(command)}", flush=True)
        if status := subprocess.run(command).returncode:
            raise InputError(f"`{' '.join(command[:2])}` failed with status {status}. Its reason is above")
