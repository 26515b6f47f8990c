"""A weights folder: one safetensors file, with the format's version and the configuration in its header."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from ..config import FILE, Config
from ..errors import InputError
from ..files import write_atomically
from ..methods import BUNDLED, METHODS

FORMAT = 5
LORA = "adapter."
# What each format added to the field's methods. Where a file lacks these, zeros change no answer.
ADDED = {
    2: ("field.decoder.on_outline",),
    3: (LORA,),
    4: (f"{LORA}neck", "field.decoder.starts", "field.detail."),
    5: ("strips.",),
}
HINTS_LAYER = "field.refiner.enter_context.weight"  # formats 2 and 4 each gave it two more inputs


@dataclass(frozen=True)
class Weights:
    config: Config
    tensors: dict[str, np.ndarray]
    format: int = FORMAT
    source: str = "the network"  # for messages

    @cached_property
    def lora(self) -> dict[str, np.ndarray]:
        """The factors of the encoder's updates, as `LAYER.up` and `LAYER.down`."""
        return {name.removeprefix(LORA): value for name, value in self.tensors.items() if name.startswith(LORA)}

    @cached_property
    def encoder_digest(self) -> str:
        """Equal for weights whose encoders are the same."""
        digest = hashlib.sha256(f"{self.config.encoder} {self.config.encoder_revision}".encode())
        for name in sorted(self.lora):
            if self.lora[f"{name.rpartition('.')[0]}.up"].any():  # an untrained update changes nothing
                digest.update(name.encode() + self.lora[name].astype(np.float16).tobytes())
        return digest.hexdigest()[:24]

    def check(self, shapes: Mapping[str, Sequence[int]]) -> None:
        """Refuse the weights unless they have these tensors, but for those that are newer than their format."""
        newer = tuple(prefix for version, prefixes in ADDED.items() if version > self.format for prefix in prefixes)
        for name, shape in shapes.items():
            fits = self.tensors[name].shape == tuple(shape) if name in self.tensors else name.startswith(newer)
            if not fits:
                raise InputError(f"{self.source} is damaged, or is not Split-GCN's weights: it lacks a fitting {name}")


def read_weights(folder: str | Path | None = None, method: str | None = None) -> Weights:
    """The weights in `folder`, which must be for `method` if that is given, or the bundled ones for `method`."""
    if not folder and method not in (None, *BUNDLED):
        raise InputError(f"the bundled weights are for {' and '.join(BUNDLED)}, not {method!r}")
    file = Path(folder or BUNDLED[method or Config.method], FILE)
    if not file.is_file():
        raise InputError(f"{file.parent} is not a weights folder: it has no {FILE}")
    try:
        weights = _read(file)
    except InputError:
        raise
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} is damaged, or is not Split-GCN's weights: {error}") from error
    if method and method not in (weights.config.method, METHODS[weights.config.method].interactor):
        raise InputError(f"{file.parent} holds weights for {weights.config.method}, not for {method}")
    return weights


def write_weights(weights: Weights, folder: Path, *, with_lora: bool = True) -> None:
    """Write them in half precision. Without the LoRA, they open only inside a weights folder that has the same one."""
    header = {"format": weights.format, "config": asdict(weights.config)}
    tensors = {name: value for name, value in weights.tensors.items() if with_lora or not name.startswith(LORA)}
    if not with_lora:
        header["parent_encoder"] = weights.encoder_digest
    halved = {
        name: np.array(v, np.float16 if v.dtype.kind == "f" else v.dtype, order="C") for name, v in tensors.items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / FILE, save(halved, {"splitgcn": json.dumps(header)}))


def _read(file: Path) -> Weights:
    with safe_open(file, "np") as saved:
        header = json.loads(saved.metadata()["splitgcn"])
    if (version := header["format"]) not in range(1, FORMAT + 1):
        raise InputError(
            f"{file} has weights format {version}, and this release reads up to {FORMAT}. Upgrade splitgcn"
        )
    config, tensors = Config(**header["config"]), load_file(file)
    if METHODS[config.method].has_field and version < 4:
        config = replace(config, at_rest=0.2)  # without the detail stage, later rounds have more to do
        missing = 49 - tensors[HINTS_LAYER].shape[1]
        tensors[HINTS_LAYER] = np.pad(tensors[HINTS_LAYER], ((0, 0), (0, missing)))
    if digest := header.get("parent_encoder"):
        tensors |= _parent_lora(file, digest)
    return Weights(config, tensors, version, str(file))


def _parent_lora(file: Path, digest: str) -> dict[str, np.ndarray]:
    for folder in (file.absolute().parent.parent, BUNDLED[Config.method]):
        if (folder / FILE).is_file() and (parent := read_weights(folder)).encoder_digest == digest:
            return {LORA + name: value for name, value in parent.lora.items()}
    raise InputError(f"{file} shares its encoder with the weights that were in the folder above it. Copy both")
