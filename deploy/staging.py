"""The small folder that Docker and nuctl build from, laid out like the repository."""

import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

import splitgcn.function
from splitgcn.errors import InputError
from splitgcn.function.settings import Settings
from splitgcn.runtime.weights import Weights, write_weights

HERE = Path(__file__).parent
ROOT = HERE.parent  # has the Dockerfile and function.yaml, in a clone and when installed
TEMPLATE = (ROOT / "function.yaml").read_text("utf-8")
DEFAULT_NAME: str = yaml.safe_load(TEMPLATE)["metadata"]["name"]
DEFAULT_PORT: int = yaml.safe_load(TEMPLATE)["spec"]["triggers"]["http"]["attributes"]["port"]
TRACKER_NAME = f"{DEFAULT_NAME}-tracker"  # CVAT gives a function one kind, so its tracker is a second one
TRACKER_ANNOTATIONS = {"name": "Split-GCN", "type": "tracker", "supported_shape_types": "rectangle"}
METHOD_LABEL = "splitgcn-method"  # Nuclio passes a function's labels on to its container
CLICK_HELP = "left-click what is missing and right-click what is too much."
SWITCH_HELP = 'Without the Split-GCN plugin, turn on "Convert masks to polygons" first, and group the parts with G.'
EXTREMES_HELP = f"Click the object's top, bottom, left and right. Then {CLICK_HELP}"


@dataclass(frozen=True)
class Interactor:
    """How a method appears in CVAT: its changes to the annotations in `function.yaml`. None removes one."""

    annotations: dict[str, str | None]
    mask_help: str  # the help message where the output is a mask


INTERACTORS = {  # each is deployed under its key by default
    DEFAULT_NAME: Interactor({}, f"Click the object or draw a box around it, then {CLICK_HELP}"),
    "delse": Interactor(
        {
            "name": "DELSE",
            "min_pos_points": "4",
            "startswith_box_optional": None,  # CVAT takes any text as true
            "help_message": f"{EXTREMES_HELP} {SWITCH_HELP}",
        },
        EXTREMES_HELP,
    ),
}


@dataclass(frozen=True)
class Function:
    """One deployment's choices."""

    name: str = DEFAULT_NAME
    gpu: bool = True
    output: str = "polygons"
    port: int | None = DEFAULT_PORT  # None publishes no port
    method: str = DEFAULT_NAME  # a key of INTERACTORS
    needs_torch: bool = False  # even on a CPU
    needs_box: bool = False  # weights that have not learned to start from a click
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def flavour(self) -> str:
        """Only the GPU image has PyTorch."""
        return "gpu" if self.gpu or self.needs_torch else "cpu"

    @property
    def base_image(self) -> str:
        """The tracker runs the default function's."""
        return f"{DEFAULT_NAME if self.name == TRACKER_NAME else self.name}-base:{self.flavour}"

    @property
    def file(self) -> str:
        """The name of its configuration in the staged folder."""
        return "tracker.yaml" if self.name == TRACKER_NAME else "function.yaml"

    def config(self) -> dict[str, Any]:
        """`function.yaml` with these choices."""
        config = yaml.safe_load(TEMPLATE)
        annotations, spec = config["metadata"]["annotations"], config["spec"]
        config["metadata"]["name"], spec["build"]["baseImage"] = self.name, self.base_image
        interactor = INTERACTORS[self.method]
        changed = annotations | interactor.annotations
        config["metadata"]["annotations"] = annotations = {key: text for key, text in changed.items() if text}
        if self.output == "mask":
            annotations["help_message"] = interactor.mask_help
        if self.needs_box and annotations.pop("startswith_box_optional", None):
            annotations["startswith_box"] = "true"
            annotations["help_message"] = annotations["help_message"].replace("Click the object or draw", "Draw")
        if self.method != DEFAULT_NAME:
            config["metadata"]["labels"] = {METHOD_LABEL: self.method}
        if self.name == TRACKER_NAME:
            config["metadata"]["annotations"] = TRACKER_ANNOTATIONS
            spec["description"] = "Split-GCN: follows the object in a rectangle from frame to frame"
        elif self.name != self.method:
            annotations["name"] += f" ({self.name})"
        values = {"SPLITGCN_DEVICE": "cuda" if self.gpu else "cpu", "SPLITGCN_OUTPUT": self.output}
        values = {entry["name"]: entry["value"] for entry in spec["env"]} | values | self.environment
        spec["env"] = [{"name": name, "value": value} for name, value in values.items()]
        if not self.gpu:
            del spec["resources"]
        trigger = spec["triggers"]["http"]["attributes"]
        del trigger["port"]
        trigger |= {"port": self.port} if self.port else {"disablePortPublishing": True}
        return config


def check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z]([a-z0-9-]{0,38}[a-z0-9])?", name):
        raise InputError(f"a name is up to 40 small letters, digits and hyphens, starting with a letter; not {name!r}")


def parse_environment(entries: list[str]) -> dict[str, str]:
    """From `NAME=VALUE` texts. Nuclio puts each into a shell command between single quotes, and escapes none."""
    for entry in entries:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*=[^']*", entry):
            raise InputError(f"a setting is NAME=VALUE, without a single quote; not {entry!r}")
    environment = dict(entry.split("=", 1) for entry in entries)
    Settings.from_environment(environment)
    return environment


def stage(functions: list[Function], weights: Weights, folder: Path) -> None:
    """Fill an empty folder with all that the image needs, and nothing else."""
    clutter = shutil.ignore_patterns("__pycache__", "function", "cli", "client", "deploy", "page", "plugin", "weights")
    shutil.copytree(Path(splitgcn.__file__).parent, folder / "model", ignore=clutter)
    shutil.copytree(Path(splitgcn.function.__file__).parent, folder / "function", ignore=clutter)
    (folder / "deploy").mkdir()
    for pins in HERE.glob("*.txt"):
        shutil.copyfile(pins, folder / "deploy" / pins.name)
    shutil.copyfile(ROOT / "Dockerfile", folder / "Dockerfile")
    for function in functions:
        (folder / function.file).write_text(yaml.safe_dump(function.config(), sort_keys=False))
    write_weights(weights, folder / "model" / "weights")  # the image's one set, whichever method it is for
    for path in (folder / "function").iterdir():  # nuctl keeps their modes, and the function is not root
        path.chmod(0o755 if path.is_dir() else 0o644)
