"""The prompt decoder: SAM 2.1's two-way transformer, which decides what the box and the clicks point at.

Axes: B crops, K clicks, C channels; S is the crop's side.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..sam_tensors import decoder_tensors
from .attention import Attention, FeedForward
from .encoder import Features
from .layers import ChannelNorm

WIDTH = 256


class Prompts(NamedTuple):
    """What the annotator has given for each crop. Points are x and y from 0 to 1."""

    box: Tensor  # (B, 2, 2); the whole crop where there is none
    extent: Tensor  # (B, 2): the crop's width and height in image pixels
    clicks: Tensor  # (B, K, 3): x, y and a side of 1 for inside, -1 for outside or 0 for on the outline
    previous: Tensor  # (B, 1, S/4, S/4): the level set that the newest click corrects, or zeros
    start: Tensor  # (B, 2), each 0 or 1: whether there is no box, and whether `previous` is a drawn outline

    @property
    def has_previous(self) -> Tensor:
        """(B, 1, 1, 1), 0 or 1."""
        return self.previous.abs().amax(dim=(1, 2, 3), keepdim=True).sign()


class Decoded(NamedTuple):
    logits: Tensor  # (B, 1, S/4, S/4), positive inside
    fine: Tensor  # (B, 32, S/4, S/4)
    middle: Tensor  # (B, 64, S/8, S/8)


class TwoWayLayer(nn.Module):
    """Prompts attend to each other and to the crop, then the crop attends to the prompts."""

    def __init__(self, first: bool) -> None:
        super().__init__()
        self.first = first
        self.self_attn = Attention(WIDTH, WIDTH, 8)
        self.cross_attn_token_to_image = Attention(WIDTH, WIDTH // 2, 8)
        self.cross_attn_image_to_token = Attention(WIDTH, WIDTH // 2, 8)
        self.mlp = FeedForward(WIDTH, 2048, WIDTH)
        self.layer_norm1, self.layer_norm2, self.layer_norm3, self.layer_norm4 = (nn.LayerNorm(WIDTH) for _ in range(4))

    def forward(self, tokens: Tensor, cells: Tensor, prompts: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        if self.first:
            tokens = self.layer_norm1(self.self_attn(tokens, tokens, tokens))
        else:
            tokens = self.layer_norm1(tokens + self.self_attn(tokens + prompts, tokens + prompts, tokens))
        placed = cells + places
        tokens = self.layer_norm2(tokens + self.cross_attn_token_to_image(tokens + prompts, placed, cells))
        tokens = self.layer_norm3(tokens + self.mlp(tokens))
        return tokens, self.layer_norm4(cells + self.cross_attn_image_to_token(placed, tokens + prompts, tokens))


def head(outputs: int) -> nn.Module:
    """Three layers that read one token."""
    return nn.Sequential(FeedForward(WIDTH, WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs))


class PromptDecoder(nn.Module):
    frequencies: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.on_outline = nn.Parameter(torch.zeros(WIDTH))  # added to a click that is neither in nor out
        self.starts = nn.Parameter(torch.zeros(2, WIDTH))  # added to every query, by `Prompts.start`
        self.register_buffer("frequencies", torch.randn(2, WIDTH // 2))
        self.queries = nn.Parameter(torch.randn(7, WIDTH))  # the third becomes the mask, and the last is no point
        self.kinds = nn.Parameter(torch.randn(4, WIDTH))  # outside, inside, top left, bottom right
        self.no_feedback = nn.Parameter(torch.zeros(WIDTH, 1, 1))
        self.feedback = nn.Sequential(
            *(nn.Conv2d(1, 4, 2, stride=2), ChannelNorm(4, 1e-6), nn.GELU()),
            *(nn.Conv2d(4, 16, 2, stride=2), ChannelNorm(16, 1e-6), nn.GELU()),
            nn.Conv2d(16, WIDTH, 1),
        )
        self.layers = nn.ModuleList([TwoWayLayer(first=True), TwoWayLayer(first=False)])
        self.final_attn_token_to_image = Attention(WIDTH, WIDTH // 2, 8)
        self.layer_norm_final_attn = nn.LayerNorm(WIDTH)
        self.upscale_conv1 = nn.ConvTranspose2d(WIDTH, 64, 2, stride=2)
        self.upscale_layer_norm = ChannelNorm(64, 1e-6)
        self.upscale_conv2 = nn.ConvTranspose2d(64, 32, 2, stride=2)
        self.classifier = head(32)

    def forward(self, features: Features, given: Prompts) -> Decoded:
        has_previous = given.has_previous
        feedback = has_previous * self.feedback(given.previous) + (1 - has_previous) * self.no_feedback
        token, fine, middle = self.decoded(features, feedback, self._tokens(given), slice(2, 3))
        logits = self.classifier(token) @ fine.flatten(2)
        return Decoded(logits.reshape(-1, 1, *fine.shape[2:]), fine, middle)

    def decoded(
        self, features: Features, feedback: Tensor, prompts: Tensor, wanted: slice
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The `wanted` tokens once they have met the crop, and the crop's fine and middle maps."""
        grid = features.coarse + feedback.permute(0, 2, 3, 1)
        places = self._place(cell_centres(grid[..., 0])).flatten(0, 1)
        tokens, cells = prompts, grid.flatten(1, 2)
        for layer in self.layers:
            tokens, cells = layer(tokens, cells, prompts, places)
        tokens = tokens[:, wanted] + self.final_attn_token_to_image(
            (tokens + prompts)[:, wanted], cells + places, cells
        )

        coarse = cells.unflatten(1, grid.shape[1:3]).permute(0, 3, 1, 2)
        middle = F.gelu(self.upscale_layer_norm(self.upscale_conv1(coarse) + features.middle.permute(0, 3, 1, 2)))
        fine = F.gelu(self.upscale_conv2(middle) + features.fine.permute(0, 3, 1, 2))
        return self.layer_norm_final_attn(tokens), fine, middle

    def _tokens(self, given: Prompts) -> Tensor:
        """(B, 9 + K, C): the queries, the box's corners and the clicks."""
        queries = self.queries + (given.start[..., None] * self.starts).sum(dim=1, keepdim=True)
        no_box = given.start[:, :1, None]
        corners = (1 - no_box) * (self._place(given.box) + self.kinds[2:]) + no_box * self.queries[-1]
        sides = given.clicks[..., 2:]
        inside = (sides + 1) / 2
        kinds = inside * self.kinds[1] + (1 - inside) * self.kinds[0] + (sides == 0) * self.on_outline
        return torch.cat([queries, corners, self._place(given.clicks[..., :2]) + kinds], dim=1)

    def _place(self, points: Tensor) -> Tensor:
        """Fourier features of (..., 2) points. A matrix product would be rounded under mixed precision."""
        x, y = (2 * math.pi * (2 * points - 1)).chunk(2, dim=-1)
        angles = x * self.frequencies[0] + y * self.frequencies[1]
        return torch.cat([angles.sin(), angles.cos()], dim=-1)

    def load_sam(self, sam: dict[str, Tensor]) -> None:
        """Start from SAM 2.1's single-mask output."""
        tensors = decoder_tensors({name: value.numpy() for name, value in sam.items()})
        self.load_state_dict({name: torch.tensor(value) for name, value in tensors.items()})


def cell_centres(grid: Tensor) -> Tensor:
    """The centre of each cell of a (..., H, W) map, as (H, W, 2) with x and y from 0 to 1."""
    y, x = ((torch.arange(int(n), device=grid.device) + 0.5) / int(n) for n in grid.shape[-2:])
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1)
