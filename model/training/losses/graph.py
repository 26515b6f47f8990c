"""Teaching the graph and separating networks to mend the field network's real mistakes."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...geometry.rings import Rings, best_successors
from ...network.embedding import Scene
from ...network.field import Field
from ...network.separator import PRIOR
from ...network.splitgcn import SplitGCN
from ..datasets.encoded import Store, load_batch
from .field import GENEROSITY, attempts, miss_cost
from .relinks import Truth

WITHOUT_MOTION = 0.1  # the share of crops with the motion field hidden, so that its worth can be measured
TRADE_WEIGHT = 1.5


def graph_losses(
    network: SplitGCN, store: Store, rng: np.random.Generator, generosity: float
) -> Iterator[tuple[Tensor, float]]:
    """For batch after batch: the loss, and the share of the field's outline error that the rounds remove."""
    source = attempts(network.field, store, rng)
    while True:
        with torch.no_grad():
            attempt = next(source)
        (pixels,) = load_batch(attempt.episode.files, ["pixels"], attempt.cover.device)
        results = []
        for index, size in enumerate([len(crop) for crop in pixels]):
            field = Field(*(maps[index : index + 1] for maps in attempt.field))
            pitch = attempt.extent[index].cpu().numpy() / size
            scene = Scene.of(field, pixels[index], pitch, motion=rng.random() > WITHOUT_MOTION)
            rings = Rings.on_zero_level(field.phi[0, 0].cpu().numpy(), size, network.config.spacing)
            truth = Truth((attempt.cover[index, 0] > 0.5).cpu().numpy())
            if len(rings.sizes):
                results.append(rounds_loss(network, scene, rings, truth, rng, generosity))
        if results:
            losses, before, after = zip(*results, strict=True)
            yield torch.stack(losses).mean(), 1 - sum(after) / sum(before)


def rounds_loss(
    network: SplitGCN,
    scene: Scene,
    rings: Rings,
    truth: Truth,
    rng: np.random.Generator,
    generosity: float = GENEROSITY,
) -> tuple[Tensor, float, float]:
    """The loss summed over the rounds, and the outline's error before and after them."""
    config, depth = network.config, scene.tensor(truth.depth)[None, None]
    before = float(_outline_error(scene, depth, scene.tensor(rings.points), rings, generosity))
    loss = depth.new_zeros(())
    for index in range(config.rounds):
        moved = network.graph(scene, rings, index / config.rounds)
        shift = moved.points - scene.tensor(rings.points)
        error = _outline_error(scene, depth, moved.points, rings, generosity)
        loss = loss + error + 0.03 * (shift - shift[rings.ahead(1)[0]]).square().sum(dim=1).mean()

        rings = Rings(moved.points.detach().cpu().numpy().astype(float), rings.sizes)
        separation, rings = _separation(network, scene, rings, moved.features, truth, rng)
        loss = loss + 0.05 * separation
        if not len(rings.sizes):
            break
    return loss, before, error.item()


def _separation(
    network: SplitGCN, scene: Scene, rings: Rings, features: Tensor, truth: Truth, rng: np.random.Generator
) -> tuple[Tensor, Rings]:
    """The separating network's loss in one round, and the rings for the next."""
    real = truth.real(rings) if len(rings.sizes) > 1 else np.ones(1, bool)
    trades = truth.trades(rings, real)
    doubt = network.separator.doubt(features)
    loss, tails = _doubt_loss(doubt, trades, rings), network.separator.doubtful(doubt, rings)
    if not trades and not network.separator.has_work(doubt, tails, rings):
        return loss, rings

    tails, takes = _with_trades(tails, trades, rings)
    verdict = network.separator(scene, rings, features, doubt, tails)
    share = np.abs(rings.areas) / np.abs(rings.areas).sum().clip(1)
    weight = scene.tensor(np.sqrt(share / 0.02).clip(0.1, 1))  # a speck matters little either way
    loss = loss + F.binary_cross_entropy_with_logits(verdict.keep, scene.tensor(real), weight, reduction="sum")
    loss = loss + _link_loss(verdict.links, takes)
    if rng.random() < 0.6:  # go on from the network's own verdict, or from the right one
        takes, real = best_successors(verdict.links.detach().cpu().numpy()), (verdict.keep > 0).cpu().numpy()
    real[rings.areas.argmax()] = True
    return loss, rings.relinked(tails, takes, real, network.config.spacing)


def _outline_error(scene: Scene, depth: Tensor, points: Tensor, rings: Rings, generosity: float) -> Tensor:
    """A robust distance to the true outline, of the vertices and of the middles of the edges."""
    probes = torch.stack([points, (points + points[rings.ahead(1)[0]]) / 2])
    inside = scene.read(depth, probes)
    cost = torch.where(inside > 0, miss_cost(scene.size, generosity), 1)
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
    return F.binary_cross_entropy_with_logits(doubt + PRIOR, doubt.new_tensor(target), reduction="sum") / 2


def _link_loss(links: Tensor, takes: np.ndarray) -> Tensor:
    """Eq. 7 on directed links: the rare changes weigh more than the edges that stay."""
    rows = np.arange(len(takes))
    return -(links[rows, takes] * links.new_tensor(np.where(takes == rows, 1, TRADE_WEIGHT))).sum() / 2
