"""Labelled objects from a COCO folder: `annotations.json` beside `images/`."""

import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from ..errors import InputError
from ..images import read_image


@dataclass(frozen=True)
class Instance:
    """One object. It has a `segmentation` in any of COCO's forms, or only a box."""

    id: int
    image_id: int
    file: Path
    size: tuple[int, int]  # height, width
    bbox: tuple[float, ...]  # x, y, width, height
    segmentation: Any

    @property
    def side(self) -> float:
        return float(np.sqrt(self.bbox[2] * self.bbox[3]))

    @property
    def box(self) -> np.ndarray:
        """`bbox` as two corners."""
        return np.reshape(self.bbox, (2, 2)).cumsum(axis=0)

    @property
    def window(self) -> tuple[slice, slice]:
        """The rows and columns of its box."""
        left, top, width, height = map(int, self.bbox)
        return np.s_[top : top + height, left : left + width]

    def image(self) -> np.ndarray:
        image = read_image(self.file)
        if image.shape[:2] != self.size:
            found, labelled = (f"{width} x {height}" for height, width in (image.shape[:2], self.size))
            raise InputError(f"{self.file} is {found} once upright, but its labels are for {labelled}")
        return image

    def mask(self) -> np.ndarray:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # pycocotools on NumPy 2
            return np.ascontiguousarray(coco_mask.decode(self.segmentation), bool)


def read_instances(folder: Path, labels: Path | None = None, *, boxes: bool = False) -> list[Instance]:
    """The objects in `labels`, by default the folder's own, in order of image. Crowd regions are left out.

    So are objects with a box and no outline, unless `boxes` is set.
    """
    labels = labels or folder / "annotations.json"
    try:
        data = json.loads(labels.read_bytes())
        images = {image["id"]: image for image in data["images"]}
        items = sorted(data["annotations"], key=lambda item: (item["image_id"], item["id"]))
        found = [_instance(item, images[item["image_id"]], folder) for item in items if not item.get("iscrowd")]
    except OSError as error:
        raise InputError(f"{labels}: {error.strerror}. A COCO folder holds annotations.json and images/") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{labels} is not a COCO file: {error!r}") from error
    found = [instance for instance in found if instance.side > 0 and (boxes or instance.segmentation)]
    if not found:
        raise InputError(f"{labels} has no object with an outline")
    for file in {instance.file for instance in found}:
        if not file.is_file():
            raise InputError(f"{labels} names {file}, which is missing")
    return found


def write_instances(instances: list[Instance], labels: Path, folder: Path, description: str) -> None:
    """Write a COCO file that `read_instances(folder, labels)` reads."""
    images = {
        item.image_id: {
            "id": item.image_id,
            "file_name": item.file.relative_to(folder / "images").as_posix(),
            "height": item.size[0],
            "width": item.size[1],
        }
        for item in instances
    }
    annotations = [
        {"id": item.id, "image_id": item.image_id, "category_id": 1, "bbox": item.bbox}
        | {"segmentation": item.segmentation}
        for item in instances
    ]
    data = {"info": {"description": description}, "images": list(images.values()), "annotations": annotations}
    partial = labels.with_suffix(".partial")
    partial.write_text(json.dumps(data | {"categories": [{"id": 1, "name": "object"}]}, default=bytes.decode))
    partial.replace(labels)


def run_lengths(mask: np.ndarray) -> dict[str, Any]:
    """A mask as a COCO `segmentation`."""
    return coco_mask.encode(np.asfortranarray(mask, np.uint8))


def _instance(item: dict[str, Any], image: dict[str, Any], folder: Path) -> Instance:
    size = int(image["height"]), int(image["width"])
    outline = item.get("segmentation")
    if isinstance(outline, list):
        polygons = [polygon for polygon in outline if len(polygon) >= 6]
        outline = polygons and coco_mask.merge(coco_mask.frPyObjects(polygons, *size))
    elif outline and isinstance(outline["counts"], list):
        outline = coco_mask.frPyObjects(outline, *size)
    if outline and tuple(outline["size"]) != size:
        raise ValueError(f"the mask of annotation {item['id']} is not the size of its image")
    bbox = coco_mask.toBbox(outline) if outline else item["bbox"]
    file = folder / "images" / image["file_name"]
    return Instance(item["id"], item["image_id"], file, size, tuple(map(float, bbox)), outline or None)
