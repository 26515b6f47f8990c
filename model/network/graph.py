"""The Graph-ResNet that moves vertices (Split-GCN, Eq. 3 to 5). Axes: N vertices, C channels."""

import torch
from torch import Tensor, nn

from .embedding import CHANNELS, Maps, Vertices, embed


class GraphConvolution(nn.Module):
    """One weight matrix for a vertex and another for the sum of its two neighbours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.both = nn.Linear(2 * width, width)

    def forward(self, x: Tensor, neighbours: Tensor) -> Tensor:
        return self.both(torch.cat([x, x.index_select(0, neighbours[0]) + x.index_select(0, neighbours[1])], dim=1))


class GraphBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = GraphConvolution(width), GraphConvolution(width)

    def forward(self, x: Tensor, near: Tensor, far: Tensor) -> Tensor:
        return (x + self.second(self.first(x, near).relu(), far)).relu()


class GraphNetwork(nn.Module):
    """Later blocks take their neighbours from further along the ring, which gives each vertex a wide view."""

    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        self.enter = nn.Sequential(nn.Linear(CHANNELS, 2 * width), nn.ReLU(), nn.Linear(2 * width, width), nn.ReLU())
        self.blocks = nn.ModuleList(GraphBlock(width) for _ in range(blocks))
        self.shift = nn.Linear(width, 2, bias=False)  # along the normal, and along the ring
        nn.init.zeros_(self.shift.weight)
        self.steps = [sign * gap for block in range(blocks) for gap in (block + 1, 2**block) for sign in (-1, 1)]

    def forward(self, maps: Maps, vertices: Vertices, progress: Tensor) -> tuple[Tensor, Tensor]:
        """The moved vertices, (N, 2) in crop pixels, and their hidden features, (N, C)."""
        x = self.enter(embed(maps, vertices, progress))
        neighbours = vertices.ahead(*self.steps).unflatten(0, (-1, 2, 2))  # (blocks, near or far, behind or ahead, N)
        for block, (near, far) in zip(self.blocks, neighbours, strict=True):
            x = block(x, near, far)
        outwards, along = self.shift(x).chunk(2, dim=1)
        tangents = torch.stack([-vertices.normals[:, 1], vertices.normals[:, 0]], dim=1)
        moved = vertices.points + outwards * vertices.normals + along.tanh() * tangents
        return torch.minimum(moved.relu(), maps.window[0]), x
