"""An outline in the form that a given CVAT release understands."""

from typing import Any, NamedTuple

import cv2
import numpy as np

from splitgcn.geometry.bridges import bridged
from splitgcn.geometry.outline import Outline
from splitgcn.geometry.prompt import Prompt
from splitgcn.geometry.raster import Patch, rasterise

from .canvas import part_masks
from .settings import SHAPES_SINCE, Version


class Answer(NamedTuple):
    outline: Outline
    simple: Outline  # the outline at the request's tolerance
    prompt: Prompt
    shape: tuple[int, ...]  # the frame's


def respond(answer: Answer, output: str, cvat: Version | None) -> Any:
    """The response's JSON value. An unknown `cvat` counts as a recent one."""
    outline, simple, _, shape = answer
    if cvat is None or cvat >= SHAPES_SINCE:
        return {"shapes": mask_shapes(answer, output), "polygons": simple.to_json()}

    points = bridged(simple.rings).astype(float).round(3).tolist()
    if cvat < (2, 3):
        return points
    reply, patch = {"points": points, "polygons": simple.to_json()}, rasterise(outline.rings, shape)
    if cvat < (2, 4, 4):
        return reply | {"mask": patch.on_frame(shape).view(np.uint8)}
    mask, bounds = _trimmed(patch) if patch.mask.any() else (np.zeros((1, 1), np.uint8), [0, 0, 0, 0])
    return reply | {"mask": mask, "bounds": bounds}


def mask_shapes(answer: Answer, output: str) -> list[dict[str, Any]]:
    """One exact mask, or for the output `polygons` one for each part that CVAT can trace."""
    outline, _, prompt, shape = answer
    if output == "mask":
        patches = [rasterise(outline.rings, shape)]
    else:
        patches = [patch for part in outline.parts for patch in part_masks(part, prompt, shape)]
    return [{"type": "mask", "points": run_lengths(patch), "attributes": []} for patch in patches if patch.mask.any()]


def run_lengths(patch: Patch) -> list[int]:
    """A mask shape's `points`: runs row by row, background first, then the inclusive left, top, right and bottom."""
    mask, bounds = _trimmed(patch)
    flat = mask.ravel()
    runs = np.diff(np.flatnonzero(flat[1:] != flat[:-1]), prepend=-1, append=flat.size - 1)
    return [0] * int(flat[0]) + runs.tolist() + bounds


def _trimmed(patch: Patch) -> tuple[np.ndarray, list[int]]:
    mask = patch.mask.view(np.uint8)
    x, y, width, height = cv2.boundingRect(mask)
    left, top = patch.left + x, patch.top + y
    return np.ascontiguousarray(mask[y : y + height, x : x + width]), [left, top, left + width - 1, top + height - 1]
