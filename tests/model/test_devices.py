import pytest
import torch

from splitgcn.runtime import devices


@pytest.mark.parametrize(("quota", "threads"), [("200000 100000", 2), ("50000 100000", 1), ("max 100000", 8)])
def test_threads_follow_the_containers_quota(tmp_path, monkeypatch, quota, threads):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(devices, "QUOTA_FILES", [[tmp_path / "cpu.max"]])
    monkeypatch.setattr(torch, "get_num_threads", lambda: 64)
    assert devices.cpu_threads.__wrapped__() == threads
