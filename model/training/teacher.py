"""Model-labelled outlines from SAM 2.1 on the whole frame: finer than polygons, and for objects with only a box."""

import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from scipy import ndimage
from tqdm import tqdm

from ..config import Config
from ..data.coco import write_coco
from ..data.instance import Instance, run_lengths
from ..data.reading import read_instances
from ..evaluation.annotator import tight_box
from ..evaluation.metrics import iou
from ..network.decoder import PromptDecoder
from ..network.encoder import BASE_PLUS, Encoder, Features
from ..runtime.pretrained import checkpoint

TEACHER = Config(encoder="facebook/sam2.1-hiera-base-plus", encoder_revision="b7320756a13354e7530a63935656d35b2f91a290")
MIN_SIDE = 48  # on smaller objects the teacher's cells are coarser than a person's polygon
LANDSCAPE = (896, 672)  # whole attention windows, at half the cost of 1024 x 1024


class Teacher:
    def __init__(self, device: torch.device) -> None:
        self.device, self.decoder = device, PromptDecoder()
        sam = load_file(checkpoint(TEACHER))
        self.encoder = Encoder(BASE_PLUS)
        self.encoder.load_sam(sam)
        self.encoder.to(device, torch.bfloat16)
        self.decoder.load_sam(sam)
        self.decoder.to(device)

    @torch.inference_mode()
    def logits(self, image: np.ndarray, instances: list[Instance]) -> Iterator[np.ndarray]:
        """For each object's box, a map of the image's size that is positive inside."""
        height, width = image.shape[:2]
        size = LANDSCAPE if width >= height else LANDSCAPE[::-1]
        method = cv2.INTER_AREA if width > size[0] else cv2.INTER_CUBIC
        with torch.autocast("cpu", torch.bfloat16):
            levels = self.encoder(torch.tensor(cv2.resize(image, size, interpolation=method))[None].float())
        features = Features(*(level.float() for level in levels))
        for instance in instances:
            box = instance.box[None] / (width, height)
            prompt = torch.tensor(box, dtype=torch.float32, device=self.device)
            logits = self.decoder(features, prompt, prompt.new_zeros(1, 0, 3), None).logits
            yield cv2.resize(logits[0, 0].cpu().numpy(), (width, height), interpolation=cv2.INTER_CUBIC)


def label(data: Path, boxes: Path | None, out: Path, minutes: float, device: torch.device) -> None:
    """Write the teacher's outlines to the COCO file `out`, frames with the most to gain first. Resumes from `out`."""
    frames = defaultdict(list)
    for instance in read_instances(data, boxes=True) + (read_instances(data, boxes, boxes=True) if boxes else []):
        if instance.side >= MIN_SIDE:
            frames[instance.picture].append(instance)
    done = read_instances(data, out) if out.exists() else []
    for picture in {instance.picture for instance in done}:
        frames.pop(picture, None)
    queue = sorted(frames.values(), key=lambda group: -sum(min(item.side, 250) ** 2 for item in group))
    teacher, deadline = Teacher(device), time.monotonic() + 60 * minutes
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
    """The teacher's outline, except that the person's mask wins every deep disagreement."""
    drawn, taught = instance.mask(), _without_specks(logits > 0)
    drawn = drawn & ~(ndimage.binary_fill_holes(taught) & ~taught)
    if iou(drawn, taught) < 0.75:
        return None
    for disputed in (drawn & ~taught, taught & ~drawn):
        depth = cv2.distanceTransform(disputed.astype(np.uint8), cv2.DIST_L2, 3)
        reach = 1 + 0.035 * instance.side
        near_deep = cv2.distanceTransform((depth <= reach).astype(np.uint8), cv2.DIST_L2, 3) < 3 * reach
        taught ^= disputed & near_deep
    return _without_specks(taught)


def _trusted(instance: Instance, logits: np.ndarray) -> np.ndarray | None:
    """The teacher's mask, if it is decided and fills the person's box."""
    mask = _without_specks(logits > 0)
    found, wanted = tight_box(mask), instance.box
    fits = np.all(np.abs(found - wanted) <= 2 + 0.06 * (wanted[1] - wanted[0]))
    return mask if fits and iou(logits > 1, logits > -1) > 0.9 else None


def _without_specks(mask: np.ndarray) -> np.ndarray:
    """Flip the islands and the holes that are too small to be meant."""
    least = max(12, 0.003 * mask.sum())
    for side in (True, False):
        labels, _ = ndimage.label(mask == side)
        mask = mask ^ ((np.bincount(labels.ravel()) < least)[labels] & (labels > 0))
    return mask
