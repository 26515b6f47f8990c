"""The stages that train the networks on the shared encoder, from a store of crops."""

import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from torch import nn
from tqdm import tqdm

from ..network.delse import Delse
from ..network.field import FieldNetwork
from ..network.splitgcn import SplitGCN
from .datasets.encoded import Encode, Store
from .datasets.sampling import Sampler
from .loop import Budget, optimise
from .losses.delse import delse_losses
from .losses.field import GENEROSITY, attempts, field_loss
from .losses.graph import graph_losses


@dataclass(frozen=True)
class Manner:
    seed: int = 0
    generosity: float = GENEROSITY  # what a missed pixel of a small object costs against an extra one
    pace: float = 1.0  # scales the learning rates


def add_crops(store: Store, sample: Sampler, encode: Encode, budget: Budget) -> None:
    """Add augmented, encoded crops to the store until the budget is spent. A step is one crop."""
    started = time.monotonic()
    for count, _ in enumerate(tqdm(store.fill(sample, encode), "Encoding crops", unit="crop", mininterval=1), start=1):
        if budget.used(time.monotonic() - started, count) >= 1:
            break


def field_rates(field: FieldNetwork) -> dict[nn.Module, float]:
    return {field.decoder: 1.5e-4, field.refiner: 1.2e-3, field.head: 1.2e-3, field.motion: 2e-3}


def fit(network: SplitGCN | Delse, store: Store, budgets: dict[str, Budget], work: Path, manner: Manner) -> None:
    """Train the stages that have a budget, with their checkpoints in `work`."""
    if "field" in budgets:
        field, rng = network.field, np.random.default_rng([manner.seed, 1])
        rates = field_rates(field)
        if isinstance(network, Delse):
            rates[network.readout] = 2e-3
            losses = delse_losses(network, store, rng, manner.generosity)
        else:
            losses = map(partial(field_loss, generosity=manner.generosity), attempts(field, store, rng))
        rates = {module: manner.pace * rate for module, rate in rates.items()}
        optimise("Field", rates, losses, budgets["field"], work / "field.safetensors")
    if "graph" in budgets and isinstance(network, SplitGCN):
        rates = dict.fromkeys([network.graph, network.separator], manner.pace * 1.5e-3)
        losses = graph_losses(network, store, np.random.default_rng([manner.seed, 2]), manner.generosity)
        optimise("Graph", rates, losses, budgets["graph"], work / "graph.safetensors")
