"""Tuning weights to a team's own pictures within a few minutes, and checking on held-out ones that it helped."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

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
from .workspace import work_folder

LEAST_PICTURES = 5
LEAST_PIXELS = 36  # of an object's box
CHECKED = 8, 80  # the fewest and the most held-out objects to measure
CHECK_SHARE = 0.07  # of the time, for each of the two measurements
SHARES = {"crops": 0.3, "field": 0.7}  # of the rest. The graph stays as it is: so short a training makes it worse
MISS_WEIGHT, LEARNING_RATE_SCALE = 1.4, 0.6
STRIPS_MARGIN = 0.3  # points of IoU, which hardly shows a finer outline
JUDGED = ("box", "loose", "+1", "+3")
SHEET, REPORT = "worst.png", "report.json"


@dataclass(frozen=True)
class Verdict:
    before: Scores
    after: Scores

    @property
    def helped(self) -> bool:
        """Better from the box, and better on the whole."""
        gains = [self.after[name] - self.before[name] for name in JUDGED]
        return gains[0] > 0 and sum(gains) > 0


def finetune(
    instances: list[Instance], source: str, start: Path | None, out: Path, deadline: float, device: str
) -> Verdict:
    """Write a report and a contact sheet to `out`, and the weights if they helped. `deadline` is `time.monotonic`'s.

    Run again on the same `source`, it goes on from an interruption with the time that was left.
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
        results = list(_until(evaluate(predictor(network.config), held), started + CHECK_SHARE * (deadline - started)))
        left = deadline - time.monotonic() - (time.monotonic() - started) - 4  # the second check, and saving
        _write(first_check, {"before": mean([result.scores for result in results]), "seconds": max(left, 1)})
    saved = json.loads(first_check.read_text())
    budgets = {name: Budget(saved["seconds"] * share) for name, share in SHARES.items()}

    if not (work / "crops.done").exists():
        add_crops(crops, TuningCrops([learned], network.config, 0), encode, weights.encoder_digest, budgets["crops"])
        (work / "crops.done").touch()
    crops.check(weights.encoder_digest)
    stage = Stage(crops, budgets["field"], work / "field.safetensors", 0, MISS_WEIGHT, LEARNING_RATE_SCALE)
    resolve(method.stages["field"])(network, stage)
    held = held[: saved["before"]["n"]]
    if network.config.strips and not strips_help(predictor, network.config, held):
        network.config = replace(network.config, strips=False)
    results = list(evaluate(predictor(network.config), held))
    verdict = Verdict(saved["before"], mean([result.scores for result in results]))
    write_image(contact_sheet(results), out / SHEET)
    objects = [{"id": r.instance.id, "picture": r.instance.picture.name, "box": r.scores["box"]} for r in results]
    _write(out / REPORT, vars(verdict) | {"helped": verdict.helped, "held out": objects})
    if verdict.helped:
        save_network(network, out)
    shutil.rmtree(work)
    return verdict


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
