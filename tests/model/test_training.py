import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from drawings import ring_scene, split_scene

from splitgcn import InputError
from splitgcn.config import FILE
from splitgcn.data.reading import read_instances
from splitgcn.evaluation import metrics
from splitgcn.evaluation.annotator import next_click
from splitgcn.geometry.masks import tight_box
from splitgcn.runtime.torch_weights import load_network
from splitgcn.training import loop, stages, teacher
from splitgcn.training import train as recipe
from splitgcn.training.loop import Budget, optimise
from splitgcn.training.losses.motion import motion_loss, motion_target
from splitgcn.training.stages import Stage

CPU = "cpu"


def edit_labels(folder, change):
    data = json.loads((folder / "annotations.json").read_text())
    change(data)
    (folder / "annotations.json").write_text(json.dumps(data), encoding="utf-8-sig")


def test_a_run_is_repeatable_resumes_and_never_overwrites(coco, tmp_path, monkeypatch):
    plan = recipe.TrainSettings(coco, steps=2, seed=3)
    recipe.train(plan, tmp_path / "first", CPU)
    assert [file.name for file in (tmp_path / "first").iterdir()] == [FILE]
    assert load_network(tmp_path / "first").graph.shift.weight.any()
    with pytest.raises(InputError, match="already holds weights"):
        recipe.train(plan, tmp_path / "first", CPU)

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stages, "graph_loss", interrupt)
        recipe.train(plan, tmp_path / "second", CPU)
    with pytest.raises(InputError, match="other settings"):
        recipe.train(recipe.TrainSettings(coco, steps=2, seed=4), tmp_path / "second", CPU)
    monkeypatch.setattr(stages, "field_loss", interrupt)  # the finished stage must not run again
    recipe.train(plan, tmp_path / "second", CPU)
    assert (tmp_path / "first" / FILE).read_bytes() == (tmp_path / "second" / FILE).read_bytes()


def test_a_stage_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)

    def run(file, available):
        torch.manual_seed(0)
        layer = torch.nn.Linear(2, 1)
        losses = ((layer(torch.ones(2)).square().sum(), 0.0) for _ in range(available))
        loop.optimise("Test", {layer: 0.1}, losses, loop.Budget(0, steps=10), tmp_path / file)
        return layer.weight

    with pytest.raises(StopIteration):
        run("broken", available=4)
    torch.testing.assert_close(run("broken", available=6), run("whole", available=10))


def test_a_resumed_stage_shows_the_mean_of_its_scores(tmp_path, capsys):
    layer = torch.nn.Linear(2, 1)
    for steps, scores in [(4, [0.5] * 4), (6, [0.9, 0.3])]:
        losses = ((layer.weight.sum(), score) for score in scores)
        loop.optimise("Test", {layer: 0.1}, losses, loop.Budget(0, steps), tmp_path / "checkpoint")
    assert "step 6, score 0.600" in capsys.readouterr().err


@pytest.mark.parametrize(
    "segmentation", [[[2, 1, 5, 1, 5, 3, 2, 3]], {"size": [160, 240], "counts": [321, 2, 158, 2, 158, 2, 37757]}]
)
def test_coco_outlines_in_each_form(coco, segmentation):
    def change(data):
        data["annotations"][0]["segmentation"] = segmentation
        data["annotations"][1]["iscrowd"] = 1

    edit_labels(coco, change)
    (instance,) = read_instances(coco)
    assert (tight_box(instance.mask()).tolist(), instance.mask().sum()) == ([[2, 1], [5, 3]], 6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.pop("images"), "no format that is known"),
        (lambda data: data["annotations"].clear(), "no labels with an outline"),
        (lambda data: [image.update(file_name="gone.png") for image in data["images"]], r"gone\.png, which is missing"),
        (lambda data: data["images"][0].update(width=99), "its labels are for 99 x 160"),
    ],
)
def test_bad_data_is_refused_before_anything_is_written(coco, tmp_path, change, message):
    edit_labels(coco, change)
    with pytest.raises(InputError, match=message):
        recipe.train(recipe.TrainSettings(coco, steps=1), tmp_path / "out", CPU)
    assert not (tmp_path / "out").exists()


