"""The graph's fine stage, which reads the frame's own pixels along each vertex's normal.

The strips of a ring's vertices, side by side, make a picture in which the outline runs straight down the middle. A
convolution on it is a graph convolution over each vertex and its neighbours, shared between the places along a normal.
Axes: B pictures, N vertices, S samples from the inside to the outside.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..config import STRIP_SAMPLES

END = 4  # samples at either end of a strip, which give the colours of the object and of its ground
SHARPNESS = 2.0  # of the choice among edges: above 1 it prefers the likeliest to a place between two


class StripNetwork(nn.Module):
    """A small U-Net. Its coarser half sees about 25 vertices either way."""

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.enter, self.near = nn.Conv2d(10, width, 3, padding=1), nn.Conv2d(width, width, 3, padding=1)
        self.down = nn.Conv2d(width, 2 * width, 3, stride=2, padding=1)
        self.far = nn.ModuleList(
            nn.Conv2d(2 * width, 2 * width, 3, padding=d, dilation=d) for d in ((1, 1), (3, 2), (7, 1))
        )
        self.up, self.merge = nn.Conv2d(2 * width, width, 1), nn.Conv2d(width, width, 3, padding=1)
        self.score = nn.Conv2d(width, 1, 1)
        nn.init.zeros_(self.score.weight)

    def forward(self, colours: Tensor, levels: Tensor, on_frame: Tensor, zoom: Tensor) -> Tensor:
        """(B, N, S) logits that the outline crosses at each sample.

        `colours` is (B, N, S, 3) uint8. `levels`, the field's, and `on_frame` are (B, N, S). `zoom` is (B,): how many
        samples a crop pixel spans. N is even.
        """
        x = self.enter(_channels(colours, levels, on_frame, zoom)).relu()
        x = self.near(x).relu()
        y = self.down(x).relu()
        for layer in self.far:
            y = (y + layer(y)).relu()
        x = (x + F.interpolate(self.up(y), scale_factor=2.0)).relu()
        return self.score(self.merge(x).relu())[:, 0].float()


def offsets(logits: Tensor) -> Tensor:
    """(B, N): how many samples outwards each vertex should move."""
    return ((SHARPNESS * logits).softmax(dim=-1) * _places(logits)).sum(dim=-1)


def _places(like: Tensor) -> Tensor:
    return torch.arange(STRIP_SAMPLES, device=like.device) - (STRIP_SAMPLES - 1) / 2


def _channels(colours: Tensor, levels: Tensor, on_frame: Tensor, zoom: Tensor) -> Tensor:
    """(B, 10, N, S). Colours count against their strip's own contrast, so that a faint edge looks like a strong one."""
    colours = colours.permute(0, 3, 1, 2).float()
    colours = colours - colours.mean(dim=3, keepdim=True)
    contrast = colours.abs().mean(dim=(1, 3), keepdim=True) + 6
    colours = colours / contrast
    ends = colours[..., :END], colours[..., -END:]
    unlike = [(colours - end.mean(dim=3, keepdim=True)).abs().mean(dim=1, keepdim=True) for end in ends]
    levels = levels[:, None]
    others = (
        (levels / 5).tanh(),
        1 - on_frame[:, None],
        _places(levels) / 5,
        contrast.log() - 3,
        zoom[:, None, None, None].log(),
    )
    return torch.cat([colours, *unlike, *(value.expand_as(levels) for value in others)], dim=1)
