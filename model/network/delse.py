"""DELSE's network: the field network, reading extreme points, with three heads that drive a level-set evolution."""

from typing import NamedTuple

from torch import Tensor, nn

from ..config import Config
from .base import FieldModel
from .evolution import evolve
from .field import WIDTH
from .layers import CellLinear

REACH = 30.0  # crop pixels: the level set is the distance to the outline up to here


class Heads(NamedTuple):
    start: Tensor  # (B, 1, H, W): phi before the evolution
    motion: Tensor  # (B, 2, H, W): V
    gate: Tensor  # (B, 1, H, W): m, from 0 to 1


class Delse(FieldModel):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.readout = CellLinear(WIDTH, 3)
        nn.init.zeros_(self.readout.weight)
        nn.init.zeros_(self.readout.bias)

    def heads(self, phi: Tensor, motion: Tensor, features: Tensor) -> Heads:
        """A step, on a `Field`'s maps. V takes its direction from the motion branch."""
        change, speed, gate = self.readout(features).split(1, dim=1)
        start = REACH * ((2 * phi + 6 * change) / REACH).tanh()
        direction = motion * (motion.square().sum(dim=1, keepdim=True) + 0.25).rsqrt()
        return Heads(start, direction * (speed - 3).sigmoid(), (gate - 3).sigmoid())

    def evolve(self, phi: Tensor, motion: Tensor, gate: Tensor) -> tuple[Tensor]:
        """A step: `Heads`, to the level set one time step later."""
        return (evolve(phi, motion, gate, 1),)
