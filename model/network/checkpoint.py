"""A weights folder: one safetensors file, with the format's version and the configuration in its header."""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional as F

from ..config import BUNDLED, FILE, Config
from ..errors import InputError
from .delse import Delse
from .paper import PaperNetwork
from .splitgcn import SplitGCN

FORMAT = 3
READABLE = (1, 2, 3)

Network = SplitGCN | Delse | PaperNetwork
NETWORKS: dict[str, type[Network]] = {"splitgcn": SplitGCN, "delse": Delse, "paper": PaperNetwork}


def save_weights(network: Network, folder: Path) -> None:
    """Write the network in half precision. An interruption leaves what was there."""
    folder.mkdir(parents=True, exist_ok=True)
    state = network.state_dict().items()
    tensors = {name: (value.half() if value.is_floating_point() else value).contiguous() for name, value in state}
    partial = folder / f"{FILE}.partial"
    save_file(tensors, partial, {"splitgcn": json.dumps({"format": FORMAT, "config": asdict(network.config)})})
    partial.chmod(0o644)
    partial.replace(folder / FILE)


def load_weights(folder: str | Path | None = None, method: str | None = None) -> Network:
    """The network in `folder`, which must be for `method` if that is given, or the bundled one for `method`."""
    if not folder and method not in (None, *BUNDLED):
        raise InputError(f"the bundled weights are for {' and '.join(BUNDLED)}, not {method!r}")
    file = Path(folder or BUNDLED[method or "splitgcn"], FILE)
    if not file.is_file():
        raise InputError(f"{file.parent} is not a weights folder: it has no {FILE}")
    try:
        with safe_open(file, "pt") as saved:
            header = json.loads(saved.metadata()["splitgcn"])
        if (found := header["format"]) in READABLE:
            config = Config(**header["config"])
            network = NETWORKS[config.method](config)
            network.load_state_dict(_upgraded(load_file(file), found, network))
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{file} is damaged, or is not Split-GCN's weights: {error}") from error
    if found not in READABLE:
        raise InputError(f"{file} has weights format {found}, and this release reads up to {FORMAT}. Upgrade splitgcn")
    if method and (method == "delse") != (config.method == "delse"):
        raise InputError(f"{file.parent} holds weights for {config.method}, not for {method}")
    return network


def _upgraded(tensors: dict[str, Tensor], found: int, network: Network) -> dict[str, Tensor]:
    """An older format's tensors with what it lacks, at values that change no answer."""
    if found < 2:  # it has no inputs for points on the outline
        heat = "field.refiner.enter_context.weight"
        tensors |= {heat: F.pad(tensors[heat], (0, 2)), "field.decoder.on_outline": torch.zeros(256)}
    if found < 3 and not isinstance(network, PaperNetwork):
        tensors |= network.adapter.state_dict(prefix="adapter.")
    return tensors
