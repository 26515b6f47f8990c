"""Prepared tensors in the folder `SPLITGCN_CACHE`. It only saves time: everything works without it."""

import contextlib
import logging
import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from ..files import write_atomically

KEPT = 4  # of the most recently used files, of up to 30 MB each
ABANDONED = 600  # seconds, after which a half-written file has lost its writer
PREFIX = "splitgcn-encoder-"

Tensors = dict[str, np.ndarray]


def cached(key: str, make: Callable[[], Tensors]) -> Tensors:
    """What `make` gave when it was last called for this key. A file that is missing or damaged is made again."""
    folder = Path(os.environ.get("SPLITGCN_CACHE") or Path.home() / ".cache" / "splitgcn")
    file = folder / f"{PREFIX}{key}.safetensors"
    with contextlib.suppress(OSError):
        os.utime(file)
    with contextlib.suppress(OSError, SafetensorError):
        return load_file(file)
    tensors = make()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _prune(folder)
        write_atomically(file, save(tensors))
    except OSError as error:
        advice = "Each start is slower until SPLITGCN_CACHE names a folder that can be written and has 120 MB free"
        logging.getLogger(__name__).warning("Cannot write to the cache %s: %s. %s", folder, error.strerror, advice)
    return tensors


def _prune(folder: Path) -> None:
    """Make room for one more file."""
    with contextlib.suppress(FileNotFoundError):  # another process is pruning
        files = sorted(folder.glob(f"{PREFIX}*.safetensors"), key=lambda file: -file.stat().st_mtime)
        partial = [file for file in folder.glob(f"{PREFIX}*.partial") if time.time() - file.stat().st_mtime > ABANDONED]
        for file in (*files[KEPT - 1 :], *partial):
            file.unlink()
