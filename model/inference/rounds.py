"""The rounds in which the graph network moves the vertices, and the separating network relinks them."""

from collections.abc import Mapping

import cv2
import numpy as np

from ..config import Config
from ..geometry.links import best_successors
from ..geometry.rings import Rings, distances
from ..runtime.interface import Step
from .graph_inputs import Arrays, doubtful_edges, move_inputs, needs_separating, separate_inputs


def run_rounds(steps: Mapping[str, Step], maps: Arrays, rings: Rings, clicks: np.ndarray, config: Config) -> Rings:
    """The rings after every round. One that a click asked for is never dropped; `clicks` is (K, 3) in the crop."""
    pitch = maps["window"][1:]
    for index in range(config.rounds):
        if not len(rings.sizes):
            break
        moved, hidden, doubt = steps["move"](**move_inputs(maps, rings, index / config.rounds))
        points = short_of_clicks(rings.points, moved, clicks)
        at_rest = np.hypot(*((points - rings.points) * pitch).T).mean() < config.at_rest
        rings = rings.moved_to(points)

        tails = doubtful_edges(doubt, rings, config.separator_edges)
        if config.separate and needs_separating(doubt, tails, rings):
            links, real = steps["separate"](**separate_inputs(maps, rings, tails), hidden=hidden, doubt=doubt)
            keep = real > 0
            keep[rings.areas.argmax()] = True
            for ring in np.flatnonzero(~keep).tolist():
                keep[ring] = _asked_for(rings, ring, clicks)
            takes = best_successors(links)
            at_rest = at_rest and np.array_equal(takes, np.arange(len(takes)))
            rings = rings.relinked(tails, takes, keep, config.spacing)
        if at_rest:
            break
    return rings


def short_of_clicks(start: np.ndarray, end: np.ndarray, clicks: np.ndarray) -> np.ndarray:
    """Each vertex moved from `start` towards `end`, but at most half as far as the nearest click is from it."""
    room = distances(clicks[:, :2], start).min(axis=0, initial=np.inf) / 2
    return start + (end - start) * np.minimum(room / np.hypot(*(end - start).T).clip(1e-9), 1)[:, None]


def _asked_for(rings: Rings, ring: int, clicks: np.ndarray) -> bool:
    """Whether the ring is a part at an inside click, or a hole at an outside click."""
    points, area = rings.points[rings.ring == ring].astype(np.float32), rings.areas[ring]
    return any(side * area > 0 and cv2.pointPolygonTest(points, (x, y), True) > -2 for x, y, side in clicks.tolist())
