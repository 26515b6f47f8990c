"""`Predictor.track`, the `track` command, and the memory against SAM's own."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from drawings import PASSING, PASSING_BOX, PASSING_PARTS, passing_scene
from PIL import Image
from transformers import Sam2VideoModel

from splitgcn import InputError, Outline, Predictor
from splitgcn.config import Config
from splitgcn.evaluation.metrics import iou
from splitgcn.inference.tracking import SHAPES
from splitgcn.runtime.loading import open_runtime
from splitgcn.runtime.torch_weights import load_memory
from splitgcn.runtime.weights import read_weights
from splitgcn.video import read_video, writing_video

FRAMES, TRUTHS = zip(*map(passing_scene, PASSING), strict=True)


@pytest.fixture(scope="module")
def first(predictor):
    return predictor.predict(FRAMES[0], PASSING_BOX)


def test_an_object_splits_joins_goes_and_is_found_again(predictor, first):
    outlines = list(predictor.track(iter(FRAMES), first))
    assert [len(outline.parts) for outline in outlines] == PASSING_PARTS[1:]
    for outline, truth in zip(outlines, TRUTHS[1:], strict=True):
        assert outline.is_valid and (not truth.any() or iou(outline.mask(truth.shape), truth) > 0.9)


@pytest.mark.parametrize(("left", "right", "spot"), [(50, 70, 5), (50, 70, 10), (46, 74, 4), (52, 68, 2)])
def test_an_object_is_kept_when_something_gaudy_comes_in_front(predictor, first, left, right, spot):
    frame, truth = FRAMES[0].copy(), TRUTHS[0].copy()
    colours = np.random.default_rng(0).integers(0, 256, (160 // spot, (right - left) // spot, 3), np.uint8)
    frame[:, left:right], truth[:, left:right] = cv2.resize(colours, (right - left, 160)), False
    (outline,) = predictor.track([FRAMES[0], frame], first)
    assert len(outline.parts) == 2 and iou(outline.mask(truth.shape), truth) > 0.9


def test_an_object_that_returns_far_away_is_found_within_one_sweep(predictor, first):
    def wide(x, left):
        frame = np.tile(passing_scene(None)[0][:, :100], (1, 10, 1))
        frame[:, left : left + 100] = passing_scene(x)[0][:, :100]
        return frame

    *_, last = predictor.track([wide(60, 0), wide(None, 0), *[wide(60, 800)] * 4], first)
    np.testing.assert_allclose(last.box.ravel(), np.add(PASSING_BOX, (800, 0, 800, 0)), atol=2)


def test_frames_are_read_one_at_a_time_and_the_track_does_not_grow(predictor, first):
    frames = iter(FRAMES)
    next(predictor.track(frames, first))
    assert len(list(frames)) == len(FRAMES) - 2
    track = predictor.tracker.start(FRAMES[0], first)
    for frame in FRAMES[1:7]:
        track = predictor.tracker.step(frame, track)[1]
        assert {name: value.shape for name, value in vars(track).items()} == SHAPES


def test_what_cannot_be_tracked_is_refused(predictor, delse, first):
    weights = read_weights()
    earlier = Predictor(replace(weights.config, any_start=False), open_runtime(weights))
    for model, frames, outline, words in [
        (predictor, [], first, "no frames"),
        (predictor, FRAMES, Outline(()), "nothing to track"),
        (predictor, [FRAMES[0], FRAMES[1][:100]], first, "is 240 x 100, and the first was 240 x 160"),
        (predictor, [FRAMES[0], FRAMES[1][..., 0]], first, "uint8 RGB"),
        (predictor, [FRAMES[0][:20, :20]], first, "outside"),
        (delse, FRAMES, first, "default method"),
        (earlier, FRAMES, first, "0.3.0"),
    ]:
        with pytest.raises(InputError, match=words):
            list(model.track(frames, outline))


def test_a_memory_is_sams_own():
    torch.manual_seed(0)
    ours, theirs = load_memory(Config()), Sam2VideoModel.from_pretrained(Config.encoder).eval()
    coarse, mask = torch.randn(1, 8, 8, 256), (torch.rand(128, 128) > 0.5).float()
    with torch.no_grad():
        (memory,) = ours.remember(coarse + ours.no_memory, mask)
        wanted, _ = theirs.memory_encoder(coarse.permute(0, 3, 1, 2), 20 * mask[None, None] - 10)
    torch.testing.assert_close(memory, wanted[0].flatten(1).T, atol=1e-3, rtol=1e-3)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "день 1").mkdir()
    for number, frame in enumerate(FRAMES[:4], start=8):
        Image.fromarray(frame).save(folder / f"frame{number}.PNG")
    (folder / "._frame8.PNG").write_text("a Mac's")
    (folder / "notes.txt").touch()
    return folder


def test_the_command_follows_a_box_through_a_folder_in_order(run, folder, tmp_path):
    status, out, err = run("track", folder, "--box", *PASSING_BOX)
    frames = json.loads(out)["frames"]
    assert (status, [len(frame["parts"]) for frame in frames]) == (0, PASSING_PARTS[:4])
    assert [(frame["frame"], frame["file"]) for frame in frames] == [(n, f"frame{n + 8}.PNG") for n in range(4)]
    assert "4/4" in err and len(list(read_video(tmp_path / "день 1.overlay.mp4").frames)) == 4


@pytest.mark.parametrize("prompt", [["--positive", 75, 80], ["--polygons", "given.json"]])
def test_the_command_follows_a_click_or_a_polygon_through_part_of_a_video(run, tmp_path, prompt):
    with writing_video(tmp_path / "clip 100%d.avi", (240, 160), 10) as write:
        list(map(write, FRAMES))
    ring = cv2.ellipse2Poly((75, 80), (36, 24), 0, 0, 340, 20).tolist()
    (tmp_path / "given.json").write_text(json.dumps({"parts": [{"exterior": ring}]}))
    status, out, _ = run("track", "clip 100%d.avi", "--start", 1, "--frames", 2, *prompt)
    frames = json.loads(out)["frames"]
    assert (status, [(frame["frame"], len(frame["parts"])) for frame in frames]) == (0, [(1, 1), (2, 2), (3, 2)])


def test_a_damaged_frame_ends_the_command_with_what_is_done(run, folder):
    (folder / "frame10.PNG").write_text("no picture")
    status, out, err = run("track", folder, "--box", *PASSING_BOX)
    assert (status, len(json.loads(out)["frames"]), "frame10.PNG" in err.splitlines()[-1]) == (1, 2, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nowhere.mp4"], "No such file"),
        (["день 1/notes.txt"], "not a video"),
        (["день 1", "--start", 4], "has no frame 4"),
        (["день 1", "--overlay", "a.gif"], "must end in"),
        (["день 1", "--overlay", "nowhere/a.mp4"], "cannot write"),
        (["день 1/frame8.PNG", "--overlay", "день 1/frame8.PNG"], "would replace"),
    ],
)
def test_the_command_says_what_is_wrong(run, folder, words, cause):
    status, out, err = run("track", *words, "--box", *PASSING_BOX)
    assert (status, out, cause in err.splitlines()[-1]) == (1, "", True)
