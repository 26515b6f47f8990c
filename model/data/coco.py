"""COCO's JSON, as COCO, LVIS, CVAT and other tools write it."""

import json
from pathlib import Path
from typing import Any

from pycocotools import mask as coco_mask

from ..files import write_atomically
from .instance import Instance, Picture, from_polygons
from .labels import LabelFile
from .run_lengths import parse_run_lengths


def is_coco(data: Any) -> bool:
    return isinstance(data, dict) and {"images", "annotations"} <= data.keys()


def read_coco(data: dict[str, Any], labels: LabelFile) -> list[Instance]:
    """The objects, in order of image."""
    images: dict[str, dict[str, Any]] = {}
    for image in data["images"]:
        if (other := images.setdefault(str(image["id"]), image)) != image:
            raise ValueError(f"two images have the id {image['id']}: {_name(other)} and {_name(image)}")
    on_image: dict[str, list[tuple[int, dict[str, Any]]]] = {key: [] for key in images}
    for number, item in enumerate(data["annotations"], start=1):
        if str(item["image_id"]) not in images:
            raise ValueError(f"annotation {item.get('id')} is on the image {item['image_id']}, which is not listed")
        if _is_crowd(item):
            labels.left_out["crowd regions"] += 1
        elif item.get("segmentation") or item.get("bbox"):
            on_image[str(item["image_id"])].append((number, item))

    found, missing = list[Instance](), list[str]()
    for image, items in zip(images.values(), on_image.values(), strict=True):
        if items and (file := labels.picture(_name(image))):
            size = image.get("height"), image.get("width")
            picture = Picture.of(_name(image), file, size if all(size) else None)
            found += [_instance(item, number, picture) for number, item in items]
        elif items:
            missing.append(_name(image))
    labels.note_missing(missing, len(found))
    return found


def write_coco(instances: list[Instance], labels: Path, description: str) -> None:
    numbers = {picture: number for number, picture in enumerate(dict.fromkeys(item.picture for item in instances))}
    images = [
        {"id": number, "file_name": picture.name, "height": picture.size[0], "width": picture.size[1]}
        for picture, number in numbers.items()
    ]
    annotations = [
        {"id": item.id, "image_id": numbers[item.picture], "category_id": 1, "bbox": item.bbox}
        | {"segmentation": item.segmentation}
        for item in instances
    ]
    data = {"info": {"description": description}, "images": images, "annotations": annotations}
    data["categories"] = [{"id": 1, "name": "object"}]
    write_atomically(labels, json.dumps(data, default=bytes.decode).encode())


def _name(image: dict[str, Any]) -> str:
    """LVIS gives only an address, which ends in COCO's folder and name."""
    return image.get("file_name") or "/".join(image["coco_url"].split("/")[-2:])


def _is_crowd(item: dict[str, Any]) -> bool:
    """CVAT sets `iscrowd` on every mask, to say that it has run lengths. Its own objects say if they are occluded."""
    return str(item.get("iscrowd")).lower() in ("1", "1.0", "true") and "occluded" not in (item.get("attributes") or ())


def _instance(item: dict[str, Any], number: int, picture: Picture) -> Instance:
    """`number` stands in for an id that is no whole number."""
    number, given = item["id"] if isinstance(item.get("id"), int) else number, item.get("segmentation") or []
    try:
        if isinstance(given, dict) or any(isinstance(part, dict) for part in given):
            parts = [parse_run_lengths(part, picture.size) for part in ([given] if isinstance(given, dict) else given)]
            return Instance.of(number, picture, coco_mask.merge(parts))
        is_one_polygon = not any(
            isinstance(part, list) and (len(part) != 2 or isinstance(part[0], list)) for part in given
        )
        if outline := from_polygons([given] if is_one_polygon else given, picture.size):
            return Instance.of(number, picture, outline, coarse=True)
        return Instance(number, picture, tuple(map(float, item.get("bbox") or (0, 0, 0, 0))), None)
    except (ValueError, TypeError, KeyError, SyntaxError, OverflowError) as error:
        raise ValueError(f"annotation {item.get('id', number)} on {picture.name}: {error}") from error
