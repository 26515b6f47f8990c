"""The tensors of SAM 2.1's checkpoint that come after its encoder, under the names that our networks give them."""

import re

import numpy as np

Tensors = dict[str, np.ndarray]
WIDTH = 256


def decoder_tensors(sam: Tensors) -> Tensors:
    """For `PromptDecoder`, which gives SAM's single-mask output."""
    embed = "prompt_encoder.mask_embed."
    prefixes = {"mask_decoder.transformer.": "", "mask_decoder.upscale": "upscale"}
    layers = {"conv1": 0, "layer_norm1": 1, "conv2": 3, "layer_norm2": 4, "conv3": 6}
    prefixes |= {embed + name: f"feedback.{index}" for name, index in layers.items()}
    queries = [sam[f"mask_decoder.{name}.weight"] for name in ("obj_score_token", "iou_token", "mask_tokens")]
    return _renamed(sam, prefixes | _head("mask_decoder.output_hypernetworks_mlps.0", "classifier")) | {
        "queries": np.concatenate([*queries, sam["prompt_encoder.not_a_point_embed.weight"]]),
        "kinds": sam["prompt_encoder.point_embed.weight"],
        "no_feedback": sam["prompt_encoder.no_mask_embed.weight"].reshape(WIDTH, 1, 1),
        "frequencies": sam["shared_image_embedding.positional_embedding"],
        "on_outline": np.zeros(WIDTH, np.float32),
        "starts": np.zeros((2, WIDTH), np.float32),
    }


def memory_tensors(sam: Tensors) -> Tensors:
    """For `MemoryNetwork`."""
    shrink, fuse = "memory_encoder.mask_downsampler.", "memory_encoder.memory_fuser.layers."
    prefixes = {"memory_attention.": "", shrink + "final_conv": "shrink.12", fuse: "fuse."}
    prefixes |= {"memory_encoder.feature_projection": "enter", "memory_encoder.projection": "leave"}
    prefixes["temporal_positional_encoding_projection_layer"] = "pointer_age"
    for index in range(4):
        prefixes |= {
            f"{shrink}layers.{index}.{name}": f"shrink.{3 * index + n}" for n, name in enumerate(("conv", "layer_norm"))
        }
    for index in range(3):
        prefixes |= _head(f"mask_decoder.output_hypernetworks_mlps.{index + 1}", f"classifiers.{index}")
    prefixes |= _head("mask_decoder.iou_prediction_head", "quality") | _head("object_pointer_proj", "pointer")
    tensors = _renamed(sam, prefixes | _head("mask_decoder.pred_obj_score_head", "presence"))

    # SAM turns neighbouring channels together, and we the two halves.
    halves = np.arange(WIDTH).reshape(-1, 2).T.ravel()
    tensors |= {name: value[halves] for name, value in tensors.items() if re.match(r"layers\..*\.[qk]_proj", name)}
    tensors |= {f"decoder.{name}": value for name, value in decoder_tensors(sam).items()}
    ages, no_memory = sam["memory_temporal_positional_encoding"][:, 0], sam["no_memory_embedding"].ravel()
    return tensors | {"ages": ages, "no_memory": no_memory}


def _head(theirs: str, ours: str) -> dict[str, str]:
    return {
        f"{theirs}.proj_in": f"{ours}.0.proj_in",
        f"{theirs}.layers.0": f"{ours}.0.proj_out",
        f"{theirs}.proj_out": f"{ours}.2",
    }


def _renamed(sam: Tensors, prefixes: dict[str, str]) -> Tensors:
    return {
        ours + name.removeprefix(theirs): value
        for theirs, ours in prefixes.items()
        for name, value in sam.items()
        if name.startswith(theirs)
    }
