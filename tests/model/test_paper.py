"""The paper's own network, its losses, and Cityscapes."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from drawings import SPLIT_BOX, ellipse, split_scene
from PIL import Image

from splitgcn import Predictor
from splitgcn.data.cityscapes import read_cityscapes
from splitgcn.evaluation.metrics import iou
from splitgcn.geometry.links import closed_successors, cycles
from splitgcn.geometry.masks import pieces
from splitgcn.geometry.raster import rasterise
from splitgcn.geometry.rings import Rings, area
from splitgcn.methods import METHODS
from splitgcn.network.paper import PaperNetwork
from splitgcn.network.resnet import SKIPS, Skips
from splitgcn.runtime.torch_weights import load_network
from splitgcn.training.losses.paper import matched, paper_loss, separating_loss, true_rings
from splitgcn.training.paper import stepped
from splitgcn.training.train import starting_point


def blocks(*boxes, size=64):
    mask = np.zeros((size, size), bool)
    for left, top, right, bottom in boxes:
        mask[top:bottom, left:right] = True
    return mask


WHOLE, TWO = blocks((12, 20, 52, 44)), blocks((6, 16, 26, 48), (38, 16, 58, 48))
FOUR = blocks((2, 2, 22, 22), (40, 2, 58, 20), (2, 40, 18, 56), (40, 40, 50, 50))


@pytest.fixture
def cityscapes(tmp_path):
    image, car = split_scene()
    numbers = np.full(car.shape, 7, np.uint16)  # road
    numbers[car], numbers[ellipse((20, 20), (12, 15))], numbers[140:, :50] = 26001, 24000, 26  # the last is a crowd
    for split in ("train", "val"):
        for folder, ending, pixels in (
            ("leftImg8bit", "leftImg8bit", image),
            ("gtFine", "gtFine_instanceIds", numbers),
        ):
            (city := tmp_path / "cityscapes" / folder / split / "ulm").mkdir(parents=True)
            Image.fromarray(pixels).save(city / f"ulm_000000_000019_{ending}.png")
    return tmp_path / "cityscapes"


def test_cityscapes_is_read_by_class(cityscapes):
    found = read_cityscapes(cityscapes, "val")
    assert {name: len(items) for name, items in found.items()} == {"person": 1, "car": 1}
    assert np.array_equal(found["car"][0].mask(), split_scene()[1])


def test_one_command_trains_the_backbone_too_and_prints_the_papers_table(run, cityscapes):
    status, out, _ = run("train", cityscapes, "--preset", "paper", "--epochs", 1, "--batch", 2, "--out", "paper")
    assert status == 0
    assert all(text in out for text in ("| person | 1 |", "| car | 1 |", "| mean | 2 |", "F1px", "F2px"))
    trained, pretrained = (
        n.backbone.resnet.conv1.weight for n in (load_network("paper"), starting_point(METHODS["paper"].preset, None))
    )
    assert 0 < (trained - pretrained.half()).abs().max() < 0.01

    predictor, image = Predictor.load("paper"), split_scene()[0]
    outline = predictor.predict(image, SPLIT_BOX)
    assert [len(part.exterior) for part in outline.parts] == [40]
    assert predictor.move_vertex(image, outline, 0, 3, (190, 60)).parts[0].exterior[3].tolist() == [190, 60]


def test_a_frozen_backbone_and_other_settings(run, coco):
    settings = "--vertices", 20, "--split-factor", 2, "--no-motion", "--frozen-backbone"
    assert run("train", coco, "--preset", "paper", *settings, "--steps", 2, "--out", "paper")[0] == 0
    assert load_network("paper").config == replace(METHODS["paper"].preset, vertices=20, split_factor=2, motion=False)
    assert "need that preset" in run("train", coco, *settings, "--out", "other")[2]


@pytest.mark.parametrize(
    ("mask", "k", "sizes"), [(WHOLE, 3, [40]), (TWO, 3, [20, 20]), (FOUR, 3, [13, 13, 14]), (FOUR, 1, [40])]
)
def test_the_truth_is_a_block_for_each_of_the_largest_parts(mask, k, sizes):
    truth = true_rings(mask, 40, k)
    assert truth.sizes.tolist() == sizes
    assert truth.areas[0] == pytest.approx(max(piece.mean() for piece in pieces(mask)), rel=0.1)


def test_matching_finds_each_blocks_part_shift_and_turn():
    truth = true_rings(TWO, 40, 3)
    first, second = truth.each()
    points = torch.tensor(np.vstack([np.roll(second, 7, axis=0), np.roll(first[::-1], 3, axis=0)]))[None].float()
    targets = matched(points, [truth])
    assert (targets - points).abs().max() < 0.02
    assert [area(ring) > 0 for ring in Rings(targets[0].numpy(), truth.sizes).each()] == [True, False]


def test_links_and_gaps_weigh_the_same_in_the_separating_loss():
    successors = torch.arange(40).roll(-1)[None]
    all_linked, none_linked = (separating_loss(torch.full((1, 40, 40), logit), successors) for logit in (9.0, -9.0))
    assert all_linked.item() == pytest.approx(none_linked.item(), rel=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_any_scores_close_into_rings_of_three_or_more(seed):
    scores = np.random.default_rng(seed).normal(size=(3 + seed, 3 + seed))
    successors = closed_successors(scores + scores.T)  # symmetric scores favour pairs
    assert sorted(successors) == list(range(len(scores)))
    assert min(map(len, cycles(dict(enumerate(successors.tolist()))))) >= 3


def test_the_rate_falls_tenfold_every_fifty_epochs():
    assert [stepped(epoch / 150, 0) for epoch in (0, 49, 51, 149)] == pytest.approx([1, 1, 0.1, 0.01])


def test_it_overfits_a_whole_and_a_split_shape():
    torch.manual_seed(0)
    network = PaperNetwork(
        replace(METHODS["paper"].preset, graph_width=32, graph_blocks=1, separator_layers=1, vertices=24)
    )
    masks = np.stack([WHOLE, TWO])
    pixels = torch.nn.functional.avg_pool2d(torch.tensor(masks[:, None]).float(), 4)
    skips = Skips(
        *(pixels.expand(-1, widths[0], -1, -1)[..., ::n, ::n] for widths, n in zip(SKIPS, (1, 2, 4, 8), strict=True))
    )
    optimiser = torch.optim.Adam([p for name, p in network.named_parameters() if not name.startswith("backbone")])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=150)
    for _ in range(150):
        optimiser.zero_grad()
        paper_loss(network, skips, masks)[0].backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        graph = network.rounds(network.embed(skips, True)[0], 3, True)[-1]
    for points, successors, mask, count in zip(graph.points, graph.successors, masks, (1, 2), strict=True):
        rings = [64 * points.numpy()[cycle] for cycle in cycles(dict(enumerate(successors.tolist())))]
        assert len(rings) == count
        assert iou(rasterise(rings, mask.shape).on_frame(mask.shape), mask) > 0.8
