"""The gate, which lets CVAT reach a function and keeps other machines out.

CVAT calls a function through a port on the host, which Nuclio would publish on every interface. On an internal network
Docker publishes nothing, though Nuclio still tells CVAT the port. The gate holds that port in the function's place.
"""

from pathlib import Path

from . import sidecar
from .host import Host, gate_name
from .sidecar import Commands


def network_name(function: str) -> str:
    return f"{function}-internal"


def create_network(host: Host, function: str) -> Commands:
    name = network_name(function)
    return [] if name in host.networks else [["docker", "network", "create", "--internal", name]]


def start(host: Host, function: str, port: int, folder: Path) -> Commands:
    """Docker's bridge address is what `host.docker.internal` means, and is also where local callers seem to be.

    A neighbour could route packets to that address, so the gate checks the caller as well.
    """
    name, bridge = gate_name(function), host.bridge_address
    published = [f"--publish={address}:{port}:{sidecar.PORT}" for address in ("127.0.0.1", bridge) if address]
    server = (sidecar.TEMPLATES / "gate.conf").read_text("utf-8")
    server = server.replace("@CALLERS@", bridge or "all").replace("@FUNCTION@", host.container_name(function))
    return [
        *sidecar.create(host, name, published, {sidecar.SERVER: server}, folder),
        ["docker", "network", "connect", network_name(function), name],
        ["docker", "start", name],
    ]
