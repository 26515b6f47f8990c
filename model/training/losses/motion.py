"""The motion branch's target and loss (Split-GCN, Eq. 1 and 10)."""

import cv2
import numpy as np
import torch
from torch import Tensor

from ...geometry.raster import distance_inside


def motion_target(mask: np.ndarray, cells: int, thickened: bool = False) -> np.ndarray:
    """Eq. 1 on a grid of `cells` x `cells`, as (2, cells, cells): downhill on the distance to the mask's outline.

    A vector is short where the outline passes through its cell, or where two outlines are equally near.
    The paper's outline is `thickened` by a 9 x 9 Gaussian filter.
    """
    distance = np.minimum(distance_inside(mask) + distance_inside(~mask), len(mask))
    slopes = np.gradient(cv2.GaussianBlur(distance, (9, 9), 0) if thickened else distance)[::-1]
    return -np.stack([cv2.resize(slope, (cells, cells), interpolation=cv2.INTER_AREA) for slope in slopes])


def motion_loss(motion: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """Eq. 10: the mean squared angle between two (B, 2, H, W) fields, under a (B, H, W) weight."""
    length = target.square().sum(dim=1).sqrt()
    unit = motion * (motion.square().sum(dim=1, keepdim=True) + 1e-2).rsqrt()
    angle = torch.acos(((unit * target).sum(dim=1) / length.clamp(min=1e-3)).clamp(-0.999, 0.999))
    return (angle.square() * weight * length).sum() / (weight * length).sum().clamp(min=1)
