"""Split-GCN as published: N vertices start on a circle, and each round moves them and predicts their links.

Axes: B crops, N vertices, C channels. Points run from 0 to 1 across the crop.
"""

import math
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..config import Config
from ..geometry.links import closed_successors
from .attention import EncoderLayer
from .base import Network
from .graph import GraphBlock
from .motion import MotionBranch
from .resnet import WIDTH, Backbone, SkipEncoder, Skips

EMBEDDING_SIZE = 112
RADIUS = 0.375  # the first circle spans three quarters of the crop
CHANNELS = WIDTH + 2 + 4
SEPARATOR_WIDTH = 64


class Graph(NamedTuple):
    points: Tensor  # (B, N, 2)
    successors: Tensor  # (B, N): a permutation, whose cycles are the rings
    links: Tensor | None = None  # (B, N, N): the logit that vertex j follows vertex i

    @classmethod
    def one_ring(cls, points: Tensor) -> Self:
        return cls(points, torch.arange(points.shape[1], device=points.device).roll(-1).expand(len(points), -1))


def vertex_features(embedding: Tensor, points: Tensor, dragged: Tensor) -> Tensor:
    """Eq. 2, as (B, N, CHANNELS). `dragged` is Delta_H: zero but for a vertex that the annotator has moved."""
    seen = F.grid_sample(embedding, 2 * points[:, None] - 1, padding_mode="border", align_corners=False)
    return torch.cat([seen[:, :, 0].transpose(1, 2), 4 * points - 2, 16 * dragged], dim=-1)  # scaled to the features


class Mover(nn.Module):
    """The Graph-ResNet (Eq. 3 to 5), over each vertex's two neighbours."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.enter, self.shift = nn.Linear(CHANNELS, width), nn.Linear(width, 2)
        self.blocks = nn.ModuleList(GraphBlock(width) for _ in range(blocks))
        nn.init.zeros_(self.shift.weight)
        nn.init.zeros_(self.shift.bias)

    def forward(self, features: Tensor, graph: Graph) -> Tensor:
        points, successors = graph.points.detach(), graph.successors
        first = successors.shape[1] * torch.arange(len(points), device=points.device)[:, None]
        neighbours = (torch.stack([successors, successors.argsort(dim=1)]) + first).flatten(1)
        x = self.enter(features).relu().flatten(0, 1)
        for block in self.blocks:
            x = block(x, neighbours, neighbours)
        return points + 0.1 * self.shift(x).view_as(points)


class Separator(nn.Module):
    """Self-attention over all the vertices (Eq. 6), with sinusoidal positions, to a matrix of directed links."""

    def __init__(self, vertices: int, layers: int) -> None:
        super().__init__()
        self.enter, self.links = nn.Linear(CHANNELS, SEPARATOR_WIDTH), nn.Linear(SEPARATOR_WIDTH, vertices)
        self.layers = nn.Sequential(*(EncoderLayer(SEPARATOR_WIDTH) for _ in range(layers)))
        self.norm = nn.LayerNorm(SEPARATOR_WIDTH)

    def forward(self, features: Tensor) -> Tensor:
        count, half = features.shape[1], SEPARATOR_WIDTH // 2
        angles = torch.arange(count)[:, None] * 10000 ** (-torch.arange(half) / half)
        tokens = self.enter(features) + torch.cat([angles.sin(), angles.cos()], dim=1).to(features)
        one_ring = 4 * torch.eye(count).roll(1, dims=1) - 2  # what it says before it has learned anything
        return self.links(self.norm(self.layers(tokens))) + one_ring.to(features)


class PaperNetwork(Network):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.backbone, self.skips, self.motion = Backbone(), SkipEncoder(), MotionBranch(WIDTH)
        self.movers = nn.ModuleList(Mover(config.graph_width, config.graph_blocks) for _ in range(config.rounds))
        self.separator = Separator(config.vertices, config.separator_layers)
        self.corrector = Mover(config.graph_width, config.graph_blocks)

    def load_pretrained(self, checkpoint: dict[str, Tensor]) -> None:
        self.backbone.load_imagenet(checkpoint)

    def encode(self, pixels: Tensor) -> Skips:
        """A step."""
        return self.backbone(pixels)

    def embed_crop(self, pixels: Tensor, motion: Tensor) -> tuple[Tensor]:
        """A step: one crop, and whether the motion field is shown, to its vertex embedding."""
        return self.embed(self.backbone(pixels), bool(motion))[:1]

    def segment(self, embedding: Tensor, rounds: Tensor, separate: Tensor) -> tuple[Tensor, Tensor]:
        """A step: one crop's embedding, to the last round's (N, 2) vertices and their successors."""
        graph = self.rounds(embedding, int(rounds), bool(separate))[-1]
        return graph.points[0], graph.successors[0]

    def follow_drag(self, embedding: Tensor, points: Tensor, dragged: Tensor) -> tuple[Tensor]:
        """A step: one ring's (N, 2) vertices and Delta_H, to where they go."""
        return (self.corrected(embedding, Graph.one_ring(points[None]), dragged[None])[0],)

    def embed(self, skips: Skips, with_motion: bool) -> tuple[Tensor, Tensor]:
        """The vertex embedding F, (B, C, 112, 112), and the motion field in it."""
        features = self.skips(skips)
        motion = self.motion(features)
        both = torch.cat([features, F.instance_norm(motion) * with_motion], dim=1)
        both = both.contiguous(memory_format=torch.channels_last)
        return F.interpolate(both, (EMBEDDING_SIZE,) * 2, mode="bilinear"), motion

    def rounds(self, embedding: Tensor, count: int, separate: bool) -> list[Graph]:
        """The first circle, and the graph after each round."""
        config = self.config
        angles = torch.arange(config.vertices, device=embedding.device) * (2 * math.pi / config.vertices)
        circle = (0.5 + RADIUS * torch.stack([angles.sin(), -angles.cos()], dim=1)).expand(len(embedding), -1, -1)
        graphs, undragged = [Graph.one_ring(circle)], torch.zeros_like(circle)
        features = vertex_features(embedding, circle, undragged)
        for mover in list(self.movers)[:count]:
            graph = Graph(mover(features, graphs[-1]), graphs[-1].successors)
            features = vertex_features(embedding, graph.points.detach(), undragged)
            if separate and config.split_factor > 1:
                links = self.separator(features)
                successors = np.stack([closed_successors(scores) for scores in links.detach().cpu().numpy()])
                graph = Graph(graph.points, torch.from_numpy(successors).to(links.device), links)
            graphs.append(graph)
        return graphs

    def corrected(self, embedding: Tensor, graph: Graph, dragged: Tensor) -> Tensor:
        """Interactive inference (section 3.4): the dragged vertex lands where it was put, and the others follow."""
        moved = self.corrector(vertex_features(embedding, graph.points.detach(), dragged), graph)
        return torch.where(dragged.any(dim=-1, keepdim=True), graph.points.detach() + dragged, moved)
