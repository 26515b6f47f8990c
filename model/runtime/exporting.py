"""PyTorch modules as ONNX Runtime sessions. Each is exported once, and then read from `SPLITGCN_CACHE`."""

import contextlib
import hashlib
import logging
import os
import re
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor, nn

from .devices import cpu_threads

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; without it ONNX Runtime reports usage to its maker

import onnxruntime

SOURCES = [Path(__file__), Path(__file__).with_name("backends.py")]
EXPORTING = threading.Lock()  # PyTorch's exporter has global state


def exported(
    name: str, identity: str, build: Callable[[], nn.Module], example: dict[str, Tensor], *, quantise: str
) -> Callable[..., list[Tensor]]:
    """The module that `build` makes, for inputs shaped like `example`, in which only the number of `clicks` may vary.

    `identity` must change whenever its weights or its code do.
    Matrix products whose names match `quantise` become 8-bit.
    """
    stamp = "".join([identity, onnxruntime.__version__, *(source.read_text("utf-8") for source in SOURCES)])
    folder = Path(os.environ.get("SPLITGCN_CACHE") or Path.home() / ".cache" / "splitgcn")
    file = folder / f"{name}-{hashlib.sha256(stamp.encode()).hexdigest()[:16]}.onnx"
    with EXPORTING:
        if not file.exists():
            logging.getLogger(__name__).info("Preparing %s for this CPU, once, in %s", name, folder)
            folder.mkdir(parents=True, exist_ok=True)
            with torch.inference_mode(False), torch.no_grad(), _quietly():
                _export(build(), example, quantise, file)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cpu_threads()
    options.enable_mem_pattern = False  # it would hold a second copy of the working memory, and gains no speed
    options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores to the next network
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    names = list(example)

    def run(*inputs: Tensor) -> list[Tensor]:
        feed = {name: value.numpy() for name, value in zip(names, inputs, strict=True)}
        # Copies, since a cached output would pin a block of the session's working memory.
        return [torch.from_numpy(value.copy()) for value in session.run(None, feed)]

    return run


def _export(module: nn.Module, example: dict[str, Tensor], quantise: str, file: Path) -> None:
    import onnx  # these are slow to import, and needed once
    from onnxruntime.quantization import quantize_dynamic

    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        draft, inputs = Path(scratch, file.name), tuple(value.clone() for value in example.values())
        axes = {name: {1: "count"} for name in example if name == "clicks"}
        torch.onnx.export(
            module.eval(), inputs, draft, input_names=list(example), dynamic_axes=axes, opset_version=20, dynamo=False
        )
        nodes = [node.name for node in onnx.load(draft).graph.node if re.search(quantise, node.name)]
        # Seven bits for the weights keep AVX2's 16-bit sums from saturating.
        quantize_dynamic(draft, draft, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_quantize=nodes)
        draft.replace(file)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Hide the exporter's advice, which is meant for us and not for users."""
    level, handlers = logging.root.manager.disable, logging.root.handlers[:]
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)
        logging.root.handlers = handlers  # it sets up the root logger as well
