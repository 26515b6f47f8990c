"""The default method: rings start on the field's zero level, and the graph moves and relinks them."""

import numpy as np

from ..geometry.rings import Rings
from .fields import Field
from .graph_inputs import crop_maps
from .level_sets import drawn_level_set, obeying, with_detail, without_doubtful_specks
from .replay import drag_clicks
from .rounds import run_rounds
from .segmenter import Segmenter
from .strips import CONTOUR_SPACING, run_passes
from .view import View, on_outline


class SplitGcnSegmenter(Segmenter):
    def segment(self, view: View) -> Rings:
        return self._on_field(view, self.fields.after_clicks(view), view.clicks)

    def follow_drag(self, view: View, rings: Rings, to: np.ndarray, pins: np.ndarray) -> Rings:
        """One more step of the field, from the outline as it stands, and as sure as the field was where they agree."""
        size, start = view.crop.size, rings.points[0]
        drawn = drawn_level_set(rings.mask(size))
        believed = obeying(self.fields.after_clicks(view).phi, view.clicks, size)
        previous = np.where(drawn * believed > 0, believed, drawn)
        drag = drag_clicks(start, to, was_inside=rings.holds((start + to) / 2))
        clicks = np.vstack([view.clicks, on_outline(pins), drag])
        return self._on_field(view, self.fields.step(view, clicks, previous), clicks)

    def _on_field(self, view: View, field: Field, obeyed: np.ndarray) -> Rings:
        return self.rings(view, field, with_detail(field.phi, field.detail), obeyed)

    def rings(self, view: View, field: Field, levels: np.ndarray, obeyed: np.ndarray) -> Rings:
        """From the zero level of `levels`, bent to the `obeyed` clicks, and moved by the graph."""
        size = view.crop.size
        if not self.config.separate:  # or else the separating network decides
            levels = without_doubtful_specks(levels)
        obedient = obeying(levels, obeyed, size)
        # A small crop shows every pixel several times over, so only a large one leaves anything more to read.
        if self.config.strips and size > self.config.small_crop and view.image is not None:
            rings = Rings.on_zero_level(obedient, size, CONTOUR_SPACING)
            return run_passes(self.steps["read_strips"], np.asarray(view.image), view.crop, levels, rings, obeyed)
        maps = crop_maps(field, levels, view.cutout.planes, view.crop.pitch, self.config.motion)
        rings = Rings.on_zero_level(obedient, size, self.config.spacing)
        return run_rounds(self.steps, maps, rings, view.clicks, self.config)
