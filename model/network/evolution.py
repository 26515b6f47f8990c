"""DELSE's level-set evolution, on (B, C, H, W) maps. The level set is positive inside, and lengths are crop pixels."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from .field import STRIDE

STEP = 5.0  # of time
BAND = 9.0  # the motion and curvature terms act this near the curve
REGULARITY = 0.2  # the regularisation term's weight in each step


def evolve(phi: Tensor, motion: Tensor, gate: Tensor, steps: int) -> Tensor:
    """`phi` after `steps` steps under the motion field V and the curvature's modulation m."""
    for _ in range(steps):
        with torch.no_grad():
            band = (1 + (math.pi * (phi / BAND).clamp(-1, 1)).cos()) / 2
            bending, evening = curvature_term(phi), regularisation_term(phi)
        phi = phi + STEP * band * (motion_term(phi, motion) + gate * bending) + REGULARITY * evening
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
    rate = torch.where(steepness < 1, (2 * steepness).sinc(), 1 - 1 / steepness)
    return _divergence(rate * slope)


def edited_motion(motion: Tensor, places: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """The motion field after a drag: along the drag's way it flows to the end, and further off it is unchanged.

    `places` is (H, W, 2), the centres of the cells.
    """
    length = (end - start).norm().clamp(min=1e-6)
    heading = (end - start) / length
    along = (places - start) @ heading
    off = (places - start - along.clamp(0, length.item())[..., None] * heading).norm(dim=-1)
    weight = (-(off / (length + STRIDE)).square()).exp()
    return motion.lerp(heading[:, None, None] * ((length - along) / STEP).clamp(-1, 1), weight)


def _gradient(values: Tensor) -> Tensor:
    """Central differences along x and then y, with mirrored borders: twice the channels."""
    padded = F.pad(values, (1, 1, 1, 1), mode="reflect")
    across, down = padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2], padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
    return torch.cat([across, down], dim=1) / (2 * STRIDE)


def _divergence(vectors: Tensor) -> Tensor:
    slopes = _gradient(vectors)
    return slopes[:, :1] + slopes[:, 3:]


def _length(vectors: Tensor) -> Tensor:
    return (vectors.square().sum(dim=1, keepdim=True) + 1e-8).sqrt()
