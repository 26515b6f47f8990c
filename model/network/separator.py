"""The separating network (Split-GCN, section 3.2): self-attention that decides which vertex follows which.

When two edges trade successors, one ring is cut in two, or two rings are joined. Nearly every edge is right as it
is, so attention runs over the most doubtful edges and over one token for each ring, which may drop that ring.

Axes: N vertices, M doubtful edges, R rings, C channels. Lengths are crop pixels.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .attention import EncoderLayer, FeedForward
from .embedding import sample
from .field import WIDTH

STOPS = 6  # samples along a possible link
SIDESTEPS = (-7.0, 0.0, 7.0)  # and beside it
PAIR_WIDTH = 48


class Candidates(NamedTuple):
    """The doubtful edges, and the rings."""

    tails: Tensor  # (M,): each edge's first vertex
    middles: Tensor  # (M, 2)
    normals: Tensor  # (M, 2)
    along_ring: Tensor  # (M, M, 3): whether two edges share a ring, and two measures of how far apart they are on it
    ring_means: Tensor  # (R, N): the weights that average over each ring's vertices
    ring_shapes: Tensor  # (R, 5): each ring's centre, whether it is a hole, and two measures of its area


class Verdict(NamedTuple):
    links: Tensor  # (M, M) log-probability that edge i takes the successor of edge j; the diagonal changes nothing
    keep: Tensor  # (R,) logit that a ring is real


class SeparatingNetwork(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.doubt = nn.Sequential(FeedForward(width, 32, 1), nn.Flatten(0))
        self.enter_edge, self.enter_ring = nn.Linear(width + 5, width), nn.Linear(width + 5, width)
        self.layers = nn.Sequential(*(EncoderLayer(width) for _ in range(layers)), nn.LayerNorm(width))
        self.ends = nn.Linear(width, 2 * PAIR_WIDTH)
        self.chord = nn.Linear(WIDTH + STOPS * len(SIDESTEPS) + 7, PAIR_WIDTH)
        self.link = nn.Sequential(nn.ReLU(), FeedForward(PAIR_WIDTH, PAIR_WIDTH, 1))
        self.keep = nn.Linear(width, 1)

    def forward(
        self, features: Tensor, levels: Tensor, size: Tensor, hidden: Tensor, doubt: Tensor, candidates: Candidates
    ) -> Verdict:
        """`features` and `levels` are of the `Maps`. `hidden`, (N, C), and `doubt`, (N,), are the graph network's."""
        tails, count = candidates.tails, candidates.tails.shape[0]
        edges = [F.embedding(tails, hidden), F.embedding(tails, doubt.detach()[:, None]) / 3]
        edges += [2 * candidates.middles / size - 1, candidates.normals]
        rings = [candidates.ring_means @ hidden, candidates.ring_shapes]
        tokens = torch.cat([self.enter_edge(torch.cat(edges, dim=1)), self.enter_ring(torch.cat(rings, dim=1))])
        tokens = self.layers(tokens[None])[0]  # (M + R, C)

        as_tail, as_head = self.ends(tokens[:count]).chunk(2, dim=1)
        chords = self.chord(_chord_features(features, levels, size, candidates))
        scores = self.link(as_tail[:, None] + as_head[None] + chords)[..., 0] - 5  # (M, M)
        scores = scores * (tails[:, None] != tails[None])  # keeping its own successor scores zero
        return Verdict(scores.log_softmax(dim=1), self.keep(tokens[count:])[:, 0] + 2)


def _chord_features(features: Tensor, levels: Tensor, size: Tensor, candidates: Candidates) -> Tensor:
    """(M, M, C): what lies along and beside the straight line from each doubtful edge to each other one."""
    middles, normals = candidates.middles, candidates.normals
    span = middles[None] - middles[:, None]  # (M, M, 2)
    length = span.square().sum(dim=-1, keepdim=True).sqrt()
    heading = span / length.clamp(min=1e-6)
    sideways = torch.stack([heading[..., 1], -heading[..., 0]], dim=-1)

    shares = (torch.arange(STOPS, device=span.device)[:, None] + 0.5) / STOPS
    stops = (middles[:, None, None] + span[:, :, None] * shares).flatten(0, 1)  # (M M, STOPS, 2)
    beside = stops[:, :, None] + sideways.flatten(0, 1)[:, None, None] * span.new_tensor(SIDESTEPS)[:, None]
    on_the_way = sample(features, stops / size).mean(dim=2).T  # (M M, WIDTH)
    around = sample(levels, beside.flatten(1, 2) / size)[0]  # (M M, STOPS x SIDESTEPS)
    seen = torch.cat([on_the_way, around], dim=1).unflatten(0, span.shape[:2])

    angles = [normals @ normals.T, (heading * normals[:, None]).sum(dim=-1), (heading * normals[None]).sum(dim=-1)]
    return torch.cat([seen, length.log1p() / 2 - 1.5, candidates.along_ring, torch.stack(angles, dim=-1)], dim=-1)
