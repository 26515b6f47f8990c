"""Low-rank updates (Hu et al. 2022) that fit the encoder's last two stages to crops, in a few megabytes."""

import hashlib

import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional as F

from .encoder import Encoder

RANK = 32


class Update(nn.Module):
    """What is added to one matrix: nothing, until it is trained."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(RANK, layer.in_features) / layer.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, RANK))

    def forward(self, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        return output + F.linear(F.linear(inputs[0], self.down), self.up)


class Adapter(nn.ModuleDict):
    def __init__(self) -> None:
        with torch.device("meta"):
            layers = _layers(Encoder())
        super().__init__({name: Update(layer) for name, layer in layers.items()})

    def merged_into(self, encoder: Encoder) -> Encoder:
        """The encoder with the updates added to its matrices, so that they cost no time."""
        for name, layer in _layers(encoder).items():
            up, down = (self[name].get_parameter(factor).detach() for factor in ("up", "down"))
            layer.weight.data = layer.weight.data + (up @ down).to(layer.weight)
        return encoder

    def attached_to(self, encoder: Encoder) -> Encoder:
        """The encoder with the updates beside its matrices, so that they can learn."""
        for name, layer in _layers(encoder).items():
            layer.register_forward_hook(self[name])
        return encoder

    def digest(self) -> str:
        """Equal for adapters that are saved alike, and empty for one that changes nothing."""
        if not any(update.get_parameter("up").any() for update in self.values()):
            return ""
        return hashlib.sha256(save({name: value.half() for name, value in self.state_dict().items()})).hexdigest()


def _layers(encoder: Encoder) -> dict[str, nn.Linear]:
    late = list(enumerate(encoder.blocks))[sum(encoder.trunk.depths[:2]) :]
    named = (pair for index, block in late for pair in block.named_modules(prefix=str(index)))
    return {name.replace(".", "_"): layer for name, layer in named if isinstance(layer, nn.Linear)}
