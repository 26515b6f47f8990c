"""Running the two heavy networks quickly: ONNX Runtime on a CPU, and PyTorch itself on CUDA."""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn

from ..config import Config
from ..network.adapter import Adapter
from ..network.encoder import Features
from ..network.field import Field, FieldNetwork
from .exporting import exported
from .pretrained import checkpoint, load_encoder

FIELD_SOURCES = ("attention", "decoder", "field", "hints", "motion")

Encode = Callable[[np.ndarray], Features]  # (height, width, 3) uint8 RGB in, a batch of one out
Step = Callable[[Features, Tensor, Tensor, Tensor, Tensor | None], Field]  # as `FieldNetwork`, for a batch of one


def fast_encoder(config: Config, adapter: Adapter, device: torch.device) -> Encode:
    """On a CPU, the encoder with 8-bit matrices, exported once for each size of picture."""
    if device.type != "cpu":
        return torch_encoder(config, adapter, device)
    source = checkpoint(config).resolve()
    identity = f"{source} {source.stat().st_size} {adapter.digest()} {_definition('adapter', 'encoder')}"

    def build() -> nn.Module:
        return adapter.merged_into(load_encoder(config))

    @cache
    def runner(height: int, width: int) -> Callable[..., list[Tensor]]:
        example = {"pixels": torch.zeros(1, height, width, 3)}
        return exported(f"encoder-{width}x{height}", identity, build, example, quantise="MatMul")

    return lambda pixels: Features(*runner(*pixels.shape[:2])(torch.tensor(pixels[None]).float()))


def torch_encoder(config: Config, adapter: Adapter, device: torch.device) -> Encode:
    """The definition itself, for pictures of any size: in half precision on CUDA."""
    network = adapter.merged_into(load_encoder(config)).to(device)

    def encode(pixels: np.ndarray) -> Features:
        with torch.autocast("cuda", enabled=device.type == "cuda"):
            features = network(torch.tensor(pixels[None], device=device).float())
        return Features(*(level.float() for level in features))

    return encode


def fast_field(network: FieldNetwork) -> Step:
    """The field network with its weights as they are now. On a CPU, its transformer has 8-bit matrices."""
    if network.head.weight.device.type != "cpu":
        return network
    identity = hashlib.sha256(save(network.state_dict())).hexdigest() + _definition(*FIELD_SOURCES)
    runners: dict[str, Callable[..., list[Tensor]]] = {}

    def step(features: Features, box: Tensor, extent: Tensor, clicks: Tensor, previous: Tensor | None) -> Field:
        inputs = features._asdict() | {"box": box, "extent": extent}
        if clicks.shape[1]:
            inputs["clicks"] = clicks
        if previous is not None:
            inputs["previous"] = previous
        name = f"{'box' if previous is None else 'click'}-{4 * features.fine.shape[1]}"
        if name not in runners:
            runners[name] = exported(name, identity, partial(_Flat, network), inputs, quantise="_proj|mlp")
        return Field(*runners[name](*inputs.values()))

    return step


def _definition(*modules: str) -> str:
    """The code of these modules of the network, so that an export follows it."""
    return "".join(
        Path(__file__).parent.with_name("network").joinpath(f"{name}.py").read_text("utf-8") for name in modules
    )


class _Flat(nn.Module):
    """The field network with plain tensors for arguments, as ONNX needs them."""

    def __init__(self, network: FieldNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, fine: Tensor, middle: Tensor, coarse: Tensor, box: Tensor, extent: Tensor, *last: Tensor
    ) -> Field:
        clicks, previous = last[0] if last else box.new_zeros(1, 0, 3), last[1] if len(last) > 1 else None
        return self.network(Features(fine, middle, coarse), box, extent, clicks, previous)
