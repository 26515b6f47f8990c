"""Small layers for (B, C, H, W) maps."""

from torch import Tensor, nn
from torch.nn import functional as F


class CellLinear(nn.Linear):
    """A linear layer across each cell's channels. It runs as a 1 x 1 convolution, which spares transposing the map."""

    def forward(self, input: Tensor) -> Tensor:
        return F.conv2d(input, self.weight[..., None, None], self.bias)


class ChannelNorm(nn.LayerNorm):
    """Layer normalisation across each cell's channels."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def channel_sum(maps: Tensor) -> Tensor:
    """(B, C, ...) to (B, 1, ...), as a product with ones: ONNX Runtime is slow to sum along a middle axis."""
    return (maps.new_ones(1, maps.shape[1]) @ maps.flatten(2)).unflatten(2, maps.shape[2:])
