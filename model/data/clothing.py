"""Clothing Co-Parsing (Yang et al. 2014) as it is distributed: `photos`, and MATLAB files of a label for each pixel."""

from pathlib import Path

from scipy.io import loadmat

from .instance import Instance, Picture, run_lengths
from .tally import EMPTY, Tally

LABELS = Path("annotations", "pixel-level")


def is_clothing(source: Path) -> bool:
    return (source / LABELS).is_dir() and (source / "photos").is_dir()


def read_clothing(source: Path, left_out: Tally) -> list[Instance]:
    """One object in each photograph: the person, with all that they wear."""
    found = []
    for number, file in enumerate(sorted((source / LABELS).glob("*.mat"))):
        mask, photograph = loadmat(file)["groundtruth"] > 0, source / "photos" / f"{file.stem}.jpg"
        if mask.any():
            found.append(Instance.of(number, Picture(photograph.name, photograph, mask.shape), run_lengths(mask)))
        else:
            left_out[EMPTY] += 1
    return found
