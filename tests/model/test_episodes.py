"""What the simulated annotator asks of the network in the long training run."""

import numpy as np
import torch
from drawings import ellipse
from torch.nn import functional as F

from splitgcn.network.field import Field
from splitgcn.training import episodes

DISC = torch.tensor(ellipse((120, 80), (60, 60))[16:144, 56:184]).float()[None]
RING = DISC * ~torch.tensor(ellipse((120, 80), (45, 45))[16:144, 56:184])


def obedient(prompts):
    """Answers with the disc after an inside click, and with the ring otherwise."""
    mask = DISC if (prompts.clicks[..., 2] > 0).any() else RING
    phi = 10 * F.avg_pool2d(mask[None], 4) - 5
    return Field(phi, torch.zeros(1, 1, 64, 64), phi, phi)


def test_a_hole_that_clicks_filled_is_opened_again_by_one_click(monkeypatch):
    for name, chance in {"OTHER_OBJECT": 1, "TAKEN_BACK": 1, "DRAG": 0}.items():
        monkeypatch.setattr(episodes, name, chance)
    box, extent = torch.tensor([[(0.03, 0.03), (0.97, 0.97)]]), torch.tensor([(128.0, 128.0)])
    batch, opened = episodes.Batch(torch.zeros(1, 128, 128, 3), 255 * RING, 255 * DISC, box, extent), 0
    for seed in range(10):
        for prompts, _, target in episodes.general_episode(obedient, batch, 1, np.random.default_rng(seed)):
            if prompts.previous[0, 0, 16, 16] > 0 and not prompts.start.any() and prompts.clicks.shape[1] == 1:
                x, y, side = prompts.clicks[0, 0].tolist()
                assert side == -1 and np.hypot(x - 0.5, y - 0.5) < 45 / 128
                assert torch.equal(target.mask[0], RING)
                opened += 1
    assert opened >= 4
