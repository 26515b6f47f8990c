"""A folder of training crops with their encoder features, so that the encoder runs once for many steps."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor
from torch.utils.data import Dataset

from ...errors import InputError
from ...files import write_atomically
from ...runtime.interface import Step
from .augment import Example

BATCH_PIXELS = 6 * 256**2
LEVELS = ("level0", "level1", "level2", "level3")  # the encoder's four outputs


class EncodedCrops(Dataset[dict[str, Tensor]]):
    """Each file has an `Example`'s arrays and the `LEVELS`. It is named `NUMBER-SIDE.crop`, and its path is its key."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._record = folder, folder / "encoder"

    def __getitem__(self, file: Path) -> dict[str, Tensor]:
        return load_file(file)

    def __len__(self) -> int:
        return sum(map(len, self.files().values()))

    def files(self) -> dict[int, list[Path]]:
        """The crops so far, by their side."""
        found: dict[int, list[Path]] = {}
        for file in sorted(self.folder.glob("*-*.crop")):
            found.setdefault(int(file.stem.split("-")[1]), []).append(file)
        return found

    def check(self, encoder_digest: str) -> None:
        """Refuse crops that another encoder made."""
        if len(self) and not self._record.exists():
            raise InputError(f"{self.folder} holds crops from an earlier release. Make them again with `prepare`")
        if len(self) and self._record.read_text() != encoder_digest:
            advice = "Give `prepare` and `train` the same --start and --preset"
            raise InputError(f"{self.folder} holds crops from another encoder. {advice}")

    def fill(self, crops: Dataset[Example], encode: Step, encoder_digest: str) -> Iterator[None]:
        """Add a crop at each step, after those that are there."""
        self.check(encoder_digest)
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self._record, encoder_digest.encode())
        start = max((int(file.stem.split("-")[0]) + 1 for file in self.folder.glob("*-*.crop")), default=0)
        for index in itertools.count(start):
            example = crops[index]
            levels = (torch.as_tensor(level)[0].half().cpu() for level in encode(pixels=example.pixels[None]))
            tensors = {name: level.contiguous() for name, level in zip(LEVELS, levels, strict=True)}
            tensors |= {name: torch.tensor(value) for name, value in example._asdict().items()}
            write_atomically(self.folder / f"{index:07}-{len(example.pixels)}.crop", save(tensors))
            yield

    def batches(self, rng: np.random.Generator, size: int | None = None) -> Iterator[list[Path]]:
        """A batch sampler without end: crops of one side, the least used first. Those that arrive meanwhile join in."""
        uses: dict[Path, float] = {}
        while True:
            batches, floor = [], min(uses.values(), default=0)
            for side, files in self.files().items():
                count = size or max(BATCH_PIXELS // side**2, 3)
                queue = sorted(files, key=lambda file: uses.setdefault(file, floor) + 2 * rng.random())
                queue = queue[: max(len(queue) // 8 // count, 1) * count]
                batches += [queue[start : start + count] for start in range(0, len(queue), count)]
            for index in rng.permutation(len(batches)):
                uses |= {file: uses[file] + 1 for file in batches[index]}
                yield batches[index]
