"""How well a predictor serves a simulated annotator who draws no box: from one click, or from a rough polygon."""

from collections.abc import Callable
from functools import partial

import numpy as np
from tqdm import tqdm

from ..data.instance import Instance
from ..errors import InputError
from ..geometry.outline import Outline, Part
from ..geometry.region import repaired
from ..inference.predictor import Predictor
from .annotator import next_click, rough_rings
from .clicks import Scores, with_pictures
from .metrics import iou

MAX_CLICKS = 20
HASTE = 0.04

Ask = Callable[[np.ndarray, np.ndarray], Outline]  # the inside and the outside clicks, to the answer


def start_scores(predictor: Predictor, sets: dict[str, list[Instance]], start: str) -> dict[str, Scores]:
    """A row for each set and for their mean. `start` is `click` or `polygon`."""
    if start == "click" and not predictor.config.any_start:
        raise InputError("these weights have not learned to start from a click")
    protocol, rows = {"click": _from_a_click, "polygon": _from_a_polygon}[start], {}
    for name, instances in sets.items():
        objects = with_pictures(tqdm(instances, "Evaluating", unit="object", leave=False, disable=None))
        rows[name] = _mean([protocol(predictor, image, instance) for instance, image in objects]) | {
            "n": len(instances)
        }
    if len(rows) > 1:
        rows["mean"] = _mean(list(rows.values())) | {"n": sum(map(len, sets.values()))}
    return rows


def _from_a_click(predictor: Predictor, image: np.ndarray, instance: Instance) -> Scores:
    truth = instance.mask()
    curve = _curve(partial(predictor.predict, image, None, key=instance.picture), np.zeros_like(truth), truth, 5, 90)
    scores = {str(count): curve[: count + 1][-1] for count in (1, 3, 5)}
    for level in (85, 90):
        scores[f"NoC{level}"] = min((n for n, value in enumerate(curve) if value >= level), default=MAX_CLICKS)
    return scores


def _from_a_polygon(predictor: Predictor, image: np.ndarray, instance: Instance) -> Scores:
    """The polygon is fitted, and each click then corrects the outline as it stands."""
    truth, key = instance.mask(), instance.picture
    rings = rough_rings(truth, HASTE, np.random.default_rng(abs(instance.id)))
    given = repaired(Outline(tuple(map(Part, rings))))
    fitted = predictor.refine(image, given, key=key)
    curve = _curve(partial(predictor.refine, image, fitted, key=key), fitted.mask(truth.shape), truth, 3, 0)
    scores = {"given": 100 * iou(given.mask(truth.shape), truth), "refined": curve[0]}
    return scores | {f"+{count}": curve[: count + 1][-1] for count in (1, 3)}


def _curve(ask: Ask, answer: np.ndarray, truth: np.ndarray, fewest: int, goal: float) -> list[float]:
    """The IoU before and after each click: `fewest` of them, and then until `goal` is reached."""
    curve, made = [100 * iou(answer, truth)], np.empty((0, 3))
    while curve[-1] < 100 and len(made) < MAX_CLICKS and (len(made) < fewest or max(curve) < goal):
        made = np.vstack([made, next_click(answer, truth, made[:, :2])])
        answer = ask(made[made[:, 2] > 0, :2], made[made[:, 2] < 0, :2]).mask(truth.shape)
        curve.append(100 * iou(answer, truth))
    return curve


def _mean(rows: list[Scores]) -> Scores:
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
