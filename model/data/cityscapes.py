"""Cityscapes (Cordts et al. 2016) in its own folders: `leftImg8bit/` beside `gtFine/`."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask

from ..errors import InputError
from .instance import Instance, Picture

CLASSES = {24: "person", 25: "rider", 26: "car", 27: "truck", 28: "bus", 31: "train", 32: "motorcycle", 33: "bicycle"}
LABELS = "_gtFine_instanceIds.png"


def is_cityscapes(folder: Path) -> bool:
    return (folder / "gtFine").is_dir()


def read_cityscapes(folder: Path, split: str) -> dict[str, list[Instance]]:
    """The objects of the split `train` or `val`, by class. Crowds have no instance number, and are left out."""
    found: dict[str, list[Instance]] = {name: [] for name in CLASSES.values()}
    with ThreadPoolExecutor() as pool:
        files = sorted((folder / "gtFine" / split).glob(f"*/*{LABELS}"))
        for instances in pool.map(lambda file: list(_instances(folder, file)), files):
            for instance in instances:
                found[CLASSES[instance.id // 1000]].append(instance)
    if not any(found.values()):
        raise InputError(f"{folder / 'gtFine' / split} has no CITY/*{LABELS} with an object in it")
    return {name: instances for name, instances in found.items() if instances}


def _instances(folder: Path, labels: Path) -> Iterator[Instance]:
    name = labels.relative_to(folder / "gtFine").as_posix().replace(LABELS, "_leftImg8bit.png")
    if not (file := folder / "leftImg8bit" / name).is_file():
        raise InputError(f"{labels} is for {file}, which is missing")
    with Image.open(labels) as image:
        picture, numbers = Picture(name, file, (image.height, image.width)), np.asarray(image).ravel(order="F")
    edges = np.concatenate([[0], np.flatnonzero(np.diff(numbers)) + 1, [len(numbers)]])
    owners = numbers[edges[:-1]]
    for number in np.unique(owners[np.isin(owners // 1000, list(CLASSES))]).tolist():
        bounds = np.column_stack([edges[:-1], edges[1:]])[owners == number].ravel()
        runs = {"size": picture.size, "counts": np.diff(bounds, prepend=0, append=len(numbers)).tolist()}
        yield Instance.of(number, picture, coco_mask.frPyObjects(runs, *picture.size))
