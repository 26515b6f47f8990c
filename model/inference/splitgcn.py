"""The default method: rings start on the field's zero level, and the graph moves and relinks them."""

import numpy as np
import torch

from ..geometry.rings import Rings
from ..network.embedding import Scene
from ..network.field import Field
from ..network.splitgcn import SplitGCN
from ..runtime.backends import Encode, Step
from .fields import Fields, depth_in
from .replay import drag_clicks, obeying
from .view import Tracer, View

SLOPE, SURE = 0.7, 6.0  # how a drawn outline is put to the field network: logits to a crop pixel, and at most


class SplitGcnTracer(Tracer):
    def __init__(self, network: SplitGCN, encode: Encode, step: Step) -> None:
        super().__init__(network.config, network.field.head.weight.device)
        self.network, self.fields = network.eval(), Fields(encode, step, self.device)

    def trace(self, view: View) -> Rings:
        return self._composed(view, *self.fields.after_clicks(view))

    def retrace(self, view: View, rings: Rings, to: np.ndarray, pins: np.ndarray) -> Rings:
        """One more step of the field, from the outline as it stands, and as sure as the field was where they agree."""
        size, start = view.crop.size, rings.points[0]
        drawn, believed = (SLOPE * depth_in(rings, size)).clip(-SURE, SURE), self.fields.after_clicks(view)[1]
        previous = np.where(drawn * believed > 0, believed, drawn)
        drag = drag_clicks(start, to, was_inside=rings.holds((start + to) / 2))
        clicks = np.vstack([view.clicks, np.pad(pins, ((0, 0), (0, 1))), drag]) / (size, size, 1)
        field = self.fields.step(view, clicks, previous)
        return self._composed(view, field, obeying(field.phi[0, 0].cpu().numpy(), clicks))

    def _composed(self, view: View, field: Field, phi: np.ndarray) -> Rings:
        scene = Scene.of(
            field, torch.from_numpy(view.pixels).to(self.device).float(), view.crop.pitch, self.config.motion
        )
        rings = Rings.on_zero_level(phi, view.crop.size, self.config.spacing)
        return self.network.compose(scene, rings, view.clicks, self.config)
