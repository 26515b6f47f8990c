"""Building the image and handing the function to Nuclio."""

import json
import shlex
import subprocess
from pathlib import Path

from splitgcn.errors import InputError

from .host import Host, ask
from .staging import DEFAULT_NAME, DEFAULT_PORT, Function

EPHEMERAL = 32768  # from here on, Linux may hand a port to anyone after a reboot


def choose_port(host: Host, name: str, wanted: int | None) -> int | None:
    """No port behind the dashboard; otherwise the wanted one, the one that the function has, or the first free one."""
    if wanted is not None and not 1024 <= wanted < EPHEMERAL:
        raise InputError(f"the port must be from 1024 to {EPHEMERAL - 1}, so that it is still free after a reboot")
    if host.through_dashboard:
        return None
    existing = host.containers.get(host.container_name(name))
    had = [port for port in (existing.ports if existing else ()) if port < EPHEMERAL]
    candidates = [*had, *range(DEFAULT_PORT + (name != DEFAULT_NAME), EPHEMERAL)]
    return wanted or next(port for port in candidates if not host.holder(port, name))


def commands(host: Host, function: Function, folder: Path) -> list[list[str]]:
    """The commands that deploy a staged folder. A second run replaces the function."""
    where = ["--platform", "local", "--namespace", host.namespace]
    network = json.dumps({"attributes": {"network": host.network or "cvat_cvat"}})
    source = ["--path", str(folder / "function"), "--file", str(folder / "function.yaml")]
    has_project = ask("nuctl", "get", "project", "cvat", *where).returncode == 0
    return [
        ["docker", "build", "--tag", function.base_image, "--build-arg", f"FLAVOUR={function.flavour}", str(folder)],
        *([] if has_project else [["nuctl", "create", "project", "cvat", *where]]),
        ["nuctl", "deploy", "--project-name", "cvat", *where, *source, "--platform-config", network],
    ]


def run(command: list[str]) -> None:
    print(f"$ {shlex.join(command)}", flush=True)
    if status := subprocess.run(command).returncode:
        raise InputError(f"`{' '.join(command[:2])}` failed with status {status}. Its reason is above")
