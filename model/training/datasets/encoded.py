"""A folder of training crops with their encoder features, so that the encoder runs once for many steps."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from ...errors import InputError
from ...network.encoder import Features
from ...network.resnet import Skips
from .sampling import Sampler, examples

Encode = Callable[[np.ndarray], Features | Skips]


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def files(self) -> dict[int, list[Path]]:
        """The crops so far, by size."""
        found: dict[int, list[Path]] = {}
        for file in sorted(self.folder.glob("*-*.crop")):
            found.setdefault(int(file.stem.split("-")[1]), []).append(file)
        return found

    def count(self) -> int:
        return sum(map(len, self.files().values()))

    def mark(self, adapter: str) -> None:
        """Note, for `check`, that the crops are encoded with the adapter of this digest."""
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "adapter").write_text(adapter)

    def check(self, adapter: str) -> None:
        record = self.folder / "adapter"
        if self.files() and adapter != (record.read_text() if record.exists() else ""):
            raise InputError(
                f"{self.folder} holds crops from another encoder. Give `prepare` and `train` the same --start"
            )

    def fill(self, sample: Sampler, encode: Encode) -> Iterator[None]:
        """Add a crop at each step, after those that are there."""
        self.folder.mkdir(parents=True, exist_ok=True)
        start = max((int(file.stem.split("-")[0]) + 1 for file in self.folder.glob("*-*.crop")), default=0)
        for index, example in examples(sample, start):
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
