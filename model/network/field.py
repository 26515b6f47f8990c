"""The level-set field and the motion field of one crop, for a box and the clicks so far."""

from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional as F

from . import hints
from .decoder import Decoded, PromptDecoder, Prompts
from .encoder import Features
from .layers import CellLinear, channel_sum
from .motion import MotionBranch

WIDTH = 32
LIMIT = 24.0  # of the field's magnitude, so that feeding it back cannot run away


class Field(NamedTuple):
    phi: Tensor  # (B, 1, S/4, S/4), positive inside the object
    detail: Tensor  # (B, 1, S/2, S/2), what `level_set` adds to it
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
        on_features, on_hints = self.enter_context.weight[..., None, None].split([32, hints.CHANNELS], dim=1)
        x4 = F.conv2d(
            decoded.fine, 4 * self.enter.weight[..., None, None], self.enter.bias
        )  # factors even out the scales
        x4 = (x4 + F.conv2d(features.fine.permute(0, 3, 1, 2), 6 * on_features) + F.conv2d(maps, on_hints)).relu()
        x8 = (self.down8(x4) + self.enter8(2 * decoded.middle)).relu()
        x16 = self.down16(x8).relu()
        for layer in self.wide:
            x16 = x16 + layer(x16).relu()
        x8 = x8 + self.mix8(x8 + F.interpolate(self.up8(x16), scale_factor=2)).relu()
        return x4 + self.mix4((x4 + F.interpolate(self.up4(x8), scale_factor=2)).relu()).relu()


class DetailStage(nn.Module):
    """The level set at twice the cells' resolution, for wires and gaps that are narrower than a cell.

    Each cell says what the object looks like against its ground there, and each quarter of it is scored by that.
    """

    def __init__(self) -> None:
        super().__init__()
        self.look = nn.Conv2d(3, 8, 3, padding=1)
        self.wanted = nn.Sequential(CellLinear(WIDTH, WIDTH), nn.ReLU(), CellLinear(WIDTH, 8 + 4))
        nn.init.normal_(self.look.weight, std=0.5)
        for parameter in self.wanted[-1].parameters():
            nn.init.zeros_(parameter)

    def forward(self, contrast: Tensor, refined: Tensor) -> Tensor:
        wanted, offsets = self.wanted(refined).split([8, 4], dim=1)
        match = channel_sum(self.look(contrast).tanh() * F.interpolate(wanted, scale_factor=2))
        return 2 * (match + F.pixel_shuffle(offsets, 2))


class FieldNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.decoder, self.refiner, self.motion = PromptDecoder(), Refiner(), MotionBranch(WIDTH)
        self.detail = DetailStage()
        self.head = CellLinear(WIDTH, 2)
        nn.init.zeros_(self.head.weight)

    def forward(self, features: Features, prompts: Prompts) -> Field:
        """The work of the first prompt, or of one correction."""
        decoded = self.decoder(features, prompts)
        refined = self.refiner(features, decoded, hints.draw_hints(decoded, prompts))
        change, keep = self.head(refined).float().split(1, dim=1)
        kept = prompts.has_previous * (keep - 1).sigmoid()
        phi = (1 - kept) * decoded.logits + kept * prompts.previous + 3 * change
        detail = self.detail(features.contrast, refined)
        return Field(LIMIT * (phi / LIMIT).tanh(), detail.float(), self.motion(refined).float(), refined)


def level_set(phi: Tensor, detail: Tensor) -> Tensor:
    """(B, 1, S/2, S/2): the finest answer."""
    return F.interpolate(phi, scale_factor=2, mode="bilinear") + detail
