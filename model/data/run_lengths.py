"""COCO's run lengths as people's files have them, checked. pycocotools makes a wrong mask of faulty ones."""

import ast
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask


def parse_run_lengths(given: dict[str, Any], size: tuple[int, int]) -> dict[str, Any]:
    """A `segmentation` for a picture of `(height, width)`, from a list of runs or their compressed text."""
    if tuple(given["size"]) != size:
        raise ValueError(f"its mask is {given['size'][1]} x {given['size'][0]}, and the picture {size[1]} x {size[0]}")
    counts = given["counts"]
    runs = _decompressed(counts) if isinstance(counts, str) else np.array(counts, np.int64)
    if runs.min(initial=0) < 0 or runs.sum() != size[0] * size[1]:
        raise ValueError(f"its runs cover {runs.sum()} pixels of {size[0] * size[1]}")
    return coco_mask.frPyObjects({"size": size, "counts": runs.tolist()}, *size)


def _decompressed(text: str) -> np.ndarray:
    """Each character holds five bits of a signed number, lowest first, and a sixth that says that more follow.

    From the fourth on, a number is its run's difference from the run before last.
    """
    data = ast.literal_eval(text) if text.startswith(("b'", 'b"')) else text.encode()  # Python's str() of bytes
    codes = np.frombuffer(data, np.uint8).astype(np.int64) - 48
    if not len(codes) or codes.min() < 0 or codes.max() > 63 or codes[-1] & 32:
        raise ValueError("its runs are damaged, or cut short")
    ends = np.flatnonzero(codes & 32 == 0) + 1
    lengths = np.diff(ends, prepend=0)
    places = np.arange(len(codes)) - np.repeat(ends - lengths, lengths)
    runs = np.add.reduceat((codes & 31) << 5 * places, ends - lengths) - ((codes[ends - 1] & 16) << 5 * lengths - 4)
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs
