"""Writing the package's ONNX graphs from the PyTorch definitions. It is for contributors: users never export."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import onnx
import onnxscript.optimizer
import torch
from torch import Tensor, nn
from torch.export import Dim

from ..config import MEMORIES, POINTERS, STRIDE, STRIP_SAMPLES, Config
from ..methods import METHODS
from ..network.embedding import Maps, Vertices
from ..network.encoder import Encoder
from ..network.field import WIDTH
from ..network.lora import LoRA
from ..network.memory import NARROW, MemoryNetwork
from . import onnx_graphs
from .torch_weights import new_network
from .weights import LORA

ROOT = "network"
QUANTISED = {  # the linear layers that get 8-bit matrices
    "encode": r"blocks|neck",
    "predict_field": r"_proj|mlp",
    "remember": r"pointwise",
    "recall": r"_proj|mlp|linear",
}

Example = dict[str, tuple[Tensor, dict[int, Any]]]  # each input, and the axes on which its length may vary


def export_graphs(folder: Path) -> Iterator[str]:
    """Write every method's graphs and their manifest, and yield each one's name."""
    folder.mkdir(parents=True, exist_ok=True)
    graphs: dict[str, dict[str, list[int]]] = {}
    for method in METHODS.values():
        for name in method.graphs:
            if name not in graphs:
                step, _, size = name.partition("-")
                model, graphs[name] = _export(_module(name, method.preset), step, EXAMPLES[step](int(size or 256)))
                (folder / f"{name}.onnx").write_bytes(model.SerializeToString())
                yield name
    lora = {name: value.shape for name, value in LoRA().state_dict(prefix=LORA).items()}
    manifest = {"sources": onnx_graphs.sources_digest(), "lora": lora, "graphs": graphs}
    (folder / onnx_graphs.MANIFEST).write_text(json.dumps(manifest, separators=(",", ":")) + "\n")


def _module(graph: str, config: Config) -> nn.Module:
    if onnx_graphs.is_encoder(graph):
        return Encoder()
    return MemoryNetwork() if onnx_graphs.is_memory(graph) else new_network(config)


class QuantisedLinear(nn.Module):
    """Stands in for a linear layer in the export: ONNX Runtime's product of 8-bit activations and an 8-bit matrix."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.bias = layer.bias
        self.register_buffer(f"weight{onnx_graphs.INT8}", torch.zeros(layer.weight.T.shape, dtype=torch.int8))
        self.register_buffer(f"weight{onnx_graphs.SCALE}", torch.ones(layer.out_features))

    def forward(self, x: Tensor) -> Tensor:
        matrix, scale = self.buffers()
        operator, shape = "com.microsoft::DynamicQuantizeMatMul", (*x.shape[:-1], len(scale))
        return torch.onnx.ops.symbolic(
            operator, (x, matrix, scale, None, self.bias), dtype=x.dtype, shape=shape, version=1
        )


def _export(module: nn.Module, step: str, example: Example) -> tuple[onnx.ModelProto, dict[str, list[int]]]:
    """The step's graph without its weights, and the shapes in which those are saved."""
    for name, layer in list(module.named_modules()):
        if isinstance(layer, nn.Linear) and step in QUANTISED and re.search(QUANTISED[step], name):
            module.set_submodule(name, QuantisedLinear(layer))
    wrapper = nn.ModuleDict({ROOT: module})  # the exporter cannot take a module with a child named `graph`
    wrapper.forward = getattr(module, step, module.forward)
    program = torch.onnx.export(
        wrapper.eval(),
        kwargs={name: value for name, (value, _) in example.items()},
        dynamic_shapes={name: axes for name, (_, axes) in example.items()},
        opset_version=18,  # from 19 on, ONNX Runtime's average pooling is 30 times slower
        custom_translation_table={torch.ops.aten.gelu.default: _gelu},
        optimize=False,
        verbose=False,
    )
    assert program is not None
    model = _optimised(program.model_proto, set(wrapper.state_dict()))
    return model, _declare_weights(model.graph, wrapper.state_dict())


def _gelu(self: Any, approximate: str = "none") -> Any:
    """Opset 18 has no GELU. Spelled in this order, ONNX Runtime fuses it into one operator."""
    op: Any = onnxscript.opset18
    return op.Mul(op.Mul(self, op.Add(op.Erf(op.Div(self, 2**0.5)), 1.0)), 0.5)


