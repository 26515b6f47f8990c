"""What the methods' networks share."""

import torch
from torch import Tensor, nn

from ..config import Config
from .decoder import Prompts
from .encoder import Features
from .field import Field, FieldNetwork
from .lora import LoRA


class Network(nn.Module):
    """All that a weights file holds."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def load_pretrained(self, checkpoint: dict[str, Tensor]) -> None:
        """Start from the checkpoint that `config.encoder` names."""
        raise NotImplementedError


class FieldModel(Network):
    """The encoder's updates and the field network. The pretrained encoder itself is no part of it."""

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.adapter, self.field = LoRA(), FieldNetwork()

    def load_pretrained(self, checkpoint: dict[str, Tensor]) -> None:
        self.field.decoder.load_sam(checkpoint)

    def predict_field(
        self,
        fine: Tensor,
        middle: Tensor,
        coarse: Tensor,
        contrast: Tensor,
        box: Tensor,
        extent: Tensor,
        clicks: Tensor,
        previous: Tensor,
        start: Tensor,
    ) -> Field:
        """A step: `Features` and `Prompts`, to the field."""
        return self.field(Features(fine, middle, coarse, contrast), Prompts(box, extent, clicks, previous, start))
