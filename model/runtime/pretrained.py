"""The pretrained encoder's checkpoint, from the model hub or from the folder that `SPLITGCN_ENCODER` names."""

import os
from pathlib import Path

import torch
from safetensors.torch import load_file

from ..config import Config
from ..errors import InputError
from ..network.encoder import Encoder

FILE = "model.safetensors"


def checkpoint(config: Config) -> Path:
    if folder := os.environ.get("SPLITGCN_ENCODER"):
        if not (file := Path(folder, FILE)).is_file():
            raise InputError(f"SPLITGCN_ENCODER names {folder}, which has no {FILE} of {config.encoder}")
        return file
    from huggingface_hub import hf_hub_download  # slow to import, and not needed with a folder

    try:
        return Path(hf_hub_download(config.encoder, FILE, revision=config.encoder_revision))
    except OSError as error:
        raise InputError(
            f"cannot download {config.encoder}. Put its {FILE} in a folder and name that in SPLITGCN_ENCODER. {error}"
        ) from error


def load_encoder(config: Config) -> Encoder:
    with torch.device("meta"):
        encoder = Encoder()
    encoder.load_sam(load_file(checkpoint(config)))
    return encoder.eval().requires_grad_(False)
