"""How well a predictor serves a simulated annotator on labelled objects."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from ..data.instance import Instance
from ..geometry.masks import pieces, tight_box
from ..geometry.outline import Outline
from ..geometry.raster import around, rasterise
from ..inference.predictor import Predictor
from . import metrics
from .annotator import extreme_points, loose_box, next_click, next_drag

COLUMNS = ("box", "loose", "+1", "+2", "+3", "NoC85", "NoC90", "obeyed", "F1px", "F2px", "split", "parts", "whole")
MAX_CLICKS = 10

Scores = dict[str, float]


@dataclass(frozen=True)
class Result:
    instance: Instance
    outline: Outline  # from the first prompt
    scores: Scores


def evaluate(predictor: Predictor, instances: list[Instance], corrections: str | None = "clicks") -> Iterator[Result]:
    """Each object's scores. `corrections` is "clicks", "boundary" for points on the outline, or None."""
    for instance, image in with_pictures(tqdm(instances, "Evaluating", unit="object", leave=False, disable=None)):
        yield _annotate(predictor, image, instance, corrections)


def with_pictures(instances: Iterable[Instance]) -> Iterator[tuple[Instance, np.ndarray]]:
    picture = None
    for instance in instances:
        if instance.picture != picture:
            picture, image = instance.picture, instance.picture.pixels()
        yield instance, image


def summarise(sets: dict[str, list[Result]]) -> dict[str, Scores]:
    """A row for each set, for their mean, and for the split objects and the whole ones of all of them.

    In the mean each set counts equally, except in `split` and `parts`, which pool the objects since some sets have few.
    """
    rows = {name: mean([result.scores for result in results]) for name, results in sets.items()}
    pooled = [result.scores for results in sets.values() for result in results]
    split, whole = (mean([scores for scores in pooled if kind in scores]) for kind in ("split", "whole"))
    if len(rows) > 1:
        rows["mean"] = mean(list(rows.values())) | {name: split[name] for name in ("split", "parts") if name in split}
        rows["mean"]["n"] = len(pooled)
    return rows | {"split objects": split, "whole objects": whole}


def table(rows: dict[str, Scores], heading: str = "set") -> str:
    """The rows as Markdown."""
    columns = list(dict.fromkeys(name for row in rows.values() for name in row if name != "n"))
    if set(columns) <= set(COLUMNS):
        columns.sort(key=COLUMNS.index)
    lines = [[heading, "n", *columns], ["---"] * (len(columns) + 2)]
    for name, row in rows.items():
        cells = (f"{row[c]:.{2 if c.startswith('NoC') else 1}f}" if c in row else "-" for c in columns)
        lines.append([name, str(row["n"]), *cells])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def mean(rows: list[Scores]) -> Scores:
    values = {name: [row[name] for row in rows if name in row] for name in COLUMNS}
    return {"n": len(rows)} | {name: float(np.mean(column)) for name, column in values.items() if column}


def asker(
    predictor: Predictor, image: np.ndarray, truth: np.ndarray, rng: np.random.Generator | None = None
) -> Callable[..., Outline]:
    """The answer to the true box or extreme points, careless ones with `rng`, and to further `(K, 3)` clicks."""
    box, extremes, key = tight_box(truth), np.empty((0, 2)), object()
    if predictor.takes_extremes:
        extremes = extreme_points(truth, rng)
    elif rng:
        box = loose_box(box, (truth.shape[1], truth.shape[0]), rng)

    def ask(clicks: np.ndarray | None = None) -> Outline:
        made = np.empty((0, 3)) if clicks is None else clicks
        inside, outside, on = (made[made[:, 2] == side, :2] for side in (1, -1, 0))
        return predictor.predict(image, box, np.vstack([extremes, inside]), outside, boundary=on, key=key)

    return ask


def _annotate(predictor: Predictor, image: np.ndarray, instance: Instance, corrections: str | None) -> Result:
    truth = instance.mask()
    ask = asker(predictor, image, truth)
    outline = ask()
    answer = outline.mask(truth.shape)
    window, origin = around(answer | truth, margin=2)
    drawn, true = answer[window], truth[window]
    scores = {"box": 100 * metrics.iou(drawn, true)}
    scores |= {f"F{radius}px": 100 * metrics.boundary_f(drawn, true, radius) for radius in (1, 2)}
    found = [rasterise([ring - origin for ring in p.rings], true.shape).on_frame(true.shape) for p in outline.parts]
    found, parts = metrics.sizeable(found), metrics.sizeable(pieces(true))
    if len(parts) > 1:
        scores |= {"split": scores["box"], "parts": 100 * metrics.parts_f(found, parts)}
    else:
        scores["whole"] = 100 * (len(found) == 1)
    if corrections:
        scores |= _corrected_scores(ask, answer, truth, corrections)
        careless = asker(predictor, image, truth, np.random.default_rng(abs(instance.id)))
        scores["loose"] = 100 * metrics.iou(careless().mask(truth.shape), truth)
    return Result(instance, outline, scores)


def _corrected_scores(ask: Callable[..., Outline], answer: np.ndarray, truth: np.ndarray, corrections: str) -> Scores:
    """Correct the worst error three times, and then until the IoU has reached 90 or the clicks run out."""
    curve, obeyed, made = [100 * metrics.iou(answer, truth)], [], np.empty((0, 3))
    while curve[-1] < 100 and len(made) < MAX_CLICKS and (len(made) < 3 or max(curve) < 90):
        if corrections == "boundary":
            x, y, side = np.append(next_drag(answer, truth)[1], 0)
        else:
            x, y, side = next_click(answer, truth, made[:, :2])
        made = np.vstack([made, (x, y, side)])
        answer = ask(made).mask(truth.shape)
        curve.append(100 * metrics.iou(answer, truth))
        if side:
            obeyed.append(answer[int(y), int(x)] == (side > 0))
    scores = {f"+{count}": curve[: count + 1][-1] for count in (1, 2, 3)}
    for level in (85, 90):
        scores[f"NoC{level}"] = min((n for n, value in enumerate(curve) if value >= level), default=MAX_CLICKS)
    return scores | ({"obeyed": 100 * float(np.mean(obeyed))} if obeyed else {})
