"""Where the network runs."""

import ctypes
import logging
import os
import re
from importlib.util import find_spec

import cv2

from ..errors import InputError

MAX_THREADS = 8  # a crop keeps no more busy
GPU_EXTRA = "the gpu extra. In a clone, run: pip install '.[gpu]'"


def pick_device(name: str | None = None) -> str:
    """The named device, or CUDA where there is one and the CPU otherwise."""
    if not name:
        if not find_spec("torch") and _has_nvidia_driver():
            logging.getLogger(__name__).warning("Running on the CPU. This machine's GPU needs %s", GPU_EXTRA)
        return "cuda" if count_gpus() else "cpu"
    if not (match := re.fullmatch(r"(cpu|cuda)(?::(\d{1,4}))?", str(name))):
        raise InputError(f"the device is cpu, cuda or cuda:N, not {name!r}")
    if match[1] == "cpu":
        return "cpu"
    require_torch(f"the device {name}")
    if int(match[2] or 0) >= count_gpus():
        raise InputError(f"the device {name} was asked for, but PyTorch finds {count_gpus()} GPUs")
    return match[0]


def require_torch(user: str) -> None:
    if not find_spec("torch"):
        raise InputError(f"{user} needs PyTorch, from {GPU_EXTRA}")


def count_gpus() -> int:
    """The GPUs that PyTorch can use. It takes seconds to import, so it is asked only where there is a driver."""
    if not (_has_nvidia_driver() and find_spec("torch")):
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def cpu_threads() -> int:
    """The cores within the process's affinity and its container's quota, and no more than `OMP_NUM_THREADS`."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cv2.getNumberOfCPUs(), MAX_THREADS, int(asked) if asked.isdecimal() else MAX_THREADS))


def _has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True
