"""The trained network as a whole, and the rounds in which its graph moves and relinks."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist
from torch import Tensor, nn

from ..config import Config
from ..geometry.rings import Rings, best_successors
from .adapter import Adapter
from .embedding import Scene
from .field import FieldNetwork
from .graph import GraphNetwork
from .separator import SeparatingNetwork

AT_REST = 0.2  # image pixels: a round that moves the vertices less on average, with no link in doubt, is the last


class SplitGCN(nn.Module):
    """Everything but the pretrained encoder."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.adapter, self.field = Adapter(), FieldNetwork()
        self.graph = GraphNetwork(config.graph_width, config.graph_blocks)
        self.separator = SeparatingNetwork(config.graph_width, config.separator_layers, config.separator_edges)

    def compose(self, scene: Scene, rings: Rings, clicks: np.ndarray, config: Config) -> Rings:
        """The rings after every round. One that a click asked for is never dropped; `clicks` is (K, 3) in the crop."""
        for index in range(config.rounds):
            if not len(rings.sizes):
                break
            moved = self.graph(scene, rings, index / config.rounds)
            points = _short_of_clicks(rings.points, moved.points.cpu().numpy(), clicks)
            shift, placed = np.hypot(*((points - rings.points) * scene.pitch).T).mean(), Rings(points, rings.sizes)
            rings = self._separated(scene, placed, moved.features, clicks) if config.separate else placed
            if shift < AT_REST and rings is placed:
                break
        return rings

    def _separated(self, scene: Scene, rings: Rings, features: Tensor, clicks: np.ndarray) -> Rings:
        doubt = self.separator.doubt(features)
        tails = self.separator.doubtful(doubt, rings)
        if not self.separator.has_work(doubt, tails, rings):
            return rings
        verdict = self.separator(scene, rings, features, doubt, tails)
        keep = (verdict.keep.cpu().numpy() > 0) | _asked_for(rings, clicks)
        keep[rings.areas.argmax()] = True
        return rings.relinked(tails, best_successors(verdict.links.cpu().numpy()), keep, self.config.spacing)


def _short_of_clicks(start: np.ndarray, end: np.ndarray, clicks: np.ndarray) -> np.ndarray:
    """Each vertex moved from `start` towards `end`, but at most half as far as the nearest click is from it."""
    room = cdist(start, clicks[:, :2]).min(axis=1, initial=np.inf) / 2
    return start + (end - start) * np.minimum(room / np.hypot(*(end - start).T).clip(1e-9), 1)[:, None]


def _asked_for(rings: Rings, clicks: np.ndarray) -> np.ndarray:
    """For each ring, whether it is a part at an inside click or a hole at an outside click."""
    return np.array(
        [
            any(side * area > 0 and cv2.pointPolygonTest(ring, (x, y), True) > -2 for x, y, side in clicks.tolist())
            for ring, area in zip((ring.astype(np.float32) for ring in rings.each()), rings.areas, strict=True)
        ]
    )
