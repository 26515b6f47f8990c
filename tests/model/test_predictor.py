"""The bundled weights, through the library."""

import numpy as np
import pytest
from drawings import RING_BOX, SPLIT_BOX, SPLIT_EXTREMES, ellipse, painted, ring_scene, split_scene

from splitgcn import InputError, Predictor
from splitgcn.evaluation.metrics import iou
from splitgcn.inference.level_sets import without_doubtful_specks
from splitgcn.runtime.cache import Cache
from splitgcn.runtime.interface import Runtime

IMAGE, TRUTH = split_scene()


def test_a_split_object_gives_a_polygon_for_each_part(predictor):
    outline = predictor.predict(IMAGE, SPLIT_BOX)
    assert len(outline.parts) == 2
    assert outline.parts[0].exterior.dtype == np.float32
    assert iou(outline.mask(IMAGE.shape), TRUTH) > 0.94


def test_a_click_in_a_hole_gives_a_hole(predictor):
    image, truth = ring_scene()
    outline = predictor.predict(image, RING_BOX, negative=[(120, 80)])
    assert [len(part.holes) for part in outline.parts] == [1]
    assert iou(outline.mask(image.shape), truth) > 0.94


def test_a_click_far_outside_the_box_brings_the_rest_in(predictor):
    truth = ellipse((120, 80), (80, 30))
    image = painted([(truth, (30, 120, 60))])
    assert iou(predictor.predict(image, (40, 50, 120, 111)).mask(image.shape), truth) < 0.7
    assert iou(predictor.predict(image, (40, 50, 120, 111), [(185, 80)]).mask(image.shape), truth) > 0.9


def test_a_click_on_a_speck_far_from_the_outline_draws_no_tongue_to_it(predictor):
    body, speck = ellipse((60, 80), (40, 40)), ellipse((190, 80), (1, 1))
    image = painted([(body | speck, (200, 50, 40))])
    mask = predictor.predict(image, (20, 40, 192, 121), positive=[(190, 80), (60, 80)]).mask(image.shape)
    assert mask[80, [60, 145, 190]].tolist() == [True, False, True]


def test_the_answer_depends_on_the_request_alone(predictor):
    prompt = SPLIT_BOX, [(70, 80), (160, 60)], [(112, 80)]
    fresh = Predictor.load().predict(IMAGE, *prompt).to_json()
    predictor.predict(split_scene(seed=1)[0], *prompt)
    predictor.predict(IMAGE, SPLIT_BOX, [(160, 60), (70, 80)], [(112, 80)])
    assert predictor.predict(IMAGE, *prompt[:2], [(112, 80), (180, 90)]).to_json() != fresh
    assert predictor.predict(IMAGE, *prompt).to_json() == fresh


def test_an_image_edited_in_place_is_seen_anew(predictor):
    image = IMAGE.copy()
    before = predictor.predict(image, SPLIT_BOX).to_json()
    image[:] = ring_scene()[0]
    assert predictor.predict(image, SPLIT_BOX).to_json() != before


def test_clicks_and_drags_reuse_the_features(predictor):
    calls, steps = [], predictor.segmenter.steps
    encode = {"encode": lambda pixels: calls.append(1) or steps["encode"](pixels=pixels)}
    counted = Predictor(predictor.config, Runtime(predictor.device, steps | encode))
    for clicks in ([], [(70, 80)], [(70, 80), (203, 80)]):
        outline = counted.predict(IMAGE, SPLIT_BOX, clicks)
    counted.move_vertex(IMAGE, outline, 0, 0, to=(150, 50))
    assert len(calls) == 1


@pytest.mark.parametrize("scale", [1, 3])
def test_the_network_itself_moves_the_whole_region_that_is_clicked(predictor, scale):
    """Bending the outline around the click would change a few dozen pixels."""
    body, left = ellipse((120, 80), (80, 45)), np.arange(240) < 100
    image = painted([(body, (200, 50, 40)), (body & left, (240, 200, 60))])
    image, body, head = (layer.repeat(scale, axis=0).repeat(scale, axis=1) for layer in (image, body, body & left))
    box, click = np.multiply(SPLIT_BOX, scale), [(75 * scale, 80 * scale)]
    assert iou(predictor.predict(image, box).mask(image.shape), body) > 0.95
    assert iou(predictor.predict(image, box, negative=click).mask(image.shape), body & ~head) > 0.9


