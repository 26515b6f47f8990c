"""GPUs that fail, with PyTorch on the CPU standing in for them."""

import numpy as np
import pytest
import torch
from drawings import SPLIT_BOX, encoded, split_scene

from splitgcn import Predictor
from splitgcn.errors import DeviceError
from splitgcn.runtime import loading, torch_runtime


@pytest.fixture
def old_gpu(monkeypatch):
    def fail(device):
        raise RuntimeError("CUDA error: CUBLAS_STATUS_ARCH_MISMATCH when calling `cublasSgemm(handle)`")

    monkeypatch.setattr(loading, "pick_device", lambda name: name or "cuda")
    monkeypatch.setattr(torch_runtime, "_try_libraries", fail)


def test_a_gpu_that_is_too_old_gives_way_to_the_cpu_unless_it_was_named(old_gpu, run, tmp_path):
    (tmp_path / "a.png").write_bytes(encoded(split_scene()[0]))
    status, _, err = run("segment", "a.png", "--box", *SPLIT_BOX)
    assert (status, "Running on the CPU" in err, "ARCH_MISMATCH" in err) == (0, True, True)
    status, _, err = run("segment", "a.png", "--box", *SPLIT_BOX, "--device", "cuda")
    assert (status, err.count("\n"), "ARCH_MISMATCH" in err) == (1, 1, True)
    with pytest.raises(DeviceError):
        Predictor.load(device="cuda")


def test_other_faults_are_not_blamed_on_the_gpu():
    step = torch_runtime._step("move", lambda x: (x @ x,), torch.device("cpu"))
    with pytest.raises(RuntimeError, match="cannot be multiplied") as caught:
        step(x=np.ones((2, 3)))
    assert not isinstance(caught.value, DeviceError)


def test_what_overflows_in_half_precision_is_done_again_in_single():
    def overflowing(x):
        return (x * torch.inf if torch.is_autocast_enabled("cpu") else x,)

    step = torch_runtime._step("encode", overflowing, torch.device("cpu"), half=True)
    assert step(x=np.float32([7e4]))[0].tolist() == [7e4]
