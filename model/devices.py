"""Where the network runs."""

import torch

from .errors import InputError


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
