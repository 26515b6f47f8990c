"""An episode is the annotation of one batch of crops: a first prompt, then corrections of the network's own answers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from numpy.random import Generator
from torch import Tensor

from ..network.decoder import Prompts
from ..network.field import Field
from . import prompting
from .losses.field import Target

MOST_CLICKS = 10
DRAG = 0.14  # the chance that the annotator ends with a drag
ON_OUTLINE = 0.3  # the chance that DELSE's annotator corrects with a boundary point, until its first other click
OTHER_OBJECT = 0.35  # the chance that the clicks on a crop want its alternative, which takes a large correction
TAKEN_BACK = 0.35  # the chance that the corrected answer is then taken for the box's own, and clicked back

Answer = Callable[[Prompts], Field]  # the field network, on the batch's features


class Turn(NamedTuple):
    prompts: Prompts
    field: Field
    target: Target


class Batch(NamedTuple):
    """`Example`s of one size, stacked as float32."""

    pixels: Tensor
    mask: Tensor
    alternative: Tensor
    box: Tensor
    extent: Tensor

    def target(self, miss_weight: float) -> Target:
        return Target(self.mask[:, None] / 255, miss_weight)

    def mixed_target(self, miss_weight: float, rng: Generator) -> Target:
        """The alternative for some of the crops, and the mask for the others."""
        other = torch.from_numpy(rng.random((len(self.mask), 1, 1)) < OTHER_OBJECT).to(self.mask.device)
        return Target(torch.where(other, self.alternative, self.mask)[:, None] / 255, miss_weight)


def corrected(answer: Answer, turn: Turn, again: float, rng: Generator) -> Iterator[Turn]:
    """One correction of `turn`, and each further one with the chance `again`. A drag is the last."""
    prompts, field, target = turn
    while True:
        dragging = rng.random() < DRAG
        prompts = (prompting.dragged if dragging else prompting.clicked)(prompts, field, target, rng)
        field = answer(prompts)
        yield Turn(prompts, field, target)
        if dragging or prompts.clicks.shape[1] >= MOST_CLICKS or rng.random() >= again:
            return


def box_episode(answer: Answer, batch: Batch, miss_weight: float, rng: Generator) -> Iterator[Turn]:
    """A box, and often clicks."""
    first = _turn(answer, prompting.from_box(batch.box, batch.extent, target := batch.target(miss_weight)), target)
    yield first
    if rng.random() < 0.55:
        yield from corrected(answer, first, 0.55, rng)


def extreme_points_episode(answer: Answer, batch: Batch, miss_weight: float, rng: Generator) -> Iterator[Turn]:
    """DELSE's extreme points, and often further boundary points or clicks."""
    target = batch.target(miss_weight)
    turn = _turn(answer, prompting.from_extreme_points(batch.extent, target, rng), target)
    yield turn
    while rng.random() < 0.55:
        if rng.random() >= ON_OUTLINE:
            yield from corrected(answer, turn, 0.55, rng)
            return
        turn = _turn(answer, prompting.with_boundary_point(*turn, rng), target)
        yield turn


def click_episode(answer: Answer, batch: Batch, miss_weight: float, rng: Generator) -> Iterator[Turn]:
    """Clicks without a box: on the object, and then afresh on its alternative."""
    for target in (batch.target(miss_weight), Target(batch.alternative[:, None] / 255, miss_weight)):
        first = _turn(answer, prompting.from_click(batch.extent, target, rng), target)
        yield first
        if rng.random() < 0.6:
            yield from corrected(answer, first, 0.3, rng)


def tuning_episode(answer: Answer, batch: Batch, miss_weight: float, rng: Generator) -> Iterator[Turn]:
    """A `box_episode`, and now and then a drawn outline, so that a field that can start from one stays able to."""
    yield from box_episode(answer, batch, miss_weight, rng)
    if rng.random() < 0.1:
        target = batch.target(miss_weight)
        yield _turn(answer, prompting.from_outline(batch.extent, target, target, rng.random() < 0.4, rng), target)


def general_episode(answer: Answer, batch: Batch, miss_weight: float, rng: Generator) -> Iterator[Turn]:
    """A box; then its corrections, or another way to start on the same crops, since encoding them costs the most."""
    target, wanted = batch.target(miss_weight), batch.mixed_target(miss_weight, rng)
    first = _turn(answer, prompting.from_box(batch.box, batch.extent, target), target)
    yield first
    kind = rng.random()
    if kind < 0.72:
        turns = list(corrected(answer, first._replace(target=wanted), 0.5, rng))
        yield from turns
        if rng.random() < TAKEN_BACK:  # the network itself seldom fills a hole or drops a limb in a training crop
            yield from corrected(answer, first._replace(field=turns[-1].field), 0.3, rng)
    elif kind < 0.9:
        yield _turn(answer, prompting.from_outline(batch.extent, target, target, False, rng), target)
        given, meant = (target, wanted) if rng.random() < 0.5 else (wanted, target)
        yield _turn(answer, prompting.from_outline(batch.extent, given, meant, True, rng), meant)
    else:
        yield _turn(answer, prompting.from_extreme_points(batch.extent, target, rng), target)


def _turn(answer: Answer, prompts: Prompts, target: Target) -> Turn:
    return Turn(prompts, answer(prompts), target)
