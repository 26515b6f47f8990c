"""A training run from start to finish, for any of the methods."""

import math
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from ..config import LARGE_SHARE, PRESETS, Config
from ..data.instance import Instance
from ..data.reading import read_instances
from ..errors import InputError
from ..network import checkpoint
from ..network.checkpoint import Network
from ..network.delse import Delse
from ..network.paper import PaperNetwork
from ..network.splitgcn import SplitGCN
from ..runtime import pretrained
from ..runtime.backends import fast_encoder
from .datasets.encoded import Store
from .datasets.sampling import as_published, at_every_scale
from .loop import Budget, optimise, trapezoid
from .losses.paper import Regime, fresh_batches, paper_loss, stepped, stored_batches
from .stages import Manner, add_crops, fit
from .workspace import work_folder

MINUTES = 30
SHARES = {"crops": 0.25, "field": 0.55, "graph": 0.2, "paper": 0.75}  # of the minutes
STAGES = {"splitgcn": ["field", "graph"], "delse": ["field"], "paper": ["paper"]}


@dataclass(frozen=True)
class Plan:
    """What to learn from and for how long. Everything but the length must stay the same when a run resumes."""

    data: Path  # a data set, or the crops that `prepare` wrote
    minutes: float | None = None  # by default MINUTES, or the paper's epochs for its network
    steps: int | None = None  # of each stage, in place of minutes
    seed: int = 0
    start: Path | None = None  # weights to go on from, in place of the pretrained ones
    only: str | None = None  # "field" or "graph"
    config: Config | None = None  # by default that of `start`, or the default network's
    regime: Regime = field(default_factory=Regime)  # for the paper's network


def prepare(
    instances: list[Instance],
    store: Store,
    budget: Budget,
    network: Network,
    device: torch.device,
    *,
    taught: list[Instance] | None = None,
    large_share: float = LARGE_SHARE,
    seed: int = 0,
) -> None:
    """Add crops for this kind of network to the store."""
    config = network.config
    _check_crops(store, network)
    if isinstance(network, PaperNetwork):
        backbone = network.backbone.to(device).eval()
        sample = as_published(instances + (taught or []), config, seed)
        add_crops(store, sample, lambda pixels: backbone(torch.tensor(pixels[None], device=device).float()), budget)
    else:
        store.mark(network.adapter.digest())
        sample = at_every_scale(instances, taught or [], config, seed, large_share)
        add_crops(store, sample, fast_encoder(config, network.adapter, device), budget)


def train(plan: Plan, out: Path, device: torch.device) -> None:
    """Write trained weights to `out`. Run again after an interruption, it goes on from its last checkpoint."""
    torch.manual_seed(plan.seed)
    torch.set_flush_denormal(True)
    network = starting_point(plan.config, plan.start).to(device)
    store, stages = Store(plan.data), STAGES[network.config.method]
    if plan.only not in (None, *stages):
        raise InputError(f"{network.config.method} has no {plan.only} stage")
    _check_crops(store, network)
    stages, instances = [plan.only] if plan.only else stages, [] if store.files() else read_instances(plan.data)
    if instances and (plan.regime.frozen_backbone or not isinstance(network, PaperNetwork)):
        store, stages = Store(out / "unfinished" / "crops"), ["crops", *stages]
    work = work_folder(out, {name: value for name, value in asdict(plan).items() if name not in ("minutes", "steps")})
    seconds = 60 * (plan.minutes or MINUTES) / sum(SHARES[stage] for stage in stages)
    budgets = {stage: Budget(seconds * SHARES[stage], plan.steps) for stage in stages}

    if "crops" in budgets and not (work / "crops.done").exists():
        if not plan.steps or (missing := plan.steps - store.count()) > 0:
            budget = Budget(budgets["crops"].seconds, plan.steps and missing)
            prepare(instances, store, budget, network, device, seed=plan.seed)
        (work / "crops.done").touch()
    if isinstance(network, PaperNetwork):
        epochs = Budget(0, plan.regime.epochs * math.ceil((len(instances) or store.count()) / plan.regime.batch))
        _fit_paper(network, instances, store, budgets["paper"] if plan.minutes or plan.steps else epochs, work, plan)
    else:
        fit(network, store, budgets, work, Manner(plan.seed))
    checkpoint.save_weights(network, out)
    shutil.rmtree(work)


def starting_point(config: Config | None, start: Path | None) -> Network:
    """A network of this configuration, with the weights in `start` or else the pretrained ones."""
    earlier = checkpoint.load_weights(start) if start else None
    if earlier and config in (None, earlier.config):
        return earlier
    config = config or PRESETS["splitgcn"]
    network = checkpoint.NETWORKS[config.method](config)
    if isinstance(network, PaperNetwork) and not earlier:
        network.backbone.load_imagenet(load_file(pretrained.checkpoint(config)))
    elif isinstance(network, Delse) and isinstance(parent := earlier or starting_point(None, None), SplitGCN):
        network.adapter, network.field = parent.adapter, parent.field
    elif isinstance(network, SplitGCN) and not earlier:
        network.field.decoder.load_sam(load_file(pretrained.checkpoint(config)))
    else:
        raise InputError(
            f"{start} holds weights for another preset or other settings. Leave those out to go on from it"
        )
    return network


def _fit_paper(
    network: PaperNetwork, instances: list[Instance], store: Store, budget: Budget, work: Path, plan: Plan
) -> None:
    regime, learning = plan.regime, [module for module in network.children() if module is not network.backbone]
    if store.files():
        batches = stored_batches(store, regime.batch, network.device, np.random.default_rng(plan.seed))
    else:
        batches = fresh_batches(network, as_published(instances, network.config, plan.seed), regime.batch)
        learning.append(network.backbone)
    losses = (paper_loss(network, *batch) for batch in batches)
    rates = dict.fromkeys(learning, regime.learning_rate)
    schedule = trapezoid if plan.minutes or plan.steps else stepped  # which would waste most of a short run
    optimise("Paper", rates, losses, budget, work / "paper.safetensors", schedule, weight_decay=1e-4)


def _check_crops(store: Store, network: Network) -> None:
    if not store.files().keys() <= {network.config.small_crop, network.config.large_crop}:
        raise InputError(f"{store.folder} holds crops for another preset")
    if not isinstance(network, PaperNetwork):
        store.check(network.adapter.digest())
