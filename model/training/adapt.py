"""The long training run: the encoder's LoRA and the field network together, on crops encoded afresh at each step."""

import copy
import itertools
import shutil
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, default_collate

from ..config import TRACK_CROP, Config
from ..data.reading import read_training_sets
from ..errors import InputError
from ..network.decoder import Prompts
from ..network.encoder import Encoder, Features
from ..network.field import Field
from ..network.splitgcn import SplitGCN
from ..runtime.devices import cpu_threads
from ..runtime.torch_weights import load_encoder, load_network, save_network
from .datasets.augment import Example
from .datasets.crops import GeneralCrops
from .episodes import Batch, click_episode, general_episode
from .loop import Budget, optimise, prepare_process, progress
from .losses.drift import drift_loss
from .losses.field import MISS_WEIGHT, field_loss
from .precision import mixed_precision, quick_dtype
from .workspace import work_folder

CORRECTION_WEIGHT = 0.5  # of the loss on each later answer, against that on the first
UNBOXED_WEIGHT = 0.6  # of the loss on a click alone, which is often ambiguous
CUDA_SCALE = 4  # a GPU takes batches so many times as large
CUDA_LOADERS = 1  # processes that make crops, for each that trains on a GPU
CUDA_BYTES = 7 * 2**30  # of a GPU's memory, for each process that trains


@dataclass(frozen=True)
class AdaptSettings:
    """Everything that must stay the same when a run resumes."""

    data: list[Path]
    teacher: Path | None = None  # model-labelled outlines on the first data set's pictures
    fonts: tuple[Path, ...] = ()
    start: Path | None = None
    seed: int = 0
    learning_rate_scale: float = 1.0
    include_auto: bool = False


class Steps(Dataset[list[tuple[bool, list[Example]]]]):
    """For each training step, a batch of small crops and one of large ones, and whether each batch has boxes."""

    def __init__(self, crops: GeneralCrops, scale: int) -> None:
        self.crops, self.scale = crops, scale

    def __getitem__(self, index: int) -> list[tuple[bool, list[Example]]]:
        rng, batches = np.random.default_rng([self.crops.seed, index]), []
        for large, count, unboxed_share in ((False, 5, 0.14), (True, 2, 0.18)):
            has_box = rng.random() >= unboxed_share
            batches.append((has_box, [self.crops.example(large, has_box, rng) for _ in range(count * self.scale)]))
        return batches


def adapt(settings: AdaptSettings, out: Path, budget: Budget, device: str) -> None:
    """Write the starting weights to `out`, with the LoRA and the field network trained further. Resumable.

    Several processes train on batches of their own, and update the shared weights without a lock (Hogwild; Niu et
    al. 2011). One alone leaves cores idle, and a GPU waiting for the simulated annotator. A budget in steps uses one
    process, to be repeatable.
    """
    prepare_process(settings.seed)
    network = load_network(settings.start).to(device)
    if not isinstance(network, SplitGCN):
        method = network.config.method
        raise InputError(f"{settings.start} holds weights for {method}. `adapt` takes the default network's")
    sets = read_training_sets(settings.data, settings.teacher, settings.include_auto)
    crops = GeneralCrops(sets, network.config, settings.seed, fonts=settings.fonts)
    work = work_folder(out, asdict(settings))
    job = network, crops, budget, settings.learning_rate_scale, work / "encoder.safetensors"
    if not budget.steps and (processes := _process_count(device)) > 1:
        network.share_memory()
        try:
            torch.multiprocessing.spawn(_train_on_one_core, job, processes)
        except torch.multiprocessing.ProcessExitedException as error:
            raise InputError(f"training stopped: {error}. Repeat the command to go on") from error
    else:
        _train(0, *job)
    # A field that is trained this long leaves little for the separating network and the motion field to add.
    network.config = replace(network.config, any_start=True, at_rest=Config.at_rest, separate=False, motion=False)
    save_network(network, out)
    shutil.rmtree(work)


def _process_count(device: str) -> int:
    if device == "cpu":
        return cpu_threads()
    free_bytes, _ = torch.cuda.mem_get_info(device)
    return min(cv2.getNumberOfCPUs() // (1 + CUDA_LOADERS), free_bytes // CUDA_BYTES)


def _use_one_core(_worker: int) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)


def _train_on_one_core(
    worker: int, network: SplitGCN, crops: GeneralCrops, budget: Budget, scale: float, checkpoint: Path
) -> None:
    prepare_process(crops.seed)
    _use_one_core(worker)
    try:
        _train(worker, network, crops, budget, scale, checkpoint)
    except (InputError, OSError) as error:
        print(f"\n{error}", file=sys.stderr)
        sys.exit(1)


def _train(worker: int, network: SplitGCN, crops: GeneralCrops, budget: Budget, scale: float, checkpoint: Path) -> None:
    device, field = network.device, network.field
    first = worker * 10**9 + progress(checkpoint)[1]  # so that a resumed run sees new crops
    steps = DataLoader(
        Steps(crops, CUDA_SCALE if device.type == "cuda" else 1),
        batch_size=None,
        sampler=itertools.count(first),
        num_workers=CUDA_LOADERS if device.type == "cuda" else 0,
        worker_init_fn=_use_one_core,
    )
    pretrained = load_encoder(network.config, lora={}).to(device, quick_dtype(device))
    encoder = network.adapter.attached_to(copy.deepcopy(pretrained))
    rates = {network.adapter: 3.5e-4, field.decoder: 6e-5, field.refiner: 5e-4, field.head: 5e-4}
    rates |= {field.detail: 1.5e-3, field.motion: 7e-4}
    losses = _losses(network, encoder, pretrained, iter(steps), np.random.default_rng([crops.seed, first]))
    rates = {module: scale * rate for module, rate in rates.items()}
    optimise("Encoder", rates, losses, budget, checkpoint, leader=worker == 0)


def _losses(
    network: SplitGCN,
    encoder: Encoder,
    pretrained: Encoder,
    steps: Iterator[list[tuple[bool, list[Example]]]],
    rng: np.random.Generator,
) -> Iterator[tuple[Tensor, float]]:
    """For step after step: the loss over whole episodes, and the mean IoU of the first answers."""
    device = network.device
    for step in steps:
        losses, scores = [], []
        for has_box, crops in step:
            batch = Batch(*(values.to(device).float() for values in default_collate(crops)))
            with mixed_precision(device):
                features = encoder(batch.pixels)
            loss, score = _episode_loss(network, features, has_box, batch, rng)
            if batch.pixels.shape[1] >= TRACK_CROP:
                with torch.no_grad(), mixed_precision(device):
                    original = pretrained(batch.pixels)
                loss = loss + drift_loss(features.coarse, original.coarse)
            losses.append(loss)
            scores.append(score)
        yield torch.stack(losses).mean(), float(np.mean(scores))


def _episode_loss(
    network: SplitGCN, features: Features, has_box: bool, batch: Batch, rng: np.random.Generator
) -> tuple[Tensor, float]:
    def answer(prompts: Prompts) -> Field:
        with mixed_precision(batch.pixels.device):
            return network.field(features, prompts)

    turns = (general_episode if has_box else click_episode)(answer, batch, MISS_WEIGHT, rng)
    (first, score), *later = (field_loss(field, prompts.clicks, target) for prompts, field, target in turns)
    loss = first + CORRECTION_WEIGHT * sum(loss for loss, _ in later)
    return loss if has_box else UNBOXED_WEIGHT * loss, score
