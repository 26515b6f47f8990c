"""Teaching DELSE end to end: the loss on the evolved curve flows back through the evolution into every head."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from ...geometry.raster import signed_depth
from ...network.delse import REACH, Delse
from ...network.evolution import evolve
from ...network.field import STRIDE
from ..datasets.encoded import Store
from .field import attempts, field_loss, mask_loss

REHEARSAL = 150  # steps in which the true level set, shifted, evolves in place of the predicted one
SOFTNESS = 1.5  # crop pixels, of the arctangent step


def delse_losses(
    network: Delse, store: Store, rng: np.random.Generator, generosity: float
) -> Iterator[tuple[Tensor, float]]:
    """For batch after batch: the loss, and the mean IoU of the evolved curve."""
    for step, attempt in zip(itertools.count(), attempts(network.field, store, rng, extremes=True)):
        start, motion, gate = network.heads(attempt.field)
        depths = np.stack([signed_depth(mask) for mask in (attempt.cover[:, 0] > 0.5).cpu().numpy()])
        true = F.avg_pool2d(start.new_tensor(depths)[:, None], STRIDE).clamp(-REACH, REACH)
        shifted = true + start.new_tensor(rng.uniform(-5, 5, (len(true), 1, 1, 1)))
        phi = evolve(shifted if step < REHEARSAL else start, motion, gate, network.config.rounds)
        final, score = mask_loss(
            phi, attempt, generosity, lambda phi: (0.5 + (phi / SOFTNESS).atan() / math.pi).logit()
        )
        yield final + 2e-3 * F.mse_loss(start, true) + 0.5 * field_loss(attempt, generosity)[0], score
