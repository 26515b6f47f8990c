"""What stands between an annotator and the function: each cause with its remedy."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from splitgcn.function.settings import SHAPES_SINCE, Version

from . import plugin
from .gate import network_name
from .host import CVAT, DASHBOARD, Container, Host, gate_name
from .probe import Reply
from .staging import DEFAULT_NAME, INTERACTORS, METHOD_LABEL, TRACKER_NAME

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
    """Whether the deployed function can be called, as far as Docker tells."""
    container, gate = host.containers.get(host.container_name(function)), gate_name(function)
    if container is None:
        yield Finding(f"The function {function} is not deployed.", f"Run: {_deploy_command(function)}")
        return
    port, again = min(container.ports, default=None), _again(container, function)
    is_gated = not host.through_dashboard and not container.addresses
    network = host.network if host.through_dashboard else network_name(function)
    yield from check_port(host, function, port)
    if container.state != "running":
        remedy = f"Read the reason with: docker logs {container.name}. If it was stopped: docker start {container.name}"
        yield Finding(f"The function is not ready: it is {container.state}.", remedy)
    elif not host.through_dashboard and not port:
        yield Finding("The function has no fixed port, so CVAT cannot reach it, or will lose it at a reboot.", again)
    elif (is_gated or host.through_dashboard) and network not in container.networks:
        yield Finding(f"The function is not on the network {network}, where its requests come from.", again)
    elif is_gated and not host.running(gate):
        remedy = f"Run: docker start {gate}" if gate in host.containers else again
        yield Finding(f"The function's gate, {gate}, is not running.", remedy)
    if container.addresses - {"127.0.0.1", "::1"}:
        yield Finding(f"Port {port} has no gate, so it may be open to other machines.", again, blocks=False)


def check_reply(host: Host, function: str, reply: Reply) -> Iterator[Finding]:
    """What the answer to a test request shows."""
    container = host.containers[host.container_name(function)]
    if reply.failure:
        remedy = f"Read: docker logs {container.name}. If the request is not there, a firewall may be in the way."
        if reply.proxied:
            remedy = "It went to CVAT's proxy. Add host.docker.internal and nuclio to no_proxy, and restart CVAT."
        elif host.through_dashboard:
            remedy = f"The dashboard may know an old address. {_again(container, function)}"
        yield Finding(f"A test request from CVAT's container failed. {reply.failure}", remedy)
    elif reply.fallback:
        remedy = f"Mend that, and run: docker restart {container.name}. Or deploy with --cpu."
        yield Finding(f"The function was deployed for a GPU, but the CPU answers: {reply.fallback}", remedy)


def check_plugin(host: Host) -> Iterator[Finding]:
    if cause := plugin.fault(host):
        remedy = "Run: splitgcn plugin install" if plugin.labels(host) else plugin.BY_HAND
        yield Finding(cause, remedy, blocks=False)


def _again(container: Container, function: str) -> str:
    method = container.labels.get(METHOD_LABEL)
    return f"Run again, with any other options that you used: {_deploy_command(function, method)}"


def _deploy_command(function: str, method: str | None = None) -> str:
    function = DEFAULT_NAME if function == TRACKER_NAME else function
    method = method or (function if function in INTERACTORS else DEFAULT_NAME)
    options = [f" --method {method}"] * (method != DEFAULT_NAME) + [f" --name {function}"] * (function != method)
    return f"splitgcn deploy{''.join(options)}"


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
