"""A PNG of labels for each picture: Pascal VOC's, and plain folders of masks."""

import io
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import cv2
import numpy as np
from PIL import Image

from .instance import Instance, Picture, run_lengths
from .labels import LabelFile

VOC_OBJECTS, VOC_CLASSES = "SegmentationObject", "SegmentationClass"
VOID, VOID_REACH = 255, 4  # VOC's label for a band along each outline, and how many pixels of that the object may get
MOST_VALUES = 1000
LEAST_PIXELS = 4  # of a region that is an object of its own


def holds_objects(path: PurePosixPath) -> bool | None:
    """Whether each value is one object and not a class, if the folder's name tells."""
    if VOC_OBJECTS in path.parts:
        return True
    return False if re.search("class|semantic", "/".join(path.parts[-3:-1]), re.I) else None


def read_values(labels: LabelFile) -> np.ndarray:
    """A whole number for each pixel, which is 0 on the ground."""
    with Image.open(io.BytesIO(labels.file.read_bytes()), formats=["PNG"]) as image:
        if image.mode in ("RGBA", "LA") and image.getchannel("A").getextrema()[0] == 0:
            return (np.asarray(image.getchannel("A")) > 127).astype(np.int32)
        if image.mode in ("RGB", "RGBA", "LA"):
            colours = np.asarray(image.convert("RGB")).astype(np.int32)
            is_gray = not np.ptp(colours, axis=2).any()
            values = colours[..., 0] if is_gray else colours @ (65536, 256, 1)
        else:
            values = np.asarray(image).astype(np.int32)
    if {VOC_OBJECTS, VOC_CLASSES} & set(labels.path.parts):
        return _without_void(values)
    is_soft = values.max() == 255 and len(np.unique(values)) > 16  # a white shape with smoothed edges
    return (values > 127).astype(np.int32) if is_soft else values


def read_mask(values: np.ndarray, labels: LabelFile, by_value: bool) -> list[Instance]:
    """An object for each value, or else for each of a value's connected regions."""
    if not (picture := labels.namesake()):
        raise labels.files.missing(labels.path.stem, labels.file)
    picture = Picture.of(picture.name, picture.file, (len(values), values.shape[1]))
    masks = _objects(values, by_value)
    return [Instance.of(number, picture, run_lengths(mask)) for number, mask in enumerate(masks, start=1)]


def _objects(values: np.ndarray, by_value: bool) -> Iterator[np.ndarray]:
    if len(present := np.unique(values[values > 0])) > MOST_VALUES:
        raise ValueError(f"it has {len(present)} colours, so it is no mask")
    for value in present:
        if by_value:
            yield values == value
        else:
            _, regions, stats, _ = cv2.connectedComponentsWithStats((values == value).view(np.uint8))
            yield from (regions == n for n in np.flatnonzero(stats[:, cv2.CC_STAT_AREA] >= LEAST_PIXELS) if n)


def _without_void(values: np.ndarray) -> np.ndarray:
    """The band is shared between the labels on its two sides."""
    void = values == VOID
    if void.all() or not void.any():
        return values * ~void
    distance, nearest = cv2.distanceTransformWithLabels(
        void.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[~void][nearest - 1] * (distance <= VOID_REACH)
