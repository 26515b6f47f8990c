"""The steps in PyTorch: on CUDA, for the paper's network, and for a network that is still learning."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from ..errors import DeviceError
from ..methods import METHODS, can_track
from ..network.base import Network
from .interface import Runtime, Step
from .torch_weights import load_encoder, load_memory, network_of
from .weights import Weights

STEPS = (
    "encode",
    "predict_field",
    "move",
    "separate",
    "read_strips",
    "heads",
    "evolve",
    "embed_crop",
    "segment",
    "follow_drag",
)
CUDA_LIBRARIES = re.compile("cuda|cublas|cudnn|find an engine", re.IGNORECASE)  # raise plain RuntimeErrors
STAY_ON_DEVICE = ("encode", "embed_crop")


def torch_runtime(weights: Weights, device: str) -> Runtime:
    with _device_errors():
        _try_libraries(device)
        steps = network_steps(network_of(weights).to(device).eval())
        if METHODS[weights.config.method].has_field:
            encoder = load_encoder(weights.config, weights.lora).to(device)
            steps["encode"] = _step("encode", encoder, torch.device(device), half=device != "cpu")
        if can_track(weights.config):
            memory = load_memory(weights.config).to(device)
            steps |= {name: _step(name, getattr(memory, name), torch.device(device)) for name in ("remember", "recall")}
    return Runtime(device, steps)


def network_steps(network: Network) -> dict[str, Step]:
    """The network's own steps. They follow its weights as those change."""
    return {name: _step(name, getattr(network, name), network.device) for name in STEPS if hasattr(network, name)}


def as_tensors(arrays: dict[str, Any], device: torch.device) -> dict[str, torch.Tensor]:
    return {
        name: value.to(device) if isinstance(value, torch.Tensor) else torch.tensor(np.asarray(value), device=device)
        for name, value in arrays.items()
    }


def _step(name: str, run: Callable[..., tuple[torch.Tensor, ...]], device: torch.device, half: bool = False) -> Step:
    def step(**inputs: Any) -> tuple[Any, ...]:
        with _device_errors(), torch.no_grad():
            tensors = as_tensors(inputs, device)
            with torch.autocast(device.type, enabled=half):
                outputs = run(**tensors)
            if half and not all(value.isfinite().all() for value in outputs):  # it overflows at 65,504
                outputs = run(**tensors)
            if name in STAY_ON_DEVICE:
                return tuple(value.float() for value in outputs)
            return tuple(value.cpu().numpy() for value in outputs)

    return step


def _try_libraries(device: str) -> None:
    """A GPU that is too old takes the weights, and fails only at its first matrix product or convolution."""
    ones = torch.ones(1, 1, 8, 8, device=device)
    torch.conv2d(ones @ ones, ones).item()


@contextlib.contextmanager
def _device_errors() -> Iterator[None]:
    """PyTorch's errors, as ones that callers can catch without importing it."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        torch.cuda.empty_cache()
        raise MemoryError(str(error)) from error
    except RuntimeError as error:
        if isinstance(error, torch.AcceleratorError) or CUDA_LIBRARIES.search(str(error)):
            raise DeviceError(str(error).partition("\n")[0]) from error
        raise
