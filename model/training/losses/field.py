"""Teaching the field network, with an annotator who clicks on its own mistakes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...config import Config
from ...evaluation.annotator import extreme_points, next_click, next_drag
from ...geometry.prompt import EXTREMES
from ...inference.replay import drag_clicks
from ...network.encoder import Features
from ...network.field import Field, FieldNetwork
from ...network.motion import motion_loss, motion_target
from ..datasets.encoded import Store, load_batch

BATCH_PIXELS = 6 * 256**2
CLICK_AGAIN = (0.55, 0.68)  # the chance that a batch returns for its first click, and for each later one
ON_OUTLINE = 0.3  # the chance that DELSE's annotator corrects with a boundary point, until its first other click
DRAG = 0.16  # the chance that Split-GCN's annotator turns from clicking to dragging
# People outline small objects generously, while shrunken and model-labelled examples are tight.
GENEROSITY = 1.7
BACKLOG = 24  # batches that wait for a click, so that neighbouring steps see different crops


@dataclass(frozen=True)
class Episode:
    """A batch of crops, part of the way through being annotated."""

    files: list[Path]
    clicks: Tensor  # (B, K, 3)
    previous: Tensor | None
    dragging: bool = False


@dataclass(frozen=True)
class Attempt:
    """The network's answer to an episode."""

    episode: Episode
    field: Field
    cover: Tensor  # (B, 1, S, S): the truth, from 0 to 1
    extent: Tensor  # (B, 2)

    @cached_property
    def half_cover(self) -> Tensor:
        return F.avg_pool2d(self.cover, 2)

    @cached_property
    def masks(self) -> np.ndarray:
        return (self.half_cover[:, 0] > 0.5).cpu().numpy()

    @cached_property
    def emphasis(self) -> Tensor:
        return self.cover.new_tensor(np.stack([_emphasis(mask) for mask in self.masks]))[:, None]


def attempts(
    network: FieldNetwork, store: Store, rng: np.random.Generator, *, extremes: bool = False
) -> Iterator[Attempt]:
    """The network's answers, without end, to boxes or `extremes`, and to corrections of its earlier answers."""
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
        if extremes:
            if not episode.clicks.shape[1]:
                episode = replace(episode, clicks=_extremes(cover, extent, rng))
            corners = torch.stack(episode.clicks[:, :EXTREMES, :2].aminmax(dim=1), dim=1)
            box = corners + corners.new_tensor([[-0.5], [0.5]]) / extent[:, None]
        field = network(Features(*levels), box, extent, episode.clicks, episode.previous)
        attempt = Attempt(episode, field, cover[:, None] / 255, extent)
        if following := next_episode(attempt, extremes, rng):
            waiting.append(following)
        yield attempt


def miss_cost(size: int, generosity: float) -> float:
    """What a missed pixel costs against an extra one, in a crop of this size."""
    return generosity if size <= Config.small_crop else 1.0


def field_loss(attempt: Attempt, generosity: float) -> tuple[Tensor, float]:
    """The mask's loss, obedience to clicks and the motion field's angle; and the mean IoU, for the log."""
    phi, clicks = attempt.field.phi, attempt.episode.clicks
    loss, score = mask_loss(phi, attempt, generosity)
    if clicks.shape[1]:
        at_clicks = F.grid_sample(phi, 2 * clicks[:, None, :, :2] - 1, padding_mode="border", align_corners=False)
        loss = loss + 0.05 * F.softplus(1 - at_clicks[:, 0, 0] * clicks[..., 2]).mean()

    target = phi.new_tensor(np.stack([motion_target(mask, phi.shape[-1]) for mask in attempt.masks]))
    nearby = F.avg_pool2d(F.avg_pool2d(attempt.half_cover, 2), 9, 1, 4, count_include_pad=False)[:, 0]
    return loss + 0.05 * motion_loss(attempt.field.motion, target, 0.01 + nearby * (1 - nearby)), score


