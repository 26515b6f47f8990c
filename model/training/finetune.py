"""Tuning weights to a team's own pictures within a few minutes, and checking on held-out ones that it helped."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import stdtrit as t_quantile

from ..config import Config
from ..data.instance import Instance
from ..errors import InputError
from ..evaluation.clicks import Result, Scores, evaluate, mean
from ..evaluation.contact_sheet import contact_sheet
from ..files import write_atomically
from ..geometry.crop import Crop
from ..images import write_image
from ..inference.predictor import Predictor
from ..methods import METHODS, resolve
from ..runtime.cache import MEGABYTE, Cache
from ..runtime.interface import Runtime
from ..runtime.loading import open_runtime
from ..runtime.torch_runtime import network_steps
from ..runtime.torch_weights import network_of, save_network
from ..runtime.weights import read_weights
from .datasets.crops import TuningCrops
from .datasets.encoded import EncodedCrops
from .loop import Budget, prepare_process
from .stages import Stage, add_crops
from .workspace import check_unused, work_folder

LEAST_PICTURES = 5
LEAST_PIXELS = 36  # of an object's box
CHECKED = 8, 80  # the fewest and the most held-out objects to measure
CHECK_SHARE = 0.07  # of the time, for each of the two measurements
CROPS_SHARE = 0.3  # of the rest. Only the field is trained: so short a training makes the graph worse
MISS_WEIGHT, LEARNING_RATE_SCALE = 1.4, 0.6
STRIPS_MARGIN = 0.3  # points of IoU, which hardly shows a finer outline
JUDGED = ("box", "loose", "+1", "+3")
LEAST_GAIN = 0.1  # points of IoU
SHEET, REPORT, HELD_OUT = "worst.png", "report.json", "held out"


@dataclass(frozen=True)
class Verdict:
    """From the scores of the same held-out objects, before and after."""

    first: list[Scores]
    last: list[Scores]

    @property
    def before(self) -> Scores:
        return mean(self.first)

    @property
    def after(self) -> Scores:
        return mean(self.last)

    @property
    def gains(self) -> np.ndarray:
        """Each object's, as the mean of the JUDGED columns."""
        return np.array(
            [np.mean([new[n] - old[n] for n in JUDGED]) for old, new in zip(self.first, self.last, strict=True)]
        )

    @property
    def noise(self) -> float:
        """The mean gain that chance exceeds once in twenty times, by a paired t-test."""
        count = len(self.gains)
        return float(t_quantile(count - 1, 0.95) * self.gains.std(ddof=1) / np.sqrt(count)) if count > 1 else np.inf

    @property
    def better(self) -> bool:
        """From the box, and on the whole."""
        return self.after["box"] > self.before["box"] and bool(self.gains.mean() > 0)

    @property
    def helped(self) -> bool:
        return self.better and bool(self.gains.mean() > max(self.noise, LEAST_GAIN))