def _optimised(model: onnx.ModelProto, weights: set[str]) -> onnx.ModelProto:
    """With its weights turned into inputs, so that the optimiser folds none of their values into the graph."""
    for tensor in [tensor for tensor in model.graph.initializer if tensor.name in weights]:
        model.graph.input.append(onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
        model.graph.initializer.remove(tensor)
    model = onnxscript.optimizer.optimize(model, output_size_limit=1024)
    graph = model.graph
    annotated: list[Any] = [
        model,
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.initializer,
        *graph.value_info,
    ]
    for item in annotated:
        item.ClearField("metadata_props")  # stack traces, with this machine's paths
    return model


def _declare_weights(graph: onnx.GraphProto, weights: dict[str, Tensor]) -> dict[str, list[int]]:
    """Turn those inputs into constants whose data the runtime supplies. Returns their shapes as they are saved."""
    used, shapes = {name for node in graph.node for name in node.input}, {}
    for value in [value for value in graph.input if value.name in weights]:
        graph.input.remove(value)
        if value.name in used:
            name, shape = value.name.removeprefix(f"{ROOT}."), list(weights[value.name].shape)
            kind = value.type.tensor_type.elem_type
            tensor = graph.initializer.add(name=name, data_type=kind, dims=shape, data_location="EXTERNAL")
            tensor.external_data.add(key="location", value="weights")
            shapes[name] = shape[::-1] if name.endswith(onnx_graphs.INT8) else shape
    for node in graph.node:
        node.input[:] = [name.removeprefix(f"{ROOT}.") for name in node.input]
    return shapes


def _encode(size: int) -> Example:
    return {"pixels": (torch.zeros(1, size, size, 3, dtype=torch.uint8), {})}


def _predict_field(size: int) -> Example:
    cells = size // STRIDE
    shapes: dict[str, tuple[int, ...]] = {
        "fine": (cells, cells, 32),
        "middle": (cells // 2, cells // 2, 64),
        "coarse": (cells // 4, cells // 4, 256),
    }
    shapes |= {"contrast": (3, 2 * cells, 2 * cells), "previous": (1, cells, cells), "clicks": (5, 3)}
    shapes |= {"box": (2, 2), "extent": (2,), "start": (2,)}
    return {name: (torch.ones(1, *shape), {1: "K"} if name == "clicks" else {}) for name, shape in shapes.items()}


def _remember(size: int) -> Example:
    return {"coarse": _predict_field(size)["coarse"], "mask": (torch.ones(size, size), {})}


def _recall(size: int) -> Example:
    return {name: _predict_field(size)[name] for name in ("fine", "middle", "coarse")} | {
        "memories": (torch.ones(MEMORIES, (size // 16) ** 2, NARROW), {}),
        "pointers": (torch.ones(POINTERS, 256), {}),
        "pointer_ages": (torch.ones(POINTERS), {}),
    }


def _maps() -> Example:
    maps = Maps(
        torch.ones(WIDTH, 9, 9), torch.ones(1, 18, 18), torch.ones(2, 9, 9), torch.ones(3, 36, 36), torch.ones(3)
    )
    return {name: (value, {} if name == "window" else _ANY_SIDE) for name, value in maps._asdict().items()}


def _move(_: int) -> Example:
    vertices = Vertices(torch.ones(7, 2), torch.ones(7, 2), torch.zeros(7).long(), torch.ones(7).long(), torch.ones(7))
    example: Example = {name: (value, {0: "N"}) for name, value in vertices._asdict().items()}
    return _maps() | example | {"progress": (torch.ones(1), {})}


def _separate(_: int) -> Example:
    return {name: value for name, value in _maps().items() if name not in ("motion", "pixels")} | {
        "hidden": (torch.ones(7, METHODS["splitgcn"].preset.graph_width), {0: "N"}),
        "doubt": (torch.ones(7), {0: "N"}),
        "tails": (torch.arange(5), {0: "M"}),
        "middles": (torch.ones(5, 2), {0: "M"}),
        "normals": (torch.ones(5, 2), {0: "M"}),
        "along_ring": (torch.ones(5, 5, 3), {0: "M", 1: "M"}),
        "ring_means": (torch.ones(4, 7), {0: "R", 1: "N"}),
        "ring_shapes": (torch.ones(4, 5), {0: "R"}),
    }


def _read_strips(_: int) -> Example:
    rows, samples = {1: 2 * Dim("half", min=8)}, torch.ones(1, 48, STRIP_SAMPLES)
    colours = torch.zeros(1, 48, STRIP_SAMPLES, 3, dtype=torch.uint8)
    return {
        "colours": (colours, rows),
        "levels": (samples, rows),
        "on_frame": (samples.clone(), rows),
        "zoom": (torch.ones(1), {}),
    }


def _heads(_: int) -> Example:
    widths = {"phi": 1, "motion": 2, "features": WIDTH}
    return {name: (torch.ones(1, width, 9, 11), {2: "H", 3: "W"}) for name, width in widths.items()}


def _evolve(_: int) -> Example:
    widths = {"phi": 1, "motion": 2, "gate": 1}
    return {name: (torch.ones(1, width, 9, 11), {2: "H", 3: "W"}) for name, width in widths.items()}


_ANY_SIDE = {1: Dim.DYNAMIC, 2: Dim.DYNAMIC}
EXAMPLES: dict[str, Callable[[int], Example]] = {
    "encode": _encode,
    "predict_field": _predict_field,
    "move": _move,
    "separate": _separate,
    "read_strips": _read_strips,
    "remember": _remember,
    "recall": _recall,
    "heads": _heads,
    "evolve": _evolve,
}
