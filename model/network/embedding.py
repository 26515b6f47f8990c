"""The vertex embedding (Split-GCN, Eq. 2): what each vertex reads from the crop, along its own normal.

Axes: N vertices, T samples along a normal, H x W cells, C channels; S is the crop's side. Lengths are crop pixels.
The vertices stay on the last axis until the end, since ONNX Runtime is slow along a short one.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from .field import WIDTH

FEATURE_OFFSETS = (-4.0, 0.0, 4.0)  # along the normal, from inside the object to outside
FIELD_OFFSETS = (-14.0, -8.0, -4.0, -2.0, 0.0, 2.0, 4.0, 8.0, 14.0)
COLOUR_OFFSETS = (-7.0, -5.0, -3.5, -2.25, -1.25, -0.4, 0.4, 1.25, 2.25, 3.5, 5.0, 7.0)
CHANNELS = WIDTH * len(FEATURE_OFFSETS) + 3 * len(FIELD_OFFSETS) + 5 * len(COLOUR_OFFSETS) + 10


class Maps(NamedTuple):
    """One crop as the graph sees it. Each map covers the whole crop, at its own resolution."""

    features: Tensor  # (WIDTH, H, W), the field network's
    levels: Tensor  # (1, H, W): the level set, squashed to within 2 of zero
    motion: Tensor  # (2, H, W): the motion field, squashed to within 1
    pixels: Tensor  # (3, S, S), from 0 to 255
    window: Tensor  # (3,): S, then how many image pixels one crop pixel spans along x and along y


class Vertices(NamedTuple):
    """Closed rings, one after another."""

    points: Tensor  # (N, 2)
    normals: Tensor  # (N, 2): unit vectors that point out of the object
    first: Tensor  # (N,): the index at which the vertex's ring starts
    length: Tensor  # (N,): how many vertices that ring has
    area: Tensor  # (N,): that ring's area, negative for a hole

    def ahead(self, *steps: int) -> Tensor:
        """(steps, N): the index of the vertex so far along the ring from each vertex."""
        place = torch.arange(self.points.shape[0], device=self.points.device) - self.first
        return self.first + (place + self.first.new_tensor(steps)[:, None]) % self.length


def embed(maps: Maps, vertices: Vertices, progress: Tensor) -> Tensor:
    """(N, CHANNELS). `progress`, (1,), runs from 0 to 1 over the rounds."""
    points, normals = vertices.points.flatten() / maps.window[0], vertices.normals.flatten() / maps.window[0]

    def profile(values: Tensor, offsets: tuple[float, ...]) -> Tensor:
        places = points + normals * points.new_tensor(offsets)[:, None]  # (T, 2 N)
        return sample(values, places.unflatten(1, (-1, 2)))  # (C, T, N)

    features = profile(maps.features, FEATURE_OFFSETS).transpose(0, 1).flatten(0, 1)
    levels = profile(maps.levels, FIELD_OFFSETS)[0]
    motion = _motion_features(profile(maps.motion, FIELD_OFFSETS), vertices.normals)
    colours = _colour_features(profile(maps.pixels, COLOUR_OFFSETS))
    return torch.cat([features, levels, motion, colours, _geometry(maps, vertices, progress)]).T


def sample(values: Tensor, points: Tensor) -> Tensor:
    """A (C, H, W) map at (A, B, 2) points from 0 to 1, interpolated bilinearly: (C, A, B)."""
    return F.grid_sample(values[None], 2 * points[None] - 1, padding_mode="border", align_corners=False)[0]


def _motion_features(motion: Tensor, normals: Tensor) -> Tensor:
    """(2 T, N): the (2, T, N) motion vectors, as their components outwards and sideways."""
    (x, y), (normal_x, normal_y) = motion.unbind(), normals.T.unbind()
    return torch.cat([x * normal_x + y * normal_y, x * normal_y - y * normal_x])


def _colour_features(colours: Tensor) -> Tensor:
    """(5 T, N): where along the (3, T, N) colours an edge lies, whatever their brightness and contrast."""
    colours = colours - colours.mean(dim=1, keepdim=True)
    contrast = (colours * colours).flatten(0, 1).mean(dim=0, keepdim=True).sqrt() + 4  # (1, N)
    colours = colours / contrast
    edges = _length(colours[:, 1:] - colours[:, :-1])  # (T - 1, N)
    inside_minus_outside = colours[:, 1:4].sum(dim=1, keepdim=True) - colours[:, -4:-1].sum(dim=1, keepdim=True)
    like_inside = (colours * inside_minus_outside).sum(dim=0) / _length(inside_minus_outside).clamp(min=1e-12)  # (T, N)
    return torch.cat([colours.transpose(0, 1).flatten(0, 1), edges, like_inside, (contrast / 16).log()])


def _geometry(maps: Maps, vertices: Vertices, progress: Tensor) -> Tensor:
    """(10, N): where each vertex is, how its ring bends there, and at what scale."""
    points, normals, size = vertices.points.T, vertices.normals.T, maps.window[0]  # (2, N)
    neighbours = points.index_select(1, vertices.ahead(1, 2, 4, -1, -2, -4).flatten()).unflatten(1, (6, -1))
    offsets = neighbours[:, :3] + neighbours[:, 3:] - 2 * points[:, None]  # (2, 3, N)
    bends = (offsets * normals[:, None]).sum(dim=0) / points.new_tensor([[2], [6], [16]])
    near_border = (-torch.minimum(points, size - points).amin(dim=0) / 2).clamp(min=-30.0).exp()
    ring_size = vertices.area.abs().log1p() / 4 - 2
    pitch = _length(normals * maps.window[1:, None]).clamp(0.02, 2.0)  # along the normal
    scalars = [near_border, vertices.area.sign(), ring_size, pitch.log() + 1, progress.expand_as(pitch)]
    return torch.cat([2 * points / size - 1, bends, torch.stack(scalars)])


def _length(vectors: Tensor) -> Tensor:
    """Along the first axis."""
    return (vectors * vectors).sum(dim=0).sqrt()
