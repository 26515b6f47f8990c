"""Teaching the field network, with an annotator who clicks on its own mistakes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..config import Config
from ..network.encoder import Features
from ..network.field import Field, FieldNetwork
from ..network.motion import motion_loss, motion_target
from .annotator import next_click
from .store import Store, load_batch

BATCH_PIXELS = 6 * 256**2
CLICK_AGAIN = (0.55, 0.68)  # the chance that a batch returns for its first click, and for each later one
BACKLOG = 24  # batches that wait for a click, so that neighbouring steps see different crops


@dataclass(frozen=True)
class Episode:
    """A batch of crops, part of the way through being annotated."""

    files: list[Path]
    clicks: Tensor  # (B, K, 3)
    previous: Tensor | None


@dataclass(frozen=True)
class Attempt:
    """The network's answer to an episode."""

    episode: Episode
    field: Field
    cover: Tensor  # (B, 1, S, S): the truth, from 0 to 1
    extent: Tensor  # (B, 2)


def attempts(network: FieldNetwork, store: Store, rng: np.random.Generator) -> Iterator[Attempt]:
    """The network's answers, without end, to boxes and to the clicks that correct its earlier answers."""
    device = network.head.weight.device
    batches = _batches(store, rng)
    waiting: list[Episode] = []
    while True:
        if len(waiting) > rng.integers(BACKLOG // 2, BACKLOG):
            episode = waiting.pop(int(rng.integers(len(waiting))))
        else:
            files = next(batches)
            episode = Episode(files, torch.zeros(len(files), 0, 3, device=device), None)
        *levels, cover, box, extent = load_batch(episode.files, [*Features._fields, "cover", "box", "extent"], device)
        field = network(Features(*levels), box, extent, episode.clicks, episode.previous)
        attempt = Attempt(episode, field, cover[:, None] / 255, extent)
        if rng.random() < CLICK_AGAIN[episode.previous is not None] and episode.clicks.shape[1] < 12:
            clicks = torch.cat([episode.clicks, _corrections(attempt, rng)[:, None]], dim=1)
            waiting.append(replace(episode, clicks=clicks, previous=field.phi.detach()))
        yield attempt


def miss_cost(size: int) -> float:
    """What a missed pixel costs against an extra one, in a crop of this size.

    People outline small objects generously, while shrunken and model-labelled examples are tight.
    """
    return 1.7 if size <= Config.small_crop else 1.0


def field_loss(attempt: Attempt) -> tuple[Tensor, float]:
    """Cross-entropy, soft IoU, obedience to clicks and the motion field's angle; and the mean IoU, for the log."""
    phi, clicks = attempt.field.phi, attempt.episode.clicks
    logits, cover = F.interpolate(phi, scale_factor=2, mode="bilinear"), F.avg_pool2d(attempt.cover, 2)
    masks = (cover[:, 0] > 0.5).cpu().numpy()
    weight = torch.tensor(np.stack([_emphasis(mask) for mask in masks]), device=phi.device)[:, None]
    chance, axes = logits.sigmoid(), (1, 2, 3)
    miss = miss_cost(attempt.cover.shape[-1])
    weight = weight * (1 + (miss - 1) * cover)
    entropy = F.binary_cross_entropy_with_logits(logits, cover, weight, reduction="none").mean(axes)
    overlap = (chance * cover).sum(axes)
    union = overlap + (miss * (cover.sum(axes) - overlap) + chance.sum(axes) - overlap) / miss**0.5
    loss = (entropy / (cover.mean(axes) + 0.15) + 1 - overlap / (union + 1)).mean()
    if clicks.shape[1]:
        at_clicks = F.grid_sample(phi, 2 * clicks[:, None, :, :2] - 1, padding_mode="border", align_corners=False)
        loss = loss + 0.05 * F.softplus(1 - at_clicks[:, 0, 0] * clicks[..., 2]).mean()

    target = torch.tensor(np.stack([motion_target(mask, phi.shape[-1]) for mask in masks]), device=phi.device)
    nearby = F.avg_pool2d(F.avg_pool2d(cover, 2), 9, 1, 4, count_include_pad=False)[:, 0]
    loss = loss + 0.05 * motion_loss(attempt.field.motion, target, 0.01 + nearby * (1 - nearby))
    answer, truth = logits > 0, cover > 0.5
    return loss, float(((answer & truth).sum(axes) / (answer | truth).sum(axes).clamp(min=1)).mean())


def _emphasis(mask: np.ndarray) -> np.ndarray:
    """Extra weight for narrow gaps between parts and for small parts: few pixels, but they decide the count."""
    weight = np.ones(mask.shape, np.float32)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    if count > 2:
        areas = stats[:, cv2.CC_STAT_AREA]
        reach = np.ones((len(mask) // 20 * 2 + 1,) * 2, np.uint8)
        parts = [label for label in range(1, count) if areas[label] > 0.015 * mask.sum()]
        near = sum(cv2.dilate((labels == label).view(np.uint8), reach) for label in parts)
        weight[(near > 1) & ~mask] = 2.5
        weight[mask & (areas[labels] < 0.15 * mask.sum())] = 2
    return weight


def _batches(store: Store, rng: np.random.Generator) -> Iterator[list[Path]]:
    """Batches of one crop size, the least used crops first. Crops that reach the store meanwhile join in."""
    uses: dict[Path, float] = {}
    while True:
        batches = []
        floor = min(uses.values(), default=0)
        for size, files in store.files().items():
            count = max(BATCH_PIXELS // size**2, 3)
            queue = sorted(files, key=lambda file: uses.setdefault(file, floor) + 2 * rng.random())
            queue = queue[: max(len(queue) // 8 // count, 1) * count]
            batches += [queue[start : start + count] for start in range(0, len(queue), count)]
        for index in rng.permutation(len(batches)):
            uses |= {file: uses[file] + 1 for file in batches[index]}
            yield batches[index]


def _corrections(attempt: Attempt, rng: np.random.Generator) -> Tensor:
    """One more click for each crop, (B, 3), chosen on the unstretched window."""
    found = []
    tensors = attempt.field.phi[:, 0], attempt.cover[:, 0], attempt.extent, attempt.episode.clicks
    for phi, cover, extent, clicks in zip(*(tensor.detach().cpu().numpy() for tensor in tensors), strict=True):
        size = np.ceil(extent * min(1, len(cover) / 2 / np.sqrt(extent.prod()))).astype(int)
        answer, truth = cv2.resize(phi, size.tolist()) > 0, cv2.resize(cover, size.tolist()) > 0.5
        click = next_click(answer, truth, clicks[:, :2] * size, rng if rng.random() < 0.25 else None)
        found.append(click / (*size, 1))
    return attempt.extent.new_tensor(np.array(found))