def mask_loss(
    phi: Tensor, attempt: Attempt, generosity: float, as_logits: Callable[[Tensor], Tensor] = lambda phi: phi
) -> tuple[Tensor, float]:
    """Cross-entropy and soft IoU of a level set, at twice its resolution; and its mean IoU."""
    logits, cover = as_logits(F.interpolate(phi, scale_factor=2, mode="bilinear")), attempt.half_cover
    chance, axes, miss = logits.sigmoid(), (1, 2, 3), miss_cost(attempt.cover.shape[-1], generosity)
    weight = attempt.emphasis * (1 + (miss - 1) * cover)
    entropy = F.binary_cross_entropy_with_logits(logits, cover, weight, reduction="none").mean(axes)
    overlap = (chance * cover).sum(axes)
    union = overlap + (miss * (cover.sum(axes) - overlap) + chance.sum(axes) - overlap) / miss**0.5
    loss = (entropy / (cover.mean(axes) + 0.15) + 1 - overlap / (union + 1)).mean()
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


def next_episode(attempt: Attempt, extremes: bool, rng: np.random.Generator) -> Episode | None:
    """The same crops after one more correction, if there is one. Boundary points come first, and drags last."""
    episode = attempt.episode
    if rng.random() >= CLICK_AGAIN[episode.previous is not None] or episode.clicks.shape[1] >= 12:
        return None
    chance = rng.random()
    if extremes and episode.previous is None and chance < ON_OUTLINE:
        return replace(episode, clicks=torch.cat([episode.clicks, _corrections(attempt, True, rng)[:, :1]], dim=1))
    dragging = episode.dragging or (not extremes and chance < DRAG)
    earlier = episode.clicks[:, :-1] if episode.dragging else episode.clicks  # of a past drag only the end is known
    clicks = torch.cat([earlier, _corrections(attempt, dragging, rng)], dim=1)
    return Episode(episode.files, clicks, attempt.field.phi.detach(), dragging)


def _corrections(attempt: Attempt, dragging: bool, rng: np.random.Generator) -> Tensor:
    """For each crop one more click, (B, 1, 3), or the two that stand for a drag."""
    found = []
    tensors = attempt.field.phi[:, 0], attempt.cover[:, 0], attempt.extent, attempt.episode.clicks
    for phi, cover, extent, clicks in zip(*(tensor.detach().cpu().numpy() for tensor in tensors), strict=True):
        truth = _unstretched(cover, extent)
        size = truth.shape[::-1]
        answer = cv2.resize(phi, size) > 0
        if dragging:
            start, end = next_drag(answer, truth)
            x, y = np.minimum((start + end) / 2, np.subtract(size, 1)).astype(int)
            made = drag_clicks(start, end, was_inside=answer[y, x])
        else:
            made = next_click(answer, truth, clicks[:, :2] * size, rng if rng.random() < 0.25 else None)[None]
        found.append(made / (*size, 1))
    return attempt.extent.new_tensor(np.array(found))


def _extremes(covers: Tensor, extents: Tensor, rng: np.random.Generator) -> Tensor:
    """Each crop's extreme points as clicks on the outline, (B, 4, 3): exact in half of the crops."""
    truths = map(_unstretched, covers.cpu().numpy(), extents.cpu().numpy())
    points = [extreme_points(truth, rng if rng.random() < 0.5 else None) / truth.shape[::-1] for truth in truths]
    return F.pad(extents.new_tensor(np.array(points)).clamp(0, 0.999), (0, 1))


def _unstretched(cover: np.ndarray, extent: np.ndarray) -> np.ndarray:
    """The truth in the window's own shape, as the annotator sees it. It is never empty."""
    size = np.ceil(extent * min(1, len(cover) / 2 / np.sqrt(extent.prod()))).astype(int)
    cover = cv2.resize(cover, size.tolist())
    return cover >= cover.max() / 2
