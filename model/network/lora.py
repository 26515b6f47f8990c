"""LoRA (Hu et al. 2022): low-rank updates that fit the encoder's last two stages and its neck to crops."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .encoder import Encoder

RANK = 32


class Update(nn.Module):
    """What is added to one matrix, `up @ down`: nothing, until it is trained."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(RANK, layer.in_features) / layer.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, RANK))

    def forward(self, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        return output + F.linear(F.linear(inputs[0], self.down), self.up)


class LoRA(nn.ModuleDict):
    """An update for each layer, under the layer's name with `_` for `.` and without `blocks.`."""

    def __init__(self) -> None:
        with torch.device("meta"):
            layers = _layers(Encoder())
        super().__init__({name: Update(layer) for name, layer in layers.items()})

    def attached_to(self, encoder: Encoder) -> Encoder:
        """The encoder with the updates beside its matrices, so that they can learn. A runtime merges them instead."""
        for name, layer in _layers(encoder).items():
            layer.register_forward_hook(self[name])
        return encoder


def _layers(encoder: Encoder) -> dict[str, nn.Linear]:
    late_blocks = list(enumerate(encoder.blocks))[sum(encoder.trunk.depths[:2]) :]
    return {
        name.replace(".", "_"): layer
        for prefix, module in (*late_blocks, ("neck", encoder.neck))
        for name, layer in module.named_modules(prefix=str(prefix))
        if isinstance(layer, nn.Linear)
    }
