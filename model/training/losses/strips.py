"""The loss of the graph's fine stage. Axes: B pictures, N vertices, S samples."""

import torch
from torch import Tensor

from ...network.strips import offsets

BLUR = 0.6  # samples: of the wanted distribution about the true outline
UNSEEN_WEIGHT = 0.1  # of a vertex whose strip the true outline does not cross. It should stay where it is


def strip_loss(logits: Tensor, truth: Tensor, counts: Tensor) -> tuple[Tensor, float]:
    """The loss, and the share of the vertices that end within a sample of the outline.

    `truth` is (B, N, S), the object's share of each sample. `counts` is (B, N), and 0 for the rings' overlaps.
    """
    places = torch.arange(logits.shape[-1], device=logits.device) - (logits.shape[-1] - 1) / 2
    inner, outer = truth[..., :-1], truth[..., 1:]
    crossings = places[:-1] + (inner - 0.5) / (inner - outer).clamp(min=1e-6)
    gap, nearest = torch.where((inner >= 0.5) & (outer < 0.5), crossings.abs(), torch.inf).min(dim=-1, keepdim=True)
    wanted = torch.where(gap.isfinite(), crossings.gather(-1, nearest), 0)
    weight = counts * torch.where(gap[..., 0].isfinite(), 1, UNSEEN_WEIGHT)

    entropy = -((-0.5 * ((places - wanted) / BLUR) ** 2).softmax(dim=-1) * logits.log_softmax(dim=-1)).sum(dim=-1)
    error = (offsets(logits) - wanted[..., 0]).abs()
    loss = 0.5 * entropy + (0.3 + error).log()  # far misses cost little more than near ones: labels have them too
    return (weight * loss).sum() / weight.sum(), float((weight * (error < 1)).sum() / weight.sum())
