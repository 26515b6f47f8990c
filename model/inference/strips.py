"""The passes in which the graph network reads the frame's own pixels along the rings, from coarse to fine.

Their cost follows the outline's length, and not the object's area. Units are image pixels.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from ..config import STRIP_SAMPLES
from ..geometry.crop import Crop
from ..geometry.rings import MIN_VERTICES, Rings, edge_lengths, evenly_spaced
from ..geometry.simplifying import thinned
from ..runtime.interface import Step
from .graph_inputs import Arrays
from .rounds import short_of_clicks

CONTOUR_SPACING = 2.0  # crop pixels, between the vertices that the passes start from
SPACING = 2.5  # between vertices, in samples
MOST_VERTICES = 1200  # a longer outline spaces its vertices out
OVERLAP = 12  # vertices by which each ring is continued at both ends, so that the network sees it as closed
LONGEST_SIDE = 32_000  # of a picture that OpenCV can sample
ON_BORDER = 0.75  # a vertex that ends this near to the frame's border lies on it
TOLERANCES = 0.1, 0.4  # the least and the most by which an outline changes when its idle vertices go
PLACES = np.arange(STRIP_SAMPLES, dtype=np.float32) - (STRIP_SAMPLES - 1) / 2


@dataclass(frozen=True)
class Strips:
    """Samples along each vertex's normal: a row for each vertex, and for the overlaps."""

    rings: Rings
    pitch: float  # between samples
    vertices: np.ndarray  # (R,) each row's vertex
    rows: np.ndarray  # (N,) each vertex's row
    x: np.ndarray  # (R, S) float32
    y: np.ndarray

    @classmethod
    def along(cls, rings: Rings, pitch: float) -> Self:
        lengths = [edge_lengths(ring).sum() for ring in rings.each()]
        spacing = max(SPACING * pitch, sum(lengths) / MOST_VERTICES)
        counts = (2 * max(MIN_VERTICES // 2, round(length / spacing / 2)) for length in lengths)
        rings = Rings.of(list(map(evenly_spaced, rings.each(), counts)))
        spans = zip(rings.starts, rings.sizes, strict=True)
        vertices = np.concatenate([start + np.arange(-OVERLAP, size + OVERLAP) % size for start, size in spans])
        rows = np.arange(len(rings.points)) + OVERLAP * (2 * rings.ring + 1)
        points, normals = (values[vertices].astype(np.float32) for values in (rings.points, pitch * rings.normals))
        x, y = (points[:, axis, None] + normals[:, axis, None] * PLACES for axis in (0, 1))
        return cls(rings, pitch, vertices, rows, x, y)

    def sample(self, layer: np.ndarray, window: Crop) -> np.ndarray:
        """From a picture of any size that covers the window."""
        scale = np.divide(layer.shape[1::-1], window.extent).astype(np.float32)
        x, y = (self.x - window.left) * scale[0] - 0.5, (self.y - window.top) * scale[1] - 0.5
        return cv2.remap(layer, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def inputs(self, image: np.ndarray, crop: Crop, levels: np.ndarray, zoom: float) -> Arrays:
        """All that the step `read_strips` takes. `levels` is the field's level set on the crop."""
        on_frame = (self.x > 0) & (self.x < image.shape[1]) & (self.y > 0) & (self.y < image.shape[0])
        return {
            "colours": self.sample(image[crop.top : crop.bottom, crop.left : crop.right], crop)[None],
            "levels": self.sample(levels, crop)[None],
            "on_frame": on_frame.astype(np.float32)[None],
            "zoom": np.array([zoom / self.pitch], np.float32),
        }

    def moved(self, offsets: np.ndarray) -> np.ndarray:
        """The vertices, after the network's (1, R) `offsets`."""
        return self.rings.points + self.pitch * offsets[0, self.rows, None] * self.rings.normals


def pitches(zoom: float) -> list[float]:
    """Of each pass, where a crop pixel spans `zoom` image pixels. The first reaches three crop pixels either way."""
    found = [max(zoom / 3.3, 1)]
    while found[-1] > 1.3:
        found.append(max(found[-1] / 4, 1))
    return found


def run_passes(
    step: Step, image: np.ndarray, crop: Crop, levels: np.ndarray, rings: Rings, clicks: np.ndarray
) -> Rings:
    """The rings on the picture's edges, with the vertices that their shape needs. They and `clicks` are in the crop."""
    if not len(rings.sizes) or max(crop.extent) > LONGEST_SIDE:
        return rings
    frame, clicked = image.shape[1::-1], crop.to_image(clicks[:, :2])
    rings = rings.moved_to(crop.to_image(rings.points))
    for pitch in pitches(crop.zoom):
        strips = Strips.along(rings, pitch)
        points = strips.moved(*step(**strips.inputs(image, crop, levels, crop.zoom)))
        points = np.where(points < ON_BORDER * pitch, 0, np.where(frame - points < ON_BORDER * pitch, frame, points))
        rings = strips.rings.moved_to(short_of_clicks(strips.rings.points, points, clicked))
    tolerance = float(np.clip(0.3 * crop.zoom, *TOLERANCES))
    return Rings.of([crop.to_crop(thinned(ring, tolerance, frame)) for ring in rings.each()])
