"""The settings that are saved with the weights, and where the bundled weights lie."""

from dataclasses import dataclass
from pathlib import Path

FILE = "splitgcn.safetensors"
BUNDLED = {"splitgcn": Path(__file__).parent / "weights", "delse": Path(__file__).parent / "weights" / "delse"}
LARGE_SHARE = 0.25  # of the training crops


@dataclass(frozen=True)
class Config:
    """What a set of weights was built for. Lengths are in crop pixels unless they say otherwise."""

    method: str = "splitgcn"  # a key of PRESETS
    encoder: str = "facebook/sam2.1-hiera-tiny"
    encoder_revision: str = "de431c4043854a71d8101e17995dfe596bf101a5"

    context: float = 0.15  # of the box's side, added on each side of the crop
    small_crop: int = 256
    large_crop: int = 448
    large_from: int = 176  # the side, in image pixels, of the smallest window that gets the large crop

    motion: bool = True  # whether the motion field guides the outline
    separate: bool = True  # whether the separating network relinks the vertices
    rounds: int = 3  # of the graph network, or steps of DELSE's evolution
    spacing: float = 4.0  # between vertices
    graph_width: int = 64
    graph_blocks: int = 3
    separator_layers: int = 2
    separator_edges: int = 12  # how many doubtful edges the separating network may relink in a round

    vertices: int = 40  # N of the paper's network
    split_factor: int = 3  # its k: the most parts that it learns to draw
    curvature: bool = True  # whether DELSE's evolution has the modulated curvature term


PRESETS = {
    "splitgcn": Config(),
    "delse": Config(method="delse", rounds=5),
    "paper": Config(
        method="paper",
        encoder="timm/resnet50.a1_in1k",
        encoder_revision="767268603ca0cb0bfe326fa87277f19c419566ef",
        small_crop=224,
        large_crop=224,
        graph_width=128,
        separator_layers=6,
    ),
}
