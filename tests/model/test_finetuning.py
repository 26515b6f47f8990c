import json

import numpy as np
import pytest
from drawings import ellipse, painted, write_coco
from PIL import Image

from splitgcn import Predictor
from splitgcn.config import FILE
from splitgcn.data.reading import read_instances
from splitgcn.evaluation.metrics import iou
from splitgcn.training import finetune as finetuning
from splitgcn.training import stages
from splitgcn.training.loop import Budget


def scene(seed):
    """A team that outlines an egg's yolk and white together, though the white is all but invisible."""
    x, y, radius = np.random.default_rng(seed).integers((90, 60, 30), (150, 100, 42)).tolist()
    yolk, egg = ellipse((x, y), (radius - 9,) * 2), ellipse((x, y), (radius,) * 2)
    return painted([(yolk, (230, 160, 20))], seed), egg


@pytest.fixture
def eggs(tmp_path):
    return write_coco(tmp_path / "eggs", [scene(seed) for seed in range(8)])


def steps(monkeypatch, count):
    """Stages of so many steps, so that a test does not depend on the machine's speed."""
    monkeypatch.setattr(finetuning, "Budget", lambda seconds: Budget(seconds, count))


def test_tuning_survives_an_interruption_learns_and_never_overwrites(run, eggs, tmp_path, monkeypatch, predictor):
    def interrupt(*_):
        raise KeyboardInterrupt

    steps(monkeypatch, 24)
    with monkeypatch.context() as patch:
        patch.setattr(stages, "field_stage", interrupt)
        assert run("finetune", eggs, "--out", "my model")[0] == 130
    monkeypatch.setattr(finetuning, "add_crops", interrupt)  # the finished stage must not run again
    status, out, _ = run("finetune", eggs, "--out", "my model")
    assert (status, "deploy --weights 'my model'" in out) == (0, True)
    assert {file.name for file in (tmp_path / "my model").iterdir()} == {FILE, "report.json", "worst.png"}

    image, egg = scene(99)
    box = np.argwhere(egg)[:, ::-1]
    box = [box.min(axis=0), box.max(axis=0) + 1]
    before, after = (iou(p.predict(image, box).mask(egg.shape), egg) for p in (predictor, Predictor.load("my model")))
    assert after > before + 0.03
    assert "already holds weights" in run("finetune", eggs, "--out", "my model")[2]


def test_worse_weights_are_not_offered(run, eggs, tmp_path, monkeypatch):
    steps(monkeypatch, 1)
    monkeypatch.setattr(stages, "field_stage", lambda network, *_: network.field.head.bias.data.fill_(-9))
    status, _, err = run("finetune", eggs, "--out", "out")
    assert (status, "did not help" in err, (tmp_path / "out" / FILE).exists()) == (1, True, False)
    assert json.loads((tmp_path / "out" / "report.json").read_text())["helped"] is False


def verdict(gains):
    before = [dict.fromkeys(finetuning.JUDGED, 70.0 + index) for index in range(len(gains))]
    return finetuning.Verdict(
        before, [{name: old[name] + gain for name in old} for old, gain in zip(before, gains, strict=True)]
    )


@pytest.mark.parametrize(
    ("gains", "better", "helped"),
    [
        ([3, 1, 2, 4, 2, 0], True, True),
        ([9, -8, 6, -5, 1, 0], True, False),
        ([0.01] * 8, True, False),
        ([5], True, False),
        ([-2, -3], False, False),
    ],
)
def test_a_gain_is_claimed_only_beyond_the_noise(gains, better, helped):
    assert (verdict(gains).better, verdict(gains).helped) == (better, helped)


def test_other_minutes_count_on_resuming(run, eggs, monkeypatch):
    budgets = []

    def interrupt(_, stage):
        budgets.append(stage.budget.seconds)
        raise KeyboardInterrupt

    steps(monkeypatch, 1)
    monkeypatch.setattr(stages, "field_stage", interrupt)
    assert [run("finetune", eggs, "--out", "out", "--minutes", minutes)[0] for minutes in (10, 12)] == [130, 130]
    assert budgets[1] - budgets[0] == pytest.approx(120)


def test_a_picture_of_the_wrong_size_and_a_users_report_stop_it_before_it_starts(run, eggs, tmp_path):
    Image.new("RGB", (100, 50)).save(eggs / "images" / "5.png")
    assert "5.png is 100 x 50, but its labels are for 240 x 160" in run("finetune", eggs, "--out", "out")[2]
    assert not (tmp_path / "out").exists()
    (tmp_path / "report.json").write_text("mine")
    assert "report.json would be overwritten" in run("finetune", eggs, "--out", ".")[2]


@pytest.mark.parametrize("count", [2, 50])
def test_losses_that_are_no_numbers_are_no_success(run, eggs, tmp_path, monkeypatch, count):
    monkeypatch.setattr(stages, "field_loss", lambda field, *_: (field.phi.sum() * np.nan, 0.0))
    monkeypatch.setattr(finetuning, "Budget", lambda seconds: Budget(seconds, 2 if seconds < 100 else count))
    status, _, err = run("finetune", eggs, "--out", "out")
    assert (status, "not a number" in err, (tmp_path / "out" / FILE).exists()) == (1, True, False)


def test_held_out_pictures_are_never_learned_from(eggs):
    learned, held = ({item.picture for item in items} for items in finetuning.split(read_instances(eggs)))
    assert (len(learned), len(held), learned & held) == (7, 1, set())


def test_too_few_pictures_are_refused_before_anything_is_written(run, coco, tmp_path):
    assert "tuning needs 5" in run("finetune", coco, "--out", "out")[2]
    assert not (tmp_path / "out").exists()
