"""Weights as PyTorch modules, and back."""

from pathlib import Path

import numpy as np
import torch

from ..config import Config
from ..methods import METHODS, resolve
from ..network.base import Network
from ..network.encoder import TINY, Encoder, Trunk
from ..network.memory import MemoryNetwork
from . import pretrained
from .weights import Weights, read_weights, write_weights


def new_network(config: Config) -> Network:
    return resolve(METHODS[config.method].network)(config)


def network_of(weights: Weights) -> Network:
    """What an older format lacks keeps its initial value, which changes no answer and can learn."""
    network = new_network(weights.config)
    initial = network.state_dict()
    weights.check({name: value.shape for name, value in initial.items()})
    network.load_state_dict(
        initial | {name: torch.tensor(weights.tensors[name]) for name in initial.keys() & weights.tensors}
    )
    return network


def weights_of(network: Network) -> Weights:
    return Weights(network.config, {name: value.cpu().numpy() for name, value in network.state_dict().items()})


def load_network(folder: str | Path | None = None, method: str | None = None) -> Network:
    return network_of(read_weights(folder, method))


def save_network(network: Network, folder: Path) -> None:
    write_weights(weights_of(network), folder)


def load_encoder(config: Config, lora: dict[str, np.ndarray], trunk: Trunk = TINY) -> Encoder:
    """The pretrained encoder with the updates merged in, frozen."""
    with torch.device("meta"):
        encoder = Encoder(trunk)
    tensors = pretrained.encoder_tensors(config, lora)
    encoder.load_state_dict({name: torch.from_numpy(value) for name, value in tensors.items()}, assign=True)
    return encoder.eval().requires_grad_(False)


def load_memory(config: Config) -> MemoryNetwork:
    network = MemoryNetwork()
    network.load_state_dict({name: torch.tensor(value) for name, value in pretrained.memory(config).items()})
    return network.eval()
