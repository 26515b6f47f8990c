"""Small nginx containers beside CVAT's. They run the image of CVAT's own UI, so nothing more is downloaded."""

from pathlib import Path

from .host import UI, Host

TEMPLATES = Path(__file__).with_name("nginx")
SERVER, PORT = "/etc/nginx/conf.d/default.conf", 8000
BASE_IMAGE = "nginxinc/nginx-unprivileged:alpine"  # of CVAT's UI

Commands = list[list[str]]


def create(host: Host, name: str, options: list[str], files: dict[str, str], folder: Path) -> Commands:
    """The commands that make a stopped container anew. `files` has each one's text under its path in there."""
    image = host.containers[UI].image if UI in host.containers else BASE_IMAGE
    (folder := folder / name).mkdir()
    commands = [*remove(host, name), ["docker", "create", "--name", name, "--restart", "always", *options, image]]
    for path, text in files.items():
        (file := folder / Path(path).name).write_text(text, "utf-8")
        file.chmod(0o644)
        commands.append(["docker", "cp", str(file), f"{name}:{path}"])
    return commands


def remove(host: Host, name: str) -> Commands:
    return [["docker", "rm", "--force", name]] if name in host.containers else []
