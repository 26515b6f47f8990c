"""The ONNX graphs, the cache, the pretrained checkpoint, and what works without PyTorch."""

import os
import subprocess
import sys
import textwrap
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from drawings import SPLIT_BOX, SPLIT_EXTREMES, split_scene
from PIL import Image
from safetensors.numpy import save_file

from splitgcn import InputError, Predictor
from splitgcn.config import Config
from splitgcn.evaluation.metrics import iou
from splitgcn.methods import METHODS
from splitgcn.runtime import devices, disk_cache, exporting, onnx_graphs, pretrained
from splitgcn.runtime.interface import Runtime
from splitgcn.runtime.loading import open_runtime
from splitgcn.runtime.torch_runtime import torch_runtime
from splitgcn.runtime.weights import Weights, read_weights, write_weights

IMAGE = split_scene()[0]
EIGHT_BIT = {"encode": 0.25, "predict_field": 0.08, "remember": 0.05, "recall": 0.15}  # steps, and their tolerances
CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))


def python(folder, code):
    """Run code in a new interpreter in which PyTorch and ONNX are not installed, beside `a.png`."""
    Image.fromarray(IMAGE).save(folder / "a.png")
    hidden = "import sys; sys.modules.update(dict.fromkeys(['torch', 'torchvision', 'onnx', 'onnxscript']))\n"
    command = [sys.executable, "-c", hidden + textwrap.dedent(code)]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder, timeout=120)


def test_the_graphs_are_fresh():
    stale = "run `splitgcn export-graphs model/runtime/graphs`"
    assert onnx_graphs.manifest()["sources"] == onnx_graphs.sources_digest(), stale
    assert set(onnx_graphs.manifest()["graphs"]) == {name for method in METHODS.values() for name in method.graphs}


def test_the_export_gives_the_packaged_graphs_inputs_and_no_paths(run, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "METHODS", {"delse": replace(METHODS["delse"], graphs=("heads",))})
    assert run("export-graphs", "graphs")[:2] == (0, "heads\n")
    assert '"heads":{"readout.weight":[3,32],"readout.bias":[3]}' in (tmp_path / "graphs" / "manifest.json").read_text()
    for file in (tmp_path / "graphs" / "heads.onnx", *onnx_graphs.FOLDER.glob("*.onnx")):
        assert b".py" not in file.read_bytes() and file.stat().st_size < 200_000


@pytest.mark.parametrize("scale", [1, 3])
@pytest.mark.parametrize("method", ["splitgcn", "delse"])
@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_each_runtime_computes_every_step_as_pytorch_does(device, method, scale):
    weights = read_weights(method=method)
    weights = replace(weights, config=replace(weights.config, separate=True, motion=True))
    reference, quick, seen = torch_runtime(weights, "cpu"), open_runtime(weights, device), set()

    def compared(name):
        def step(**inputs):
            inputs = {key: np.asarray(value) for key, value in inputs.items()}
            wanted = reference.steps[name](**inputs)
            tolerance = EIGHT_BIT.get(name, 1e-3)
            for ours, theirs in zip(quick.steps[name](**inputs), wanted, strict=True):
                ours, theirs = torch.as_tensor(ours).cpu(), torch.as_tensor(theirs)
                assert (ours - theirs).norm() <= tolerance * theirs.norm(), name
            seen.add(name)
            return wanted

        return step

    image = cv2.resize(IMAGE, None, fx=scale, fy=scale)
    inside = [*(SPLIT_EXTREMES if METHODS[method].takes_extremes else ()), (70, 80)]
    prompt = [np.multiply(points, scale) for points in (SPLIT_BOX, inside, [(112, 80)])]
    checked = Runtime("cpu", {name: compared(name) for name in quick.steps})
    exact, outline = (Predictor(weights.config, runtime).predict(image, *prompt) for runtime in (checked, quick))
    unused = {"read_strips"} if scale == 1 else {"move", "separate"}
    if scale == 1 or method == "delse":
        unused |= {"remember", "recall"}
    else:
        next(Predictor(weights.config, checked).track([image, image], exact))
    assert seen == {name.partition("-")[0] for name in METHODS[method].graphs} - unused
    assert len(outline.parts) == len(exact.parts)
    assert iou(outline.mask(image.shape), exact.mask(image.shape)) > 0.985


def test_both_methods_segment_and_serve_without_pytorch(tmp_path):
    result = python(
        tmp_path,
        f"""
        from splitgcn import Predictor, read_image
        from splitgcn.cli.main import main
        from splitgcn.function.server import Server
        from splitgcn.function.settings import Settings

        assert main(["segment", "a.png", "--box", *map(str, {SPLIT_BOX})]) == 0
        assert "scipy.optimize" not in sys.modules
        assert main(["track", ".", "--box", *map(str, {SPLIT_BOX})]) == 0
        assert len(Predictor.load(method="delse").predict(read_image("a.png"), positive={SPLIT_EXTREMES}).parts) == 2
        Server("127.0.0.1", 0, Settings(device="cuda")).server_close()
        """,
    )
    assert result.returncode == 0, result.stderr
    assert "running on the CPU" in result.stderr


