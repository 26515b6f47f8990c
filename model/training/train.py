"""A training run from start to finish, for any of the methods."""

import shutil
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from safetensors.torch import load_file

from ..config import LARGE_SHARE, Config
from ..data.instance import Instance
from ..data.reading import read_instances
from ..errors import InputError
from ..methods import METHODS, resolve
from ..network.base import Network
from ..runtime import pretrained
from ..runtime.loading import open_runtime
from ..runtime.torch_weights import load_network, new_network, save_network, weights_of
from .datasets.encoded import EncodedCrops
from .loop import Budget, prepare_process
from .stages import PaperSchedule, Stage, add_crops
from .workspace import work_folder

MINUTES = 30
LEARNED = ("any_start", "at_rest", "strips", "separate", "motion")  # the settings that follow from a network's training
STRIPS = "strips"  # runs only when it is named: it needs exact masks, and no crops
SHARES = {"crops": 0.25, "field": 0.55, "graph": 0.2, STRIPS: 1, "paper": 0.75}  # of the minutes


@dataclass(frozen=True)
class TrainSettings:
    """What to learn from and for how long. Everything but the length must stay the same when a run resumes."""

    data: Path  # a data set, or the crops that `prepare` wrote
    minutes: float | None = None  # by default MINUTES, or the paper's epochs for its network
    steps: int | None = None  # of each stage, in place of minutes
    seed: int = 0
    start: Path | None = None  # weights to go on from, in place of the pretrained ones
    only: str | None = None  # one stage's name
    config: Config | None = None  # by default that of `start`, or the default network's
    paper: PaperSchedule = field(default_factory=PaperSchedule)
    include_auto: bool = False


def prepare(
    sets: list[list[Instance]],
    crops: EncodedCrops,
    budget: Budget,
    network: Network,
    device: str,
    *,
    large_share: float = LARGE_SHARE,
    fonts: tuple[Path, ...] = (),
    seed: int = 0,
) -> None:
    """Add encoded crops for this network, of the objects in several data sets."""
    weights = weights_of(network)
    source = resolve(METHODS[network.config.method].crops)(sets, network.config, seed, large_share, fonts)
    add_crops(crops, source, open_runtime(weights, device).steps["encode"], weights.encoder_digest, budget)


def train(settings: TrainSettings, out: Path, device: str) -> None:
    """Write trained weights to `out`. Run again after an interruption, it goes on from its last checkpoint."""
    prepare_process(settings.seed)
    network = starting_point(settings.config, settings.start).to(device)
    method, crops = METHODS[network.config.method], EncodedCrops(settings.data)
    if settings.only not in (None, *method.stages):
        raise InputError(f"{network.config.method} has no {settings.only} stage")
    crops.check(weights_of(network).encoder_digest)
    instances = [] if len(crops) else read_instances(settings.data, include_auto=settings.include_auto)
    names = [settings.only] if settings.only else [name for name in method.stages if name != STRIPS]
    encodes_first = bool(instances) and names != [STRIPS] and (method.has_field or settings.paper.frozen_backbone)
    work = work_folder(
        out, {name: value for name, value in asdict(settings).items() if name not in ("minutes", "steps")}
    )
    seconds = 60 * (settings.minutes or MINUTES) / sum(SHARES[name] for name in names + ["crops"] * encodes_first)

    if encodes_first:
        crops = EncodedCrops(work / "crops")
        missing = settings.steps and settings.steps - len(crops)
        if not (work / "crops.done").exists() and missing != 0:
            prepare([instances], crops, Budget(seconds * SHARES["crops"], missing), network, device, seed=settings.seed)
        (work / "crops.done").touch()
    by_epochs = not (method.has_field or settings.minutes or settings.steps)
    for name in names:
        budget, checkpoint = Budget(seconds * SHARES[name], settings.steps), work / f"{name}.safetensors"
        stage = Stage(
            crops, None if by_epochs else budget, checkpoint, settings.seed, instances=instances, paper=settings.paper
        )
        resolve(method.stages[name])(network, stage)
    save_network(network, out)
    shutil.rmtree(work)


def starting_point(config: Config | None, start: Path | None) -> Network:
    """A network of this configuration, with the weights in `start` or else the pretrained ones."""
    if not start:
        network = new_network(config or Config())
        network.load_pretrained(load_file(pretrained.checkpoint(network.config)))
        return network
    earlier = load_network(start)
    learned: dict[str, Any] = {
        name: getattr(earlier.config, name) for name in LEARNED if METHODS[earlier.config.method].has_field
    }
    if not config or replace(config, **learned) == earlier.config:
        return earlier
    if config.method == earlier.config.method or not all(METHODS[c.method].has_field for c in (config, earlier.config)):
        raise InputError(
            f"{start} holds weights for another preset or other settings. Leave those out to go on from it"
        )
    network = new_network(config)
    network.load_state_dict(earlier.state_dict(), strict=False)  # the encoder's updates and the field network
    return network
