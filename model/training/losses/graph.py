"""The loss of the graph and separating networks, over their rounds."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from ...config import DOUBT_PRIOR
from ...geometry.links import best_successors
from ...geometry.rings import Rings
from ...inference.fields import Field
from ...inference.graph_inputs import Arrays, crop_maps, doubtful_edges, move_inputs, needs_separating, separate_inputs
from ...inference.level_sets import with_detail
from ...network.embedding import sample
from ...network.splitgcn import SplitGCN
from ...runtime.torch_runtime import as_tensors
from ..episodes import Turn
from .relinks import Truth

WITHOUT_MOTION = 0.1  # the share of crops with the motion field hidden, so that its worth can be measured
TRADE_WEIGHT = 1.5


def graph_loss(network: SplitGCN, pixels: Tensor, turn: Turn, rng: Generator) -> tuple[Tensor, float]:
    """For a batch: the loss, and the share of the field's outline error that the rounds remove."""
    size, results = pixels.shape[1], []
    for index in range(len(pixels)):
        phi, detail, motion, features = (maps[index].float().cpu().numpy() for maps in turn.field)
        field, pitch = (
            Field(phi[0], detail[0], motion, features),
            turn.prompts.extent[index].cpu().numpy() / size,
        )
        levels = with_detail(field.phi, field.detail)
        maps = crop_maps(
            field, levels, pixels[index].permute(2, 0, 1).cpu().numpy(), pitch, rng.random() > WITHOUT_MOTION
        )
        rings = Rings.on_zero_level(levels, size, network.config.spacing)
        if len(rings.sizes):
            truth = Truth((turn.target.mask[index, 0] > 0.5).cpu().numpy())
            results.append(rounds_loss(network, maps, rings, truth, rng, turn.target.miss_weight))
    if not results:
        return 0 * network.graph.shift.weight.sum(), 0.0
    losses, before, after = zip(*results, strict=True)
    return torch.stack(losses).mean(), 1 - sum(after) / sum(before)


def rounds_loss(
    network: SplitGCN, maps: Arrays, rings: Rings, truth: Truth, rng: Generator, miss_weight: float = 1.0
) -> tuple[Tensor, float, float]:
    """For one crop: the loss summed over the rounds, and the outline's error before and after them."""
    distance = torch.tensor(truth.distance, dtype=torch.float32, device=network.device)[None]
    before = float(_outline_error(distance, distance.new_tensor(rings.points), rings, miss_weight))
    loss, rounds = distance.new_zeros(()), network.config.rounds
    for index in range(rounds):
        inputs = as_tensors(move_inputs(maps, rings, index / rounds), network.device)
        moved, hidden, doubt = network.move(**inputs)
        shift, error = moved - inputs["points"], _outline_error(distance, moved, rings, miss_weight)
        roughness = (shift - shift[rings.successors]).square().sum(dim=1).mean()

        rings = rings.moved_to(moved.detach().cpu().numpy().astype(float))
        separation, rings = _separation(network, maps, rings, hidden, doubt, truth, rng)
        loss = loss + error + 0.03 * roughness + 0.05 * separation
        if not len(rings.sizes):
            break
    return loss, before, error.item()


def _separation(
    network: SplitGCN, maps: Arrays, rings: Rings, hidden: Tensor, doubt: Tensor, truth: Truth, rng: Generator
) -> tuple[Tensor, Rings]:
    """The separating network's loss in one round, and the rings for the next."""
    real = truth.real(rings) if len(rings.sizes) > 1 else np.ones(1, bool)
    trades, doubts = truth.trades(rings, real), doubt.detach().cpu().numpy()
    loss, tails = _doubt_loss(doubt, trades, rings), doubtful_edges(doubts, rings, network.config.separator_edges)
    if not trades and not needs_separating(doubts, tails, rings):
        return loss, rings

    tails, takes = _with_trades(tails, trades, rings)
    inputs = as_tensors(separate_inputs(maps, rings, tails), network.device)
    links, keep = network.separate(**inputs, hidden=hidden, doubt=doubt)
    share = np.abs(rings.areas) / np.abs(rings.areas).sum().clip(1)
    weight = keep.new_tensor(np.sqrt(share / 0.02).clip(0.1, 1))  # a speck matters little either way
    loss = loss + F.binary_cross_entropy_with_logits(keep, keep.new_tensor(real), weight, reduction="sum")
    loss = loss + _link_loss(links, takes)
    if rng.random() < 0.6:  # go on from the network's own verdict, or from the right one
        takes, real = best_successors(links.detach().cpu().numpy()), (keep > 0).cpu().numpy()
    real[rings.areas.argmax()] = True
    return loss, rings.relinked(tails, takes, real, network.config.spacing)


def _outline_error(distance: Tensor, points: Tensor, rings: Rings, miss_weight: float) -> Tensor:
    """A robust distance to the true outline, of the vertices and of the middles of the edges.

    Its gradient points along the normal: out where the truth goes on, and in where it has ended. The distance's own
    gradient would lead to the nearest outline, which in a gap or on a wire is often the one that faces the other way.
    """
    probes = torch.stack([points, (points + points[rings.successors]) / 2])
    outwards = ((probes - probes.detach()) * points.new_tensor(rings.normals)).sum(dim=-1)  # zero, but for its gradient
    inside = sample(distance, probes.detach() / distance.shape[1])[0] - outwards
    cost = torch.where(inside > 0, miss_weight, 1)
    return (cost * (((inside.square() + 0.1).sqrt() - 0.1**0.5) / 3).log1p()).mean()


def _with_trades(tails: np.ndarray, trades: list[tuple[int, int]], rings: Rings) -> tuple[np.ndarray, np.ndarray]:
    """The doubtful edges, with any true one that has none beside it, and the successor that each should take."""
    chosen, swaps, around = tails.tolist(), dict[int, int](), rings.ahead(0, -1, 1, -2, 2)
    for pair in trades:
        places = []
        for edge in pair:
            beside = [chosen.index(other) for other in around[:, edge] if other in chosen]
            if not beside:
                chosen.append(edge)
            places.append(beside[0] if beside else len(chosen) - 1)
        if not swaps.keys() & places:
            swaps |= {places[0]: places[1], places[1]: places[0]}
    return np.array(chosen, int), np.array([swaps.get(index, index) for index in range(len(chosen))], int)


def _doubt_loss(doubt: Tensor, trades: list[tuple[int, int]], rings: Rings) -> Tensor:
    target, around = np.zeros(len(doubt)), rings.ahead(-1, 0, 1)
    for edge in np.ravel(trades).astype(int):
        target[around[:, edge]] = (0.25, 0.5, 0.25)
    return F.binary_cross_entropy_with_logits(doubt + DOUBT_PRIOR, doubt.new_tensor(target), reduction="sum") / 2


def _link_loss(links: Tensor, takes: np.ndarray) -> Tensor:
    """Eq. 7 on directed links: the rare changes weigh more than the edges that stay."""
    rows = np.arange(len(takes))
    taken = links[rows.tolist(), takes.tolist()]
    return -(taken * links.new_tensor(np.where(takes == rows, 1, TRADE_WEIGHT))).sum() / 2
