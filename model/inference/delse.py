"""DELSE: the predicted level set evolves, and its zero level is the outline."""

import math

import numpy as np

from ..config import STRIDE, TIME_STEP
from ..geometry.rings import Rings
from .fields import Field
from .level_sets import cell_distances, obeying, with_detail
from .segmenter import Segmenter
from .view import View

STEPS_AT_ONCE = 2  # after these the curve nears the edge of its band, so the distances are measured again


class DelseSegmenter(Segmenter):
    def segment(self, view: View) -> Rings:
        field, size = self.fields.after_clicks(view), view.crop.size
        start, motion, gate = self._heads(view, field)
        end = self._evolved(start, motion * self.config.motion, gate * self.config.curvature, self.config.rounds)
        levels = with_detail(end, 2 * field.detail)  # the heads make the level set twice as steep
        return Rings.on_zero_level(obeying(levels, view.clicks, size), size, self.config.spacing)

    def follow_drag(self, view: View, rings: Rings, to: np.ndarray, pins: np.ndarray) -> Rings:
        """Motion editing: the drag replaces the motion field along its way, and the curve evolves again."""
        _, motion, gate = self._heads(view, self.fields.after_clicks(view))
        size, start = view.crop.size, rings.points[0]
        motion = edited_motion(motion[0], start, to)[None]
        for _ in range(math.ceil(1.5 * math.dist(start, to) / (STEPS_AT_ONCE * TIME_STEP))):
            phi = self._evolved(cell_distances(rings.mask(size))[None, None], motion, gate, STEPS_AT_ONCE)
            rings = Rings.on_zero_level(phi, size, self.config.spacing)
        return rings

    def _heads(self, view: View, field: Field) -> tuple[np.ndarray, ...]:
        """Phi, V and m, each (1, C, H, W)."""
        phi = obeying(field.phi, view.clicks, view.crop.size)
        return self.steps["heads"](phi=phi[None, None], motion=field.motion[None], features=field.features[None])

    def _evolved(self, phi: np.ndarray, motion: np.ndarray, gate: np.ndarray, steps: int) -> np.ndarray:
        for _ in range(steps):
            (phi,) = self.steps["evolve"](phi=phi, motion=motion, gate=gate)
        return phi[0, 0]


def edited_motion(motion: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The (2, H, W) motion field after a drag: along its way it flows to the end, and further off it is unchanged."""
    length = max(math.dist(start, end), 1e-6)
    heading = (end - start) / length
    offsets = (np.indices(motion.shape[1:])[::-1].transpose(1, 2, 0) + 0.5) * STRIDE - start  # (H, W, 2), to each cell
    along = offsets @ heading
    off_the_way = np.linalg.norm(offsets - along.clip(0, length)[..., None] * heading, axis=-1)
    weight = np.exp(-((off_the_way / (length + STRIDE)) ** 2))
    flow = heading[:, None, None] * ((length - along) / TIME_STEP).clip(-1, 1)
    return (motion + weight * (flow - motion)).astype(np.float32)
