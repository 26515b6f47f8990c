"""The ONNX graphs that come with the package. They hold no weights: a manifest names the tensors that each needs.

A graph is named for its step, and for its crop's side where that is fixed. `splitgcn export-graphs` writes them.
"""

import hashlib
import json
from functools import cache
from pathlib import Path

from ..config import Config
from ..methods import METHODS
from .weights import Weights

FOLDER = Path(__file__).with_name("graphs")
MANIFEST = "manifest.json"
INT8, SCALE = "_int8", "_scale"  # end the names of a quantised matrix's two tensors
SHAPED_BY = ("encoder", "small_crop", "large_crop", "graph_width", "graph_blocks", "separator_layers")


def serve(config: Config) -> bool:
    """Whether the graphs are of this network."""
    method = METHODS[config.method]
    return bool(method.graphs) and all(getattr(config, name) == getattr(method.preset, name) for name in SHAPED_BY)


def check(weights: Weights) -> None:
    """Refuse weights that the graphs are for, but that do not fill them."""
    if serve(weights.config):
        weights.check(manifest()["lora"])
        for graph in METHODS[weights.config.method].graphs:
            if not (is_encoder(graph) or is_memory(graph)):
                shapes = manifest()["graphs"][graph].items()
                weights.check({name.removesuffix(INT8): shape for name, shape in shapes if not name.endswith(SCALE)})


def is_encoder(graph: str) -> bool:
    """Whether the graph is filled from the pretrained checkpoint, and not from the weights alone."""
    return graph.startswith("encode")


def is_memory(graph: str) -> bool:
    """Whether the graph is filled from the pretrained checkpoint alone."""
    return graph.startswith(("remember", "recall"))


@cache
def manifest() -> dict:
    """`sources`: the `sources_digest` of the export. `graphs`: each one's tensors, with their shapes as saved.

    `lora`: the shapes of the encoder's updates.
    """
    return json.loads((FOLDER / MANIFEST).read_text())


def sources_digest() -> str:
    """Of the code that the graphs are exported from, so that a test can tell when they are stale."""
    package = Path(__file__).parents[1]
    files = [*sorted((package / "network").glob("*.py")), package / "config.py", package / "runtime" / "exporting.py"]
    return hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode()).hexdigest()
