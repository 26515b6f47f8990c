"""The simulated annotator in training: each way to start on a batch of crops, and the corrections that follow."""

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional as F

from ..config import STRIDE
from ..evaluation.annotator import extreme_points, next_click, next_drag, rough_rings
from ..geometry.masks import tight_box
from ..geometry.rings import Rings
from ..inference.level_sets import drawn_level_set
from ..inference.replay import drag_clicks
from ..network.decoder import Prompts
from ..network.field import Field, level_set
from .losses.field import Target

NO_BOX, DRAWN = (1.0, 0.0), (0.0, 1.0)  # values of `Prompts.start`


def from_box(box: Tensor, extent: Tensor, target: Target) -> Prompts:
    count, cells = len(box), target.mask.shape[-1] // STRIDE
    return Prompts(
        box, extent, box.new_zeros(count, 0, 3), box.new_zeros(count, 1, cells, cells), box.new_zeros(count, 2)
    )


def from_extreme_points(extent: Tensor, target: Target, rng: Generator) -> Prompts:
    """DELSE's start: four clicks on the outline, which are exact in half of the crops, and their bounds."""
    truths = _unstretched(target, extent)
    points = [extreme_points(truth, rng if rng.random() < 0.5 else None) / truth.shape[::-1] for truth in truths]
    clicks = F.pad(extent.new_tensor(np.array(points)).clamp(0, 0.999), (0, 1))
    box = torch.stack(clicks[..., :2].aminmax(dim=1), dim=1) + extent.new_tensor([[-0.5], [0.5]]) / extent[:, None]
    return from_box(box, extent, target)._replace(clicks=clicks)


def from_click(extent: Tensor, target: Target, rng: Generator) -> Prompts:
    """No box, and one click well inside the object."""
    prompts = from_box(extent.new_tensor([(0, 0), (1, 1)]).expand(len(extent), 2, 2), extent, target)
    clicks = _corrections(-torch.ones_like(target.half), prompts, target, False, rng, careless=0.5)
    return prompts._replace(clicks=clicks, start=extent.new_tensor(NO_BOX).expand(len(extent), 2))


def from_outline(extent: Tensor, given: Target, target: Target, clicked: bool, rng: Generator) -> Prompts:
    """A rough drawing of `given`, perhaps `clicked` where it differs most from `target`."""
    size = target.mask.shape[-1]
    masks = [_roughly_drawn(mask, rng) for mask in (given.mask[:, 0] > 0.5).cpu().numpy()]
    box = extent.new_tensor(np.stack([tight_box(mask) for mask in masks]) / size)
    previous = extent.new_tensor(np.stack([drawn_level_set(mask) for mask in masks]))[:, None]
    prompts = from_box(box, extent, target)._replace(
        previous=previous, start=extent.new_tensor(DRAWN).expand_as(extent)
    )
    return prompts._replace(clicks=_corrections(previous, prompts, target, False, rng)) if clicked else prompts


def clicked(prompts: Prompts, field: Field, target: Target, rng: Generator) -> Prompts:
    """After one more click on the answer `field`."""
    return _following(prompts, field, _corrections(_answer(field), prompts, target, False, rng))


def dragged(prompts: Prompts, field: Field, target: Target, rng: Generator) -> Prompts:
    """After a drag, which stands as two clicks."""
    return _following(prompts, field, _corrections(_answer(field), prompts, target, True, rng))


def with_boundary_point(prompts: Prompts, field: Field, target: Target, rng: Generator) -> Prompts:
    """DELSE's start again, with one more point of the true outline."""
    point = _corrections(_answer(field), prompts, target, True, rng)[:, :1]
    return prompts._replace(clicks=torch.cat([prompts.clicks, point], dim=1))


def _roughly_drawn(mask: np.ndarray, rng: Generator) -> np.ndarray:
    drawn = Rings.of(rough_rings(mask, rng.uniform(0, 0.06), rng, holes=rng.random() < 0.4)).mask(len(mask))
    return drawn if drawn.any() else mask


def _following(prompts: Prompts, field: Field, clicks: Tensor) -> Prompts:
    start = prompts.start * prompts.start.new_tensor(NO_BOX)  # what is corrected is the network's own answer now
    return prompts._replace(clicks=torch.cat([prompts.clicks, clicks], dim=1), previous=field.phi.detach(), start=start)


def _answer(field: Field) -> Tensor:
    return level_set(field.phi.detach(), field.detail.detach())


def _corrections(
    answers: Tensor, prompts: Prompts, target: Target, dragging: bool, rng: Generator, careless: float = 0.25
) -> Tensor:
    """For each level set in `answers` one more click, (B, 1, 3), or the two that stand for a drag.

    A share of the clicks is `careless`: anywhere in a mistake, and not at the deepest.
    """
    found, truths = [], _unstretched(target, prompts.extent)
    for phi, truth, clicks in zip(answers[:, 0].cpu().numpy(), truths, prompts.clicks.cpu().numpy(), strict=True):
        size = truth.shape[::-1]
        answer = cv2.resize(phi, size) > 0
        if dragging:
            start, end = next_drag(answer, truth)
            x, y = np.minimum((start + end) / 2, np.subtract(size, 1)).astype(int)
            made = drag_clicks(start, end, was_inside=answer[y, x])
        else:
            made = next_click(answer, truth, clicks[:, :2] * size, rng if rng.random() < careless else None)[None]
        found.append(made / (*size, 1))
    return answers.new_tensor(np.array(found))


def _unstretched(target: Target, extents: Tensor) -> list[np.ndarray]:
    """Each truth in its window's own shape, as the annotator sees it. None is empty."""
    truths = []
    for mask, extent in zip(target.mask[:, 0].cpu().numpy(), extents.cpu().numpy(), strict=True):
        size = np.ceil(extent * min(1, len(mask) / 2 / np.sqrt(extent.prod()))).astype(int)
        mask = cv2.resize(mask, size.tolist())
        truths.append(mask >= mask.max() / 2)
    return truths
