"""A track as text. The caller keeps it between frames, so any replica can go on with it, even after a restart."""

import base64
from dataclasses import asdict
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from splitgcn.errors import InputError
from splitgcn.inference.tracking import SHAPES, Track

DAMAGED = "the track's state is damaged, or is from another release. Start the track again"


def to_state(track: Track) -> str:
    arrays = {name: value.astype(np.float32) for name, value in asdict(track).items()}
    return base64.b64encode(save(arrays | {"memories": track.memories.astype(np.float16)})).decode()


def parse_state(state: Any) -> Track:
    try:
        arrays = {name: value.astype(np.float32) for name, value in load(base64.b64decode(state)).items()}
    except (TypeError, ValueError, KeyError, SafetensorError):
        raise InputError(DAMAGED) from None
    if {name: value.shape for name, value in arrays.items() if np.isfinite(value).all()} != SHAPES:
        raise InputError(DAMAGED)
    track = Track(**{name: arrays[name] for name in SHAPES})
    centre, sides = track.box.mean(axis=0), track.box[1] - track.box[0]
    if not np.all((centre >= 0) & (centre <= track.frame) & (sides > 0) & (sides <= track.frame + 1)):
        raise InputError(DAMAGED)
    return track
