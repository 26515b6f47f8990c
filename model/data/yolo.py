"""YOLO's segmentation labels: a text file for each picture, with a line for each object."""

import re

import numpy as np

from .instance import Instance
from .labels import LabelFile
from .shapes import Shape, instances_of

FIRST_LINE = re.compile(r"\s*\d+(\.0*)?([ \t]+[-+.\deE]+){4}")
SLACK = 0.5  # of the picture's side: how far outside it a vertex may lie


def is_yolo(text: str) -> bool:
    return bool(FIRST_LINE.match(text))


def read_yolo(text: str, labels: LabelFile) -> list[Instance]:
    """A line has a class, and then x and y from 0 to 1. A last odd number is a model's confidence."""
    if not (picture := labels.namesake()):
        raise labels.files.missing(labels.path.stem, labels.file)
    shapes = []
    for number, line in enumerate(text.splitlines(), start=1):
        if values := [float(word) for word in line.split()[1:]]:
            points = np.reshape(values[: len(values) // 2 * 2], (-1, 2))
            if not np.all(np.abs(points - 0.5) <= 0.5 + SLACK):
                raise ValueError(f"line {number} has coordinates that are not from 0 to 1")
            flat, kind = (points * picture.size[::-1]).ravel().tolist(), "polygon" if len(points) > 2 else "box"
            shapes.append(Shape(number, kind, flat, is_auto=len(values) % 2 == 1))
    return instances_of(shapes, picture, labels.left_out, labels.include_auto)
