"""The paper's own network. It sees the crop alone: clicks act only on the polygons that it draws."""

import numpy as np
import torch
from torch import Tensor

from ..geometry.rings import Rings, area, cycles, evenly_spaced
from ..network.paper import Graph, PaperNetwork
from ..runtime.cache import MEGABYTE, Cache
from .view import Tracer, View


class PaperTracer(Tracer):
    def __init__(self, network: PaperNetwork) -> None:
        super().__init__(network.config, network.device)
        self.network = network.eval()
        self._embeddings = Cache[Tensor](48 * MEGABYTE, lambda embedding: embedding.nbytes)

    def trace(self, view: View) -> Rings:
        graph = self.network.rounds(self._embedding(view), self.config)[-1]
        points = graph.points[0].cpu().numpy().astype(float).clip(0, 1) * view.crop.size
        rings = [points[cycle] for cycle in cycles(dict(enumerate(graph.successors[0].tolist()))) if len(cycle) > 2]
        return Rings.of([ring if area(ring) > 0 else ring[::-1] for ring in rings])  # it draws no holes

    def retrace(self, view: View, rings: Rings, to: np.ndarray, pins: np.ndarray) -> Rings:
        """Section 3.4, on the dragged vertex's ring."""
        size, (ring, *others) = view.crop.size, rings.each()
        points = torch.tensor(evenly_spaced(ring, self.config.vertices) / size).float()[None].to(self.device)
        graph = Graph.one_ring(points)
        dragged = torch.zeros_like(points)
        dragged[0, 0] = points.new_tensor(to / size) - points[0, 0]
        moved = self.network.corrected(self._embedding(view), graph, dragged)[0].cpu().numpy().astype(float) * size
        return Rings.of([moved, *others])

    def _embedding(self, view: View) -> Tensor:
        def make() -> Tensor:
            pixels = torch.tensor(view.pixels[None], device=self.device).float()
            return self.network.embed(self.network.backbone(pixels), self.config)[0]

        return self._embeddings.get((view.digest, self.config), make)
