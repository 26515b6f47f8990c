"""Running the frozen encoder quickly: 8-bit ONNX Runtime on a CPU, half precision on CUDA."""

import contextlib
import hashlib
import logging
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from .config import Config
from .network import encoder
from .network.encoder import Features
from .pretrained import checkpoint, load_encoder

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; without it ONNX Runtime reports usage to its maker

import onnxruntime

Encode = Callable[[np.ndarray], Features]  # (height, width, 3) uint8 RGB in, a batch of one out


def fast_encoder(config: Config, device: torch.device) -> Encode:
    return onnx_encoder(config) if device.type == "cpu" else torch_encoder(config, device)


def torch_encoder(config: Config, device: torch.device) -> Encode:
    """The definition itself, for pictures of any size."""
    network = load_encoder(config).to(device)

    def encode(pixels: np.ndarray) -> Features:
        with torch.autocast("cuda", enabled=device.type == "cuda"):
            features = network(torch.tensor(pixels[None], device=device).float())
        return Features(*(level.float() for level in features))

    return encode


def onnx_encoder(config: Config) -> Encode:
    """The definition exported for each crop size. The first use takes some seconds; later ones read a cache."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores to PyTorch between runs
    sizes = {config.small_crop, config.large_crop}
    sessions = {size: onnxruntime.InferenceSession(_exported(config, size), options) for size in sizes}

    def encode(pixels: np.ndarray) -> Features:
        levels = sessions[len(pixels)].run(None, {"pixels": pixels[None].astype(np.float32)})
        return Features(*map(torch.from_numpy, levels))

    return encode


def _exported(config: Config, size: int) -> Path:
    source = checkpoint(config).resolve()
    identity = f"{source} {source.stat().st_size} {onnxruntime.__version__} {Path(encoder.__file__).read_text()}"
    folder = Path(os.environ.get("SPLITGCN_CACHE") or Path.home() / ".cache" / "splitgcn")
    file = folder / f"encoder-{size}-{hashlib.sha256(identity.encode()).hexdigest()[:16]}.onnx"
    if not file.exists():
        logging.getLogger(__name__).info("Preparing the encoder for %d px crops, once, in %s", size, folder)
        folder.mkdir(parents=True, exist_ok=True)
        _export(config, size, file)
    return file


def _export(config: Config, size: int, file: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic  # slow to import, and needed once

    with tempfile.TemporaryDirectory(dir=file.parent) as scratch, _quietly():
        full, small = Path(scratch, "full.onnx"), Path(scratch, "small.onnx")
        example = (torch.zeros(1, size, size, 3),)
        torch.onnx.export(load_encoder(config), example, full, input_names=["pixels"], opset_version=20, dynamo=False)
        # Seven bits for the weights keep AVX2's 16-bit sums from saturating.
        quantize_dynamic(full, small, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
        small.replace(file)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Hide the exporter's advice, which is meant for us and not for users."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
