"""A training run from start to finish: encode crops, train the field on them, then train the graph on its mistakes."""

import json
import shutil
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from tqdm import tqdm

from .. import checkpoint, pretrained
from ..backends import fast_encoder
from ..config import Config
from ..errors import InputError
from ..network.splitgcn import SplitGCN
from .coco import read_instances
from .field_lessons import attempts, field_loss
from .graph_lessons import graph_losses
from .loop import Budget, optimise
from .sampling import at_every_scale
from .store import Store

SHARES = {"crops": 0.25, "field": 0.55, "graph": 0.2}  # of the minutes
LARGE_SHARE = 0.25  # of the crops


@dataclass(frozen=True)
class Plan:
    """What to learn from and for how long. Everything but the length must stay the same when a run resumes."""

    data: Path  # a COCO folder, or the crops that `prepare` wrote
    minutes: float = 30
    steps: int | None = None  # of each stage, in place of minutes
    seed: int = 0
    start: Path | None = None  # weights to go on from, in place of SAM 2.1's decoder
    only: str | None = None  # "field" or "graph"


def prepare(
    data: Path,
    store: Store,
    budget: Budget,
    config: Config,
    device: torch.device,
    *,
    teacher: Path | None = None,
    large_share: float = LARGE_SHARE,
    seed: int = 0,
) -> None:
    """Add augmented, encoded crops to the store until the budget is spent. A step is one crop."""
    drawn, taught = read_instances(data), read_instances(data, teacher) if teacher else []
    crops = store.fill(at_every_scale(drawn, taught, config, seed, large_share), fast_encoder(config, device))
    started = time.monotonic()
    for count, _ in enumerate(tqdm(crops, "Encoding crops", unit="crop", mininterval=1), start=1):
        if budget.used(time.monotonic() - started, count) >= 1:
            break


def train(plan: Plan, out: Path, device: torch.device) -> None:
    """Write trained weights to `out`. Run again after an interruption, it goes on from its last checkpoint."""
    torch.manual_seed(plan.seed)
    torch.set_flush_denormal(True)
    network = checkpoint.load_weights(plan.start) if plan.start else _from_sam(Config())
    store = Store(plan.data)
    stages = [plan.only] if plan.only else ["field", "graph"]
    if not store.files():
        read_instances(plan.data)  # refuse bad data before anything is written
        store, stages = Store(out / "unfinished" / "crops"), ["crops", *stages]
    work = _work_folder(plan, out)
    seconds = 60 * plan.minutes / sum(SHARES[stage] for stage in stages)
    budgets = {stage: Budget(seconds * SHARES[stage], plan.steps) for stage in stages}

    if "crops" in budgets and not (work / "crops.done").exists():
        if not plan.steps or (missing := plan.steps - sum(map(len, store.files().values()))) > 0:
            budget = Budget(budgets["crops"].seconds, plan.steps and missing)
            prepare(plan.data, store, budget, network.config, device, seed=plan.seed)
        (work / "crops.done").touch()
    fit(network.to(device), store, budgets, work, plan.seed)
    checkpoint.save_weights(network, out)
    shutil.rmtree(work)


def fit(network: SplitGCN, store: Store, budgets: dict[str, Budget], work: Path, seed: int) -> None:
    """Train the stages that have a budget, with their checkpoints in `work`."""
    if "field" in budgets:
        field = network.field
        rates = {field.decoder: 1.5e-4, field.refiner: 1.2e-3, field.head: 1.2e-3, field.motion: 2e-3}
        losses = map(field_loss, attempts(field, store, np.random.default_rng([seed, 1])))
        optimise("Field", rates, losses, budgets["field"], work / "field.safetensors")
    if "graph" in budgets:
        rates = {network.graph: 1.5e-3, network.separator: 1.5e-3}
        lessons = graph_losses(network, store, np.random.default_rng([seed, 2]))
        optimise("Graph", rates, lessons, budgets["graph"], work / "graph.safetensors")


def _from_sam(config: Config) -> SplitGCN:
    network = SplitGCN(config)
    network.field.decoder.load_sam(load_file(pretrained.checkpoint(config)))
    return network


def _work_folder(plan: Plan, out: Path) -> Path:
    """The folder for checkpoints: new, or left by an interrupted run of the same plan."""
    work = out / "unfinished"
    if (out / checkpoint.FILE).exists():
        raise InputError(f"{out} already holds weights. Name a new folder, and use --start {out} to go on from them")
    fixed = {name: value for name, value in asdict(plan).items() if name not in ("minutes", "steps")}
    description, record = json.dumps(fixed, default=lambda path: str(path.resolve())), work / "plan.json"
    if work.exists() and not (record.exists() and record.read_text() == description):
        raise InputError(f"{work} is from a run with other settings. Repeat that command, or name a new folder")
    work.mkdir(parents=True, exist_ok=True)
    record.write_text(description)
    return work
