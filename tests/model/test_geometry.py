"""Seeded property tests of the crop, the rasteriser and the rings."""

import numpy as np
import pytest
import shapely
from drawings import blob, square
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from splitgcn.config import Config
from splitgcn.evaluation.metrics import iou
from splitgcn.geometry.crop import Crop
from splitgcn.geometry.links import best_successors
from splitgcn.geometry.raster import rasterise
from splitgcn.geometry.rings import MAX_RINGS, MAX_VERTICES, Rings, area

seeded = pytest.mark.parametrize("rng", range(20), indirect=True)


@pytest.fixture
def rng(request):
    return np.random.default_rng(request.param)


@seeded
def test_a_crop_holds_its_box_and_maps_points_there_and_back(rng):
    frame = tuple(rng.integers(1, 3000, 2).tolist())
    box = np.sort(rng.uniform(0, frame, (2, 2)), axis=0)
    crop, points = Crop.around(box, frame, Config()), rng.uniform(-100, 3000, (50, 2))
    assert 0 <= crop.left <= box[0, 0] <= box[1, 0] <= crop.right <= frame[0]
    assert 0 <= crop.top <= box[0, 1] <= box[1, 1] <= crop.bottom <= frame[1]
    np.testing.assert_allclose(crop.to_image(crop.to_crop(points)), points, atol=1e-9)


@seeded
def test_cut_pixels_lie_where_the_mapping_says(rng):
    width, height = rng.integers(40, 1200, 2).tolist()
    coordinates = np.dstack(np.meshgrid(np.arange(width) + 0.5, np.arange(height) + 0.5)).astype(np.float32)
    crop = Crop.around(np.array([(0.2, 0.3), (0.9, 0.7)]) * (width, height), (width, height), Config())
    cells = rng.integers(crop.size // 4, 3 * crop.size // 4, (30, 2))
    np.testing.assert_allclose(crop.cut(coordinates)[cells[:, 1], cells[:, 0]], crop.to_image(cells + 0.5), atol=0.15)


@pytest.mark.parametrize(("side", "size"), [(20, 256), (130, 256), (140, 448), (900, 448)])
def test_the_crop_size_follows_the_object(side, size):
    assert Crop.around(np.array([(200, 200), (200 + side, 200 + side)]), (2000, 2000), Config()).size == size


@pytest.mark.parametrize(
    ("rings", "rows"),
    [
        ([square(1, 0, 3, 2)], ["0110", "0110", "0000"]),
        ([square(0.6, 0.4, 2.4, 1.6)], ["0100", "0100", "0000"]),
        ([square(0, 0, 3, 3), square(1, 1, 2, 2)], ["1110", "1010", "1110"]),
        ([square(-5, 2, 9, 9)], ["0000", "0000", "1111"]),
        ([square(7, 0, 9, 2)], ["0000"] * 3),
        ([], ["0000"] * 3),
    ],
)
def test_a_pixel_is_set_when_its_centre_is_inside(rings, rows):
    assert ["".join(map(str, row)) for row in rasterise(rings, (3, 4)).on_frame((3, 4)).astype(int)] == rows


@seeded
def test_rasterising_agrees_with_point_in_polygon(rng):
    ring = blob(rng, rng.uniform(-10, 70, 2), rng.uniform(1, 50))
    y, x = np.indices((50, 60)) + 0.5
    expected = shapely.contains_xy(shapely.Polygon(ring), x, y)
    np.testing.assert_array_equal(rasterise([ring], (50, 60)).on_frame((50, 60)), expected)


@seeded
def test_rings_enclose_the_positive_field(rng):
    phi = ndimage.gaussian_filter(rng.normal(size=(32, 32)), 2.5)
    rings = Rings.on_zero_level(phi, 128, spacing=2)
    inside = ndimage.zoom(phi, 4, order=1, grid_mode=True, mode="nearest") > 0
    assert iou(rasterise(rings.each(), (128, 128)).on_frame((128, 128)), inside) > 0.97
    assert rings.areas.sum() == pytest.approx(inside.sum(), rel=0.03)  # so holes count negatively


def test_a_hole_turns_the_other_way_and_normals_leave_the_object():
    radius = np.hypot(*(np.indices((64, 64)) - 31.5))
    rings = Rings.on_zero_level(np.minimum(24 - radius, radius - 8), 64, spacing=2)
    np.testing.assert_allclose(rings.areas, [np.pi * 24**2, -np.pi * 8**2], rtol=0.02)
    np.testing.assert_allclose(rings.sizes, [np.pi * 24, np.pi * 8], atol=1)
    radial = (rings.points - 32) / np.linalg.norm(rings.points - 32, axis=1, keepdims=True)
    np.testing.assert_allclose((rings.normals * radial).sum(axis=1), np.sign(rings.areas)[rings.ring], atol=0.01)


def test_an_empty_field_has_no_rings_and_a_noisy_one_a_bounded_number():
    assert Rings.on_zero_level(-np.ones((8, 8)), 32, 4).each() == []
    rings = Rings.on_zero_level(np.random.default_rng(0).normal(size=(112, 112)), 448, 4)
    assert len(rings.sizes) == MAX_RINGS
    assert len(rings.points) <= MAX_VERTICES + 8 * MAX_RINGS


def test_a_trade_cuts_one_ring_and_joins_two():
    bar = np.array([(0, 0), (4, 0), (6, 0), (10, 0), (10, 3), (6, 3), (4, 3), (0, 3)], float)
    cut = Rings.of([bar]).relinked(np.array([1, 5]), np.array([1, 0]), np.array([True]), spacing=99)
    assert cut.areas.tolist() == [12, 12]
    pair = Rings.of([square(0, 0, 4, 3), square(6, 0, 10, 3)])
    assert pair.relinked(np.array([1, 7]), np.array([1, 0]), np.array([True, True]), spacing=99).areas.tolist() == [30]


@seeded
def test_any_scores_relink_into_closed_rings(rng):
    rings = Rings.of([blob(rng, rng.uniform(0, 200, 2), 30, rng.integers(8, 30)) for _ in range(3)])
    tails = rng.choice(len(rings.points), 10, replace=False)
    after = rings.relinked(tails, best_successors(rng.normal(size=(10, 10))), np.ones(3, bool), spacing=1e9)
    before, kept = ({*map(tuple, graph.points.round(6))} for graph in (rings, after))
    assert after.sizes.min() >= 3
    assert len(kept) == len(after.points) >= len(before) - 20  # each vertex once; only tiny cycles go
    assert kept <= before


def test_long_edges_get_vertices_and_unwanted_rings_go():
    rings = Rings.of([square(0, 0, 20, 8), square(30, 0, 34, 4)])
    (ring,) = rings.relinked(np.array([0]), np.array([0]), np.array([True, False]), spacing=4).each()
    assert (len(ring), area(ring)) == (14, 160)


@pytest.mark.parametrize("rng", range(20), indirect=True)
def test_the_shortcuts_to_the_best_successors_agree_with_scipy(rng):
    for lead in (0, 2, 4):
        scores = rng.normal(size=(8, 8)) + lead * np.eye(8)
        np.testing.assert_array_equal(best_successors(scores), linear_sum_assignment(scores, maximize=True)[1])
