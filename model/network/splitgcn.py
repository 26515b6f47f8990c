"""The default method's network: the field, then the graph and separating networks on its outline."""

from torch import Tensor

from ..config import Config
from .base import FieldModel
from .embedding import Maps, Vertices
from .graph import GraphNetwork
from .separator import Candidates, SeparatingNetwork, Verdict
from .strips import StripNetwork, offsets


class SplitGCN(FieldModel):
    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.graph = GraphNetwork(config.graph_width, config.graph_blocks)
        self.separator = SeparatingNetwork(config.graph_width, config.separator_layers)
        self.strips = StripNetwork()

    def move(
        self,
        features: Tensor,
        levels: Tensor,
        motion: Tensor,
        pixels: Tensor,
        window: Tensor,
        points: Tensor,
        normals: Tensor,
        first: Tensor,
        length: Tensor,
        area: Tensor,
        progress: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """A step: `Maps` and `Vertices`, to the moved vertices, their hidden features, and the doubt in each edge."""
        maps, vertices = Maps(features, levels, motion, pixels, window), Vertices(points, normals, first, length, area)
        moved, hidden = self.graph(maps, vertices, progress)
        return moved, hidden, self.separator.doubt(hidden)

    def separate(
        self,
        features: Tensor,
        levels: Tensor,
        window: Tensor,
        hidden: Tensor,
        doubt: Tensor,
        tails: Tensor,
        middles: Tensor,
        normals: Tensor,
        along_ring: Tensor,
        ring_means: Tensor,
        ring_shapes: Tensor,
    ) -> Verdict:
        """A step: some of the `Maps`, the outputs of `move` and the `Candidates`, to the `Verdict`."""
        candidates = Candidates(tails, middles, normals, along_ring, ring_means, ring_shapes)
        return self.separator(features, levels, window[0], hidden, doubt, candidates)

    def read_strips(self, colours: Tensor, levels: Tensor, on_frame: Tensor, zoom: Tensor) -> tuple[Tensor]:
        """A step: `StripNetwork`'s inputs, to each vertex's offset along its normal."""
        return (offsets(self.strips(colours, levels, on_frame, zoom)),)
