import json

import numpy as np
import pytest
from drawings import RING_BOX, SPLIT_BOX, SPLIT_EXTREMES, blob, ellipse, painted, ring_scene, split_scene, square

from splitgcn import InputError, Outline, Part, read_image
from splitgcn.evaluation.annotator import next_drag
from splitgcn.evaluation.metrics import iou
from splitgcn.geometry.dragging import Drag, nearest_vertex
from splitgcn.geometry.rings import evenly_spaced

IMAGE, TRUTH = split_scene()


def drawn(*rings):
    return Outline(tuple(Part(ring.astype(np.float32)) for ring in rings))


@pytest.fixture(params=["predictor", "delse"])
def either(request):
    return request.getfixturevalue(request.param)


def test_the_vertex_lands_exactly_its_neighbours_follow_and_the_rest_stays(either):
    before = either.predict(IMAGE, SPLIT_BOX, SPLIT_EXTREMES if either.takes_extremes else ())
    part, _, vertex = nearest_vertex(before, np.array([201, 80]))
    after = either.move_vertex(IMAGE, before, part, vertex, to=(209.25, 81.5))
    assert after.parts[part].exterior[vertex].tolist() == [209.25, 81.5]
    moved = np.roll((after.parts[part].exterior != before.parts[part].exterior).any(axis=1), -vertex)
    assert moved[[-1, 1]].all() and not moved[len(moved) // 2]
    assert np.array_equal(after.parts[1 - part].exterior, before.parts[1 - part].exterior)


def test_the_network_finds_an_edge_that_no_fall_off_would(predictor):
    truth = ellipse((120, 80), (50, 30))
    truth[50:111, 120:190] = True  # square on the right, where the drawn outline is round
    image, angles = painted([(truth, (30, 120, 60))]), np.linspace(0, 2 * np.pi, 80, endpoint=False)
    before = drawn((120.5, 80.5) + (50, 30) * np.column_stack([np.cos(angles), np.sin(angles)]))
    after, drag = (
        predictor.move_vertex(image, before, 0, 0, (190, 80)),
        Drag.of(before, 0, None, 0, (190, 80), (240, 160)),
    )
    rule = max(iou(drag.by_rule(reach).mask(truth.shape), truth) for reach in (20, 40, 80, 160))
    assert iou(after.mask(truth.shape), truth) > rule + 0.03


def test_a_holes_vertex_moves_too(predictor):
    image = ring_scene()[0]
    before = predictor.predict(image, RING_BOX, negative=[(120, 80)])
    _, hole, vertex = nearest_vertex(before, np.array([146, 80]))
    after = predictor.move_vertex(image, before, 0, vertex, (153, 80), hole=hole)
    assert after.parts[0].holes[0][vertex].tolist() == [153, 80]
    assert np.array_equal(after.parts[0].exterior, before.parts[0].exterior)


@pytest.mark.parametrize("seed", range(4))
def test_earlier_drags_stay_put(either, seed):
    rng = np.random.default_rng(seed)
    outline = drawn(evenly_spaced(square(60, 40, 180, 120), 50))
    ends = {}
    for vertex in rng.choice(np.arange(0, 50, 3), 4, replace=False).tolist():
        ends[vertex] = np.round(outline.parts[0].exterior[vertex] + rng.uniform(-5, 5, 2)).tolist()
        outline = either.move_vertex(IMAGE, outline, 0, vertex, ends[vertex])
    assert {vertex: outline.parts[0].exterior[vertex].tolist() for vertex in ends} == ends


@pytest.mark.parametrize("seed", range(40))
def test_any_drag_towards_any_curve_leaves_valid_polygons(seed):
    rng = np.random.default_rng(seed)
    outline = drawn(blob(rng, (60, 80), 40, rng.integers(3, 30)), blob(rng, (170, 80), 40))
    for _ in range(3):
        if not outline.parts:
            break
        vertex, to = rng.integers(len(outline.parts[0].exterior)), rng.uniform(-20, 260, 2)
        curves = [blob(rng, rng.uniform(40, 120, 2), 40) for _ in range(rng.integers(2))]
        outline = Drag.of(outline, 0, None, vertex, to, (240, 160)).towards(curves, 1.0)
        assert outline.region.is_valid
        assert all((ring >= 0).all() and (ring <= (240, 160)).all() for ring in outline.rings)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ((2, 0, (5, 5)), "no part 2"),
        ((0, -1, (5, 5)), "no vertex -1"),
        ((0, 0.5, (5, 5)), "no vertex"),
        ((0, 0, (5, np.nan)), "coordinate"),
    ],
)
def test_a_drag_that_makes_no_sense_is_refused(predictor, where, message):
    with pytest.raises(InputError, match=message):
        predictor.move_vertex(IMAGE, drawn(square(10, 10, 50, 50)), *where)


def test_the_annotator_drags_to_the_furthest_miss_but_not_to_another_part():
    truth, answer = np.zeros((2, 40, 60), bool)
    truth[:10, :18] = truth[30:, 50:] = answer[:10, :10] = True
    start, end = next_drag(answer, truth)
    assert (start[0], end[0]) == pytest.approx((10, 18), abs=0.5)


def test_evaluate_plots_iou_against_drags(run, coco, tmp_path):
    assert run("evaluate", coco, "--drags", "--json", "curves.json")[0] == 0
    rows = json.loads((tmp_path / "curves.json").read_text())
    assert len({row["0"] for row in rows.values()}) == 1
    assert rows["network"]["5"] > rows["network"]["0"]
    assert read_image("drags.png").std() > 10
