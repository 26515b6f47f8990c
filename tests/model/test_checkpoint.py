import json

import pytest
import torch
from safetensors.torch import save_file

from splitgcn import InputError, Predictor, pretrained
from splitgcn.checkpoint import FILE, load_weights, save_weights
from splitgcn.config import Config
from splitgcn.network.splitgcn import SplitGCN


def test_weights_come_back_with_their_configuration(tmp_path):
    network = SplitGCN(Config(graph_width=16, large_crop=512))
    save_weights(network, tmp_path)
    loaded = load_weights(tmp_path)
    assert loaded.config == network.config
    torch.testing.assert_close(loaded.state_dict(), network.state_dict(), rtol=1e-3, atol=1e-6)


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
