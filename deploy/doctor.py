"""What stands between an annotator and the function: each cause with its remedy."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from splitgcn.function.settings import SHAPES_SINCE, Version

from .host import CVAT, DASHBOARD, Host
from .probe import probe

COMPOSE = "docker compose -f docker-compose.yml -f components/serverless/docker-compose.serverless.yml up -d"


@dataclass(frozen=True)
class Finding:
    cause: str
    remedy: str
    blocks: bool = True  # false where the function works all the same

    def __str__(self) -> str:
        return f"{'Problem' if self.blocks else 'Note'}: {self.cause}\n  Remedy: {self.remedy}"


def check_machine(host: Host, gpu: bool) -> Iterator[Finding]:
    """What a deployment needs before it starts."""
    if not shutil.which("docker"):
        yield Finding("Docker is not installed.", "Install Docker Engine, and run this on the machine that runs CVAT.")
    elif host.docker.returncode:
        remedy = "Start Docker. If permission is denied, join the docker group and log in again."
        yield Finding(f"Docker does not answer: {host.docker.stderr.strip()}", remedy)
    else:
        yield from _check_cvat(host)
        if gpu and not host.has_gpu:
            remedy = "Install the NVIDIA driver and Container Toolkit and restart Docker, or deploy with --cpu."
            yield Finding("Docker has no NVIDIA runtime, or nvidia-smi finds no GPU.", remedy)

    ours, theirs = host.nuctl_version, host.dashboard_version
    wanted = f"nuctl {_dotted(theirs)}" if theirs else "the nuctl of CVAT's Nuclio dashboard"
    remedy = f"Download {wanted} from https://github.com/nuclio/nuclio/releases and put it on your PATH as nuctl."
    if not shutil.which("nuctl"):
        yield Finding("nuctl is not installed.", remedy)
    elif ours and theirs and ours != theirs:
        cause = f"nuctl is {_dotted(ours)}, but Nuclio's dashboard is {_dotted(theirs)}."
        yield Finding(cause, remedy, blocks=ours[:2] != theirs[:2])


def check_port(host: Host, function: str, port: int | None) -> Iterator[Finding]:
    if port and (holder := host.holder(port, function)):
        yield Finding(f"Port {port} is taken by {holder}.", "Free it, or deploy with another --port.")


def check_function(host: Host, function: str) -> Iterator[Finding]:
    """Whether the deployed function answers CVAT, and if not, why."""
    container, again = host.containers.get(host.container_name(function)), f"splitgcn deploy --name {function}"
    if container is None:
        yield Finding(f"The function {function} is not deployed.", f"Run: {again}")
        return
    port, logs = min(container.ports, default=None), f"docker logs {container.name}"
    found = list(check_port(host, function, port))
    if host.network not in container.networks:
        cause = f"The function is on the network {', '.join(container.networks)}, but CVAT is on {host.network}."
        found.append(Finding(cause, f"Run again, with the options that you used: {again}"))
    if not port and not host.through_dashboard:
        cause = "The function has no fixed port, so CVAT cannot reach it, or will lose it at the next reboot."
        found.append(Finding(cause, f"Run again, with the options that you used: {again}"))
    if container.state != "running":
        found.append(Finding(f"The function is not ready: it is {container.state}.", f"Read the reason with: {logs}"))
    if not found and (reason := probe(host, function, port)):
        remedy = f"Read: {logs}. If the request is not there, a firewall blocks CVAT's network from the port."
        found.append(Finding(f"A test request from CVAT's container failed. {reason}", remedy))
    yield from found


def _check_cvat(host: Host) -> Iterator[Finding]:
    if stopped := [name for name in (CVAT, DASHBOARD) if not host.running(name)]:
        yield Finding(f"The container {' and '.join(stopped)} is not running.", f"In CVAT's folder, run: {COMPOSE}")
        return
    if not host.network:
        yield Finding("CVAT and Nuclio's dashboard share no network.", f"In CVAT's folder, run: {COMPOSE}")
    if host.cvat_version and host.cvat_version < SHAPES_SINCE:
        cause = f"CVAT {_dotted(host.cvat_version)} makes one shape of each interaction, so parts arrive joined."
        yield Finding(cause, f"Upgrade to CVAT {_dotted(SHAPES_SINCE)} or later for a polygon each.", blocks=False)


def _dotted(version: Version) -> str:
    return ".".join(map(str, version))
