"""The training crops, the generated drawings, and the prompts that are simulated on them."""

import pickle
import shutil
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import torch
from drawings import ellipse, ring_scene, split_scene
from PIL import Image
from scipy import ndimage
from scipy.io import savemat

from splitgcn.config import Config
from splitgcn.data.reading import read_instances
from splitgcn.evaluation.metrics import iou
from splitgcn.geometry.masks import count_parts, holes, pieces, tight_box, without_specks
from splitgcn.training import prompting
from splitgcn.training.datasets import drawings, shapes
from splitgcn.training.datasets.augment import Augmentation, boxed, photographed
from splitgcn.training.datasets.crops import GeneralCrops
from splitgcn.training.datasets.drawings import Kinds, drawing
from splitgcn.training.datasets.glyphs import Font
from splitgcn.training.datasets.mixture import Emphasis, Mixture, Traits
from splitgcn.training.datasets.occlusion import _bar, occlude
from splitgcn.training.datasets.patches import join, patch
from splitgcn.training.datasets.scene import Scene
from splitgcn.training.losses.field import Target

FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
BODY = ellipse((120, 80), (60, 35))
PLAIN = Scene(np.where(BODY[..., None], 200, 50).repeat(3, axis=2).astype(np.float32), BODY.astype(np.float32))


@pytest.mark.parametrize("seed", range(10))
def test_holes_and_specks_agree_with_scipy(seed):
    mask = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(30, 40)), 1) > -0.1
    np.testing.assert_array_equal(holes(mask), ndimage.binary_fill_holes(mask) & ~mask)
    kept = [piece for piece in pieces(mask) if piece.sum() >= 5]
    np.testing.assert_array_equal(without_specks(mask, 5), np.any(kept, axis=0))


def test_a_patch_stays_on_the_object_and_is_missing_from_the_alternative(coco):
    donor, patched = read_instances(coco)[1], 0
    for seed in range(12):
        scene = patch(PLAIN, donor, np.random.default_rng(seed))
        changed = np.abs(scene.image - PLAIN.image).max(axis=2) > 1
        assert np.array_equal(scene.mask, PLAIN.mask) and not changed[~BODY].any()
        if scene.alternative is not None:
            patched += 1
            assert not changed[scene.alternative == 1].any() and scene.alternative.sum() < BODY.sum()
    assert patched >= 6


def test_a_joined_object_widens_the_box(coco):
    scenes = [join(PLAIN, read_instances(coco)[1], np.random.default_rng(seed)) for seed in range(12)]
    joined = [scene for scene in scenes if scene is not PLAIN]
    assert len(joined) >= 6
    for scene in joined:
        assert scene.mask[BODY].all() and not scene.alternative[~BODY].any()
        assert np.ptp(tight_box(scene.mask > 0.5), axis=0).prod() > 1.15 * 121 * 71


@pytest.mark.parametrize("draw", shapes.SHAPES)
def test_each_shape_is_drawn_within_its_canvas(draw):
    for seed in range(10):
        draw(canvas := np.zeros((300, 300), np.uint8), np.random.default_rng(seed))
        assert 100 < np.count_nonzero(canvas > 127) < 0.8 * canvas.size
        assert np.ptp(tight_box(canvas > 127), axis=0).max() > 80


def test_drawings_show_their_truth_and_many_have_holes():
    ground = split_scene()[0]
    scenes = [
        drawing(120, Kinds(0.1, 0), lambda: ground, [Font(FONT)], np.random.default_rng(seed)) for seed in range(40)
    ]
    scenes = [scene for scene in scenes if (scene.mask > 0.5).any()]
    assert sum(holes(scene.mask > 0.5).sum() > 50 for scene in scenes) >= 10
    contrasts = [np.abs(s.image[s.mask > 0.5].mean(axis=0) - s.image[s.mask < 0.5].mean(axis=0)).max() for s in scenes]
    assert len(scenes) >= 36 and np.median(contrasts) > 40


@pytest.mark.parametrize("seed", range(8))
def test_markings_mean_the_area_that_they_bound(seed, monkeypatch):
    lines = drawings._shape(shapes.markings, 195, np.random.default_rng(seed))
    monkeypatch.setattr(drawings, "_shape", lambda *_: lines)
    scene = drawing(120, Kinds(0, 1), lambda: split_scene()[0], [], np.random.default_rng(seed))
    assert not holes(scene.mask > 0.5).any() and scene.mask.sum() > 1.3 * lines.sum()
    assert scene.mask.mean() > 0.04
    assert scene.alternative is None


def test_a_crop_depends_on_its_number_alone_even_in_another_process_and_from_a_zip(coco, tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "set", "zip", coco))
    crops = GeneralCrops([read_instances(archive)], Config(), seed=3, fonts=[FONT])
    handed_over = pickle.loads(pickle.dumps(crops))
    for index in range(8):
        assert np.array_equal(crops[index].pixels, handed_over[index].pixels)
    assert not np.array_equal(crops[0].box, crops[1].box)


