"""DELSE's level-set evolution, on (B, C, H, W) maps. The level set is positive inside, and lengths are crop pixels."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from ..config import STRIDE, TIME_STEP

BAND = 9.0  # the motion and curvature terms act this near the curve
REGULARITY = 0.2  # the regularisation term's weight in each step


def evolve(phi: Tensor, motion: Tensor, gate: Tensor, steps: int) -> Tensor:
    """`phi` after `steps` steps under the motion field V and the curvature's modulation m."""
    for _ in range(steps):
        fixed = phi.detach()  # no gradient flows through the band, the curvature or the regulariser
        band = (1 + (math.pi * (fixed / BAND).clamp(-1, 1)).cos()) / 2
        bending, evening = curvature_term(fixed), regularisation_term(fixed)
        phi = phi + TIME_STEP * band * (motion_term(phi, motion) + gate * bending) + REGULARITY * evening
    return phi


def motion_term(phi: Tensor, motion: Tensor) -> Tensor:
    """-<V, grad phi>: the curve drifts along V."""
    return -(motion * _gradient(phi)).sum(dim=1, keepdim=True)


def curvature_term(phi: Tensor) -> Tensor:
    """|grad phi| div(grad phi / |grad phi|): the curve straightens."""
    slope = _gradient(phi)
    steepness = _length(slope)
    return steepness * _divergence(slope / steepness)


def regularisation_term(phi: Tensor) -> Tensor:
    """div(p'(s) grad phi / s) for s = |grad phi|, where p has its wells at 0 and 1: slopes tend to one of those."""
    slope = _gradient(phi)
    steepness = _length(slope)
    angle = 2 * math.pi * steepness
    rate = torch.where(steepness < 1, angle.sin() / angle, 1 - 1 / steepness)
    return _divergence(rate * slope)


def _gradient(values: Tensor) -> Tensor:
    """Central differences along x and then y, with mirrored borders: twice the channels."""
    padded = F.pad(values, (1, 1, 1, 1), mode="reflect")
    across, down = padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2], padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
    return torch.cat([across, down], dim=1) / (2 * STRIDE)


def _divergence(vectors: Tensor) -> Tensor:
    slopes = _gradient(vectors)
    return slopes[:, :1] + slopes[:, 3:]


def _length(vectors: Tensor) -> Tensor:
    return vectors.square().sum(dim=1, keepdim=True).clamp(min=1e-8).sqrt()  # the exporter would drop so small a sum
