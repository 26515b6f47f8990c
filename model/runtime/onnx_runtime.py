"""The steps in ONNX Runtime on a CPU: the package's graphs, filled from the weights, with 8-bit transformers."""

import os
import threading
from collections.abc import Callable
from functools import cache, partial

import cv2
import numpy as np

from ..config import STRIDE, Config
from ..methods import METHODS
from . import disk_cache, onnx_graphs, pretrained
from .disk_cache import Tensors
from .interface import Runtime
from .onnx_graphs import INT8, SCALE
from .weights import Weights

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; without it ONNX Runtime reports usage to its maker

import onnxruntime

LARGEST_INT8 = 63.5  # seven bits keep AVX2's 16-bit sums from saturating
SIZED = {  # an input, and its stride: they give the crop's side
    "encode": ("pixels", 1),
    "predict_field": ("fine", STRIDE),
    "remember": ("mask", 1),
    "recall": ("fine", STRIDE),
}
THREADED = (*SIZED, "read_strips")  # the other graphs are too small


def onnx_runtime(weights: Weights, threads: int) -> Runtime:
    onnx_graphs.check(weights)
    pretrained.local_checkpoint(weights.config)  # a wrong setting is refused even while the cache would hide it
    names = METHODS[weights.config.method].graphs
    encoder = _encoder_tensors(weights, next(filter(onnx_graphs.is_encoder, names)))

    def tensors(graph: str) -> Callable[[], Tensors]:
        if onnx_graphs.is_encoder(graph):
            return lambda: encoder
        if onnx_graphs.is_memory(graph):
            return partial(_memory_tensors, weights.config, graph)
        return partial(_filling, graph, weights.tensors)

    graphs = {name: _Graph(name, tensors(name), threads) for name in names}

    def run(step: str, **inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        if step in SIZED:
            name, stride = SIZED[step]
            step = f"{step}-{inputs[name].shape[1] * stride}"
        return graphs[step].run(inputs)

    return Runtime("cpu", {step: partial(run, step) for step in (name.partition("-")[0] for name in names)})


class _Graph:
    """A session that opens on first use, since a command seldom needs both sizes of crop."""

    def __init__(self, name: str, tensors: Callable[[], Tensors], threads: int) -> None:
        self._threads = threads if name.startswith(THREADED) else 1
        self._name, self._tensors, self._lock = name, tensors, threading.Lock()
        self._session: onnxruntime.InferenceSession | None = None

    def run(self, inputs: Tensors) -> tuple[np.ndarray, ...]:
        with self._lock:
            if not self._session:
                self._session, self._tensors = self._open(), dict  # the session has its own copy of them
        # Copies, since a cached output would pin a block of the sessions' working memory.
        return tuple(value.copy() for value in self._session.run(None, inputs))

    def _open(self) -> onnxruntime.InferenceSession:
        _share_working_memory()
        options, tensors = onnxruntime.SessionOptions(), self._tensors()
        options.intra_op_num_threads = self._threads
        options.enable_mem_pattern = False  # it would hold a second copy of the working memory, and gains no speed
        options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores to the next network
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
        values = list(map(onnxruntime.OrtValue.ortvalue_from_numpy, tensors.values()))
        options.add_external_initializers(list(tensors), values)
        graph = (onnx_graphs.FOLDER / f"{self._name}.onnx").read_bytes()
        slower = ["SkipLayerNormFusion"]  # than the two operators that it replaces
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers=slower)


@cache
def _share_working_memory() -> None:
    """One arena for all sessions, in place of one each."""
    kind, memory = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    onnxruntime.create_and_register_allocator(
        onnxruntime.OrtMemoryInfo("Cpu", kind, 0, memory), onnxruntime.OrtArenaCfg({})
    )


def _encoder_tensors(weights: Weights, graph: str) -> Tensors:
    """Merging and quantising the encoder takes a second, so it is done once for each set of weights."""
    key = f"{weights.encoder_digest}-{onnx_graphs.manifest()['sources'][:12]}"
    return disk_cache.cached(key, lambda: _filling(graph, pretrained.encoder_tensors(weights.config, weights.lora)))


def _memory_tensors(config: Config, graph: str) -> Tensors:
    """Kept as the encoder's are, since the CPU image has no checkpoint."""

    def for_all_graphs() -> Tensors:
        saved, graphs = pretrained.memory(config), filter(onnx_graphs.is_memory, METHODS[config.method].graphs)
        return {name: value for each in graphs for name, value in _filling(each, saved).items()}

    tensors = disk_cache.cached(f"memory-{onnx_graphs.manifest()['sources'][:12]}", for_all_graphs)
    return {name: tensors[name] for name in onnx_graphs.manifest()["graphs"][graph]}


def _filling(graph: str, saved: Tensors) -> Tensors:
    """The tensors that a graph needs, from saved ones. Those that an older format lacks are zeros."""
    tensors = {}
    for name, shape in onnx_graphs.manifest()["graphs"][graph].items():
        if name.endswith(INT8):
            matrix = name.removesuffix(INT8)
            tensors[name], tensors[matrix + SCALE] = _quantised(saved[matrix])
        elif not name.endswith(SCALE):
            tensors[name] = saved[name].astype(np.float32) if name in saved else np.zeros(shape, np.float32)
    return tensors


def _quantised(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An (outputs, inputs) matrix as (inputs, outputs) integers, and a scale for each output."""
    matrix = matrix.astype(np.float32)
    scale = np.abs(matrix).max(axis=1).clip(1e-12) / LARGEST_INT8
    return cv2.transpose(np.rint(matrix / scale[:, None]).astype(np.int8)), scale
