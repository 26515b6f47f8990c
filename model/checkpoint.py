"""A weights folder: one safetensors file, with the format's version and the configuration in its header."""

import json
from dataclasses import asdict
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from .config import Config
from .errors import InputError
from .network.splitgcn import SplitGCN

FORMAT = 1
FILE = "splitgcn.safetensors"
BUNDLED = Path(__file__).parent / "weights"


def save_weights(network: SplitGCN, folder: Path) -> None:
    """Write the network in half precision. An interruption leaves what was there."""
    folder.mkdir(parents=True, exist_ok=True)
    tensors = {name: value.half().contiguous() for name, value in network.state_dict().items()}
    partial = folder / f"{FILE}.partial"
    save_file(tensors, partial, {"splitgcn": json.dumps({"format": FORMAT, "config": asdict(network.config)})})
    partial.chmod(0o644)
    partial.replace(folder / FILE)


def load_weights(folder: str | Path | None = None) -> SplitGCN:
    """The network in `folder`, or the bundled one."""
    file = Path(folder or BUNDLED, FILE)
    if not file.is_file():
        raise InputError(f"{file.parent} is not a weights folder: it has no {FILE}")
    try:
        with safe_open(file, "pt") as saved:
            header = json.loads(saved.metadata()["splitgcn"])
        if header["format"] == FORMAT:
            network = SplitGCN(Config(**header["config"]))
            network.load_state_dict(load_file(file))
            return network
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{file} is damaged, or is not Split-GCN's weights: {error}") from error
    raise InputError(f"{file} has weights format {header['format']}, and this release reads {FORMAT}. Upgrade splitgcn")
