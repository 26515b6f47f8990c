"""The separating network (Split-GCN, section 3.2): self-attention that decides which vertex follows which.

When two edges trade successors, one ring is cut in two, or two rings are joined. Nearly every edge is right as it
is, so attention runs over the most doubtful edges and over one token for each ring, which may drop that ring.

Axes: N vertices, M doubtful edges, R rings, C channels.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..geometry.rings import Rings
from .attention import Attention, FeedForward
from .embedding import Scene
from .field import WIDTH

STOPS = 6  # samples along a possible link
SIDESTEPS = (-7.0, 0.0, 7.0)  # crop pixels beside it
PAIR_WIDTH = 48
PRIOR = -4.0  # added to an edge's doubt, it gives the logit that the edge is false
SETTLED = -4.5  # under this logit, an edge is not worth a closer look


class Verdict(NamedTuple):
    links: Tensor  # (M, M) log-probability that edge i takes the successor of edge j; the diagonal changes nothing
    keep: Tensor  # (R,) logit that a ring is real


class EncoderLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention, self.mlp = Attention(width, width, 4), FeedForward(width, 2 * width, width)
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm1(x)
        x = x + self.attention(normed, normed, normed)
        return x + self.mlp(self.norm2(x))


class SeparatingNetwork(nn.Module):
    def __init__(self, width: int, layers: int, edges: int) -> None:
        super().__init__()
        self.edges = edges
        self.doubt = nn.Sequential(FeedForward(width, 32, 1), nn.Flatten(0))
        self.enter_edge, self.enter_ring = nn.Linear(width + 5, width), nn.Linear(width + 5, width)
        self.layers = nn.Sequential(*(EncoderLayer(width) for _ in range(layers)), nn.LayerNorm(width))
        self.ends = nn.Linear(width, 2 * PAIR_WIDTH)
        self.chord = nn.Linear(WIDTH + STOPS * len(SIDESTEPS) + 7, PAIR_WIDTH)
        self.link = nn.Sequential(nn.ReLU(), FeedForward(PAIR_WIDTH, PAIR_WIDTH, 1))
        self.keep = nn.Linear(width, 1)

    def doubtful(self, doubt: Tensor, rings: Rings) -> np.ndarray:
        """The first vertices of the edges whose `doubt` is highest, each a peak along its ring."""
        values = doubt.detach().cpu().numpy()
        peaks = np.flatnonzero(values >= values[rings.ahead(-2, -1, 1, 2)].max(axis=0))
        return peaks[np.argsort(-values[peaks], kind="stable")[: self.edges]]

    def has_work(self, doubt: Tensor, tails: np.ndarray, rings: Rings) -> bool:
        """False for a lone ring without two edges in doubt, which is the common case."""
        return len(rings.sizes) > 1 or (len(tails) > 1 and doubt[tails[1]].item() + PRIOR > SETTLED)

    def forward(self, scene: Scene, rings: Rings, features: Tensor, doubt: Tensor, tails: np.ndarray) -> Verdict:
        middles = (rings.points[tails] + rings.points[rings.ahead(1)[0, tails]]) / 2
        normals = rings.normals[tails]
        placed = scene.tensor(np.hstack([2 * middles / scene.size - 1, normals]))
        chosen = torch.from_numpy(tails).to(features.device)
        edges = self.enter_edge(torch.cat([features[chosen], doubt.detach()[chosen, None] / 3, placed], dim=1))

        average = (rings.ring == np.arange(len(rings.sizes))[:, None]) / rings.sizes[:, None]  # (R, N)
        sizes = np.abs(rings.areas) + 1
        scalars = [np.sign(rings.areas), np.log(sizes) / 4 - 2, np.log(sizes / sizes.sum()) / 3]
        summary = np.column_stack([2 * (average @ rings.points) / scene.size - 1, *scalars])
        wholes = self.enter_ring(torch.cat([scene.tensor(average) @ features, scene.tensor(summary)], dim=1))

        tokens = self.layers(torch.cat([edges, wholes])[None])[0]
        as_tail, as_head = self.ends(tokens[: len(tails)]).chunk(2, dim=1)
        chords = self.chord(_chords(scene, rings, tails, middles))
        scores = self.link(as_tail[:, None] + as_head[None] + chords)[..., 0] - 5
        scores = scores * (1 - torch.eye(len(tails), device=scores.device))
        return Verdict(scores.log_softmax(dim=1), self.keep(tokens[len(tails) :])[:, 0] + 2)


def _chords(scene: Scene, rings: Rings, tails: np.ndarray, middles: np.ndarray) -> Tensor:
    """(M, M, C): what lies along and beside the straight line from each doubtful edge to each other one."""
    span = middles[None] - middles[:, None]
    length = np.linalg.norm(span, axis=-1)
    heading = span / length.clip(1e-6)[..., None]
    stops = middles[:, None, None] + span[:, :, None] * ((np.arange(STOPS) + 0.5) / STOPS)[:, None]
    aside = (heading[..., ::-1] * (1, -1))[:, :, None, None] * np.array(SIDESTEPS)[:, None]
    features = scene.read(scene.features, scene.tensor(stops).flatten(0, 1)).mean(dim=1)
    levels = scene.read(scene.fields[:, :1], scene.tensor(stops[:, :, :, None] + aside).flatten(0, 1).flatten(1, 2))

    ring, normals = rings.ring[tails], rings.normals[tails]
    same, size = ring[:, None] == ring[None], rings.sizes[ring][:, None]
    apart = np.minimum((tails[None] - tails[:, None]) % size, (tails[:, None] - tails[None]) % size)
    shape = [np.log1p(length) / 2 - 1.5, same, same * np.log1p(apart) / 2, same * apart / size * 3, normals @ normals.T]
    shape += [(heading * normals[:, None]).sum(axis=-1), (heading * normals[None]).sum(axis=-1)]
    seen = torch.cat([features, levels[..., 0]], dim=1).unflatten(0, same.shape)
    return torch.cat([seen, scene.tensor(np.stack(shape, axis=-1))], dim=-1)
