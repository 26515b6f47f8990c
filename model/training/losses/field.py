"""The field network's loss: the mask, obedience to clicks, and the motion field's angle."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...config import Config
from ...geometry.masks import holes
from ...network.field import Field, level_set
from .motion import motion_loss, motion_target

# What a missed pixel costs against an extra one in a small crop. People outline small objects generously, while
# shrunken and model-labelled examples are tight.
MISS_WEIGHT = 1.9


@dataclass(frozen=True)
class Target:
    """A batch's true masks, and what the losses derive from them."""

    mask: Tensor  # (B, 1, S, S), from 0 to 1
    small_miss_weight: float = MISS_WEIGHT

    @property
    def miss_weight(self) -> float:
        return self.small_miss_weight if self.mask.shape[-1] <= Config.small_crop else 1.0

    @cached_property
    def half(self) -> Tensor:
        """(B, 1, S/2, S/2), the level set's grid."""
        return F.avg_pool2d(self.mask, 2)

    @cached_property
    def inside(self) -> np.ndarray:
        """(B, S/2, S/2) booleans."""
        return (self.half[:, 0] > 0.5).cpu().numpy()

    @cached_property
    def weight(self) -> Tensor:
        """Of each place in the cross-entropy."""
        emphasis = self.mask.new_tensor(np.stack([_emphasis(mask) for mask in self.inside]))[:, None]
        return emphasis * (1 + (self.miss_weight - 1) * self.half)

    @cached_property
    def motion(self) -> tuple[Tensor, Tensor]:
        """The true motion field, and a weight that is high near the outline."""
        cells = F.avg_pool2d(self.half, 2)
        vectors = cells.new_tensor(np.stack([motion_target(mask, cells.shape[-1]) for mask in self.inside]))
        nearby = cells.new_tensor(np.stack([cv2.blur(mask, (9, 9)) for mask in cells[:, 0].cpu().numpy()]))
        return vectors, 0.01 + nearby * (1 - nearby)


def field_loss(field: Field, clicks: Tensor, target: Target) -> tuple[Tensor, float]:
    """The loss, and the mean IoU for the log."""
    logits = level_set(field.phi, field.detail)
    loss, score = mask_loss(logits, target)
    loss = (
        loss + 0.01 * F.avg_pool2d(field.detail, 2).square().mean()
    )  # phi alone, which is fed back, stays a fair mask
    if clicks.shape[1]:
        at_clicks = F.grid_sample(logits, 2 * clicks[:, None, :, :2] - 1, padding_mode="border", align_corners=False)
        loss = loss + 0.05 * F.softplus(1 - at_clicks[:, 0, 0] * clicks[..., 2]).mean()
    return loss + 0.05 * motion_loss(field.motion, *target.motion), score


def mask_loss(logits: Tensor, target: Target) -> tuple[Tensor, float]:
    """Cross-entropy and soft IoU of (B, 1, S/2, S/2) logits; and their mean IoU."""
    truth, chance, axes, miss = target.half, logits.sigmoid(), (1, 2, 3), target.miss_weight
    entropy = F.binary_cross_entropy_with_logits(logits, truth, target.weight, reduction="none").mean(axes)
    overlap = (chance * truth).sum(axes)
    missed, extra = truth.sum(axes) - overlap, chance.sum(axes) - overlap
    union = overlap + (miss * missed + extra) / miss**0.5
    loss = (entropy / (truth.mean(axes) + 0.15) + 1 - overlap / (union + 1)).mean()
    answer, inside = logits > 0, truth > 0.5
    return loss, float(torch.mean((answer & inside).sum(axes) / (answer | inside).sum(axes).clamp(min=1)))


def _emphasis(mask: np.ndarray) -> np.ndarray:
    """Extra weight for holes, small parts and narrow gaps between parts: few pixels, but they decide the count."""
    weight = np.where(holes(mask), np.float32(1.5), np.float32(1))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    if count > 2:
        areas = stats[:, cv2.CC_STAT_AREA]
        reach = np.ones((len(mask) // 20 * 2 + 1,) * 2, np.uint8)
        parts = [label for label in range(1, count) if areas[label] > 0.015 * mask.sum()]
        near = sum(cv2.dilate((labels == label).view(np.uint8), reach) for label in parts)
        weight[(near > 1) & ~mask] = 2.5
        weight[mask & (areas[labels] < 0.15 * mask.sum())] = 2
    return weight
