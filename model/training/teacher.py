"""Model-labelled outlines from SAM 2.1 base-plus: finer than polygons, and for objects with only a box."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from tqdm import tqdm

from ..config import STRIDE, Config
from ..data.coco import write_coco
from ..data.instance import Instance, run_lengths
from ..data.reading import read_instances
from ..evaluation.metrics import iou
from ..geometry.masks import holes, tight_box, without_specks
from ..geometry.raster import distance_inside
from ..network.decoder import PromptDecoder, Prompts
from ..network.encoder import BASE_PLUS, Features
from ..runtime.pretrained import checkpoint
from ..runtime.torch_weights import load_encoder
from .precision import mixed_precision, quick_dtype

TEACHER = Config(encoder="facebook/sam2.1-hiera-base-plus", encoder_revision="b7320756a13354e7530a63935656d35b2f91a290")
MIN_SIDE = 48  # on smaller objects the teacher's cells are coarser than a person's polygon
LANDSCAPE = (896, 672)  # whole attention windows, at half the cost of 1024 x 1024


class Teacher:
    def __init__(self, device: torch.device) -> None:
        self.device, self.decoder = device, PromptDecoder()
        self.encoder = load_encoder(TEACHER, {}, BASE_PLUS).to(device, quick_dtype(device))
        self.decoder.load_sam(load_file(checkpoint(TEACHER)))
        self.decoder.to(device)

    @torch.inference_mode()
    def logits(self, image: np.ndarray, instances: list[Instance]) -> Iterator[np.ndarray]:
        """For each object's box, a map of the image's size that is positive inside."""
        height, width = image.shape[:2]
        size = LANDSCAPE if width >= height else LANDSCAPE[::-1]
        method = cv2.INTER_AREA if width > size[0] else cv2.INTER_CUBIC
        with mixed_precision(self.device):
            levels = self.encoder(torch.tensor(cv2.resize(image, size, interpolation=method), device=self.device)[None])
        features = Features(*(level.float() for level in levels))
        zeros, tensor = features.fine.new_zeros, features.fine.new_tensor
        no_previous = zeros(1, 1, size[1] // STRIDE, size[0] // STRIDE)
        for instance in instances:
            box = tensor(instance.box[None] / (width, height))
            logits = self.decoder(
                features, Prompts(box, tensor([size]), zeros(1, 0, 3), no_previous, zeros(1, 2))
            ).logits
            yield cv2.resize(logits[0, 0].cpu().numpy(), (width, height), interpolation=cv2.INTER_CUBIC)


def label(data: Path, boxes: Path | None, out: Path, minutes: float, device: str) -> None:
    """Write the teacher's outlines to the COCO file `out`, frames with the most to gain first. Resumes from `out`."""
    frames = defaultdict(list)
    objects = read_instances(data, boxes=True) + (read_instances(data, boxes, boxes=True) if boxes else [])
    for instance in {
        (item.picture, item.bbox): item for item in reversed(objects)
    }.values():  # `boxes` may be in `data`
        if instance.side >= MIN_SIDE:
            frames[instance.picture].append(instance)
    done = read_instances(data, out, allow_none=True) if out.exists() and out.stat().st_size else []
    for picture in {instance.picture for instance in done}:
        frames.pop(picture, None)
    queue = sorted(frames.values(), key=lambda group: -sum(min(item.side, 250) ** 2 for item in group))
    teacher, deadline = Teacher(torch.device(device)), time.monotonic() + 60 * minutes
    try:
        for count, group in enumerate(tqdm(queue, "Labelling", unit="frame"), start=1):
            for instance, logits in zip(group, teacher.logits(group[0].picture.pixels(), group), strict=True):
                mask = _sharpened(instance, logits) if instance.segmentation else _trusted(instance, logits)
                if mask is not None:
                    done.append(Instance.of(instance.id, instance.picture, run_lengths(mask)))
            if time.monotonic() > deadline:
                break
            if count % 25 == 0:
                write_coco(done, out, "Model-labelled by SAM 2.1")
    finally:
        write_coco(done, out, "Model-labelled by SAM 2.1")


def _sharpened(instance: Instance, logits: np.ndarray) -> np.ndarray | None:
    """The teacher's outline, except that the person's mask wins every deep disagreement but over a hole."""
    drawn, taught = instance.mask(), _cleaned(logits > 0)
    drawn = drawn & ~holes(taught)
    if iou(drawn, taught) < 0.75:
        return None
    for disputed in (drawn & ~taught, taught & ~drawn):
        reach = 1 + 0.035 * instance.side
        near_deep = distance_inside(distance_inside(disputed) <= reach) < 3 * reach
        taught ^= disputed & near_deep
    return _cleaned(taught)


def _trusted(instance: Instance, logits: np.ndarray) -> np.ndarray | None:
    """The teacher's mask, if it is decided and fills the person's box."""
    mask = _cleaned(logits > 0)
    found, wanted = tight_box(mask), instance.box
    fits = np.all(np.abs(found - wanted) <= 2 + 0.06 * (wanted[1] - wanted[0]))
    return mask if fits and iou(logits > 1, logits > -1) > 0.9 else None


def _cleaned(mask: np.ndarray) -> np.ndarray:
    """Without the islands and the holes that are too small to be meant."""
    least = max(12, 0.003 * mask.sum())
    return ~without_specks(~without_specks(mask, least), least)
