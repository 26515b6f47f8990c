"""A training run that fits the encoder itself to crops."""

import shutil
from pathlib import Path

import numpy as np
import torch

from ..data.reading import read_instances
from ..errors import InputError
from ..network.checkpoint import load_weights, save_weights
from ..network.splitgcn import SplitGCN
from .datasets.sampling import at_every_scale
from .encoder_lessons import encoder_losses
from .loop import Budget, optimise, progress
from .losses.field import GENEROSITY
from .stages import field_rates
from .workspace import work_folder

LARGE_SHARE = 0.4  # of the crops
RATE = 2.5e-4  # of the adapter
PACE = 0.35  # scales the field network's rates, since it is trained already


def adapt(
    data: Path, teacher: Path | None, start: Path | None, out: Path, budget: Budget, seed: int, device: torch.device
) -> None:
    """Write the weights in `start` to `out`, with the adapter and the field network trained further. Resumable."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    network = load_weights(start).to(device)
    if not isinstance(network, SplitGCN):
        raise InputError(f"{start} holds weights for {network.config.method}. `adapt` takes the default network's")
    drawn, taught = read_instances(data), read_instances(data, teacher) if teacher else []
    work = work_folder(out, {"adapt": data, "teacher": teacher, "start": start, "seed": seed})
    checkpoint = work / "encoder.safetensors"
    rng = np.random.default_rng([seed, progress(checkpoint)[1]])  # so that a resumed run sees new crops
    losses = encoder_losses(network, at_every_scale(drawn, taught, network.config, seed, LARGE_SHARE), rng, GENEROSITY)
    rates = {network.adapter: RATE} | {module: PACE * rate for module, rate in field_rates(network.field).items()}
    optimise("Encoder", rates, losses, budget, checkpoint)
    save_weights(network, out)
    shutil.rmtree(work)
