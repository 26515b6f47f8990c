"""Starting without a box: from clicks alone, and from a polygon."""

import json
from dataclasses import replace

import numpy as np
import pytest
from drawings import SPLIT_BOX, blob, ellipse, painted, split_scene, square
from PIL import Image
from skimage import data

from splitgcn import InputError, LimitError, Outline, Part, Predictor
from splitgcn.evaluation.metrics import iou
from splitgcn.geometry.crop import Crop
from splitgcn.geometry.editing import edited
from splitgcn.geometry.polygons import MAX_VERTICES, checked, parse_polygons
from splitgcn.geometry.rings import Rings
from splitgcn.runtime.interface import Runtime

IMAGE, TRUTH = split_scene()
BODY, OTHER = ellipse((70, 80), (50, 35)), ellipse((190, 60), (25, 25))
TWO = painted([(BODY, (200, 50, 40)), (OTHER, (40, 80, 190))])


def drawn(*rings):
    return Outline(tuple(Part(np.array(ring, np.float32)) for ring in rings))


def oval(count, centre=(70.5, 80.5), axes=(50, 35)):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return (centre + axes * np.column_stack([np.cos(angles), np.sin(angles)])).astype(np.float32)


def with_steps(predictor, config=None, **steps):
    return Predictor(config or predictor.config, Runtime(predictor.device, predictor.segmenter.steps | steps))


@pytest.mark.parametrize(("click", "truth"), [((70, 80), BODY), ((190, 60), OTHER)])
def test_a_click_picks_its_own_object(predictor, click, truth):
    assert iou(predictor.predict(TWO, positive=[click]).mask(TWO.shape), truth) > 0.93


@pytest.mark.parametrize("radius", [7, 60, 1050])
def test_a_click_finds_an_object_of_any_size_in_a_4k_frame(predictor, radius):
    image = np.array(Image.fromarray(data.gravel()).convert("RGB").resize((3840, 2160)))
    y, x = np.ogrid[:2160, :3840]
    truth = np.hypot(x - 2100, y - 1080) <= radius
    image[truth] = (220, 60, 30)
    assert iou(predictor.predict(image, positive=[(2100, 1080)]).mask(image.shape), truth) > 0.85


def test_a_later_click_widens_the_window(predictor):
    mask = predictor.predict(TWO, positive=[(190, 60), (70, 80)]).mask(TWO.shape)
    assert iou(mask, BODY | OTHER) > 0.9


def test_a_prompt_that_names_nothing_gets_an_empty_outline(predictor):
    assert predictor.predict(TWO).parts == predictor.predict(TWO, negative=[(5, 5)]).parts == ()
    assert predictor.refine(TWO, Outline(())).parts == ()


def test_weights_that_have_not_learned_it_refuse_a_lone_click_but_take_a_polygon(predictor):
    earlier = with_steps(predictor, replace(predictor.config, any_start=False))
    with pytest.raises(InputError, match="draw a box"):
        earlier.predict(TWO, positive=[(70, 80)])
    assert iou(earlier.refine(TWO, drawn(oval(4))).mask(TWO.shape), BODY) > 0.93


@pytest.mark.parametrize("method", ["predictor", "delse"])
@pytest.mark.parametrize("turn", [1, -1])
def test_a_rough_polygon_is_fitted(request, method, turn):
    rough = drawn(oval(8, centre=(72, 79.5))[::turn])
    assert iou(rough.mask(TWO.shape), BODY) < 0.9
    assert iou(request.getfixturevalue(method).refine(TWO, rough).mask(TWO.shape), BODY) > 0.95


@pytest.mark.parametrize("turn", [1, -1])
def test_a_click_mends_its_own_mistake_and_leaves_every_other_vertex(predictor, turn):
    ring = oval(40)
    ring[:, 0] = ring[:, 0].clip(max=95)  # the right end is missing
    ring[20] = (12.25, 80.5)  # and this is wrong too, but nobody says so
    ring, apart = np.roll(ring, 20, axis=0)[::turn], square(200, 120, 230, 150)[::turn] + 0.123
    given = drawn(ring, apart)
    mended = predictor.refine(TWO, given, positive=[(107, 80)])
    assert mended.mask(TWO.shape)[:, 96:130].sum() > 0.9 * BODY[:, 96:].sum()
    left = [points[points[:, 0] < 85].tolist() for points in (mended.parts[0].exterior, ring)]
    assert left[0] == left[1]
    assert np.array_equal(mended.parts[1].exterior, given.parts[1].exterior)


def test_a_click_keeps_an_earlier_drag_and_a_click_in_a_dragged_area_counts(predictor):
    outline = predictor.refine(TWO, drawn(oval(30)))
    vertex = int(outline.parts[0].exterior[:, 1].argmin())
    dragged = predictor.move_vertex(TWO, outline, 0, vertex, (70, 20))
    clicked = predictor.refine(TWO, dragged, negative=[(70, 110)])
    assert [70, 20] in clicked.parts[0].exterior.tolist() and not clicked.mask(TWO.shape)[110, 70]
    assert clicked.mask(TWO.shape)[35, 70]
    assert not predictor.refine(TWO, clicked, negative=[(70, 35)]).mask(TWO.shape)[35, 70]


def test_edits_of_an_outline_that_move_its_bounds_seldom_need_a_new_encoding(predictor):
    calls, encode = [], predictor.segmenter.steps["encode"]
    counted = with_steps(predictor, encode=lambda pixels: calls.append(1) or encode(pixels=pixels))
    outline = drawn(oval(30, (72, 80), (48, 32)))
    for vertex in (0, 8, 15, 0, 8):
        outline = counted.move_vertex(TWO, outline, 0, vertex, outline.parts[0].exterior[vertex] + 1)
    counted.refine(TWO, outline, negative=[(70, 80)])
    assert len(calls) <= 3  # of six edits


