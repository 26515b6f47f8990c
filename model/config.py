"""The settings that are saved with the weights, and the few numbers that every layer shares."""

from dataclasses import dataclass

FILE = "splitgcn.safetensors"  # a weights folder's one file
STRIDE = 4  # crop pixels to a cell of the field
STRIP_SAMPLES = 20  # along a vertex's normal
TIME_STEP = 5.0  # of DELSE's evolution
DOUBT_PRIOR = -4.0  # added to an edge's doubt, it gives the logit that the edge is false
TRACK_CROP = 384  # the side of a tracked object's window
MEMORIES, POINTERS = 3, 4  # frames that a track remembers cell by cell, and as one vector each
LARGE_SHARE = 0.25  # of the crops that `prepare` makes


@dataclass(frozen=True)
class Config:
    """What a set of weights was built for. Lengths are in crop pixels unless they say otherwise."""

    method: str = "splitgcn"  # a key of `METHODS`
    encoder: str = "facebook/sam2.1-hiera-tiny"
    encoder_revision: str = "de431c4043854a71d8101e17995dfe596bf101a5"

    context: float = 0.15  # of the box's side, added on each side of the crop
    small_crop: int = 256
    large_crop: int = 448
    large_from: int = 176  # the side, in image pixels, of the smallest window that gets the large crop

    any_start: bool = False  # whether the field has learned to start from a click or an outline, as `adapt` teaches
    motion: bool = True  # whether the motion field guides the outline
    separate: bool = True  # whether the separating network relinks the vertices
    strips: bool = False  # whether the graph has learned to read the frame's own pixels, for large objects
    rounds: int = 3  # of the graph network, or steps of DELSE's evolution
    at_rest: float = (
        1.0  # image pixels: a round that relinks nothing, and moves the vertices less on average, is the last
    )
    spacing: float = 4.0  # between vertices
    graph_width: int = 64
    graph_blocks: int = 3
    separator_layers: int = 2
    separator_edges: int = 12  # how many doubtful edges the separating network may relink in a round

    vertices: int = 40  # N of the paper's network
    split_factor: int = 3  # its k: the most parts that it learns to draw
    curvature: bool = True  # whether DELSE's evolution has the modulated curvature term
