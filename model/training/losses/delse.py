"""DELSE's loss: on the evolved curve, on the first level set, and the field's own."""

import math

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from ...inference.level_sets import cell_distances
from ...network.delse import REACH, Delse
from ...network.evolution import evolve
from ...network.field import level_set
from ..episodes import Turn
from .field import field_loss, mask_loss

SOFTNESS = 1.5  # crop pixels, of the arctangent step


def delse_loss(network: Delse, turn: Turn, from_truth: bool, rng: np.random.Generator) -> tuple[Tensor, float]:
    """The loss, and the mean IoU of the evolved curve. `from_truth` evolves the true level set, shifted."""
    prompts, field, target = turn
    start, motion, gate = network.heads(field.phi, field.motion, field.features.float())
    distances = np.stack([cell_distances(mask) for mask in (target.mask[:, 0] > 0.5).cpu().numpy()])
    true = start.new_tensor(distances)[:, None].clamp(-REACH, REACH)
    shifted = true + start.new_tensor(rng.uniform(-5, 5, (len(true), 1, 1, 1)))
    end = level_set(evolve(shifted if from_truth else start, motion, gate, network.config.rounds), 2 * field.detail)
    final, score = mask_loss((0.5 + (end / SOFTNESS).atan() / math.pi).logit(), target)
    return final + 2e-3 * F.mse_loss(start, true) + 0.5 * field_loss(field, prompts.clicks, target)[0], score
