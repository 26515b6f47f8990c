"""The graph and separating networks, from random weights, learn to mend a field that has the parts wrong."""

import numpy as np
import torch

from splitgcn.config import Config
from splitgcn.evaluation.metrics import iou
from splitgcn.geometry.region import to_outline
from splitgcn.geometry.rings import Rings
from splitgcn.network.embedding import Scene
from splitgcn.network.field import WIDTH, Field
from splitgcn.network.splitgcn import SplitGCN
from splitgcn.training.losses.graph import rounds_loss
from splitgcn.training.losses.relinks import Truth

SIZE = 96


def blocks(*boxes):
    mask = np.zeros((SIZE, SIZE), bool)
    for left, top, right, bottom in boxes:
        mask[top:bottom, left:right] = True
    return mask


CASES = [  # the truth, what the field believes, and the true number of rings
    (blocks((12, 28, 40, 68), (48, 28, 84, 68)), blocks((12, 28, 84, 68)), 2),
    (blocks((28, 8, 64, 28), (28, 36, 64, 60), (28, 68, 64, 88)), blocks((28, 8, 64, 88)), 3),
    (blocks((18, 18, 78, 70)), blocks((20, 20, 76, 68), (4, 80, 16, 92)), 1),
    (blocks((12, 40, 84, 56)), blocks((12, 40, 44, 56), (52, 40, 84, 56)), 1),
]


def lesson(truth, belief):
    phi = torch.nn.functional.avg_pool2d(torch.tensor(belief * 8.0 - 4).float()[None, None], 4)
    field = Field(phi, torch.zeros(1, 2, *phi.shape[2:]), torch.zeros(1, WIDTH, *phi.shape[2:]))
    pixels = torch.tensor(np.where(truth[..., None], (200, 60, 40), (90, 120, 150))).float()
    return Scene.of(field, pixels, np.ones(2), motion=True), Rings.on_zero_level(phi[0, 0].numpy(), SIZE, 4)


def test_a_small_network_overfits_split_shapes():
    torch.manual_seed(0)
    rng, steps = np.random.default_rng(0), 350
    network = SplitGCN(Config(rounds=2, graph_width=32, graph_blocks=2, separator_layers=1))
    lessons = [(*lesson(truth, belief), Truth(truth)) for truth, belief, _ in CASES]
    assert [len(rings.sizes) for _, rings, _ in lessons] == [1, 1, 2, 2]  # each starts wrong

    optimiser = torch.optim.Adam([*network.graph.parameters(), *network.separator.parameters()])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps)
    for _ in range(steps):
        optimiser.zero_grad()
        sum(rounds_loss(network, *item, rng)[0] for item in lessons).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()

    with torch.no_grad():
        answers = [network.compose(scene, rings, np.empty((0, 3)), network.config) for scene, rings, _ in lessons]
    outlines = [to_outline(rings.each(), np.empty((0, 3)), (SIZE, SIZE)) for rings in answers]
    assert [len(outline.rings) for outline in outlines] == [count for *_, count in CASES]
    for outline, (truth, _, _) in zip(outlines, CASES, strict=True):
        assert iou(outline.mask(truth.shape), truth) > 0.9
