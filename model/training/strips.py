"""The stage that teaches the graph to read strips of the frame's own pixels, from the field's real mistakes."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import default_collate

from ..data.instance import Instance
from ..errors import InputError
from ..geometry.crop import Crop
from ..geometry.rings import Rings
from ..inference.fields import Fields
from ..inference.graph_inputs import Arrays
from ..inference.strips import CONTOUR_SPACING, Strips, pitches
from ..network.splitgcn import SplitGCN
from ..runtime.interface import Step
from ..runtime.loading import open_runtime
from ..runtime.torch_runtime import network_steps
from ..runtime.torch_weights import weights_of
from .datasets.crops import TRIES
from .datasets.full_size import Answered, answered, coarsened
from .loop import optimise
from .losses.strips import strip_loss
from .precision import mixed_precision
from .stages import Stage

ROWS, BATCH = 80, 20  # of a piece of outline, and pieces in a step
PIECES_OF_A_PASS = 10  # at most, so that long outlines do not crowd out the others
KEPT = 60_000  # pieces to draw from
STEPS_FOR_A_PICTURE = 6  # about as long as the field takes to answer it
LEAST_SIDE = 130  # of an object that gets the large crop


def strips_stage(network: SplitGCN, stage: Stage) -> None:
    """It learns from drawings and from the objects that have masks. Polygons are too coarse."""
    if not stage.instances:
        raise InputError("the strips are read from the pictures themselves: name a data set, and not a folder of crops")
    assert stage.budget
    optimise("Strips", {network.strips: 4e-3}, _losses(network, stage, stage.rng(3)), stage.budget, stage.checkpoint)
    network.config = replace(network.config, strips=True)


def _losses(network: SplitGCN, stage: Stage, rng: Generator) -> Iterator[tuple[Tensor, float]]:
    pieces = deque[Arrays](maxlen=KEPT)
    for answer in _answers(network, stage.instances, rng):
        pieces.extend(_pieces(answer, network_steps(network)["read_strips"], rng))
        for _ in range(STEPS_FOR_A_PICTURE if len(pieces) >= BATCH else 0):
            chosen = [_varied(pieces[index], rng) for index in rng.integers(len(pieces), size=BATCH)]
            batch = {name: value.to(network.device) for name, value in default_collate(chosen).items()}
            truth, counts = batch.pop("truth"), batch.pop("counts")
            with mixed_precision(network.device):
                logits = network.strips(**batch)
            yield strip_loss(logits, truth, counts)


def _answers(network: SplitGCN, instances: list[Instance], rng: Generator) -> Iterator[Answered]:
    exact = [item for item in instances if not item.coarse and item.side >= LEAST_SIDE]
    fields = Fields(open_runtime(weights_of(network), str(network.device)).steps, network.config.any_start)
    while True:
        attempts = (answered(exact, instances, fields, network.config, rng) for _ in range(TRIES))
        if not (answer := next(filter(None, attempts), None)):
            raise InputError("the field network's answers are too far off to refine. Train the field first")
        yield answer


def _pieces(answer: Answered, step: Step, rng: Generator) -> Iterator[Arrays]:
    """Every pass's strips, from the field's own outline and from a coarser one, cut into pieces of one length."""
    image, mask, crop, _ = answer
    whole = Crop(0, 0, image.shape[1], image.shape[0], crop.size)
    for factor in (1, float(np.exp(rng.uniform(0.4, 1.9)))):
        levels, zoom = coarsened(answer.levels, factor, rng) if factor > 1 else answer.levels, factor * crop.zoom
        rings = Rings.on_zero_level(levels, crop.size, CONTOUR_SPACING)
        rings = rings.moved_to(crop.to_image(rings.points))
        for pitch in pitches(zoom) if len(rings.sizes) else ():
            strips = Strips.along(rings, pitch)
            inputs = strips.inputs(image, crop, levels, zoom)
            rings = strips.rings.moved_to(strips.moved(*step(**inputs)))
            rows = {name: inputs[name][0] for name in ("colours", "levels", "on_frame")}
            rows["truth"] = strips.sample(mask, whole) * rows["on_frame"]
            rows["counts"] = np.isin(np.arange(len(strips.vertices)), strips.rows).astype(np.float32)
            starts = np.arange(0, len(strips.vertices) - ROWS + 1, ROWS * 3 // 4)
            for start in rng.permutation(starts)[:PIECES_OF_A_PASS]:
                piece = {name: value[start : start + ROWS].copy() for name, value in rows.items()}
                yield piece | {"zoom": inputs["zoom"][0]}


def _varied(piece: Arrays, rng: Generator) -> Arrays:
    """Perhaps mirrored, and with its colour channels in another order."""
    way = rng.choice([1, -1])
    piece = {name: value[::way].copy() if value.ndim else value for name, value in piece.items()}
    return piece | {"colours": piece["colours"][..., rng.permutation(3)]} if rng.random() < 0.5 else piece