def test_objects_with_holes_come_more_often_than_by_chance(coco):
    plain, ring = read_instances(coco)
    traits = {id(plain): Traits(False, False, 3), id(ring): Traits.of(ring)}
    mixture, rng = Mixture([[plain] * 1900 + [ring] * 100], traits, Emphasis(holed=0.15)), np.random.default_rng(0)
    assert traits[id(ring)].holed and Traits.of(plain).split
    assert 0.14 < np.mean([mixture.draw(rng) is ring for _ in range(1000)]) < 0.35


def test_duts_and_clothing_are_read_as_they_are_distributed(tmp_path):
    folders = [tmp_path / name for name in ("D/D-Image", "D/D-Mask", "C/photos", "C/annotations/pixel-level")]
    for folder in folders:
        folder.mkdir(parents=True)
    for name, (image, mask) in {"ring": ring_scene(), "split": split_scene()}.items():
        for folder in (folders[0], folders[2]):
            Image.fromarray(image).save(folder / f"{name}.jpg")
        Image.fromarray(mask).convert("L").save(folders[1] / f"{name}.png")
        savemat(folders[3] / f"{name}.mat", {"groundtruth": mask * (1 + np.arange(240) // 100)})
    (ring,) = read_instances(tmp_path / "D")  # a mask in pieces is left out
    assert np.array_equal(ring.mask(), ring_scene()[1]) and ring.picture.pixels().shape == (160, 240, 3)
    assert [count_parts(item.mask()) for item in read_instances(tmp_path / "C")] == [1, 2]


@pytest.mark.parametrize("seed", range(6))
def test_each_start_is_true_to_the_object(seed):
    rng, mask = np.random.default_rng(seed), np.pad(BODY, ((48, 48), (8, 8)))
    target, extent = Target(torch.tensor(mask)[None, None].float()), torch.tensor([[300.0, 150]])
    clicked = prompting.from_click(extent, target, rng)
    x, y, side = clicked.clicks[0, 0].tolist()
    assert mask[int(256 * y), int(256 * x)] and side == 1 and clicked.start.tolist() == [[1, 0]]
    extremes = prompting.from_extreme_points(extent, target, rng)
    np.testing.assert_allclose(extremes.box[0], tight_box(mask) / 256, atol=0.03)
    drawn = prompting.from_outline(extent, target, target, False, rng)
    assert iou(drawn.previous[0, 0].numpy() > 0, mask[2::4, 2::4]) > 0.75 and drawn.start.tolist() == [[0, 1]]


def test_occlusion_removes_from_the_truth_what_it_paints_over(coco):
    body = ellipse((120, 80), (80, 45))
    image, donor, split = np.where(body[..., None], 200.0, 50.0).repeat(3, axis=2), read_instances(coco)[1], 0
    for seed in range(20):
        hidden, mask = occlude(image.astype(np.float32), body.astype(np.float32), donor, np.random.default_rng(seed))
        assert mask.sum() < body.sum()
        assert np.median(hidden[mask > 0.99]) == pytest.approx(200, abs=0.1)
        split += len(pieces(mask > 0.5)) > 1
    assert split >= 8


@pytest.mark.parametrize("seed", range(5))
def test_a_bar_wears_an_unscrambled_patch_of_its_source(seed):
    ramps = np.dstack([*np.indices((200, 200)), np.zeros((200, 200))]).astype(np.uint8)
    skin, _ = _bar(ramps, (90, 120), np.array([60, 45]), 200, 1.0, np.random.default_rng(seed))
    steps = [np.abs(np.diff(skin, axis=axis)).mean() for axis in (0, 1)]
    assert 0 < max(steps) < 1.5


@pytest.mark.parametrize("seed", range(12))
def test_augmented_truth_stays_with_its_box(coco, seed):
    instance, donor = read_instances(coco)
    rng, shares = np.random.default_rng(seed), Augmentation()
    example = boxed(photographed(instance, donor, 40 + 15 * seed, shares, rng), Config(), shares, rng)
    np.testing.assert_allclose(tight_box(example.mask > 127) / len(example.mask), example.box, atol=0.14)


def test_hairlines_lie_in_a_rings_hole_and_are_no_part_of_it(monkeypatch):
    def ring(strung, seed):
        monkeypatch.setattr(drawings, "STRUNG", strung)
        monkeypatch.setattr(drawings, "_surface", lambda size, *_, **__: np.full((size, size, 3), 300, np.float32))
        monkeypatch.setattr(drawings, "_paint", lambda *_: 0)
        return drawing(150, Kinds(0, 0, {shapes.ring: 1}), None, [], np.random.default_rng(seed))

    crossed = 0
    for seed in range(8):
        bare, strung = ring(0, seed), ring(1, seed)
        np.testing.assert_array_equal(bare.mask, strung.mask)
        crossed += (
            np.count_nonzero((strung.image[..., 0] < 280) & (bare.image[..., 0] == 300) & holes(bare.mask > 0.5)) > 200
        )
    assert crossed >= 4
