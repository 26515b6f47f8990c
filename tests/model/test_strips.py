"""The graph's fine stage, on pictures whose outlines are known exactly."""

from dataclasses import replace

import drawings
import numpy as np
import pytest
import shapely
import torch

from splitgcn import Predictor
from splitgcn.config import STRIP_SAMPLES, Config
from splitgcn.data.reading import read_instances
from splitgcn.geometry.crop import Crop
from splitgcn.geometry.rings import Rings
from splitgcn.inference.strips import MOST_VERTICES, PLACES, Strips, pitches
from splitgcn.runtime.loading import open_runtime
from splitgcn.runtime.weights import read_weights
from splitgcn.training import finetune
from splitgcn.training.losses.strips import strip_loss


def painted(coverage):
    return (150 + coverage[..., None] * np.float32([50, -110, -110]) + 0.5).astype(np.uint8)


def disc(side, radius):
    y, x = np.ogrid[:side, :side]
    return np.clip(radius - np.hypot(x + 0.5 - side / 2, y + 0.5 - side / 2) + 0.5, 0, 1).astype(np.float32)


@pytest.mark.parametrize("radius", [200, 900])
def test_a_large_disc_is_right_to_half_a_pixel(predictor, radius):
    side = 2 * radius + 400
    (ring,) = predictor.predict(painted(disc(side, radius)), [200, 200, side - 200, side - 200]).rings
    points = shapely.get_coordinates(shapely.segmentize(shapely.LinearRing(ring), 2))
    assert np.abs(np.hypot(*(points - side / 2).T) - radius).max() < 0.5


@pytest.mark.parametrize("box", [(500, 200, 1400, 900), (0, 300, 700, 1080), (1300, 0, 1920, 1080)])
def test_a_rectangle_has_sharp_corners_and_few_vertices_even_at_the_frames_edge(predictor, box):
    coverage = np.zeros((1080, 1920), np.float32)
    coverage[box[1] : box[3], box[0] : box[2]] = 1
    outline = predictor.predict(painted(coverage), box)
    assert len(outline.rings[0]) <= 12
    assert shapely.hausdorff_distance(outline.region, shapely.box(*box), densify=0.01) < 1.5
    on_border = shapely.box(0, 0, 1920, 1080).exterior
    assert (outline.region & on_border).length == pytest.approx((shapely.box(*box) & on_border).length, abs=5)


@pytest.mark.parametrize("seed", range(4))
def test_clicks_beside_a_clear_edge_hold_and_the_polygons_are_valid(predictor, seed):
    rng, image = np.random.default_rng(seed), painted(disc(1200, 450))
    angles = np.arange(4) * 1.5 + rng.uniform(0, 1)
    radii = 450 + rng.uniform(1, 6, 4) * (1, 1, -1, -1)
    points = 600 + radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    outline = predictor.predict(image, [150, 150, 1050, 1050], points[:2], points[2:])
    columns, rows = points.astype(int).T
    assert outline.is_valid
    assert outline.mask(image.shape)[rows, columns].tolist() == [True, True, False, False]


@pytest.mark.parametrize("seed", range(10))
def test_strips_run_outwards_through_their_vertices_and_close_each_ring(seed):
    rng = np.random.default_rng(seed)
    rings = Rings.of([drawings.blob(rng, (500, 400), rng.uniform(2, 350)) for _ in range(rng.integers(1, 9))])
    strips = Strips.along(rings, pitch := rng.uniform(1, 3))
    places = np.indices((800, 1000), np.float32).transpose(1, 2, 0)[..., ::-1] + np.float32(0.5)
    read = strips.sample(places[20:, 30:], Crop(30, 20, 1000, 800, 448))[strips.rows]
    wanted = strips.rings.points[:, None] + pitch * strips.rings.normals[:, None] * PLACES[:, None]
    np.testing.assert_allclose(read, wanted, atol=0.05)
    assert strips.vertices[strips.rows + 1].tolist() == strips.rings.successors.tolist()
    assert len(strips.vertices) % 2 == 0 and len(strips.rows) <= MOST_VERTICES + 8 * len(rings.sizes)


def test_passes_go_from_coarse_to_single_pixels():
    assert (pitches(0.5), pitches(3.3), pitches(33)) == ([1], [1], [10, 2.5, 1])


def test_the_loss_is_least_where_the_truth_crosses():
    truth = torch.tensor(np.clip(3.5 - PLACES + 0.5, 0, 1))[None, None]
    results = [strip_loss(5 * row[None, None], truth, torch.ones(1, 1)) for row in torch.eye(STRIP_SAMPLES)]
    assert PLACES[np.argmin([loss for loss, _ in results])] == 3.5


def test_training_turns_the_strips_on_and_leaves_the_rest(run, coco, tmp_path):
    bundled = read_weights()
    arguments = "--only", "strips", "--steps", 2, "--start", bundled.source.rpartition("/")[0], "--out", "out"
    assert run("train", coco, *arguments)[0] == 0
    trained = read_weights(tmp_path / "out")
    changed = {
        name.partition(".")[0] for name, value in trained.tensors.items() if (value != bundled.tensors[name]).any()
    }
    assert (changed, trained.config.strips, Config().strips) == ({"strips"}, True, False)


@pytest.mark.parametrize(("margin", "kept"), [(0, True), (3, False)])
def test_tuning_keeps_the_strips_only_where_the_teams_outlines_are_on_the_edges(tmp_path, margin, kept):
    """The stand-in for a tuned field draws its outlines `margin` pixels out, as the labels do."""
    image = painted(disc(400, 120))
    held = read_instances(drawings.write_coco(tmp_path, [(image, disc(400, 120 + margin) > 0.5)]))
    weights = read_weights()
    runtime = open_runtime(weights, "cpu")

    def predict_field(**inputs):
        phi, detail, *others = runtime.steps["predict_field"](**inputs)
        zoom = inputs["extent"][0, 0] / 448
        y, x = (np.indices(phi.shape[2:], np.float32) + 0.5) * 4 - 224
        return (120 + margin - zoom * np.hypot(x, y))[None, None] / 2, 0 * detail, *others

    def predictor(config):
        steps = {**runtime.steps, "predict_field": predict_field}
        return Predictor(replace(config, rounds=0), replace(runtime, steps=steps))

    assert finetune.strips_help(predictor, weights.config, held) == kept
