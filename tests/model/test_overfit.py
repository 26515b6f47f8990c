"""The graph and separating networks, from random weights, learn to mend a field that has the parts wrong."""

import numpy as np
import torch

from splitgcn.config import Config
from splitgcn.evaluation.metrics import iou
from splitgcn.geometry.rings import Rings
from splitgcn.inference.fields import Field
from splitgcn.inference.graph_inputs import crop_maps
from splitgcn.inference.rounds import run_rounds
from splitgcn.network.field import WIDTH
from splitgcn.network.splitgcn import SplitGCN
from splitgcn.runtime.torch_runtime import network_steps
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


def example(truth, belief):
    phi = (belief * 8.0 - 4).reshape(SIZE // 4, 4, -1, 4).mean(axis=(1, 3), dtype=np.float32)
    field = Field(phi, None, np.zeros((2, *phi.shape), np.float32), np.zeros((WIDTH, *phi.shape), np.float32))
    pixels = np.where(truth[..., None], (200, 60, 40), (90, 120, 150)).astype(np.float32).transpose(2, 0, 1)
    return crop_maps(field, phi, pixels, np.ones(2), True), Rings.on_zero_level(phi, SIZE, 4)


def test_a_small_network_overfits_split_shapes():
    torch.manual_seed(0)
    rng, steps = np.random.default_rng(0), 450
    network = SplitGCN(Config(at_rest=0.2, graph_width=32, graph_blocks=2, separator_layers=1))
    examples = [(*example(truth, belief), Truth(truth)) for truth, belief, _ in CASES]
    assert [len(rings.sizes) for _, rings, _ in examples] == [1, 1, 2, 2]  # each starts wrong

    optimiser = torch.optim.Adam([*network.graph.parameters(), *network.separator.parameters()])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps)
    for _ in range(steps):
        optimiser.zero_grad()
        sum(rounds_loss(network, *item, rng)[0] for item in examples).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()

    steps = network_steps(network)
    answers = [run_rounds(steps, maps, rings, np.empty((0, 3)), network.config) for maps, rings, _ in examples]
    assert [len(rings.sizes) for rings in answers] == [count for *_, count in CASES]  # before any speck is removed
    scores = [iou(rings.mask(SIZE), truth) for rings, (truth, _, _) in zip(answers, CASES, strict=True)]
    assert min(scores[:2]) > 0.96  # each side of a cut has gone to its own part
    assert min(scores) > 0.9
