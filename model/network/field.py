"""The level-set field and the motion field of one crop, for a box and the clicks so far."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from . import hints
from .decoder import Decoded, PromptDecoder
from .encoder import Features
from .motion import MotionBranch

WIDTH = 32
STRIDE = 4  # crop pixels to a cell
LIMIT = 24.0  # of the field's magnitude, so that feeding it back cannot run away


class Field(NamedTuple):
    phi: Tensor  # (B, 1, S/4, S/4), positive inside the object
    motion: Tensor  # (B, 2, S/4, S/4), pointing at the outline
    features: Tensor  # (B, WIDTH, S/4, S/4)


class Refiner(nn.Module):
    """A small U-Net that makes a click act where it was put."""

    def __init__(self) -> None:
        super().__init__()
        self.enter, self.enter_context = nn.Linear(32, WIDTH), nn.Linear(32 + hints.CHANNELS, WIDTH, bias=False)
        self.down8, self.enter8 = nn.Conv2d(WIDTH, 48, 3, 2, 1), nn.Conv2d(64, 48, 1)
        self.down16 = nn.Conv2d(48, 64, 3, 2, 1)
        self.wide = nn.ModuleList(nn.Conv2d(64, 64, 3, padding=gap, dilation=gap) for gap in (1, 2))
        self.up8, self.mix8 = nn.Conv2d(64, 48, 1), nn.Conv2d(48, 48, 3, padding=1)
        self.up4, self.mix4 = nn.Conv2d(48, WIDTH, 1), nn.Conv2d(WIDTH, WIDTH, 3, padding=1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")

    def forward(self, features: Features, decoded: Decoded, maps: Tensor) -> Tensor:
        context = torch.cat([6 * features.fine, maps.permute(0, 2, 3, 1)], dim=-1)  # the factors even out the scales
        x4 = (self.enter(4 * decoded.fine.permute(0, 2, 3, 1)) + self.enter_context(context)).relu().permute(0, 3, 1, 2)
        x8 = (self.down8(x4) + self.enter8(2 * decoded.middle)).relu()
        x16 = self.down16(x8).relu()
        for layer in self.wide:
            x16 = x16 + layer(x16).relu()
        x8 = x8 + self.mix8(x8 + F.interpolate(self.up8(x16), scale_factor=2)).relu()
        return x4 + self.mix4((x4 + F.interpolate(self.up4(x8), scale_factor=2)).relu()).relu()


class FieldNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.decoder, self.refiner, self.motion = PromptDecoder(), Refiner(), MotionBranch(WIDTH)
        self.head = nn.Linear(WIDTH, 2)
        nn.init.zeros_(self.head.weight)

    def forward(
        self, features: Features, box: Tensor, extent: Tensor, clicks: Tensor, previous: Tensor | None
    ) -> Field:
        """One click's work, or the box's where `previous` is None.

        `box` is (B, 2, 2) from 0 to 1, and `extent` (B, 2) the crop's size in image pixels. `clicks` is (B, K, 3):
        x, y and a side: 1 inside, -1 outside or 0 on the outline. `previous` is `phi` before the last of them.
        """
        decoded = self.decoder(features, box, clicks, previous)
        maps = hints.draw_hints(decoded, box, clicks, extent, previous)
        refined = self.refiner(features, decoded, maps)
        change, keep = self.head(refined.permute(0, 2, 3, 1))[:, None].unbind(dim=-1)
        phi = decoded.logits if previous is None else decoded.logits.lerp(previous, (keep - 1).sigmoid())
        return Field(LIMIT * ((phi + 3 * change) / LIMIT).tanh(), self.motion(refined), refined)
