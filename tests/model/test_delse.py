"""The bundled DELSE weights, through each interface."""

import json

import numpy as np
import pytest
from drawings import SPLIT_BOX, SPLIT_EXTREMES, ring_scene, split_scene
from PIL import Image

from splitgcn import InputError, Predictor
from splitgcn.evaluation.annotator import extreme_points
from splitgcn.evaluation.metrics import iou
from splitgcn.methods import BUNDLED
from splitgcn.runtime.torch_weights import load_network

IMAGE, TRUTH = split_scene()


def test_extreme_points_give_the_parts_in_any_order(delse):
    outline = delse.predict(IMAGE, positive=SPLIT_EXTREMES)
    assert len(outline.parts) == 2
    assert iou(outline.mask(IMAGE.shape), TRUTH) > 0.94
    assert iou(delse.predict(IMAGE, positive=SPLIT_EXTREMES[::-1]).mask(IMAGE.shape), outline.mask(IMAGE.shape)) > 0.995


def test_later_clicks_correct(delse):
    image, truth = ring_scene()
    outline = delse.predict(image, positive=[*extreme_points(truth), (80, 80)], negative=[(120, 80)])
    assert [len(part.holes) for part in outline.parts] == [1]
    assert iou(outline.mask(image.shape), truth) > 0.93


def test_a_boundary_point_draws_the_outline_towards_it(delse):
    def gap(**more):
        return np.hypot(*(np.vstack(delse.predict(IMAGE, positive=SPLIT_EXTREMES, **more).rings) - (178, 43)).T).min()

    assert gap(boundary=[(178, 43)]) < gap()


def test_one_pixel_may_be_two_extremes_and_one_may_lie_off_the_frame(delse):
    image = np.full((60, 80, 3), 220, np.uint8)
    image[10:, 10:50] = (200, 30, 30)
    outline = delse.predict(image, positive=[(10, 10), (10, 10), (49, 30), (30, 64)])
    assert iou(outline.mask(image.shape), image[..., 1] == 30) > 0.9


def test_each_method_refuses_what_is_not_its_own(delse, predictor):
    with pytest.raises(InputError, match="four positive clicks"):
        delse.predict(IMAGE, SPLIT_BOX, SPLIT_EXTREMES[:3])
    with pytest.raises(InputError, match="only DELSE"):
        predictor.predict(IMAGE, SPLIT_BOX, boundary=[(40, 80)])
    with pytest.raises(InputError, match="weights for splitgcn, not for delse"):
        Predictor.load(BUNDLED["splitgcn"], method="delse")


def test_segment_and_evaluate(run, coco, tmp_path):
    Image.fromarray(IMAGE).save("a.png")
    clicks = [word for point in SPLIT_EXTREMES for word in ("--positive", *point)]
    assert len(json.loads(run("segment", "a.png", "--method", "delse", *clicks)[1])["parts"]) == 2
    assert run("evaluate", coco, "--method", "delse", "--boundary", "--json", "scores.json")[0] == 0
    scores = json.loads((tmp_path / "scores.json").read_text())["split objects"]
    assert scores["box"] > 94 and scores["+3"] != scores["box"]
    assert "obeyed" not in scores  # the corrections were points on the outline, and no clicks
    assert "no graph" in run("evaluate", coco, "--method", "delse", "--without", "graph")[2]


def test_training_starts_from_the_default_field(run, coco):
    assert run("train", coco, "--preset", "delse", "--start", BUNDLED["splitgcn"], "--steps", 2, "--out", "out")[0] == 0
    network = load_network("out", "delse")
    assert network.readout.weight.any()
    assert (network.field.head.weight - load_network().field.head.weight).abs().max() < 0.01
