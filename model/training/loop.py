"""The optimisation loop that every stage shares: a budget, a schedule, a progress bar and checkpoints."""

import json
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn
from tqdm import tqdm

from ..errors import InputError
from ..files import write_atomically
from ..runtime.devices import cpu_threads

SAVE_SECONDS = 20
MOST_FAILURES = 10  # steps in a row whose gradients are not finite. Fewer are skipped
SCORED_STEPS = 300  # the progress bar shows the mean score of the latest
BAR = "{l_bar}{bar}| {elapsed}{postfix}"


@dataclass(frozen=True)
class Budget:
    """A stage ends after `seconds`, or after `steps` where that is set, which makes it repeatable."""

    seconds: float
    steps: int | None = None

    def used(self, seconds: float, steps: int) -> float:
        return steps / self.steps if self.steps else seconds / self.seconds


def prepare_process(seed: int) -> None:
    """Settings of the whole process that every training run wants."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    torch.set_num_threads(cpu_threads())


def loader_workers(device: torch.device) -> int:
    """How many processes make crops. On a CPU they would only take the cores from training."""
    return cpu_threads() if device.type == "cuda" else 0


def trapezoid(used: float, steps: int) -> float:
    """The learning rate's share of its peak: it warms up, holds, and then falls to zero."""
    return min((steps + 1) / 60, 1, (1 - used) / 0.7)


def optimise(
    name: str,
    rates: dict[nn.Module, float],
    losses: Iterator[tuple[Tensor, float]],
    budget: Budget,
    checkpoint: Path,
    schedule: Callable[[float, int], float] = trapezoid,
    weight_decay: float = 0.02,
    leader: bool = True,
) -> None:
    """Train each module at its peak learning rate, on `losses`: pairs of a loss and a score to show.

    An existing `checkpoint` is where it starts from, so a finished stage only restores its result.
    Of processes that share the modules' memory, only the `leader` restores and saves them, and shows progress.
    """
    modules = nn.ModuleList(rates)
    groups = [{"params": list(module.parameters()), "peak": rate} for module, rate in rates.items()]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True)
    seconds, steps = progress(checkpoint)
    if steps:
        _restore(checkpoint, modules if leader else None, optimiser)
    saved, scores, failures = time.monotonic(), deque[float](maxlen=SCORED_STEPS), 0
    with tqdm(total=100, desc=name, bar_format=BAR, mininterval=1, miniters=0, disable=not leader) as bar:
        while (used := budget.used(seconds, steps)) < 1:
            started = time.monotonic()
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * schedule(used, steps)
            loss, score = next(losses)
            optimiser.zero_grad()
            loss.backward()
            if nn.utils.clip_grad_norm_(modules.parameters(), 1.0, foreach=True).isfinite():
                optimiser.step()
                failures = 0
            else:
                failures += 1
            seconds, steps = seconds + time.monotonic() - started, steps + 1
            if failures >= (MOST_FAILURES if budget.used(seconds, steps) < 1 else min(steps, MOST_FAILURES)):
                raise InputError(f"training stopped: the loss was not a number in {failures} steps in a row")
            scores.append(score)
            bar.set_postfix_str(f"step {steps}, score {fmean(scores):.3f}", refresh=False)
            bar.update(min(100 * budget.used(seconds, steps), 100) - bar.n)
            if leader and (time.monotonic() - saved > SAVE_SECONDS or budget.used(seconds, steps) >= 1):
                _save(checkpoint, modules, optimiser, seconds, steps)
                saved = time.monotonic()


def progress(checkpoint: Path) -> tuple[float, int]:
    """The seconds and the steps that a stage has had."""
    if not checkpoint.exists():
        return 0.0, 0
    with safe_open(checkpoint, "pt") as saved:
        seconds, steps = json.loads(saved.metadata()["progress"])
    return seconds, steps


def _save(file: Path, modules: nn.Module, optimiser: torch.optim.Optimizer, seconds: float, steps: int) -> None:
    tensors = {f"model/{name}": value for name, value in modules.state_dict().items()}
    for index, moments in optimiser.state_dict()["state"].items():
        tensors |= {f"{index}/{name}": value for name, value in moments.items()}
    tensors = {name: value.contiguous() for name, value in tensors.items()}
    write_atomically(file, save(tensors, {"progress": json.dumps([seconds, steps])}))


def _restore(file: Path, modules: nn.Module | None, optimiser: torch.optim.Optimizer) -> None:
    groups: dict[str, dict[str, Tensor]] = {}
    for key, tensor in load_file(file).items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = tensor
    weights = groups.pop("model")
    if modules is not None:
        modules.load_state_dict(weights)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": {int(key): value for key, value in groups.items()}})