def finetune(
    instances: list[Instance], source: str, start: Path | None, out: Path, minutes: float, began: float, device: str
) -> Verdict:
    """Write a report and a contact sheet to `out`, and the weights if they are better.

    The minutes count from `began`, which is `time.monotonic`'s. Run again on the same `source`, it goes on from an
    interruption with what is left of them.
    """
    prepare_process(seed=0)
    learned, held = split(instances)
    weights = read_weights(start)
    if not (method := METHODS[weights.config.method]).has_field:
        raise InputError("the paper's network is tuned with `train --start`")
    network, encode = network_of(weights).to(device), open_runtime(weights, device).steps["encode"]
    work = work_folder(out, {"finetune": source, "objects": len(instances), "start": start})
    crops, first_check = EncodedCrops(work / "crops"), work / "before.json"
    features = Cache[tuple[Any, ...]](800 * MEGABYTE, lambda levels: sum(level.nbytes for level in levels))

    def remembered(pixels: np.ndarray) -> tuple[Any, ...]:
        return features.get(pixels.tobytes(), lambda: encode(pixels=pixels))

    def predictor(config: Config) -> Predictor:
        return Predictor(config, Runtime(device, network_steps(network) | {"encode": remembered}))

    if not first_check.exists():
        started = time.monotonic()
        results = list(_until(evaluate(predictor(network.config), held), started + CHECK_SHARE * 60 * minutes))
        spent = (time.monotonic() - began) + (time.monotonic() - started) + 4  # with the second check, and saving
        _write(first_check, {"scores": [result.scores for result in results], "spent": spent})
    saved = json.loads(first_check.read_text())
    seconds, held = max(60 * minutes - saved["spent"], 1), held[: len(saved["scores"])]

    if not (crops_done := work / "crops.done").exists():
        budget = Budget(seconds * CROPS_SHARE)
        add_crops(crops, TuningCrops([learned], network.config, 0), encode, weights.encoder_digest, budget)
        _write(crops_done, budget.seconds)
    crops.check(weights.encoder_digest)
    budget = Budget(max(seconds - json.loads(crops_done.read_text()), 1))
    resolve(method.stages["field"])(
        network, Stage(crops, budget, work / "field.safetensors", 0, MISS_WEIGHT, LEARNING_RATE_SCALE)
    )
    if network.config.strips and not strips_help(predictor, network.config, held):
        network.config = replace(network.config, strips=False)

    results = list(evaluate(predictor(network.config), held))
    verdict = Verdict(saved["scores"], [result.scores for result in results])
    objects = [{"id": r.instance.id, "picture": r.instance.picture.name, "box": r.scores["box"]} for r in results]
    _write(
        out / REPORT, {"before": verdict.before, "after": verdict.after, "helped": verdict.helped, HELD_OUT: objects}
    )
    write_image(contact_sheet(results), out / SHEET)
    if verdict.better:
        save_network(network, out)
    shutil.rmtree(work)
    return verdict


def check_out(out: Path) -> None:
    """Refuse a folder in which a run would overwrite weights, or files that an earlier run did not write."""
    check_unused(out)
    is_ours = (out / REPORT).exists() and f'"{HELD_OUT}": ['.encode() in (out / REPORT).read_bytes()
    for name in (REPORT, SHEET):
        if (out / name).exists() and not is_ours:
            raise InputError(f"{out / name} would be overwritten. Name a new folder")


def split(instances: list[Instance]) -> tuple[list[Instance], list[Instance]]:
    """The objects to learn from, and those of about a seventh of the pictures, shuffled, to check on.

    Pictures are held out in runs of neighbours by name, since a video's neighbouring frames are nearly the same.
    """
    instances = [item for item in instances if item.side**2 >= LEAST_PIXELS]
    pictures = sorted(dict.fromkeys(item.picture for item in instances), key=lambda picture: picture.name)
    if len(pictures) < LEAST_PICTURES:
        raise InputError(f"{len(pictures)} pictures have an outlined object, and tuning needs {LEAST_PICTURES}")
    runs = np.array_split(np.arange(len(pictures)), min(21, len(pictures)))
    chosen = {pictures[index] for run in runs[3::7] for index in run}
    held = [item for item in instances if item.picture in chosen]
    held = [held[index] for index in np.random.default_rng(0).permutation(len(held))[: CHECKED[1]]]
    return [item for item in instances if item.picture not in chosen], held


def strips_help(predictor: Callable[[Config], Predictor], config: Config, held: list[Instance]) -> bool:
    """The strips put an outline on the picture's edge. A team whose outlines lie elsewhere does better without."""
    large = [item for item in held if Crop.around(item.box, item.picture.size[::-1], config).size == config.large_crop]
    with_strips, without = (
        [result.scores["box"] for result in evaluate(predictor(replace(config, strips=strips)), large, None)]
        for strips in (True, False)
    )
    return not large or bool(np.mean(without) - np.mean(with_strips) < STRIPS_MARGIN)


def _until(results: Iterator[Result], deadline: float) -> Iterator[Result]:
    for count, result in enumerate(results, start=1):
        yield result
        if count >= CHECKED[0] and time.monotonic() > deadline:
            return


def _write(file: Path, value: object) -> None:
    write_atomically(file, (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode())
