"""What Docker and nuctl say about this machine and the CVAT on it."""

import json
import shutil
import socket
import subprocess
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from splitgcn.function.settings import Version, find_version

CVAT, UI, DASHBOARD = "cvat_server", "cvat_ui", "nuclio"  # the container names in CVAT's Compose files
DEFAULT_BRIDGE = "172.17.0.1"


def ask(*command: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    """Run a command for its output. One that is missing or hangs counts as failed."""
    try:
        return subprocess.run(
            command, input=stdin, capture_output=True, encoding="utf-8", errors="replace", timeout=120
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 127, "", str(error))


def gate_name(function: str) -> str:
    return f"{function}-gate"


@dataclass(frozen=True)
class Container:
    name: str
    image: str
    state: str  # "running", or what is wrong: "exited", "restarting", "unhealthy", "starting"...
    networks: frozenset[str]
    environment: dict[str, str]
    labels: dict[str, str]
    ports: frozenset[int]  # on the host; a stopped container keeps its claim
    addresses: frozenset[str]  # of the host, on which its ports really are published

    @classmethod
    def of(cls, details: dict) -> Self:
        state, health = details["State"]["Status"], (details["State"].get("Health") or {}).get("Status", "healthy")
        bindings, published = (
            [binding for group in (ports or {}).values() for binding in group or ()]
            for ports in (details["HostConfig"].get("PortBindings"), details["NetworkSettings"].get("Ports"))
        )
        return cls(
            details["Name"].lstrip("/"),
            details["Config"]["Image"],
            health if state == "running" and health != "healthy" else state,
            frozenset(details["NetworkSettings"].get("Networks") or ()),
            dict(entry.partition("=")[::2] for entry in details["Config"].get("Env") or ()),
            details["Config"].get("Labels") or {},
            frozenset(int(binding["HostPort"]) for binding in bindings if binding["HostPort"].isdecimal()),
            frozenset(binding["HostIp"] for binding in published),
        )


class Host:
    """A view of one moment: each fact is looked up once."""

    @cached_property
    def docker(self) -> subprocess.CompletedProcess[str]:
        return ask("docker", "info", "--format", "{{json .Runtimes}}")

    @cached_property
    def containers(self) -> dict[str, Container]:
        ids = ask("docker", "ps", "--all", "--quiet").stdout.split()
        found = json.loads(ask("docker", "inspect", *ids).stdout or "[]") if ids else []
        return {container.name: container for container in map(Container.of, found)}

    @cached_property
    def networks(self) -> list[str]:
        return ask("docker", "network", "ls", "--format", "{{.Name}}").stdout.split()

    @cached_property
    def bridge_address(self) -> str | None:
        """The host's address as its containers see it. Docker Desktop leads them to the loopback address instead."""
        if "Docker Desktop" in ask("docker", "info", "--format", "{{.OperatingSystem}}").stdout:
            return None
        hosts = ask("docker", "exec", CVAT, "getent", "ahostsv4", "host.docker.internal").stdout.split()
        return hosts[0] if hosts else DEFAULT_BRIDGE

    def running(self, name: str) -> Container | None:
        container = self.containers.get(name)
        return container if container and container.state in ("running", "starting", "unhealthy") else None

    def setting(self, name: str, default: str) -> str:
        """One of CVAT's own settings."""
        return self.containers[CVAT].environment.get(name, default) if CVAT in self.containers else default

    @property
    def through_dashboard(self) -> bool:
        return self.setting("CVAT_NUCLIO_INVOKE_METHOD", "direct") == "dashboard"

    @property
    def namespace(self) -> str:
        return self.setting("CVAT_NUCLIO_FUNCTION_NAMESPACE", "nuclio")

    def container_name(self, function: str) -> str:
        return f"nuclio-{self.namespace}-{function}"

    @property
    def network(self) -> str | None:
        """The network that CVAT shares with Nuclio's dashboard. Its name follows the Compose project's."""
        pair = [self.containers[name].networks for name in (CVAT, DASHBOARD) if name in self.containers]
        return min(pair[0] & pair[1], default=None) if len(pair) == 2 else None

    @cached_property
    def nuctl_version(self) -> Version | None:
        return find_version(ask("nuctl", "version").stdout, after="Label: ")

    @property
    def dashboard_version(self) -> Version | None:
        return find_version(self.containers[DASHBOARD].image, after=":") if DASHBOARD in self.containers else None

    @cached_property
    def cvat_version(self) -> Version | None:
        return find_version(ask("docker", "exec", CVAT, "python3", "-c", "import cvat; print(cvat.__version__)").stdout)

    @cached_property
    def has_gpu(self) -> bool:
        """Whether there is a driver, and the toolkit that lets containers use it."""
        toolkit = "nvidia" in self.docker.stdout or shutil.which("nvidia-container-runtime-hook")
        return bool(toolkit) and ask("nvidia-smi", "--list-gpus").returncode == 0

    def holder(self, port: int, function: str) -> str | None:
        """What keeps the function from having the port, if anything does."""
        claims = [container.name for container in self.containers.values() if port in container.ports]
        if others := [name for name in claims if name not in (self.container_name(function), gate_name(function))]:
            return f"the container {others[0]}"
        if any(self.containers[name].addresses for name in claims):
            return None
        with socket.socket() as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind(("", port))
            except OSError:
                return "another program"
        return None
