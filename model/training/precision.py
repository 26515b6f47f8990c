"""Mixed precision, on hardware that gains from it."""

import contextlib
from collections.abc import Iterator

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel


def quick_dtype(device: torch.device) -> torch.dtype:
    """bfloat16, where the hardware has it. Emulated, it is far slower than single precision."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


@contextlib.contextmanager
def mixed_precision(device: torch.device) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if quick_dtype(device) == torch.bfloat16:
            stack.enter_context(torch.autocast(device.type, torch.bfloat16))
            if device.type == "cpu" and torch.is_grad_enabled():
                stack.enter_context(sdpa_kernel(SDPBackend.MATH))  # a CPU's fused attention is slow to run backwards
                torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)
        yield
