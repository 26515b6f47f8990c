"""The requests that the plugin makes, and the keys that it shares with other callers."""

import numpy as np
import pytest
import shapely
from cvat_sdk.masks import decode_mask
from drawings import RING_BOX, SPLIT_BOX, request, ring_scene, split_scene

from splitgcn.evaluation.metrics import iou

SPLIT, RING = request(split_scene()[0], SPLIT_BOX), request(ring_scene()[0], RING_BOX)


def ask(function, body, **options):
    status, answer = function.call(body | {"text_prompts": {"splitgcn": options}})
    assert (status, answer["splitgcn"]) == (200, 1)
    return answer.get("shapes", answer)


def mask_of(shape):
    return decode_mask(shape["points"], image_width=240, image_height=160)


def test_the_shapes_are_the_functions_own_polygons(function):
    polygons = function.call(SPLIT | {"tolerance": 1.43})[1]["polygons"]
    *saved, preview = ask(function, SPLIT, tolerance=1.43, preview="mask")
    assert saved == [{"type": "polygon", "points": np.ravel(part["exterior"]).tolist()} for part in polygons]
    assert (len(saved), preview["preview"]) == (2, True)
    assert iou(mask_of(preview), split_scene()[1]) > 0.93


def test_a_tolerance_leaves_fewer_vertices_and_the_same_masks(function):
    exact, simple = (function.call(SPLIT | {"tolerance": tolerance})[1] for tolerance in (None, 1.43))
    assert exact == function.call(SPLIT)[1] and exact["shapes"] == simple["shapes"]
    for fine, coarse in zip(exact["polygons"], simple["polygons"], strict=True):
        assert len(coarse["exterior"]) < len(fine["exterior"]) / 2
        assert shapely.hausdorff_distance(*(shapely.Polygon(part["exterior"]) for part in (fine, coarse))) < 2


def test_a_hole_has_no_slit_in_either_output(function, start):
    (polygon,), (mask,) = ask(function, RING), ask(function, RING, output="mask")
    filled = shapely.make_valid(shapely.Polygon(np.reshape(polygon["points"], (-1, 2))), method="structure")
    assert len(filled.interiors) == 1
    assert (mask_of(mask) != shapely.contains_xy(filled, *np.mgrid[0.5:160, 0.5:240][::-1])).sum() < 5
    masking = start(output="mask")
    assert (ask(masking, RING), ask(masking, RING, output="polygons")) == ([mask], [polygon])


def test_a_rotated_box_finds_a_rotated_object(function):
    upright = function.call(SPLIT)[1]["polygons"]
    turned = function.call(request(split_scene()[0], (75, 0, 166, 161)) | {"rotation": 90})[1]["polygons"]
    first, second = (shapely.MultiPolygon([(part["exterior"], []) for part in parts]) for parts in (upright, turned))
    assert (first & second).area > 0.93 * (first | second).area


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"tolerance": -1}, "`tolerance` must be a number from 0 to 100"),
        ({"tolerance": "1"}, "`tolerance`"),
        ({"tolerance": True}, "`tolerance`"),
        ({"rotation": 400}, "`rotation`"),
        ({"rotation": 30, "polygons": [{"exterior": [[0, 0], [9, 0], [9, 9]]}]}, "for a box without clicks"),
        ({"polygons": "many"}, "the polygons must be"),
    ],
)
def test_the_plugin_gets_a_refusal_in_words_where_others_get_a_status(function, change, words):
    status, answer = function.call(SPLIT | change)
    assert (status, words in answer["error"]) == (400, True)
    assert ask(function, SPLIT, **change)["error"] == answer["error"]


@pytest.mark.parametrize("options", [{"output": ["mask"]}, {"preview": "sketch"}])
def test_unknown_outputs_are_refused(function, options):
    assert "polygons or mask" in ask(function, SPLIT, **options)["error"]


@pytest.mark.parametrize("prompts", [["a dog"], {"dog": "a dog"}, {"splitgcn": "a dog"}])
def test_other_text_prompts_are_ignored(function, prompts):
    assert function.call(SPLIT | {"text_prompts": prompts}) == function.call(SPLIT)