@pytest.mark.parametrize(
    ("words", "extra"),
    [
        (["segment", "a.png", "--positive", "9", "9", "--device", "cuda"], "gpu"),
        (["segment", "a.png", "--positive", "9", "9", "--weights", "paper"], "gpu"),
        (["train", "data", "--out", "out"], "train"),
        (["finetune", "data", "--out", "out"], "train"),
    ],
)
def test_what_needs_pytorch_names_its_extra_in_one_line(tmp_path, words, extra):
    write_weights(Weights(METHODS["paper"].preset, {}), tmp_path / "paper")
    result = python(tmp_path, f"from splitgcn.cli.main import main; sys.exit(main({words}))")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert f"pip install '.[{extra}]'" in result.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_forked_pool_can_use_a_predictor_that_has_answered(tmp_path):
    result = python(
        tmp_path,
        f"""
        import multiprocessing
        import numpy as np
        from splitgcn import Predictor, read_image

        predictor, image = Predictor.load(device="cpu"), read_image("a.png").repeat(4, axis=0).repeat(4, axis=1)

        def parts(shift):
            return len(predictor.predict(image, np.multiply({SPLIT_BOX}, 4) + shift).parts)

        parts(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(parts, [1, 2]))
        """,
    )
    assert result.stdout == "[2, 2]\n", result.stderr


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPLITGCN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("length", [0, 5, 100])
def test_a_cut_file_in_the_cache_is_made_again(cache, length):
    made = []

    def get():
        return disk_cache.cached("key", lambda: made.append(1) or {"a": np.arange(50)})["a"].sum()

    assert (get(), get(), len(made)) == (1225, 1225, 1)
    (file,) = cache.iterdir()
    file.write_bytes(file.read_bytes()[:length])
    assert (get(), get(), len(made)) == (1225, 1225, 2)


def test_the_cache_keeps_the_recently_used_files_and_those_that_are_not_its_own(cache):
    cache.mkdir()
    for name in ("notes.txt", f"{disk_cache.PREFIX}killed.safetensors.1.partial"):
        (cache / name).touch()
    for key in "abcdaef":
        for file in cache.iterdir():
            os.utime(file, (file.stat().st_mtime - 1000,) * 2)
        disk_cache.cached(key, lambda: {"a": np.ones(1)})
    assert sorted(file.stem.removeprefix(disk_cache.PREFIX) for file in cache.iterdir()) == [*"adef", "notes"]


def test_a_cache_that_cannot_be_written_costs_one_line_and_no_answer(cache, run):
    cache.write_text("a file, where the folder should be")
    Image.fromarray(IMAGE).save("a.png")
    status, out, err = run("segment", "a.png", "--box", *SPLIT_BOX, "--device", "cpu")
    assert (status, out.count("exterior")) == (0, 2)
    assert "SPLITGCN_CACHE" in err.splitlines()[0] and err.splitlines()[1].startswith("Parts")


def test_the_encoder_can_come_from_a_folder_and_a_bad_one_gets_one_line(tmp_path, monkeypatch):
    original, file = pretrained.checkpoint(Config()), tmp_path / "model.safetensors"
    monkeypatch.setenv("SPLITGCN_ENCODER", str(tmp_path))
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        Predictor.load()
    with original.open("rb") as whole:
        file.write_bytes(whole.read(10**6))
    with pytest.raises(InputError, match=r"cut short\. Copy it again"):
        Predictor.load()
    save_file({"weight": np.ones(3)}, file)
    with pytest.raises(InputError, match=r"is not facebook/sam2\.1-hiera-tiny"):
        Predictor.load()
    file.unlink()
    file.symlink_to(original)
    assert pretrained.checkpoint(Config()) == file
    assert "resnet50" in str(pretrained.checkpoint(METHODS["paper"].preset))


@pytest.mark.parametrize("device", ["tpu", "cuda:99"])
def test_a_device_that_is_not_there_is_refused(device):
    with pytest.raises(InputError, match=device):
        Predictor.load(device=device)


@pytest.mark.parametrize(
    ("cores", "asked", "threads"), [(2, "", 2), (64, "", 8), (64, "3", 3), (2, "6", 2), (4, "0", 1)]
)
def test_threads_follow_the_cores_and_the_users_limit(monkeypatch, cores, asked, threads):
    monkeypatch.setattr(cv2, "getNumberOfCPUs", lambda: cores)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert devices.cpu_threads() == threads
