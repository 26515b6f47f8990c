"""Choosing a runtime: ONNX Runtime on a CPU, and PyTorch on CUDA or for a network that has no ONNX graphs."""

import logging

from ..errors import DeviceError
from . import onnx_graphs
from .devices import cpu_threads, pick_device, require_torch
from .interface import Runtime
from .weights import Weights


def open_runtime(weights: Weights, device: str | None = None, threads: int | None = None) -> Runtime:
    """The weights, ready to run on the named device, or on the best one that can run them.

    `threads` is for each step on a CPU, and is by default all the cores.
    """
    try:
        return _open(weights, pick_device(device), threads)
    except (DeviceError, MemoryError) as error:
        if device:
            raise
        logging.getLogger(__name__).warning("Running on the CPU, since the GPU cannot be used: %s", error)
        return _open(weights, "cpu", threads)


def _open(weights: Weights, device: str, threads: int | None) -> Runtime:
    if device == "cpu" and onnx_graphs.serve(weights.config):
        from .onnx_runtime import onnx_runtime

        return onnx_runtime(weights, threads or cpu_threads())
    require_torch(f"the {weights.config.method} network in {weights.source}")
    from .torch_runtime import torch_runtime

    return torch_runtime(weights, device)
