"""DELSE's network: the field network, reading extreme points, with three heads that drive a level-set evolution."""

from typing import NamedTuple

from torch import Tensor, nn

from ..config import Config
from .adapter import Adapter
from .field import WIDTH, Field, FieldNetwork

REACH = 30.0  # crop pixels: the level set is the distance to the outline up to here


class Heads(NamedTuple):
    start: Tensor  # (B, 1, H, W): phi before the evolution
    motion: Tensor  # (B, 2, H, W): V
    gate: Tensor  # (B, 1, H, W): m, from 0 to 1


class Delse(nn.Module):
    """Everything but the pretrained encoder."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.adapter, self.field = Adapter(), FieldNetwork()
        self.readout = nn.Linear(WIDTH, 3)
        nn.init.zeros_(self.readout.weight)
        nn.init.zeros_(self.readout.bias)

    def heads(self, field: Field) -> Heads:
        """V takes its direction from the motion branch, and its length from the readout."""
        change, speed, gate = self.readout(field.features.permute(0, 2, 3, 1))[:, None].unbind(dim=-1)
        start = REACH * ((2 * field.phi + 6 * change) / REACH).tanh()
        direction = field.motion * (field.motion.square().sum(dim=1, keepdim=True) + 0.25).rsqrt()
        return Heads(start, direction * (speed - 3).sigmoid(), (gate - 3).sigmoid())
