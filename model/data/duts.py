"""DUTS (Wang et al. 2017) as it is distributed: `NAME-Image` beside `NAME-Mask`, with one mask for each picture."""

from pathlib import Path

import numpy as np
from PIL import Image

from ..geometry.masks import count_parts
from .instance import Instance, Picture, run_lengths
from .tally import Tally


def is_duts(source: Path) -> bool:
    return all((source / f"{source.name}-{kind}").is_dir() for kind in ("Image", "Mask"))


def read_duts(source: Path, left_out: Tally) -> list[Instance]:
    """The masks that are in one piece. The others are often of several objects."""
    found = []
    for number, file in enumerate(sorted((source / f"{source.name}-Mask").glob("*.png"))):
        mask = np.asarray(Image.open(file).convert("L")) > 127
        if count_parts(mask) == 1:
            photograph = source / f"{source.name}-Image" / f"{file.stem}.jpg"
            found.append(Instance.of(number, Picture(photograph.name, photograph, mask.shape), run_lengths(mask)))
        else:
            left_out["masks that are not in one piece"] += 1
    return found
