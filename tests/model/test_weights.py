import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from drawings import SPLIT_BOX, split_scene
from safetensors.numpy import load_file, save_file
from skimage import data

from splitgcn import InputError, Predictor
from splitgcn.config import FILE, Config
from splitgcn.data.instance import Instance, Picture
from splitgcn.evaluation.metrics import iou
from splitgcn.methods import BUNDLED
from splitgcn.network.splitgcn import SplitGCN
from splitgcn.runtime.torch_runtime import torch_runtime
from splitgcn.runtime.torch_weights import load_network, network_of, save_network
from splitgcn.runtime.weights import read_weights, write_weights

# What earlier releases answered, in single precision, with each earlier format's bundled weights.
RECORDED = json.loads(Path(__file__).with_name("recorded_answers.json").read_text())


def test_weights_come_back_with_their_configuration_and_answer(tmp_path):
    network = SplitGCN(Config(graph_width=16, large_crop=512))
    save_network(network, tmp_path)
    loaded = load_network(tmp_path)
    assert loaded.config == network.config
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), rtol=1e-3, atol=1e-6)
    image = split_scene()[0]
    assert Predictor.load(tmp_path).predict(image, SPLIT_BOX, [(70, 80)]).mask(image.shape)[80, 70]


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["file"])
def test_older_formats_answer_as_they_did(tmp_path, case):
    shown = subprocess.run(["git", "show", case["file"]], capture_output=True, cwd=Path(__file__).parent)
    if shown.returncode:
        pytest.skip("the earlier weights are in the repository's history, which this copy lacks")
    (tmp_path / FILE).write_bytes(shown.stdout)
    image, weights = data.astronaut(), read_weights(tmp_path)
    recorded = Instance.of(0, Picture("", tmp_path, (512, 512)), {"size": [512, 512], "counts": case["counts"]}).mask()

    def agreement(predictor):
        return iou(predictor.predict(image, **case["prompt"]).mask(image.shape), recorded)

    assert weights.format == case["format"]
    assert agreement(Predictor(weights.config, torch_runtime(weights, "cpu"))) > 0.99
    assert agreement(Predictor.load(tmp_path, "cpu")) > 0.95  # with 8-bit matrices
    save_network(network_of(weights), tmp_path / "again")
    again = read_weights(tmp_path / "again")
    assert agreement(Predictor(again.config, torch_runtime(again, "cpu"))) > 0.99


def test_missing_damaged_and_newer_weights_are_told_apart(tmp_path):
    with pytest.raises(InputError, match="not a weights folder"):
        read_weights(tmp_path)
    (tmp_path / FILE).write_bytes(b"version https://git-lfs")
    with pytest.raises(InputError, match="damaged"):
        read_weights(tmp_path)
    save_file({}, tmp_path / FILE, {"splitgcn": json.dumps({"format": 99})})
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        read_weights(tmp_path)


@pytest.mark.parametrize("load", [Predictor.load, load_network])
@pytest.mark.parametrize("name", ["graph.shift.weight", "adapter.5_attn_qkv.down"])
def test_weights_that_lack_a_tensor_or_have_it_in_another_shape_are_refused(tmp_path, load, name):
    weights = read_weights()
    others = {key: value for key, value in weights.tensors.items() if key != name}
    for tensors in (others, others | {name: weights.tensors[name][:1]}):
        write_weights(replace(weights, tensors=tensors), tmp_path)
        with pytest.raises(InputError, match=f"damaged.*{name}"):
            load(tmp_path)


def test_the_bundled_methods_share_one_copy_of_the_encoders_updates(run, tmp_path):
    assert run("bundle", *BUNDLED.values(), "--out", "bundled")[0] == 0
    for folder in (BUNDLED["delse"], tmp_path / "bundled" / "delse"):
        assert not [name for name in load_file(folder / FILE) if name.startswith("adapter.")]
        assert read_weights(folder).encoder_digest == read_weights().encoder_digest
    shutil.copytree(BUNDLED["delse"], tmp_path / "alone")
    assert read_weights(tmp_path / "alone").encoder_digest == read_weights().encoder_digest


def test_weights_without_their_encoder_say_where_it_was(tmp_path):
    weights = read_weights()
    other = replace(weights, tensors={name: 2 * value for name, value in weights.tensors.items()})
    write_weights(other, tmp_path / "orphan", with_lora=False)
    with pytest.raises(InputError, match="folder above it"):
        read_weights(tmp_path / "orphan")
