"""The small folder that Docker and nuctl build from, laid out like the repository."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

import splitgcn.function
from splitgcn.config import BUNDLED, FILE
from splitgcn.errors import InputError

HERE = Path(__file__).parent
TEMPLATE = (HERE / "function.yaml").read_text()
DEFAULT_NAME: str = yaml.safe_load(TEMPLATE)["metadata"]["name"]
DEFAULT_NAMES = {"splitgcn": DEFAULT_NAME, "delse": "delse"}
DEFAULT_PORT: int = yaml.safe_load(TEMPLATE)["spec"]["triggers"]["http"]["attributes"]["port"]
MASK_HELP = "Draw a box around the whole object, then left-click what is missing and right-click what is too much."
DELSE_ANNOTATIONS = {
    "name": "DELSE",
    "min_pos_points": "4",
    "help_message": "Click the object's top, bottom, left and right. "
    "Then left-click what is missing and right-click what is too much.",
}


@dataclass(frozen=True)
class Function:
    """One deployment's choices."""

    name: str = DEFAULT_NAME
    gpu: bool = True
    output: str = "polygons"
    port: int | None = DEFAULT_PORT  # None publishes no port
    weights: Path | None = None
    method: str = "splitgcn"  # or "delse", which takes extreme points and no box

    @property
    def flavour(self) -> str:
        return "gpu" if self.gpu else "cpu"

    @property
    def base_image(self) -> str:
        return f"{self.name}-base:{self.flavour}"

    def config(self) -> dict[str, Any]:
        """`function.yaml` with these choices."""
        config = yaml.safe_load(TEMPLATE)
        annotations, spec = config["metadata"]["annotations"], config["spec"]
        config["metadata"]["name"], spec["build"]["baseImage"] = self.name, self.base_image
        if self.method == "delse":
            annotations |= DELSE_ANNOTATIONS
            del annotations["startswith_box"]  # CVAT takes any text as true
            if self.output != "mask":
                annotations["help_message"] = f'Turn on "Convert masks to polygons". {annotations["help_message"]}'
        elif self.output == "mask":
            annotations["help_message"] = MASK_HELP
        if self.name != DEFAULT_NAMES[self.method]:
            annotations["name"] += f" ({self.name})"
        values = {"SPLITGCN_DEVICE": "cuda" if self.gpu else "cpu", "SPLITGCN_OUTPUT": self.output}
        spec["env"] = [entry | {"value": values.get(entry["name"], entry["value"])} for entry in spec["env"]]
        if not self.gpu:
            del spec["resources"]
        trigger = spec["triggers"]["http"]["attributes"]
        del trigger["port"]
        trigger |= {"port": self.port} if self.port else {"disablePortPublishing": True}
        return config


def check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z]([a-z0-9-]{0,38}[a-z0-9])?", name):
        raise InputError(f"a name is up to 40 small letters, digits and hyphens, starting with a letter; not {name!r}")


def method_of(weights: Path | None, method: str | None) -> str:
    """How CVAT must prompt these weights, which are checked on the way."""
    if weights:
        from splitgcn.network.checkpoint import load_weights  # only now is PyTorch needed

        method = load_weights(weights, method).config.method
    return "delse" if method == "delse" else "splitgcn"


def stage(function: Function, folder: Path) -> None:
    """Fill an empty folder with all that the image needs, and nothing else."""
    clutter = shutil.ignore_patterns("__pycache__", "function", "client", "deploy", "page", "weights")
    shutil.copytree(Path(splitgcn.__file__).parent, folder / "model", ignore=clutter)
    shutil.copytree(Path(splitgcn.function.__file__).parent, folder / "function", ignore=clutter)
    (folder / "deploy").mkdir()
    for pins in HERE.glob("*.txt"):
        shutil.copyfile(pins, folder / "deploy" / pins.name)
    shutil.copyfile(HERE / "Dockerfile", folder / "Dockerfile")
    (folder / "function.yaml").write_text(yaml.safe_dump(function.config(), sort_keys=False))
    (folder / "model" / "weights").mkdir()  # the image's one set, whichever method it is for
    shutil.copyfile((function.weights or BUNDLED[function.method]) / FILE, folder / "model" / "weights" / FILE)
