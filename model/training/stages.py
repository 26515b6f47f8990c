"""The stages that train what comes after the encoder, from encoded crops."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from ..data.instance import Instance
from ..network.base import FieldModel
from ..network.decoder import Prompts
from ..network.delse import Delse
from ..network.encoder import Features
from ..network.field import Field
from ..network.splitgcn import SplitGCN
from ..runtime.interface import Step
from .datasets.augment import Example
from .datasets.encoded import LEVELS, EncodedCrops
from .episodes import Batch, Turn, box_episode, extreme_points_episode, tuning_episode
from .loop import Budget, optimise, progress
from .losses.delse import delse_loss
from .losses.field import MISS_WEIGHT, field_loss
from .losses.graph import graph_loss
from .precision import mixed_precision

OPEN_EPISODES = 12  # that take turns, so that neighbouring steps see different crops
REHEARSAL = 150  # DELSE's first steps, in which the true level set, shifted, evolves in place of the predicted one


@dataclass(frozen=True)
class PaperSchedule:
    """The paper's training, unless the user shortens it."""

    epochs: int = 150
    batch: int = 24
    learning_rate: float = 1e-4
    frozen_backbone: bool = False


@dataclass(frozen=True)
class Stage:
    """What a stage is given, beside its network."""

    crops: EncodedCrops
    budget: Budget | None  # None leaves the length to the paper's schedule
    checkpoint: Path
    seed: int = 0
    miss_weight: float = MISS_WEIGHT
    learning_rate_scale: float = 1.0
    instances: list[Instance] = field(default_factory=list)  # for the paper's network, where there are no crops
    paper: PaperSchedule = field(default_factory=PaperSchedule)

    def rng(self, stream: int) -> np.random.Generator:
        """A resumed stage gets other choices than it began with."""
        return np.random.default_rng([self.seed, stream, progress(self.checkpoint)[1]])


def add_crops(crops: EncodedCrops, source: Dataset[Example], encode: Step, encoder_digest: str, budget: Budget) -> None:
    """Add augmented, encoded crops until the budget is spent. A step is one crop."""
    started, added = time.monotonic(), crops.fill(source, encode, encoder_digest)
    for count, _ in enumerate(tqdm(added, "Encoding crops", unit="crop", mininterval=1), start=1):
        if budget.used(time.monotonic() - started, count) >= 1:
            break


def field_stage(network: SplitGCN, stage: Stage) -> None:
    episode = tuning_episode if network.config.any_start else box_episode
    turns = _turns(network, stage, episode, stage.rng(1))
    _optimise(
        "Field", _field_rates(network), (field_loss(t.field, t.prompts.clicks, t.target) for _, t in turns), stage
    )


def delse_stage(network: Delse, stage: Stage) -> None:
    """End to end: the loss on the evolved curve flows back through the evolution into every head."""
    rng = stage.rng(1)
    rehearsal = 0 if network.readout.weight.any() else REHEARSAL  # trained heads need none
    turns = enumerate(_turns(network, stage, extreme_points_episode, rng), start=progress(stage.checkpoint)[1])
    losses = (delse_loss(network, turn, step < rehearsal, rng) for step, (_, turn) in turns)
    _optimise("Field", _field_rates(network, 0.4) | {network.readout: 2e-3}, losses, stage)


def graph_stage(network: SplitGCN, stage: Stage) -> None:
    """The graph and separating networks learn to mend the field's real mistakes."""
    rng = stage.rng(2)
    turns = torch.no_grad()(_turns)(network, stage, box_episode, rng)
    losses = (graph_loss(network, batch.pixels, turn, rng) for batch, turn in turns)
    _optimise("Graph", dict.fromkeys([network.graph, network.separator], 1.5e-3), losses, stage)


def _field_rates(network: FieldModel, scale: float = 1.0) -> dict[nn.Module, float]:
    field = network.field
    rates = {field.decoder: 1.5e-4, field.refiner: 1.2e-3, field.head: 1.2e-3, field.detail: 1.2e-3, field.motion: 2e-3}
    return {module: scale * rate for module, rate in rates.items()}


def _optimise(name: str, rates: dict[nn.Module, float], losses: Iterator[tuple[Tensor, float]], stage: Stage) -> None:
    assert stage.budget
    scaled = {module: stage.learning_rate_scale * rate for module, rate in rates.items()}
    optimise(name, scaled, losses, stage.budget, stage.checkpoint)


def _turns(
    network: FieldModel, stage: Stage, episode: Callable[..., Iterator[Turn]], rng: np.random.Generator
) -> Iterator[tuple[Batch, Turn]]:
    """The network's answers, without end, from several episodes at a time."""

    def answer(features: Features, prompts: Prompts) -> Field:
        with mixed_precision(network.device):
            return network.field(features, prompts)

    waiting: list[tuple[Batch, Iterator[Turn]]] = []
    for tensors in DataLoader(stage.crops, batch_sampler=stage.crops.batches(rng)):
        features = Features(*(tensors[name].to(network.device).float() for name in LEVELS))
        batch = Batch(*(tensors[name].to(network.device).float() for name in Batch._fields))
        waiting.append((batch, episode(partial(answer, features), batch, stage.miss_weight, rng)))
        while len(waiting) >= OPEN_EPISODES:
            index = rng.integers(len(waiting))
            batch, turns = waiting[index]
            if turn := next(turns, None):
                yield batch, turn
            else:
                del waiting[index]
