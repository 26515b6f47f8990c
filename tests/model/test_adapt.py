import numpy as np
import pytest
import torch
from drawings import split_scene

from splitgcn.config import FILE, Config
from splitgcn.methods import BUNDLED
from splitgcn.network.splitgcn import SplitGCN
from splitgcn.runtime.loading import open_runtime
from splitgcn.runtime.torch_weights import load_encoder, load_network, save_network, weights_of
from splitgcn.runtime.weights import read_weights
from splitgcn.training import adapt
from splitgcn.training.losses.drift import FREE_DRIFT, drift_loss

PIXELS = np.pad(split_scene()[0], ((48, 48), (8, 8), (0, 0)), mode="edge")[None]


def adapted():
    torch.manual_seed(0)
    network = SplitGCN(Config())
    for update in network.adapter.values():
        torch.nn.init.normal_(update.up, std=0.03)
    return network


@torch.no_grad()
def test_merged_updates_give_what_attached_ones_learned():
    network, pixels = adapted(), torch.tensor(PIXELS[:, 96:160, 96:160])
    merged = load_encoder(Config(), weights_of(network).lora)(pixels)
    attached = network.adapter.attached_to(load_encoder(Config(), {}))(pixels)
    torch.testing.assert_close(merged, attached, atol=1e-3, rtol=1e-3)
    assert (merged.coarse - load_encoder(Config(), {})(pixels).coarse).abs().mean() > 0.01


@torch.no_grad()
def test_each_encoder_has_its_own_place_in_the_cache():
    both = [weights_of(network) for network in (SplitGCN(Config()), adapted())]
    exact = [load_encoder(Config(), weights.lora)(torch.tensor(PIXELS)).coarse.numpy() for weights in both]
    for index, weights in enumerate(both):
        coarse = open_runtime(weights, "cpu").steps["encode"](pixels=PIXELS)[2]
        assert np.linalg.norm(coarse - exact[index]) < np.linalg.norm(coarse - exact[1 - index]) / 2


def test_the_digest_survives_saving_and_ignores_untrained_updates(tmp_path):
    untrained = {weights_of(SplitGCN(Config())).encoder_digest for _ in range(2)}
    save_network(network := adapted(), tmp_path)
    assert len(untrained) == 1
    assert read_weights(tmp_path).encoder_digest == weights_of(network).encoder_digest != untrained.pop()


def test_features_are_drawn_back_only_when_they_stray_far():
    pretrained = torch.full((2, 8), 2.0)
    assert drift_loss(1.5 * pretrained, pretrained) == 0
    far = (2 * pretrained).requires_grad_()
    loss = drift_loss(far, pretrained)
    loss.backward()
    assert loss.item() == pytest.approx(1 - FREE_DRIFT)
    assert (far.grad > 0).all()


def test_adapt_trains_the_encoder_and_its_crops_are_kept_apart(run, coco, tmp_path):
    assert run("adapt", coco, "--out", "new", "--steps", 1)[0] == 0
    before, after = load_network(), load_network(tmp_path / "new")
    assert weights_of(after).encoder_digest != weights_of(before).encoder_digest
    assert not torch.equal(after.field.head.weight, before.field.head.weight)
    torch.testing.assert_close(after.graph.state_dict(), before.graph.state_dict())

    assert run("prepare", coco, "--out", "crops", "--start", BUNDLED["splitgcn"], "--minutes", 0.001)[0] == 0
    for words in (("prepare", coco, "--out", "crops"), ("train", "crops", "--out", "more")):
        status, _, error = run(*words, "--start", "new")
        assert status == 1 and "another encoder" in error
    assert run("train", "crops", "--out", "more", "--start", BUNDLED["splitgcn"], "--steps", 1)[0] == 0
    assert read_weights(tmp_path / "more").encoder_digest == read_weights().encoder_digest
    (tmp_path / "crops" / "encoder").unlink()
    assert "earlier release" in run("train", "crops", "--out", "last", "--start", BUNDLED["splitgcn"])[2]


def test_several_processes_train_the_weights_that_are_saved(run, coco, tmp_path, monkeypatch):
    monkeypatch.setattr(adapt, "cpu_threads", lambda: 2)
    assert run("adapt", coco, coco, "--out", "new", "--minutes", 0.001, "--device", "cpu")[0] == 0
    assert [file.name for file in (tmp_path / "new").iterdir()] == [FILE]
    assert read_weights(tmp_path / "new").encoder_digest != read_weights().encoder_digest


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--start", BUNDLED["delse"]], "default network"),
        (["--start", "none"], "not a weights"),
        (["--fonts", __file__], "not a font"),
    ],
)
def test_adapt_refuses_bad_input_before_it_writes(run, coco, tmp_path, words, message):
    status, _, error = run("adapt", coco, "--out", "new", *words)
    assert status == 1 and message in error
    assert not (tmp_path / "new").exists()
