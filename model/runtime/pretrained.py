"""Pretrained checkpoints, from the model hub or from the folder that `SPLITGCN_ENCODER` names."""

import os
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from ..config import Config
from ..errors import InputError
from ..sam_tensors import memory_tensors

FILE = "model.safetensors"
TRUNK = "vision_encoder.backbone."
SIGNATURES = {  # a tensor and its shape, which tell each checkpoint from the others and from their other sizes
    "facebook/sam2.1-hiera-tiny": (f"{TRUNK}blocks.11.attn.proj.weight", [768, 768]),
    "facebook/sam2.1-hiera-base-plus": (f"{TRUNK}blocks.23.attn.proj.weight", [896, 896]),
    "timm/resnet50.a1_in1k": ("layer4.2.conv3.weight", [2048, 512, 1, 1]),
}


def checkpoint(config: Config) -> Path:
    """The file of the encoder that `config` names."""
    if file := local_checkpoint(config):
        return file
    from huggingface_hub import hf_hub_download  # slow to import, and not needed with a folder

    try:
        return Path(hf_hub_download(config.encoder, FILE, revision=config.encoder_revision))
    except OSError as error:
        advice = f"Put its {FILE} in a folder and name that in SPLITGCN_ENCODER"
        raise InputError(f"cannot download {config.encoder}. {advice}. {' '.join(str(error).split())}") from error


def local_checkpoint(config: Config) -> Path | None:
    """The file in `SPLITGCN_ENCODER`, unless there is no such setting, or it holds another of our encoders."""
    if not (folder := os.environ.get("SPLITGCN_ENCODER")):
        return None
    if not (file := Path(folder, FILE)).is_file():
        raise InputError(f"SPLITGCN_ENCODER names {folder}, which has no {FILE} of {config.encoder}")
    try:
        with safe_open(file, "np") as saved:
            shapes = {name: saved.get_slice(name).get_shape() for name in saved.offset_keys()}
    except SafetensorError as error:
        raise InputError(f"{file} is damaged or cut short. Copy it again from {config.encoder}") from error
    found = [encoder for encoder, (name, shape) in SIGNATURES.items() if shapes.get(name) == shape]
    if not found:
        raise InputError(f"{file} is not {config.encoder}. Put that one's {FILE} in SPLITGCN_ENCODER's folder")
    return file if config.encoder in found else None


def memory(config: Config) -> dict[str, np.ndarray]:
    """SAM 2.1's memory and decoder, as our `MemoryNetwork` names them."""
    with safe_open(checkpoint(config), "np") as sam:
        return memory_tensors({name: sam.get_tensor(name) for name in sam.offset_keys() if not name.startswith(TRUNK)})


def encoder_tensors(config: Config, lora: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """SAM 2.1's trunk and neck as our `Encoder` names them, with the low-rank updates merged in."""
    with safe_open(checkpoint(config), "np") as sam:
        tensors = {
            name.removeprefix(TRUNK): sam.get_tensor(name) for name in sam.offset_keys() if name.startswith(TRUNK)
        }
        for stage in range(4):  # each chain of linear maps after the trunk folds into one
            neck, narrowing = f"vision_encoder.neck.convs.{3 - stage}", f"mask_decoder.conv_s{stage}"
            weight, bias = sam.get_tensor(f"{neck}.weight")[..., 0, 0], sam.get_tensor(f"{neck}.bias")
            if stage < 2:
                narrow = sam.get_tensor(f"{narrowing}.weight")[..., 0, 0]
                weight, bias = narrow @ weight, narrow @ bias + sam.get_tensor(f"{narrowing}.bias")
            elif stage == 2:
                bias = bias + sam.get_tensor("no_memory_embedding").ravel()
            tensors |= {f"neck.{stage}.weight": weight, f"neck.{stage}.bias": bias}
    for name in tensors:
        layer = name.removeprefix("blocks.").removesuffix(".weight").replace(".", "_")
        if f"{layer}.up" in lora:
            tensors[name] += lora[f"{layer}.up"].astype(np.float32) @ lora[f"{layer}.down"].astype(np.float32)
    return tensors