@pytest.mark.parametrize("seed", range(12))
def test_a_click_on_one_colour_of_a_plain_object_spares_the_other(predictor, seed):
    rng, scale = np.random.default_rng(seed), 3 if seed % 3 else 1
    body, cut = ellipse((120, 80), (80, 45)), rng.integers(80, 120)
    rest = body & (np.arange(240) >= cut)
    image = painted([(part, rng.integers(20, 240, 3)) for part in (body, rest)])
    image, rest = (layer.repeat(scale, axis=0).repeat(scale, axis=1) for layer in (image, rest))
    outline = predictor.predict(image, np.multiply(SPLIT_BOX, scale), negative=[((40 + cut) / 2 * scale, 80 * scale)])
    assert iou(outline.mask(image.shape), rest) > 0.85


@pytest.mark.parametrize("width", [7, 12, 30])
def test_a_plain_ring_keeps_its_hole_even_after_a_click_on_its_edge(predictor, width):
    radius = np.hypot(*(np.indices((1000, 1000)) - 499.5))
    ring = (radius < 400) & (radius >= 400 - width)
    image = np.where(ring[..., None], (200, 30, 30), (128, 128, 128)).astype(np.uint8)
    for clicks in ([], [(500, 100 + width)], [(500, 100 + width), (899 - width, 500)]):
        assert iou(predictor.predict(image, (100, 100, 900, 900), clicks).mask(image.shape), ring) > 0.75


def test_a_delse_outline_can_be_dragged_by_the_default_method_and_harms_nothing(predictor, delse):
    before = predictor.predict(IMAGE, SPLIT_BOX).to_json()
    moved = predictor.move_vertex(IMAGE, delse.predict(IMAGE, positive=SPLIT_EXTREMES), 0, 0, (150, 50))
    assert moved.parts[0].exterior[0].tolist() == [150, 50]
    assert Predictor.load().predict(IMAGE, SPLIT_BOX).to_json() == before


@pytest.mark.parametrize("seed", range(6))
def test_the_polygons_honour_any_clicks_whatever_the_network_says(predictor, seed):
    points = np.random.default_rng(seed).uniform(0, (240, 160), (2, 2 * seed + 1, 2))
    mask = predictor.predict(IMAGE, SPLIT_BOX, *points).mask(IMAGE.shape)
    inside, outside = (mask[side[:, 1], side[:, 0]] for side in points.astype(int))
    assert inside.all() and not outside.any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (3, 2)])
def test_tiny_images(predictor, shape):
    outline = predictor.predict(np.zeros((*shape, 3), np.uint8), (0, 0, 500, 500), positive=[(0, 0)])
    assert outline.mask(shape)[0, 0]


@pytest.mark.parametrize("image", [IMAGE[..., 0], IMAGE / 255, IMAGE[:0], "photo.jpg"])
def test_other_arrays_are_refused(predictor, image):
    with pytest.raises(InputError, match="uint8 RGB"):
        predictor.predict(image, SPLIT_BOX)


def test_a_cache_drops_the_least_recently_used():
    cache, made = Cache(budget=6, weigh=len), []
    for key in ["aaa", "bbb", "aaa", "ccc", "aaa", "bbb", "far too large", "far too large", "bbb"]:
        assert cache.get(key, lambda key=key: made.append(key) or key) == key
    assert made == ["aaa", "bbb", "ccc", "bbb", "far too large", "bbb"]


def test_a_speck_goes_only_where_it_is_both_small_and_doubtful():
    levels = np.full((64, 64), -3, np.float32)
    levels[:30, :30], levels[40:50, :10], levels[40, 40], levels[50, 50] = 0.5, 0.5, 2, 0.5
    assert np.argwhere((without_doubtful_specks(levels) > 0) != (levels > 0)).tolist() == [[50, 50]]
