"""DELSE: the predicted level set evolves, and its zero level is the outline."""

import math

import numpy as np

from ..geometry.rings import Rings
from ..network.decoder import cell_centres
from ..network.delse import Delse
from ..network.evolution import STEP, edited_motion, evolve
from ..runtime.backends import Encode, Step
from .fields import Fields, depth_in, unit_clicks
from .replay import obeying
from .view import Tracer, View

STEPS_AT_ONCE = 2  # after these the curve nears the edge of its band, so the distances are measured again


class DelseTracer(Tracer):
    def __init__(self, network: Delse, encode: Encode, step: Step) -> None:
        super().__init__(network.config, network.field.head.weight.device)
        self.network, self.fields = network.eval(), Fields(encode, step, self.device)

    def trace(self, view: View) -> Rings:
        field, phi = self.fields.after_clicks(view)
        start, motion, gate = self.network.heads(field._replace(phi=self.fields.tensor(phi[None])))
        end = evolve(start, motion * self.config.motion, gate * self.config.curvature, self.config.rounds)
        return self._rings(view, obeying(end[0, 0].cpu().numpy(), unit_clicks(view)))

    def retrace(self, view: View, rings: Rings, to: np.ndarray, pins: np.ndarray) -> Rings:
        """Motion editing: the drag replaces the motion field along its way, and the curve evolves again."""
        _, motion, gate = self.network.heads(self.fields.after_clicks(view)[0])
        size, drag = view.crop.size, np.array([rings.points[0], to])
        motion = edited_motion(motion, size * cell_centres(motion), *self.fields.tensor(drag)[0])
        for _ in range(math.ceil(1.5 * math.dist(*drag) / (STEPS_AT_ONCE * STEP))):
            phi = evolve(self.fields.tensor(depth_in(rings, size)[None]), motion, gate, STEPS_AT_ONCE)
            rings = self._rings(view, phi[0, 0].cpu().numpy())
        return rings

    def _rings(self, view: View, phi: np.ndarray) -> Rings:
        return Rings.on_zero_level(phi, view.crop.size, self.config.spacing)