@pytest.mark.parametrize("turn", [1, -1])
def test_a_short_drag_moves_its_neighbours_on_a_sparse_polygon_and_nothing_far_off(predictor, turn):
    ring = oval(14)[::turn]
    moved = predictor.move_vertex(TWO, drawn(ring), 0, 3, ring[3] + (0, 4 * turn)).parts[0].exterior
    changed = np.flatnonzero((moved != ring).any(axis=1))
    assert {2, 3, 4} & set(changed) > {3} and set(changed) <= {1, 2, 3, 4, 5}


@pytest.mark.parametrize("seed", range(30))
def test_any_edit_obeys_its_clicks_stays_valid_and_keeps_a_part_that_is_far_off(seed):
    rng = np.random.default_rng(seed)
    far, crop = blob(rng, (400, 400), 30).astype(np.float32), Crop(0, 0, 512, 512, 256)
    given = drawn(blob(rng, (120, 120), 90)[:: rng.choice([1, -1])], far)
    proposal = Rings.of([crop.to_crop(blob(rng, rng.uniform(80, 160, 2), 90))])
    clicks = np.column_stack([rng.choice(200, (3, 2), replace=False) + 20.5, rng.choice([1, -1], 3)])
    outline = edited(given, proposal, crop, clicks)
    assert outline.is_valid
    columns, rows = clicks[:, :2].astype(int).T
    np.testing.assert_array_equal(outline.mask((512, 512))[rows, columns], clicks[:, 2] > 0)
    assert any(np.array_equal(ring, far) for ring in outline.rings)


@pytest.mark.parametrize(
    ("rings", "areas"),
    [
        ([[(0, 0), (10, 10), (10, 0), (0, 10)]], [25, 25]),  # a bow tie
        ([square(0, 0, 10, 10), square(5, 0, 15, 10)[::-1]], [150]),
        ([[(0, 0), (9, 0), (9, 9), (0, 9), (0, 0), (3, 3), (3, 6), (6, 6), (6, 3), (3, 3)]], [72]),  # a bridged hole
        ([[(0, 0), (10, 0), (10, 10), (0, 0)]], [50]),
    ],
)
def test_polygons_that_cross_or_overlap_are_repaired(rings, areas):
    outline = parse_polygons([{"exterior": np.array(ring).tolist()} for ring in rings])
    assert outline.region.is_valid and [part.area for part in outline.region.geoms] == areas


@pytest.mark.parametrize(
    ("exterior", "error"),
    [
        ([[0, 0], [5, 5]], "needs three"),
        ([[0, 0], [5, 5], [9, 9]], "enclose nothing"),
        ([[0, 0], [5, 5], [9, float("nan")]], "coordinate"),
        ([[0, 0], [5, 5], [9, "1"]], "coordinate"),
        ([0, 0, 5, 5, 9, 0], r"list of \[x, y\]"),
        (None, r"list of \[x, y\]"),
        (np.random.default_rng(0).uniform(0, 99, (MAX_VERTICES, 2)).tolist(), "too often"),
    ],
)
def test_polygons_that_mean_nothing_are_refused(exterior, error):
    with pytest.raises(InputError, match=error):
        parse_polygons([{"exterior": exterior}])


def test_a_vertex_that_only_rounding_takes_across_an_edge_is_repaired_too():
    touching = drawn([(0, 0), (3, 1), (0, 2)], [(3 / 64, 1 / 64), (3, -1), (1, -2)])
    assert touching.region.is_valid and not touching.is_valid
    assert parse_polygons(checked(touching).to_json()).to_json() == checked(touching).to_json()
    assert checked(touching).is_valid


def test_polygons_past_a_limit_or_off_the_frame_are_refused(predictor):
    for polygons in ([{"exterior": [[0, 0]] * 10**6}], [{"exterior": []}] * 10**5):
        with pytest.raises(LimitError):
            parse_polygons(polygons)
    with pytest.raises(InputError, match="outside the 240 x 160 image"):
        predictor.refine(TWO, drawn(square(300, 0, 400, 50)))
    with pytest.raises(InputError, match="coordinates"):
        predictor.refine(TWO, drawn(square(0, 0, np.inf, 50)))


def test_segment_takes_a_click_or_its_own_output(run, tmp_path):
    Image.fromarray(TWO).save("a.png")
    status, out, _ = run("segment", "a.png", "--positive", 190, 60)
    (tmp_path / "found.json").write_text(out, "utf-8-sig")
    (first,), (body, kept) = (
        json.loads(text)["parts"]
        for text in (out, run("segment", "a.png", "--polygons", "found.json", "--positive", 70, 80)[1])
    )
    assert (status, kept) == (0, first) and len(body["exterior"]) > 8
    assert "say which object" in run("segment", "a.png")[2]
    assert "a.png: " in run("segment", "a.png", "--polygons", "a.png")[2]
    assert run("segment", "a.png", "--box", *SPLIT_BOX)[0] == 0


def test_evaluate_starts_from_a_click_or_a_polygon(run, coco, tmp_path):
    def scores(start):
        assert run("evaluate", coco, "--start", start, "--json", "scores.json")[0] == 0
        return json.loads((tmp_path / "scores.json").read_text())["data set"]

    clicks, polygon = scores("click"), scores("polygon")
    assert clicks["5"] > 90 and 1 <= clicks["NoC85"] <= clicks["NoC90"] < 6
    assert polygon["+3"] > polygon["given"] + 5
