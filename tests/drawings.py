"""Pictures with known truth, and the requests that CVAT would make of them."""

import base64
import io
import json

import cv2
import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask

SPLIT_BOX = (40, 35, 201, 126)
SPLIT_EXTREMES = [(40, 80), (100, 36), (200, 80), (100, 124)]
RING_BOX = (65, 25, 176, 136)


def painted(layers, seed=0):
    """A 240 x 160 picture of (mask, colour) layers on a pale gradient, with a little grain."""
    image = np.linspace((215, 220, 205), (180, 195, 185), 160)[:, None].repeat(240, axis=1)
    for mask, colour in layers:
        image[mask] = colour
    image += np.random.default_rng(seed).normal(0, 2, image.shape)
    return cv2.GaussianBlur(image, (0, 0), 0.6).clip(0, 255).astype(np.uint8)


def ellipse(centre, axes):
    return cv2.ellipse(np.zeros((160, 240), np.uint8), centre, axes, 0, 0, 360, 1, -1) > 0


def split_scene(seed=0):
    """A red ellipse behind a dark pole, and its two visible parts."""
    body, pole = ellipse((120, 80), (80, 45)), np.zeros((160, 240), bool)
    pole[:, 104:122] = True
    return painted([(body, (200, 50, 40)), (pole, (50, 70, 90))], seed), body & ~pole


def ring_scene():
    ring = ellipse((120, 80), (55, 55)) & ~ellipse((120, 80), (26, 26))
    return painted([(ring, (40, 80, 190))]), ring


def passing_scene(x):
    """A red ellipse whose middle is at `x`, or that is away, behind a dark pole; and what is seen of it."""
    pole = np.zeros((160, 240), bool)
    pole[:, 112:126] = True
    body = np.zeros_like(pole) if x is None else ellipse((x, 80), (36, 24))
    return painted([(body, (200, 50, 40)), (pole, (50, 70, 90))]), body & ~pole


PASSING = [60, 75, 110, 120, 165, None, None, 180, 185]  # a clip of that scene
PASSING_BOX, PASSING_PARTS = (24, 56, 97, 105), [1, 1, 2, 2, 1, 0, 0, 1, 1]


def square(left, top, right, bottom):
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def blob(rng, centre, radius, count=24):
    """A random star-shaped ring of positive area."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return centre + radius * rng.uniform(0.5, 1, (count, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(file, kind, **options)
    return file.getvalue()


def request(image, box, positive=(), negative=()):
    data = image if isinstance(image, bytes) else encoded(image)
    return {
        "image": base64.b64encode(data).decode(),
        "obj_bbox": np.reshape(box, (2, 2)).tolist(),
        "pos_points": [list(point) for point in positive],
        "neg_points": [list(point) for point in negative],
    }


def write_coco(folder, scenes):
    """A COCO folder with one object in each (image, mask)."""
    (folder / "images").mkdir(parents=True)
    images, annotations = [], []
    for index, (image, mask) in enumerate(scenes):
        Image.fromarray(image).save(folder / "images" / f"{index}.png")
        images.append({"id": index, "file_name": f"{index}.png", "height": len(image), "width": image.shape[1]})
        runs = coco_mask.encode(np.asfortranarray(mask, np.uint8))
        annotations.append({"id": index, "image_id": index, "segmentation": runs})
    labels = json.dumps({"images": images, "annotations": annotations}, default=bytes.decode)
    (folder / "annotations.json").write_text(labels)
    return folder


def team_pictures():
    """The files of the task that `tests/client/recorded` describes, by name. The last is saved sideways."""
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = encoded(np.ascontiguousarray(np.rot90(split_scene(2)[0])), "JPEG", quality=95, exif=exif)
    tilted = cv2.ellipse(np.zeros((160, 240), np.uint8), (120, 80), (70, 22), 30, 0, 360, 1, -1) > 0
    return {
        "day 1/a split.png": encoded(split_scene()[0]),
        "day 1/кольцо.png": encoded(ring_scene()[0]),
        "day 2/a split.png": encoded(painted([(tilted, (30, 120, 60))])),
        "empty.png": encoded(painted([])),
        "sideways.jpg": sideways,
    }
