import json
from dataclasses import asdict

import pytest
import torch
from drawings import SPLIT_BOX, split_scene
from safetensors.torch import load_file, save_file

from splitgcn import InputError, Predictor
from splitgcn.config import BUNDLED, Config
from splitgcn.evaluation.metrics import iou
from splitgcn.inference.splitgcn import SplitGcnTracer
from splitgcn.network.checkpoint import FILE, load_weights, save_weights
from splitgcn.network.splitgcn import SplitGCN
from splitgcn.runtime import pretrained

FORMAT_1_SETTINGS = """encoder encoder_revision context small_crop large_crop large_from motion separate rounds spacing
graph_width graph_blocks separator_layers separator_edges"""


def test_weights_come_back_with_their_configuration(tmp_path):
    network = SplitGCN(Config(graph_width=16, large_crop=512))
    save_weights(network, tmp_path)
    loaded = load_weights(tmp_path)
    assert loaded.config == network.config
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("version", [1, 2])
def test_older_formats_open_and_answer_as_they_did(tmp_path, predictor, version):
    """The bundled weights without what later formats added, under the header of the time."""
    tensors, config = load_file(BUNDLED["splitgcn"] / FILE), asdict(Config())
    tensors = {name: value for name, value in tensors.items() if not name.startswith("adapter.")}
    if version == 1:
        heat = "field.refiner.enter_context.weight"
        del tensors["field.decoder.on_outline"]
        tensors[heat] = tensors[heat][:, :45].contiguous()
        config = {name: config[name] for name in FORMAT_1_SETTINGS.split()}
    save_file(tensors, tmp_path / FILE, {"splitgcn": json.dumps({"format": version, "config": config})})
    network, (image, _) = load_weights(tmp_path), split_scene()
    assert not any(update.up.any() for update in network.adapter.values())  # the encoder stays as it was pretrained
    old = Predictor(SplitGcnTracer(network, predictor.tracer.fields._encode, network.field))
    outline, today = (each.predict(image, SPLIT_BOX, [(70, 80)], [(112, 80)]) for each in (old, predictor))
    assert iou(outline.mask(image.shape), today.mask(image.shape)) > 0.995
    assert old.move_vertex(image, outline, 0, 0, (150, 50)).parts[0].exterior[0].tolist() == [150, 50]


def test_missing_damaged_and_newer_weights_are_told_apart(tmp_path):
    with pytest.raises(InputError, match="not a weights folder"):
        load_weights(tmp_path)
    (tmp_path / FILE).write_bytes(b"version https://git-lfs")
    with pytest.raises(InputError, match="damaged"):
        load_weights(tmp_path)
    save_file({}, tmp_path / FILE, {"splitgcn": json.dumps({"format": 99})})
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        load_weights(tmp_path)


def test_the_encoder_can_come_from_a_folder(tmp_path, monkeypatch):
    original = pretrained.checkpoint(Config())
    monkeypatch.setenv("SPLITGCN_ENCODER", str(tmp_path))
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        Predictor.load()
    (tmp_path / "model.safetensors").symlink_to(original)
    assert pretrained.checkpoint(Config()).parent == tmp_path


@pytest.mark.parametrize("device", ["tpu", "cuda:99"])
def test_a_device_that_is_not_there_is_refused(device):
    with pytest.raises(InputError, match=device):
        Predictor.load(device=device)
