"""The vertex embedding (Split-GCN, Eq. 2): what each vertex reads from the crop, in the frame of its own normal."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..geometry.rings import Rings
from .field import WIDTH, Field

FEATURE_STEPS = (-4.0, 0.0, 4.0)  # crop pixels along the normal
FIELD_STEPS = (-14.0, -8.0, -4.0, -2.0, 0.0, 2.0, 4.0, 8.0, 14.0)
COLOUR_STEPS = (-7.0, -5.0, -3.5, -2.25, -1.25, -0.4, 0.4, 1.25, 2.25, 3.5, 5.0, 7.0)
CHANNELS = WIDTH * len(FEATURE_STEPS) + 3 * len(FIELD_STEPS) + 5 * len(COLOUR_STEPS) + 10


@dataclass(frozen=True)
class Scene:
    """One crop as the graph sees it. Each map is (1, C, H, W) and covers the whole crop."""

    features: Tensor
    fields: Tensor  # the squashed level-set field, and the motion field's x and y
    pixels: Tensor
    pitch: np.ndarray  # (2,) image pixels to a crop pixel

    @classmethod
    def of(cls, field: Field, pixels: Tensor, pitch: np.ndarray, motion: bool) -> Self:
        """From a batch of one, and the crop's (S, S, 3) pixels from 0 to 255."""
        fields = torch.cat([2 * (field.phi / 5).tanh(), field.motion.tanh() * motion], dim=1)
        return cls(field.features, fields, pixels.permute(2, 0, 1)[None], pitch)

    @property
    def size(self) -> int:
        return self.pixels.shape[-1]

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.from_numpy(values.astype(np.float32)).to(self.pixels.device)

    def read(self, source: Tensor, points: Tensor) -> Tensor:
        """A map's values at (A, B, 2) points in crop pixels, as (A, B, C)."""
        grid = points[None] * (2 / self.size) - 1
        return F.grid_sample(source, grid, padding_mode="border", align_corners=False)[0].permute(1, 2, 0)


def embed(scene: Scene, rings: Rings, progress: float) -> Tensor:
    """(N, CHANNELS) for the N vertices. `progress` runs from 0 to 1 over the rounds."""
    points, normals = scene.tensor(rings.points)[:, None], scene.tensor(rings.normals)[:, None]

    def profile(source: Tensor, steps: tuple[float, ...]) -> Tensor:
        return scene.read(source, points + normals * points.new_tensor(steps)[:, None])

    fields = profile(scene.fields, FIELD_STEPS)
    outwards = (fields[..., 1:] * normals).sum(dim=-1)
    sideways = fields[..., 1] * normals[..., 1] - fields[..., 2] * normals[..., 0]

    colours = profile(scene.pixels, COLOUR_STEPS)
    colours = colours - colours.mean(dim=1, keepdim=True)
    contrast = colours.square().mean(dim=(1, 2), keepdim=True).sqrt() + 4
    colours = colours / contrast
    edges = colours.diff(dim=1).square().sum(dim=-1).sqrt()
    inner = (colours * F.normalize(colours[:, 1:4].sum(1) - colours[:, -4:-1].sum(1), dim=-1)[:, None]).sum(dim=-1)

    seen = [profile(scene.features, FEATURE_STEPS).flatten(1), fields[..., 0], outwards, sideways]
    seen += [colours.flatten(1), edges, inner, (contrast[:, 0] / 16).log()]
    return torch.cat([*seen, scene.tensor(_geometry(scene, rings, progress))], dim=1)


def _geometry(scene: Scene, rings: Rings, progress: float) -> np.ndarray:
    """(N, 10): where each vertex is, how its ring bends there, and at what scale."""
    around = rings.points[rings.ahead(1, 2, 4, -1, -2, -4)] - rings.points
    bends = ((around[:3] + around[3:]) * rings.normals).sum(axis=-1).T / (2, 6, 16)
    to_border = np.minimum(rings.points, scene.size - rings.points).min(axis=1)
    areas = rings.areas[rings.ring]
    pitch = np.hypot(*(rings.normals * scene.pitch).T).clip(0.02, 2)
    scalars = [np.exp(-to_border / 2), np.sign(areas), np.log1p(np.abs(areas)) / 4 - 2, np.log(pitch) + 1]
    return np.column_stack([2 * rings.points / scene.size - 1, bends, *scalars, np.full(len(areas), progress)])
