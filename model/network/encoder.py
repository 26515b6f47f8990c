"""The image encoder: SAM 2.1's Hiera trunk and neck, sized for crops.

Axes: B pictures, H and W tokens, C channels. Tokens stay channels-last throughout.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F


@dataclass(frozen=True)
class Trunk:
    """One size of Hiera. Each of its four stages is twice as wide as the last, at half the resolution."""

    width: int  # of the first stage
    head_width: int
    depths: tuple[int, ...]  # blocks in each stage
    global_blocks: tuple[int, ...]  # those that attend to the whole picture
    position_grid: int


TINY = Trunk(96, 96, (1, 2, 7, 2), (5, 7, 9), 7)
BASE_PLUS = Trunk(112, 56, (2, 3, 16, 3), (12, 16, 20), 14)  # the teacher's


class Features(NamedTuple):
    """What the encoder sees in a crop of S x S pixels."""

    fine: Tensor  # (B, S/4, S/4, 32)
    middle: Tensor  # (B, S/8, S/8, 64)
    coarse: Tensor  # (B, S/16, S/16, 256)
    contrast: Tensor  # (B, 3, S/2, S/2): each colour's difference from the mean around it


def normalised(pixels: Tensor) -> Tensor:
    """(B, height, width, 3) RGB from 0 to 255, as the (B, 3, height, width) that ImageNet models take."""
    planes = pixels.permute(0, 3, 1, 2).float()
    mean, deviation = planes.new_tensor([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]])[..., None, None].unbind()
    return (planes - mean) / deviation


def halve(tokens: Tensor) -> Tensor:
    return F.max_pool2d(tokens.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)


class Block(nn.Module):
    """Attention within windows, then an MLP. A block that widens also halves the resolution."""

    def __init__(self, width_in: int, width: int, head_width: int) -> None:
        super().__init__()
        self.layer_norm1, self.layer_norm2 = nn.LayerNorm(width_in, 1e-6), nn.LayerNorm(width, 1e-6)
        self.attn = nn.ModuleDict({"qkv": nn.Linear(width_in, 3 * width), "proj": nn.Linear(width, width)})
        self.mlp = nn.ModuleDict({"proj_in": nn.Linear(width, 4 * width), "proj_out": nn.Linear(4 * width, width)})
        self.proj = nn.Linear(width_in, width) if width != width_in else None
        self.heads = width // head_width

    def forward(self, tokens: Tensor, rows: int, columns: int) -> Tensor:
        """Attend within each cell of a grid of `rows` x `columns` windows."""
        normed = self.layer_norm1(tokens)
        windows = normed.unflatten(2, (columns, -1)).unflatten(1, (rows, -1)).transpose(2, 3).flatten(0, 2)
        query, key, value = self.attn["qkv"](windows).chunk(3, dim=-1)
        if self.proj is not None:
            tokens, query = halve(self.proj(normed)), halve(query)
        heads = [x.flatten(1, 2).unflatten(2, (self.heads, -1)).transpose(1, 2) for x in (query, key, value)]
        mixed = F.scaled_dot_product_attention(*heads).transpose(1, 2)
        mixed = mixed.reshape(-1, rows, columns, *query.shape[1:]).transpose(2, 3).reshape(tokens.shape)
        tokens = tokens + self.attn["proj"](mixed)
        return tokens + self.mlp["proj_out"](F.gelu(self.mlp["proj_in"](self.layer_norm2(tokens))))


class Encoder(nn.Module):
    """Pictures whose sides are multiples of 32 in, `Features` out."""

    def __init__(self, trunk: Trunk = TINY) -> None:
        super().__init__()
        self.trunk, self.widths = trunk, [trunk.width * 2**stage for stage in range(4)]
        self.patch_embed = nn.ModuleDict({"projection": nn.Conv2d(3, trunk.width, 7, stride=4, padding=3)})
        self.pos_embed = nn.Parameter(torch.zeros(1, trunk.width, trunk.position_grid, trunk.position_grid))
        self.pos_embed_window = nn.Parameter(torch.zeros(1, trunk.width, 8, 8))
        self.blocks, width_in = nn.ModuleList(), trunk.width
        for width, depth in zip(self.widths, trunk.depths, strict=True):
            for _ in range(depth):
                self.blocks.append(Block(width_in, width, trunk.head_width))
                width_in = width
        self.neck = nn.ModuleList(map(nn.Linear, self.widths, (32, 64, 256, 256)))

    def forward(self, pixels: Tensor) -> Features:
        """The step `encode`. `pixels` is (B, height, width, 3) RGB, from 0 to 255."""
        colours = normalised(pixels)
        tokens = self.patch_embed["projection"](colours.to(self.pos_embed))
        height, width = map(int, tokens.shape[2:])
        position = F.interpolate(self.pos_embed.float(), (height, width), mode="bicubic")
        tokens = (tokens + (position + self.pos_embed_window.tile(height // 8, width // 8)).to(tokens)).permute(
            0, 2, 3, 1
        )
        stages = {}
        for index, block in enumerate(self.blocks):
            tokens = block(tokens, _windows(self.trunk, index, height), _windows(self.trunk, index, width))
            stages[int(tokens.shape[-1])] = tokens
        fine, middle, coarse, top = (project(stages[c]) for project, c in zip(self.neck, self.widths, strict=True))
        top = F.interpolate(top.permute(0, 3, 1, 2), scale_factor=2).permute(0, 2, 3, 1)
        colours = F.avg_pool2d(colours, 2)
        contrast = colours - F.avg_pool2d(colours, 5, stride=1, padding=2, count_include_pad=False)
        return Features(fine, middle, coarse + top, contrast)


def _windows(trunk: Trunk, block: int, side: int) -> int:
    """How many attention windows `block` lays along a side of `side` first-stage tokens.

    Hiera's late windows are 14 tokens wide and padded to fit. Here they stretch to tile the crop exactly.
    """
    if block <= sum(trunk.depths[:2]):
        return side // 8
    if block in trunk.global_blocks:
        return 1
    pairs = side // 8  # a window that is halved needs an even width
    return min((n for n in range(1, pairs + 1) if pairs % n == 0), key=lambda n: abs(pairs / n - 7))
