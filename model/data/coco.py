"""COCO's JSON, as COCO itself and CVAT write it."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from pycocotools import mask as coco_mask

from ..files import write_atomically
from .instance import File, Instance, Picture, from_polygons


def parse_coco(text: bytes, find: Callable[[str], File]) -> list[Instance]:
    """The objects, in order of image. Crowd regions are left out."""
    data = json.loads(text)
    images = {image["id"]: image for image in data["images"]}

    @cache
    def picture(image_id: int) -> Picture:
        image = images[image_id]
        return Picture(image["file_name"], find(image["file_name"]), (int(image["height"]), int(image["width"])))

    items = sorted(data["annotations"], key=lambda item: (item["image_id"], item["id"]))
    return [_instance(item, picture(item["image_id"])) for item in items if not _is_crowd(item)]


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


def _is_crowd(item: dict[str, Any]) -> bool:
    """CVAT sets `iscrowd` on every mask, to say that it has run lengths. Its own objects say if they are occluded."""
    return bool(item.get("iscrowd")) and "occluded" not in (item.get("attributes") or ())


def _instance(item: dict[str, Any], picture: Picture) -> Instance:
    outline = item.get("segmentation")
    try:
        if isinstance(outline, list):
            outline = from_polygons(outline, picture.size)
        elif outline and tuple(outline["size"]) != picture.size:
            raise ValueError("the mask is not the size of its image")
        elif outline and isinstance(runs := outline["counts"], list):
            if sum(runs) != picture.size[0] * picture.size[1] or min(runs) < 0:
                raise ValueError("the mask's runs do not fill its image")
            outline = coco_mask.frPyObjects(outline, *picture.size)
    except ValueError as error:
        raise ValueError(f"annotation {item['id']} on {picture.name}: {error}") from error
    if outline:
        return Instance.of(item["id"], picture, outline, coarse=isinstance(item["segmentation"], list))
    return Instance(item["id"], picture, tuple(map(float, item.get("bbox") or (0, 0, 0, 0))), None)
