"""Telling a label file's format from what is in it."""

import contextlib
import json
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from ..errors import InputError
from . import mask_folders
from .coco import is_coco, read_coco
from .cvat_xml import read_cvat
from .files import MissingPictureError, is_mask
from .instance import Instance
from .labelme import is_labelme, read_labelme, read_labelme_xml
from .labels import LabelFile
from .yolo import is_yolo, read_yolo

USUAL_NAMES = ("annotations.json", "instances_*.json", "*.coco.json", "lvis_*.json")


class Rank(IntEnum):
    """Which labels count where a picture has several: those that are most likely to be the originals."""

    USUAL = 0  # CVAT's XML, and COCO under a usual name
    LABELME = 1
    COCO = 2
    OBJECT_MASKS = 3
    YOLO = 4
    MASKS = 5


class Found(NamedTuple):
    labels: LabelFile
    rank: Rank
    instances: list[Instance]


def read_label_files(candidates: list[LabelFile]) -> list[Found]:
    """Each label file's objects. One whose pictures are missing is left out, unless that leaves nothing."""
    found, missing = list[Found](), list[MissingPictureError]()
    masks = [labels for labels in candidates if is_mask(labels.path)]
    by_value = any(map(_has_several_values, masks))
    for labels in candidates:
        try:
            with _named(labels):
                if read := _read(labels, by_value):
                    found.append(Found(labels, *read))
        except MissingPictureError as error:
            missing.append(error)
    if missing and not any(item.instances for item in found):
        raise missing[0]
    if missing:
        candidates[0].left_out[f"label files whose pictures are missing ({missing[0]})"] += len(missing)
    return found


def _read(labels: LabelFile, by_value: bool) -> tuple[Rank, list[Instance]] | None:
    suffix = labels.path.suffix.lower()
    if suffix == ".json":
        if is_coco(data := json.loads(labels.file.read_bytes())):
            return Rank.USUAL if any(map(labels.path.match, USUAL_NAMES)) else Rank.COCO, read_coco(data, labels)
        if is_labelme(data):
            return Rank.LABELME, read_labelme(data, labels)
    elif suffix == ".xml":
        if (root := ElementTree.fromstring(labels.file.read_bytes())).tag == "annotations":
            return Rank.USUAL, read_cvat(root, labels)
        if root.tag == "annotation":
            return Rank.LABELME, read_labelme_xml(root, labels)
    elif suffix == ".txt" and is_yolo(text := labels.file.read_bytes().decode("utf-8-sig", "replace")):
        return Rank.YOLO, read_yolo(text, labels)
    elif is_mask(labels.path):
        told = mask_folders.holds_objects(labels.path)
        instances = mask_folders.read_mask(mask_folders.read_values(labels), labels, by_value if told is None else told)
        return Rank.OBJECT_MASKS if told else Rank.MASKS, instances
    if suffix in (".json", ".xml"):
        labels.left_out[f"{suffix} files of no format that is known"] += 1
    return None


def _has_several_values(labels: LabelFile) -> bool:
    """Where no mask of a data set has, they are black and white, and a value cannot be meant as one object."""
    with _named(labels):
        return len(np.setdiff1d(mask_folders.read_values(labels), [0])) > 1


@contextlib.contextmanager
def _named(labels: LabelFile) -> Iterator[None]:
    """Any fault of a file, as one line with its name."""
    try:
        yield
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise InputError(f"{labels.file} is not UTF-8, at byte {error.start}. Save it as UTF-8") from error
    except OSError as error:
        raise InputError(f"{labels.file}: {error.strerror or 'it cannot be read'}") from error
    except KeyError as error:
        raise InputError(f"{labels.file} cannot be used: it lacks {error!s:.80}") from error
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError, SyntaxError, RecursionError) as error:
        raise InputError(f"{labels.file} cannot be used: {error!s:.300}") from error
