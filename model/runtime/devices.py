"""Where the network runs."""

import contextlib
from functools import cache
from pathlib import Path

import torch

from ..errors import InputError

MAX_THREADS = 8
QUOTA_FILES = [["/sys/fs/cgroup/cpu.max"], [f"/sys/fs/cgroup/cpu/cpu.cfs_{name}_us" for name in ("quota", "period")]]


def pick_device(name: str | None = None) -> torch.device:
    """The named device, or CUDA where there is one and the CPU otherwise."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
    except RuntimeError:
        device = torch.device("meta")
    if device.type not in ("cpu", "cuda"):
        raise InputError(f"the device is cpu, cuda or cuda:N, not {name!r}")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"the device {name} was asked for, but PyTorch finds {torch.cuda.device_count()} GPUs")
    return device


@cache
def cpu_threads() -> int:
    """PyTorch's threads when first asked, but no more than the container's CPU quota or than a crop keeps busy."""
    limit = MAX_THREADS
    for files in QUOTA_FILES:
        with contextlib.suppress(OSError, ValueError):  # no such control group, or "max"
            quota, period = map(int, " ".join(Path(file).read_text() for file in files).split())
            limit = min(limit, max(1, quota // period)) if quota > 0 else limit
    return min(torch.get_num_threads(), limit)
