"""IoU against drags of the worst vertex (Split-GCN, Figure 5), for the network and for rules that learn nothing."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from ..data.instance import Instance
from ..geometry.dragging import Drag, nearest_vertex
from ..geometry.outline import Outline
from ..geometry.rings import edge_lengths
from ..inference.predictor import Predictor
from .annotator import next_drag
from .clicks import Scores, asker, with_pictures
from .metrics import iou

DRAGS = 5
Rule = tuple[float, float]  # how far along the ring a fall-off reaches: in lengths of the drag, and of the ring
RULES: dict[str, Rule] = {f"fall-off over {n} drag lengths": (n, 0) for n in (2, 3, 5)}
RULES |= {f"fall-off over {n}% of the ring": (0, n / 100) for n in (5, 10, 20)}


def drag_curves(predictor: Predictor, sets: dict[str, list[Instance]]) -> dict[str, Scores]:
    """For the network and each rule, the IoU after each number of drags. Each set counts equally."""
    means = []
    for instances in sets.values():
        objects = with_pictures(tqdm(instances, "Dragging", unit="object", leave=False, disable=None))
        means.append(np.mean([_curves(predictor, image, instance.mask()) for instance, image in objects], axis=0))
    count: Scores = {"n": sum(map(len, sets.values()))}
    curves = zip(["network", *RULES], np.mean(means, axis=0).tolist(), strict=True)
    return {name: count | {str(drags): value for drags, value in enumerate(curve)} for name, curve in curves}


def plot(rows: dict[str, Scores], file: Path) -> None:
    """Draw the network against the best rule."""
    figure = Figure((5, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel="Drags", ylabel="Mean IoU", xticks=range(DRAGS + 1))
    for name in ("network", max(RULES, key=lambda rule: rows[rule][str(DRAGS)])):
        axes.plot([rows[name][str(drags)] for drags in range(DRAGS + 1)], "o-", label=name.capitalize())
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(file, dpi=120)


def _curves(predictor: Predictor, image: np.ndarray, truth: np.ndarray) -> list[list[float]]:
    first, curves = asker(predictor, image, truth)(), []
    for rule in (None, *RULES.values()):
        outline, curve = first, list[float]()
        for drags in range(DRAGS + 1):
            curve.append(100 * iou(answer := outline.mask(truth.shape), truth))
            if outline.parts and drags < DRAGS:
                outline = _dragged(predictor, image, outline, next_drag(answer, truth), rule)
        curves.append(curve)
    return curves


def _dragged(predictor: Predictor, image: np.ndarray, outline: Outline, way: np.ndarray, rule: Rule | None) -> Outline:
    part, hole, vertex = nearest_vertex(outline, way[0])
    if rule is None:
        return predictor.move_vertex(image, outline, part, vertex, way[1], hole=hole)
    drag = Drag.of(outline, part, hole, vertex, way[1], image.shape[1::-1])
    return drag.by_rule(np.dot(rule, (math.dist(drag.points[0], drag.to), edge_lengths(drag.points).sum())))
