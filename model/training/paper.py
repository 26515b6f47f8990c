"""The stage that trains the paper's own network (Split-GCN, section 4)."""

import itertools
import math
from collections.abc import Iterator

from torch import Tensor
from torch.utils.data import DataLoader

from ..network.paper import PaperNetwork
from ..network.resnet import Skips
from .datasets.crops import PaperCrops
from .datasets.encoded import LEVELS
from .loop import Budget, loader_workers, optimise, progress, trapezoid
from .losses.paper import paper_loss
from .stages import Stage


def paper_stage(network: PaperNetwork, stage: Stage) -> None:
    """From encoded crops the backbone stays as it is. Otherwise it learns too."""
    learning = [module for module in network.children() if module is not network.backbone]
    if len(stage.crops):
        batches = _encoded_batches(network, stage)
    else:
        batches = _fresh_batches(network, stage)
        learning.append(network.backbone)
    losses = (paper_loss(network, skips, (masks > 127).numpy()) for skips, masks in batches)
    steps = stage.paper.epochs * math.ceil((len(stage.instances) or len(stage.crops)) / stage.paper.batch)
    schedule = trapezoid if stage.budget else stepped  # which would waste most of a short run
    rates = dict.fromkeys(learning, stage.paper.learning_rate)
    optimise("Paper", rates, losses, stage.budget or Budget(0, steps), stage.checkpoint, schedule, weight_decay=1e-4)


def stepped(used: float, steps: int) -> float:
    """The learning rate's share: a tenth as much after each third, which is 50 of the paper's epochs."""
    return 0.1 ** int(3 * used)


def _fresh_batches(network: PaperNetwork, stage: Stage) -> Iterator[tuple[Skips, Tensor]]:
    crops, size = PaperCrops([stage.instances], network.config, stage.seed), stage.paper.batch
    numbers = itertools.count(size * progress(stage.checkpoint)[1])
    for batch in DataLoader(crops, size, sampler=numbers, num_workers=loader_workers(network.device)):
        yield network.backbone(batch.pixels.to(network.device)), batch.mask


def _encoded_batches(network: PaperNetwork, stage: Stage) -> Iterator[tuple[Skips, Tensor]]:
    sampler = stage.crops.batches(stage.rng(0), stage.paper.batch)
    for tensors in DataLoader(stage.crops, batch_sampler=sampler):
        yield Skips(*(tensors[name].to(network.device).float() for name in LEVELS)), tensors["mask"]
