"""SAM 2.1's memory (Ravi et al. 2024), on a window that follows one object. Its weights are the pretrained ones.

Axes: H x W cells of a window, M memories, P pointers, C channels. A memory is a window's cells with its mask written
in. A pointer is the decoder's own summary of the object in one frame.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .decoder import WIDTH, PromptDecoder, head
from .encoder import Features
from .layers import ChannelNorm

NARROW = 64  # channels of a memory
OLDEST = 15  # frames: the age from which pointers all count as equally old


class RotaryAttention(nn.Module):
    """One head. Cells know each other's relative places by rotary embedding (Su et al. 2021)."""

    def __init__(self, source_width: int) -> None:
        super().__init__()
        self.q_proj, self.o_proj = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.k_proj, self.v_proj = nn.Linear(source_width, WIDTH), nn.Linear(source_width, WIDTH)

    def forward(self, cells: Tensor, keys: Tensor, values: Tensor, turns: Tensor) -> Tensor:
        """`turns` is (2, keys, C): the cosines and sines for each key, of which the first are those of `cells`."""
        query, key = _turned(self.q_proj(cells), turns[:, : len(cells)]) / WIDTH**0.5, _turned(self.k_proj(keys), turns)
        return self.o_proj(self.v_proj((query @ key.T).softmax(dim=-1) @ values))  # values are mixed while narrow


class MemoryLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.self_attn, self.cross_attn_image = RotaryAttention(WIDTH), RotaryAttention(NARROW)
        self.layer_norm1, self.layer_norm2, self.layer_norm3 = (nn.LayerNorm(WIDTH) for _ in range(3))
        self.linear1, self.linear2 = nn.Linear(WIDTH, 2048), nn.Linear(2048, WIDTH)

    def forward(self, cells: Tensor, keys: Tensor, values: Tensor, turns: Tensor) -> Tensor:
        normed = self.layer_norm1(cells)
        cells = cells + self.self_attn(normed, normed, normed, turns[:, : len(cells)])
        cells = cells + self.cross_attn_image(self.layer_norm2(cells), keys, values, turns)
        return cells + self.linear2(self.linear1(self.layer_norm3(cells)).relu())


class FusingBlock(nn.Module):
    """A ConvNeXt block."""

    def __init__(self) -> None:
        super().__init__()
        self.depthwise_conv, self.layer_norm = (
            nn.Conv2d(WIDTH, WIDTH, 7, padding=3, groups=WIDTH),
            nn.LayerNorm(WIDTH, 1e-6),
        )
        self.pointwise_conv1, self.pointwise_conv2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.scale = nn.Parameter(torch.zeros(WIDTH))

    def forward(self, maps: Tensor) -> Tensor:
        x = self.layer_norm(self.depthwise_conv(maps).permute(0, 2, 3, 1))
        return maps + (self.scale * self.pointwise_conv2(F.gelu(self.pointwise_conv1(x)))).permute(0, 3, 1, 2)


class MemoryNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.no_memory, self.ages = nn.Parameter(torch.zeros(WIDTH)), nn.Parameter(torch.zeros(7, 1, NARROW))
        self.pointer_age = nn.Linear(WIDTH, NARROW)
        self.layers, self.layer_norm = nn.ModuleList(MemoryLayer() for _ in range(4)), nn.LayerNorm(WIDTH)

        self.decoder, self.classifiers = PromptDecoder(), nn.ModuleList(head(32) for _ in range(3))
        self.presence, self.quality, self.pointer = head(1), head(4), head(WIDTH)

        self.shrink = nn.Sequential()
        for width in (4, 16, 64, 256):
            halve = nn.Conv2d(width // 4, width, 3, stride=2, padding=1)
            self.shrink.extend([halve, ChannelNorm(width, 1e-6), nn.GELU()])
        self.shrink.append(nn.Conv2d(WIDTH, WIDTH, 1))
        self.enter, self.leave = nn.Conv2d(WIDTH, WIDTH, 1), nn.Conv2d(WIDTH, NARROW, 1)
        self.fuse = nn.Sequential(FusingBlock(), FusingBlock())

    def remember(self, coarse: Tensor, mask: Tensor) -> tuple[Tensor]:
        """A step: a window's `Features.coarse` and its (S, S) mask, from 0 to 1, to its (H x W, NARROW) memory."""
        maps = self.enter((coarse - self.no_memory).permute(0, 3, 1, 2)) + self.shrink(20 * mask[None, None] - 10)
        return (self.leave(self.fuse(maps))[0].flatten(1).T,)

    def recall(
        self, fine: Tensor, middle: Tensor, coarse: Tensor, memories: Tensor, pointers: Tensor, pointer_ages: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """A step, to the object's (S/4, S/4) logits, the logit that it is in the window at all, and its pointer.

        `memories` is (M, H x W, NARROW): the given frame's, then the latest first. `pointers` is (P, C).
        """
        side, count = int(coarse.shape[1]), len(memories)
        ages = torch.cat([self.ages[-1:], self.ages[: count - 1]])
        pointer_ages = self.pointer_age(torch.cat(_waves(pointer_ages.clamp(max=OLDEST) / OLDEST, WIDTH // 2), dim=-1))
        pointers = pointers.unflatten(1, (-1, NARROW))
        placed, dated = memories + _places(side, NARROW, coarse) + ages, pointers + pointer_ages[:, None]
        keys = torch.cat([placed.flatten(0, 1), dated.flatten(0, 1)])
        values = torch.cat([memories.flatten(0, 1), pointers.flatten(0, 1)])
        angles = F.pad(_angles(side, coarse).repeat(count, 1), (0, 0, 0, len(keys) - count * side**2))
        turns = torch.stack([torch.cat([angles.cos(), angles.cos()], 1), torch.cat([-angles.sin(), angles.sin()], 1)])

        cells = (coarse - self.no_memory).flatten(0, 2) + 0.1 * _places(side, WIDTH, coarse)
        for layer in self.layers:
            cells = layer(cells, keys, values, turns)
        return self._decoded(Features(fine, middle, self.layer_norm(cells).reshape(coarse.shape), fine))

    def _decoded(self, features: Features) -> tuple[Tensor, Tensor, Tensor]:
        """The best of SAM's three masks, by its own estimate."""
        queries = torch.cat([self.decoder.queries, self.decoder.queries[-1:]])[None]
        (tokens,), fine, _ = self.decoder.decoded(features, self.decoder.no_feedback[None], queries, slice(6))
        best = self.quality(tokens[1:2])[:, 1:].argmax(dim=1)
        weights = torch.cat([classify(tokens[3 + n, None]) for n, classify in enumerate(self.classifiers)])[best]
        logits = (weights @ fine[0].flatten(1)).reshape(fine.shape[2:])
        return logits, self.presence(tokens[:1])[0], self.pointer(tokens[3 + best])[0]


def _turned(x: Tensor, turns: Tensor) -> Tensor:
    return x * turns[0] + x.roll(WIDTH // 2, dims=-1) * turns[1]


def _angles(side: int, like: Tensor) -> Tensor:
    """(H x W, C / 2): by how much each pair of a cell's channels is turned. Half follow x, and half y."""
    cells = torch.arange(side**2, device=like.device)
    rates = 1e4 ** -(torch.arange(WIDTH // 4, device=like.device) / (WIDTH // 4))
    return torch.cat([(cells % side)[:, None] * rates, (cells // side)[:, None] * rates], dim=1)


def _waves(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The sines and the cosines of (N,) values, (N, count) each, at rates that come in equal pairs."""
    angles = values[:, None] / 1e4 ** (torch.arange(count, device=values.device) // 2 * 2 / count)
    return angles.sin(), angles.cos()


def _places(side: int, width: int, like: Tensor) -> Tensor:
    """(H x W, width): the Transformer's sine embedding of each cell's row, and then of its column."""
    sines, cosines = _waves(2 * math.pi * (torch.arange(side, device=like.device) + 1) / side, width // 2)
    waves = torch.stack([sines[:, ::2], cosines[:, ::2]], dim=-1).flatten(1)
    return torch.cat([waves[:, None].expand(-1, side, -1), waves[None].expand(side, -1, -1)], dim=-1).flatten(0, 1)
