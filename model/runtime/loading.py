"""Choosing a runtime: ONNX Runtime on a CPU, and PyTorch on CUDA or for a network that has no ONNX graphs."""

from . import onnx_graphs
from .devices import pick_device, require_torch
from .interface import Runtime
from .weights import Weights


def open_runtime(weights: Weights, device: str | None = None) -> Runtime:
    """The weights, ready to run on the named device or the best one."""
    device = pick_device(device)
    if device == "cpu" and onnx_graphs.serve(weights.config):
        from .onnx_runtime import onnx_runtime

        return onnx_runtime(weights)
    require_torch(f"the {weights.config.method} network in {weights.source}")
    from .torch_runtime import torch_runtime

    return torch_runtime(weights, device)