def test_the_teacher_outlines_a_box(coco, tmp_path):
    def keep_a_box(data):
        data["annotations"] = [{"id": 7, "image_id": 0, "bbox": [122, 35, 79, 91]}]

    edit_labels(coco, keep_a_box)
    teacher.label(coco, None, tmp_path / "taught.json", minutes=1, device=CPU)
    (instance,) = read_instances(coco, tmp_path / "taught.json")
    assert metrics.iou(instance.mask(), split_scene()[1] & (np.arange(240) > 120)) > 0.95


@pytest.mark.parametrize("left", ["", '{"images": [], "annotations": []}'])
def test_labelling_goes_on_from_an_empty_file_and_in_a_zip(coco, tmp_path, monkeypatch, left):
    archive, out, seen = Path(shutil.make_archive(tmp_path / "set", "zip", coco)), tmp_path / "taught.json", []

    class Echo:
        def logits(self, image, instances):
            seen.extend(instances)
            return [np.where(instance.mask(), 5.0, -5.0) for instance in instances]

    monkeypatch.setattr(teacher, "Teacher", lambda device: Echo())
    out.write_text(left)
    for _ in range(2):
        teacher.label(archive, None, out, minutes=1, device=CPU)
    assert len(seen) == len(read_instances(archive, out)) == 2


def test_a_resumed_stage_makes_other_choices(tmp_path):
    stage, layer = Stage(None, Budget(0, 1), tmp_path / "checkpoint"), torch.nn.Linear(1, 1)
    first = stage.rng(0).random()
    optimise("", {layer: 0.1}, iter([(layer.weight.sum(), 0.0)]), stage.budget, stage.checkpoint)
    assert stage.rng(0).random() != first


def test_the_teachers_hole_stands_against_a_filled_polygon(coco, tmp_path):
    def keep_a_disc(data):
        angles = np.linspace(0, 2 * np.pi, 30, endpoint=False)
        disc = (120.5, 80.5) + 55 * np.column_stack([np.cos(angles), np.sin(angles)])
        data["annotations"] = [{"id": 7, "image_id": 1, "segmentation": [disc.ravel().tolist()]}]

    edit_labels(coco, keep_a_disc)
    (disc,), ring = read_instances(coco), ring_scene()[1]
    assert disc.coarse
    assert metrics.iou(teacher._sharpened(disc, np.where(ring, 5.0, -5.0)), ring) > 0.99


def test_motion_points_at_the_outline():
    offsets = np.indices((64, 64))[::-1] - 31.5
    radius = np.hypot(*offsets)
    target = torch.tensor(motion_target(radius < 20, 64))[None]
    towards = torch.tensor(offsets / radius * np.sign(20 - radius)).float()[None] * 10
    weight = torch.tensor((abs(radius - 20) > 3) & (radius > 5))[None]
    assert motion_loss(towards, target, weight) < 0.03
    assert motion_loss(-towards, target, weight) == pytest.approx(np.pi**2, rel=0.1)


def test_the_annotator_clicks_the_middle_of_the_deepest_error():
    truth, answer = np.zeros((2, 20, 20), bool)
    truth[2:7, 4:9] = answer[12:15, 12:15] = True
    assert next_click(answer, truth, np.empty((0, 2))).tolist() == [6.5, 4.5, 1]
    assert next_click(answer | truth, truth, np.empty((0, 2))).tolist() == [13.5, 13.5, -1]
    assert next_click(answer, truth, np.array([(6.5, 4.5)])).tolist() != [6.5, 4.5, 1]


def test_metrics_on_shifted_halves():
    a, b = (np.arange(20) < edge * np.ones((10, 1)) for edge in (8, 10))
    assert metrics.iou(a, b) == 0.8
    assert (metrics.boundary_f(a, b, 1), metrics.boundary_f(a, b, 2)) == (0, 1)
    assert metrics.parts_f([a], [b, ~b]) == pytest.approx(2 / 3)
