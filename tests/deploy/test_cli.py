import json
from importlib.metadata import distribution

import numpy as np
import pytest
from drawings import SPLIT_BOX, split_scene
from PIL import Image

from splitgcn import read_image


def test_only_splitgcn_is_installed_at_the_top_level():
    assert distribution("splitgcn").read_text("top_level.txt").split() == ["splitgcn"]


def test_segment_prints_polygons_and_draws_them_upright(run, predictor):
    image, exif = split_scene()[0], Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(image)).save("my photo.png", exif=exif)
    status, out, _ = run("segment", "my photo.png", "--box", *SPLIT_BOX, "--positive", 70, 80, "--negative", 112, 80)
    assert status == 0
    assert json.loads(out) == {"parts": predictor.predict(image, SPLIT_BOX, [(70, 80)], [(112, 80)]).to_json()}
    changed = (read_image("my photo.overlay.png") != image).any(axis=2)
    assert changed[80, [10, 70, 112, 160]].tolist() == [False, True, False, True]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["gone.png", "--box", 0, 0, 9, 9], "gone.png: No such file"),
        (["a.png", "--box", 0, 0, 9, "nan"], "coordinate"),
        (["a.png", "--box", 0, 0, 9, 9, "--overlay", "./a.png"], "would replace"),
        (["a.png", "--box", 0, 0, 9, 9, "--weights", "."], "not a weights folder"),
    ],
)
def test_segment_says_what_is_wrong_in_one_line(run, words, message):
    Image.new("RGB", (20, 20)).save("a.png")
    status, out, err = run("segment", *words)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_evaluate_reports_all_objects_and_the_split_ones(run, coco, tmp_path):
    status, out, _ = run("evaluate", coco, "--json", "scores.json", "--sheet", "worst.png")
    rows = json.loads((tmp_path / "scores.json").read_text())
    assert status == 0
    assert "| data set | 2 |" in out
    assert rows["data set"]["+3"] > 94
    assert [rows["split objects"][name] for name in ("n", "parts", "NoC90")] == [1, 100, 0]
    assert read_image("worst.png").shape == (224, 6 * 224, 3)


def test_prepared_crops_train_weights_that_segment(run, coco):
    assert run("prepare", coco, "--out", "crops", "--minutes", 0.005)[0] == 0
    assert run("train", "crops", "--out", "mine", "--minutes", 0.005)[0] == 0
    status, out, _ = run("segment", coco / "images" / "0.png", "--box", *SPLIT_BOX, "--weights", "mine")
    assert status == 0
    assert json.loads(out)["parts"]
