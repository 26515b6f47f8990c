"""The paper's own network: its truth and its four losses (Split-GCN, sections 3.3 and 3.4)."""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional as F

from ...geometry.rings import Rings, evenly_spaced
from ...network.paper import Graph, PaperNetwork
from ...network.resnet import Skips
from .motion import motion_loss, motion_target

LEAST_PART = 0.02  # of the object's area
WEIGHTS = {"points": 10.0, "links": 3.0, "motion": 3.0}  # the paper gives none


def paper_loss(network: PaperNetwork, skips: Skips, masks: np.ndarray) -> tuple[Tensor, float]:
    """The losses of every round and of one correction; and the last round's mean distance to the truth, in %."""
    config = network.config
    embedding, motion = network.embed(skips, config.motion)
    truths = [true_rings(mask, config.vertices, config.split_factor) for mask in masks]
    successors = torch.tensor(np.stack([truth.successors for truth in truths]), device=motion.device)
    loss, graphs = motion.new_zeros(()), network.rounds(embedding, config.rounds, config.separate)[1:]
    for graph in graphs:
        targets = matched(graph.points, truths)
        loss = loss + WEIGHTS["points"] * point_losses(graph.points, targets)
        if graph.links is not None:
            loss = loss + WEIGHTS["links"] * separating_loss(graph.links, successors)

    errors = targets - graph.points.detach()
    dragged = errors * F.one_hot(errors.abs().sum(dim=-1).argmax(dim=1), config.vertices)[..., None]
    corrected = network.corrected(embedding, Graph(graph.points, successors), dragged)
    loss = loss + WEIGHTS["points"] * point_losses(corrected, targets)
    if config.motion:
        target = motion.new_tensor(np.stack([motion_target(mask, motion.shape[-1], thickened=True) for mask in masks]))
        loss = loss + WEIGHTS["motion"] * motion_loss(motion, target, torch.ones_like(target[:, 0]))
    return loss, 100 * float(errors.norm(dim=-1).mean())


def true_rings(mask: np.ndarray, vertices: int, split_factor: int) -> Rings:
    """The largest parts, at most `split_factor`, as equal blocks of vertices; the last takes the remainder."""
    outline = Rings.on_zero_level(mask - 0.5, 1, 2 / len(mask))  # largest first
    parts = [ring for ring, area in zip(outline.each(), outline.areas, strict=True) if area >= LEAST_PART * mask.mean()]
    parts = parts[:split_factor] or outline.each()[:1]
    sizes = np.diff([*range(0, len(parts) * (vertices // len(parts)), vertices // len(parts)), vertices])
    return Rings.of(list(map(evenly_spaced, parts, sizes)))


def matched(points: Tensor, truths: list[Rings]) -> Tensor:
    """For each predicted vertex its true place, as Eq. 8 pairs them, with a cyclic shift for each block.

    Parts go to blocks by cost. Odd blocks run clockwise and even ones anticlockwise.
    """
    found = []
    for predicted, truth in zip(points.detach().cpu().numpy(), truths, strict=True):
        options = [
            [_best_shift(block, evenly_spaced(part, len(block))[:: -1 if number % 2 else 1]) for part in truth.each()]
            for number, block in enumerate(Rings(predicted, truth.sizes).each())
        ]
        blocks, parts = linear_sum_assignment([[cost for cost, _ in row] for row in options])
        found.append(np.vstack([options[block][part][1] for block, part in zip(blocks, parts, strict=True)]))
    return points.new_tensor(np.stack(found))


def point_losses(points: Tensor, targets: Tensor) -> Tensor:
    """Eq. 8 and Eq. 9, for each vertex: the L1 and the L2 distance to its matched place."""
    offsets = points - targets
    return (offsets.abs().sum(dim=-1) + (offsets.square().sum(dim=-1) + 1e-8).sqrt()).mean()


def separating_loss(links: Tensor, successors: Tensor) -> Tensor:
    """Eq. 7, for each vertex. Beta is the share of pairs that are not linked."""
    linked, beta = F.one_hot(successors, links.shape[-1]).float(), 1 - 1 / links.shape[-1]
    weight = beta * linked + (1 - beta) * (1 - linked)
    return F.binary_cross_entropy_with_logits(links, linked, weight, reduction="none").sum(dim=-1).mean()


def _best_shift(block: np.ndarray, ring: np.ndarray) -> tuple[float, np.ndarray]:
    shifted = ring[np.add.outer(np.arange(len(ring)), np.arange(len(ring))) % len(ring)]
    costs = np.abs(shifted - block).sum(axis=(1, 2))
    return costs.min(), shifted[costs.argmin()]
