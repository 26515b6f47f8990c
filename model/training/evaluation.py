"""How well a predictor serves a simulated annotator on a COCO folder."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from tqdm import tqdm

from ..outline import Outline
from ..predictor import Predictor
from ..raster import rasterise
from . import metrics
from .annotator import loose_box, next_click, tight_box
from .coco import Instance

COLUMNS = ("box", "loose", "+1", "+3", "NoC85", "NoC90", "obeyed", "F1px", "F2px", "split", "parts", "whole")
MAX_CLICKS = 10

Scores = dict[str, float]


@dataclass(frozen=True)
class Result:
    instance: Instance
    outline: Outline  # from the tight box
    scores: Scores


def evaluate(predictor: Predictor, instances: list[Instance], *, clicks: bool = True) -> list[Result]:
    """Each object's scores. Without `clicks`, only those of the tight box."""
    results, file = [], None
    for instance in tqdm(instances, "Evaluating", unit="object", leave=False, disable=None):
        if instance.file != file:
            file, ask = instance.file, partial(predictor.predict, instance.image())
        results.append(_annotate(ask, instance, clicks))
    return results


def summarise(sets: dict[str, list[Result]]) -> dict[str, Scores]:
    """A row for each set, for their mean, and for the split objects of all of them.

    In the mean each set counts equally, except in `split` and `parts`, which pool the objects since some sets have few.
    """
    rows = {name: _mean([result.scores for result in results]) for name, results in sets.items()}
    split = _mean([result.scores for results in sets.values() for result in results if "split" in result.scores])
    if len(rows) > 1:
        pooled = {name: split[name] for name in ("split", "parts") if name in split}
        rows["mean"] = _mean(list(rows.values())) | pooled | {"n": sum(map(len, sets.values()))}
    return rows | {"split objects": split}


def table(rows: dict[str, Scores]) -> str:
    """The rows as Markdown."""
    columns = [name for name in COLUMNS if any(name in row for row in rows.values())]
    lines = [["set", "n", *columns], ["---"] * (len(columns) + 2)]
    for name, row in rows.items():
        cells = (f"{row[c]:.{2 if c.startswith('NoC') else 1}f}" if c in row else "-" for c in columns)
        lines.append([name, str(row["n"]), *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _mean(rows: list[Scores]) -> Scores:
    values = {name: [row[name] for row in rows if name in row] for name in COLUMNS}
    return {"n": len(rows)} | {name: float(np.mean(column)) for name, column in values.items() if column}


def _annotate(ask: Callable[..., Outline], instance: Instance, clicks: bool) -> Result:
    truth = instance.mask()
    box = tight_box(truth)
    outline = ask(box)
    answer = outline.mask(truth.shape)
    scores = {"box": 100 * metrics.iou(answer, truth)}
    scores |= {f"F{radius}px": 100 * metrics.boundary_f(answer, truth, radius) for radius in (1, 2)}
    found = metrics.without_specks([rasterise(part.rings, truth.shape).on_frame(truth.shape) for part in outline.parts])
    if len(parts := metrics.without_specks(metrics.pieces(truth))) > 1:
        scores |= {"split": scores["box"], "parts": 100 * metrics.parts_f(found, parts)}
    else:
        scores["whole"] = 100 * (len(found) == 1)
    if clicks:
        scores |= _click_scores(lambda *made: ask(box, *made).mask(truth.shape), answer, truth)
        drawn = loose_box(box, truth.shape[::-1], np.random.default_rng(instance.id))
        scores["loose"] = 100 * metrics.iou(ask(drawn).mask(truth.shape), truth)
    return Result(instance, outline, scores)


def _click_scores(ask: Callable[..., np.ndarray], answer: np.ndarray, truth: np.ndarray) -> Scores:
    """Click the deepest error three times, and then until the IoU has reached 90 or the clicks run out."""
    curve, obeyed, made = [100 * metrics.iou(answer, truth)], [], np.empty((0, 3))
    while curve[-1] < 100 and len(made) < MAX_CLICKS and (len(made) < 3 or max(curve) < 90):
        x, y, side = click = next_click(answer, truth, made[:, :2])
        made = np.vstack([made, click])
        answer = ask(made[made[:, 2] > 0, :2], made[made[:, 2] < 0, :2])
        curve.append(100 * metrics.iou(answer, truth))
        obeyed.append(answer[int(y), int(x)] == (side > 0))
    scores = {f"+{count}": curve[: count + 1][-1] for count in (1, 3)}
    for level in (85, 90):
        scores[f"NoC{level}"] = min((n for n, value in enumerate(curve) if value >= level), default=MAX_CLICKS)
    return scores | ({"obeyed": 100 * float(np.mean(obeyed))} if obeyed else {})
