"""The paper's own network. It sees the crop alone: clicks act only on the polygons that it draws."""

from typing import Any

import numpy as np

from ..config import Config
from ..geometry.links import cycles
from ..geometry.rings import Rings, area, evenly_spaced
from ..runtime.cache import MEGABYTE, Cache
from ..runtime.interface import Runtime
from .segmenter import Segmenter
from .view import View


class PaperSegmenter(Segmenter):
    def __init__(self, config: Config, runtime: Runtime) -> None:
        super().__init__(config, runtime)
        self._embeddings = Cache[Any](48 * MEGABYTE, lambda embedding: embedding.nbytes)

    def segment(self, view: View) -> Rings:
        embedding, config = self._embedding(view), self.config
        points, successors = self.steps["segment"](embedding=embedding, rounds=config.rounds, separate=config.separate)
        points = points.astype(float).clip(0, 1) * view.crop.size
        rings = [points[cycle] for cycle in cycles(dict(enumerate(successors.tolist()))) if len(cycle) > 2]
        return Rings.of([ring if area(ring) > 0 else ring[::-1] for ring in rings])  # it draws no holes

    def follow_drag(self, view: View, rings: Rings, to: np.ndarray, pins: np.ndarray) -> Rings:
        """Section 3.4, on the dragged vertex's ring."""
        size, (ring, *others) = view.crop.size, rings.each()
        points = (evenly_spaced(ring, self.config.vertices) / size).astype(np.float32)
        dragged = np.zeros_like(points)
        dragged[0] = to / size - points[0]
        (moved,) = self.steps["follow_drag"](embedding=self._embedding(view), points=points, dragged=dragged)
        return Rings.of([moved.astype(float) * size, *others])

    def _embedding(self, view: View) -> Any:
        def make() -> Any:
            return self.steps["embed_crop"](pixels=view.cutout.pixels[None], motion=self.config.motion)[0]

        return self._embeddings.get(view.cutout.digest, make)
