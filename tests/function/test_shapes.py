"""Run lengths against CVAT's SDK, and masks against what its browser makes of them."""

import cv2
import numpy as np
import pytest
import shapely
from cvat_sdk.masks import decode_mask, encode_mask
from drawings import blob, square

from splitgcn.evaluation.metrics import iou
from splitgcn.function.response import Answer, respond, run_lengths
from splitgcn.geometry.masks import pieces
from splitgcn.geometry.outline import Outline
from splitgcn.geometry.prompt import Prompt
from splitgcn.geometry.raster import Patch, rasterise

SHAPE = (120, 120)


def shapes(polygon, positive=(), negative=()):
    prompt = Prompt.parse((0, 0, 9, 9), positive, negative).within(SHAPE)
    outline = Outline.of([polygon])
    answer = respond(Answer(outline, outline, prompt, SHAPE), "polygons", None)
    return [decode_mask(shape["points"], image_width=120, image_height=120) for shape in answer["shapes"]]


def in_browser(mask):
    """The polygon of "Convert masks to polygons" at the default setting."""
    grown = cv2.dilate(np.pad(mask, 1).view(np.uint8), np.ones((2, 2), np.uint8))
    outlines = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(-1, -1))[0]
    return cv2.approxPolyDP(max(outlines, key=len), 10 / 7, True)[:, 0].astype(float)


def saved(mask):
    return rasterise([in_browser(mask)], SHAPE).on_frame(SHAPE)


@pytest.mark.parametrize("seed", range(30))
def test_run_lengths_are_the_sdks(seed):
    rng = np.random.default_rng(seed)
    patch = Patch(rng.random(rng.integers(1, 30, 2)) < rng.choice([0.05, 0.5, 1]), *rng.integers(0, 90, 2).tolist())
    patch.mask.flat[rng.integers(patch.mask.size)] = True
    assert run_lengths(patch) == encode_mask(patch.on_frame(SHAPE))


def test_nothing_found():
    nothing = Answer(Outline(()), Outline(()), Prompt.parse((0, 0, 9, 9)), SHAPE)
    for output in ("polygons", "mask"):
        assert respond(nothing, output, None) == {"shapes": [], "polygons": []}
    old = respond(nothing, "polygons", (2, 59, 0))
    assert (old["points"], old["mask"].tolist()) == ([], [[0]])


@pytest.mark.parametrize("degrees", range(0, 360, 15))
def test_a_hole_survives_the_browser_through_a_narrow_slit(degrees):
    centre = 60 + 12 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    ring = shapely.Point(60, 60).buffer(50).difference(shapely.Point(centre).buffer(18))
    exact, (mask,) = Outline.of([ring]).mask(SHAPE), shapes(ring)
    assert not (mask & ~exact).any()
    assert 0 < (exact & ~mask).sum() <= 3 * 22  # the wall is 20 px at its thinnest
    assert not saved(mask)[int(centre[1]), int(centre[0])]


@pytest.mark.parametrize("seed", range(15))
def test_many_holes_all_open_and_the_part_stays_whole(seed):
    rng = np.random.default_rng(seed)
    centres = [(x, y) for x in (28, 60, 92) for y in (28, 60, 92) if rng.random() < 0.7]
    plate = shapely.Polygon(square(5, 5, 115, 115), [blob(rng, centre, 13) for centre in centres])
    (mask,) = shapes(plate)
    assert len(pieces(mask)) == 1
    assert not any(saved(mask)[y, x] for x, y in centres)


def test_a_small_hole_opens_only_when_clicked_and_slits_spare_inside_clicks():
    plate = shapely.Polygon(square(10, 10, 110, 110), [square(20, 57, 26, 63)])
    assert saved(shapes(plate)[0])[60, 23]
    (mask,) = shapes(plate, positive=[(15, 57), (15, 60), (15, 62)], negative=[(23, 60)])
    assert not saved(mask)[60, 23]
    assert mask[[57, 60, 62], 15].all()


def test_a_slit_with_no_way_round_the_clicks_still_honours_them():
    clicks = np.array([(x, y) for x in range(10, 24) for y in range(10, 24) if not (13 <= x < 21 and 13 <= y < 21)])
    mask = np.any(shapes(shapely.Polygon(square(10, 10, 24, 24), [square(13, 13, 21, 21)]), positive=clicks), axis=0)
    assert mask[clicks[:, 1], clicks[:, 0]].all()


@pytest.mark.parametrize(
    "sliver",
    [
        shapely.box(5, 5, 6, 6),
        shapely.box(118, 118, 120, 120),
        shapely.box(0, 0, 60, 1),
        shapely.box(10, 20.6, 70, 20.9),
        *(shapely.LineString([(10, 10), (100, y)]).buffer(0.3) for y in (13, 40, 100)),
    ],
)
def test_a_sliver_still_arrives(sliver):
    (mask,) = shapes(sliver)
    assert len(in_browser(mask)) >= 3
    np.testing.assert_allclose(shapely.multipoints(in_browser(mask)).bounds, sliver.bounds, atol=3)


def test_a_hair_thin_neck_keeps_both_ends_in_one_polygon():
    neck = shapely.LineString([(30, 30), (90, 70)]).buffer(0.15)
    dumbbell = shapely.union_all([shapely.box(10, 10, 40, 40), neck, shapely.box(80, 60, 110, 90)])
    (mask,) = shapes(dumbbell)
    assert iou(saved(mask), Outline.of([dumbbell]).mask(SHAPE)) > 0.9
