"""Installing the plugin: a proxy that Traefik puts in front of CVAT's UI, and that adds the script to the page.

It changes none of CVAT's containers or files, so an upgrade of CVAT keeps it. While it is stopped, Traefik goes
straight to the UI again.
"""

from importlib.resources import files
from pathlib import Path

from splitgcn.errors import InputError

from . import sidecar
from .host import UI, Host, ask
from .sidecar import Commands

NAME = "splitgcn-plugin"
SCRIPT, FILTER = "splitgcn.user.js", "splitgcn.conf"
SCRIPT_PATH, FILTER_PATH = f"/usr/share/nginx/html/{SCRIPT}", f"/etc/nginx/conf.d/{FILTER}"
UI_ROUTER = "traefik.http.routers.cvat-ui."
BY_HAND = "Run `splitgcn plugin export DIR`, and see docs/plugin.md for where its files go"


def ui_files() -> dict[str, str]:
    """What any nginx that serves CVAT's UI needs, by path."""
    script = files("splitgcn.plugin").joinpath(SCRIPT).read_text("utf-8")
    return {SCRIPT_PATH: script, FILTER_PATH: (sidecar.TEMPLATES / FILTER).read_text("utf-8")}


def labels(host: Host) -> dict[str, str]:
    """The UI's own route, one step ahead of it. There is none where Traefik does not route to the UI."""
    theirs = host.containers[UI].labels if UI in host.containers else {}
    router = {key.removeprefix(UI_ROUTER): value for key, value in theirs.items() if key.startswith(UI_ROUTER)}
    if "rule" not in router:
        return {}
    priority = int(router.get("priority") or len(router["rule"])) + 1  # Traefik's default is the rule's length
    router |= {"priority": str(priority), "service": NAME}
    return {f"traefik.http.routers.{NAME}.{key}": value for key, value in router.items()} | {
        "traefik.enable": "true",
        f"traefik.http.services.{NAME}.loadbalancer.server.port": str(sidecar.PORT),
    }


def install(host: Host, folder: Path) -> Commands:
    if not (route := labels(host)) or not host.network:
        raise InputError(f"there is no {UI} container behind CVAT's Traefik. {BY_HAND}")
    options = [f"--network={host.network}", *(f"--label={key}={value}" for key, value in route.items())]
    server = {sidecar.SERVER: (sidecar.TEMPLATES / "ui-proxy.conf").read_text("utf-8")}
    return [*sidecar.create(host, NAME, options, ui_files() | server, folder), ["docker", "start", NAME]]


def fault(host: Host) -> str | None:
    """Why annotators do not get this release's plugin, if they do not."""
    proxy = host.running(NAME)
    if proxy and not labels(host).items() <= proxy.labels.items():
        return "The plugin is installed for another address than CVAT has now."
    served = ask("docker", "exec", NAME if proxy else UI, "cat", SCRIPT_PATH)
    if served.returncode:
        return "The plugin is not installed, so parts are saved as ungrouped masks."
    return None if served.stdout == ui_files()[SCRIPT_PATH] else "The plugin is of another release."
