"""A folder of training crops with their encoder features, so that the encoder runs once for many steps."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from ..backends import Encode
from ..config import Config
from ..errors import InputError
from .augment import make_example
from .coco import Instance


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def files(self) -> dict[int, list[Path]]:
        """The crops so far, by size."""
        found: dict[int, list[Path]] = {}
        for file in sorted(self.folder.glob("*-*.crop")):
            found.setdefault(int(file.stem.split("-")[1]), []).append(file)
        return found

    def fill(
        self, drawn: list[Instance], taught: list[Instance], config: Config, encode: Encode, seed: int, share: float
    ) -> Iterator[None]:
        """Add a crop at each step, after those that are there. Crop `n` depends on the labels, `seed` and `n` alone.

        `drawn` are people's outlines and `taught` the teacher's, which replace them in large crops.
        `share` of the crops are large.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        least = config.large_from / (1 + 2 * config.context)
        large = [item for item in taught or drawn if item.side >= 0.85 * least]
        donors = [item for item in taught or drawn if item.side >= 32] or drawn
        large_pool, small_pools = _Pool(large, seed), [_Pool(items, seed) for items in (drawn, taught) if items]
        start = max((int(file.stem.split("-")[0]) + 1 for file in self.folder.glob("*-*.crop")), default=0)
        failures = 0
        for index in itertools.count(start):
            rng = np.random.default_rng([seed, index])
            if large and index * share % 1 < share:
                instance = large_pool[int(index * share)]
                side = max(instance.side * rng.uniform(0.85, 1.15), 1.1 * least)
            else:
                instance = small_pools[index % len(small_pools)][index // len(small_pools)]
                side = min(instance.side * rng.uniform(0.8, 1.15), least * np.exp(rng.uniform(-1.7, 0.0)) * 0.95)
                if instance.side < least and rng.random() < 0.6:
                    side = min(instance.side, 0.95 * least)
            example = make_example(instance, donors[rng.integers(len(donors))], side, config, rng)
            if example is None:
                if (failures := failures + 1) > 200:
                    raise InputError("the objects are too small to learn from: each needs about 30 pixels")
                continue
            failures = 0
            with torch.inference_mode():
                tensors = {name: level[0].half().cpu() for name, level in encode(example.pixels)._asdict().items()}
            tensors |= {name: torch.tensor(value) for name, value in vars(example).items()}
            partial = self.folder / f"{index}.partial"
            save_file({name: value.contiguous() for name, value in tensors.items()}, partial)
            partial.replace(self.folder / f"{index:07}-{len(example.pixels)}.crop")
            yield


def load_batch(files: Sequence[Path], names: Sequence[str], device: torch.device) -> list[Tensor]:
    """The named tensors of crops of one size, stacked, as float32."""
    opened = [safe_open(file, "pt") for file in files]
    return [torch.stack([file.get_tensor(name) for file in opened]).to(device).float() for name in names]


class _Pool:
    """Objects in one shuffled order that repeats, so that each is used as often as the others."""

    def __init__(self, items: list[Instance], seed: int) -> None:
        self.items, self.order = items, np.random.default_rng(seed).permutation(len(items))

    def __getitem__(self, index: int) -> Instance:
        return self.items[self.order[index % len(self.items)]]
