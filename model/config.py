"""The settings that are saved with the weights."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Config:
    """What a set of weights was built for. Lengths are in crop pixels unless they say otherwise."""

    encoder: str = "facebook/sam2.1-hiera-tiny"
    encoder_revision: str = "de431c4043854a71d8101e17995dfe596bf101a5"

    context: float = 0.15  # of the box's side, added on each side of the crop
    small_crop: int = 256
    large_crop: int = 448
    large_from: int = 176  # the side, in image pixels, of the smallest window that gets the large crop

    motion: bool = True  # whether the graph network reads the motion field
    separate: bool = True  # whether the separating network relinks the vertices
    rounds: int = 3
    spacing: float = 4.0  # between vertices
    graph_width: int = 64
    graph_blocks: int = 3
    separator_layers: int = 2
    separator_edges: int = 12  # how many doubtful edges the separating network may relink in a round
