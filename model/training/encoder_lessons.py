"""Teaching the encoder's adapter and the field network together, on crops that are encoded afresh at each step."""

import contextlib
import itertools
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..network.encoder import Encoder, Features
from ..network.splitgcn import SplitGCN
from ..runtime.pretrained import load_encoder
from .datasets.augment import Example
from .datasets.sampling import Sampler, examples
from .losses.field import Attempt, Episode, field_loss, next_episode

BATCH = 5  # crops, of both sizes
CORRECTION_WEIGHT = 0.5  # of the loss after a click or a drag, against that from the box


def encoder_losses(
    network: SplitGCN, sample: Sampler, rng: np.random.Generator, generosity: float
) -> Iterator[tuple[Tensor, float]]:
    """For batch after batch: the loss over a whole annotation, and the mean IoU from the box."""
    encoder = network.adapter.attached_to(load_encoder(network.config)).to(network.field.head.weight.device)
    stream = (example for _, example in examples(sample, int(rng.integers(2**31))))
    while True:
        batch = sorted(itertools.islice(stream, BATCH), key=lambda example: len(example.pixels))
        groups = [list(group) for _, group in itertools.groupby(batch, lambda example: len(example.pixels))]
        results = [
            (len(group) / BATCH, *_annotation_loss(network, encoder, group, rng, generosity)) for group in groups
        ]
        yield torch.stack([s * loss for s, loss, _ in results]).sum(), sum(s * score for s, _, score in results)


def _annotation_loss(
    network: SplitGCN, encoder: Encoder, group: list[Example], rng: np.random.Generator, generosity: float
) -> tuple[Tensor, float]:
    device = network.field.head.weight.device
    pixels, cover, box, extent = (
        torch.tensor(np.stack([getattr(example, name) for example in group]), device=device).float()
        for name in ("pixels", "cover", "box", "extent")
    )
    with _half_precision(device):
        features = Features(*(level.float() for level in encoder(pixels)))
    losses = []
    episode: Episode | None = Episode([], box.new_zeros(len(group), 0, 3), None)
    while episode:
        field = network.field(features, box, extent, episode.clicks, episode.previous)
        attempt = Attempt(episode, field, cover[:, None] / 255, extent)
        losses.append(field_loss(attempt, generosity))
        episode = next_episode(attempt, False, rng)
    (first, score), *later = losses
    return first + CORRECTION_WEIGHT * sum(loss for loss, _ in later), score


@contextlib.contextmanager
def _half_precision(device: torch.device) -> Iterator[None]:
    """bfloat16, where the hardware has it. Emulated, it is far slower than single precision."""
    with contextlib.ExitStack() as stack:
        if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
            stack.enter_context(torch.autocast("cuda", torch.bfloat16))
        elif device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
            stack.enter_context(torch.autocast("cpu", torch.bfloat16))
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))  # a CPU's fused attention is slow to run backwards
            torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)
        yield
