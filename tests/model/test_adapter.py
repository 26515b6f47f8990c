import pytest
import torch
from drawings import split_scene

from splitgcn.config import BUNDLED, Config
from splitgcn.network.adapter import Adapter
from splitgcn.network.checkpoint import load_weights, save_weights
from splitgcn.network.splitgcn import SplitGCN
from splitgcn.runtime.backends import fast_encoder
from splitgcn.runtime.pretrained import load_encoder

PIXELS = split_scene()[0][48:112, 80:144]


def trained_adapter():
    torch.manual_seed(0)
    adapter = Adapter()
    for update in adapter.values():
        torch.nn.init.normal_(update.up, std=0.03)
    return adapter


@torch.no_grad()
def test_merged_updates_give_what_attached_ones_learned():
    adapter, pixels = trained_adapter(), torch.tensor(PIXELS[None]).float()
    merged, attached = (join(load_encoder(Config()))(pixels) for join in (adapter.merged_into, adapter.attached_to))
    torch.testing.assert_close(merged, attached, atol=1e-3, rtol=1e-3)
    assert (merged.coarse - load_encoder(Config())(pixels).coarse).abs().mean() > 0.01


@torch.no_grad()
def test_each_adapter_has_its_own_export():
    adapters, pixels = (Adapter(), trained_adapter()), torch.tensor(PIXELS[None]).float()
    exact = [adapter.merged_into(load_encoder(Config()))(pixels).coarse for adapter in adapters]
    for index, adapter in enumerate(adapters):
        errors = [(fast_encoder(Config(), adapter, torch.device("cpu"))(PIXELS).coarse - x).norm() for x in exact]
        assert errors[index] < errors[1 - index] / 2


def test_the_digest_survives_saving_and_ignores_an_untrained_adapter(tmp_path):
    network = SplitGCN(Config())
    assert network.adapter.digest() == ""
    network.adapter = trained_adapter()
    save_weights(network, tmp_path)
    assert load_weights(tmp_path).adapter.digest() == network.adapter.digest() != ""


def test_the_bundled_methods_share_one_encoder():
    assert len({load_weights(method=method).adapter.digest() for method in BUNDLED}) == 1


def test_adapt_trains_the_encoder_and_its_crops_are_kept_apart(run, coco, tmp_path):
    assert run("adapt", coco, "--out", "new", "--steps", 1)[0] == 0
    before, after = load_weights(), load_weights(tmp_path / "new")
    assert after.adapter.digest() != before.adapter.digest()
    assert not torch.equal(after.field.head.weight, before.field.head.weight)
    torch.testing.assert_close(after.graph.state_dict(), before.graph.state_dict())

    assert run("prepare", coco, "--out", "crops", "--start", BUNDLED["splitgcn"], "--minutes", 0.001)[0] == 0
    for words in (("prepare", coco, "--out", "crops"), ("train", "crops", "--out", "more")):
        status, _, error = run(*words, "--start", "new")
        assert status == 1 and "another encoder" in error
    assert run("train", "crops", "--out", "more", "--start", BUNDLED["splitgcn"], "--steps", 1)[0] == 0
    assert load_weights(tmp_path / "more").adapter.digest() == before.adapter.digest()


@pytest.mark.parametrize(("start", "message"), [(BUNDLED["delse"], "default network"), ("none", "not a weights")])
def test_adapt_refuses_other_weights(run, coco, tmp_path, start, message):
    status, _, error = run("adapt", coco, "--out", "new", "--start", start)
    assert status == 1 and message in error
    assert not (tmp_path / "new").exists()
