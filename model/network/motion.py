"""The motion vector branch (Split-GCN, section 3.1): at each cell, the direction of the nearest outline."""

from torch import nn

from .layers import CellLinear


class MotionBranch(nn.Sequential):
    """Two layers across the channels of a (B, C, H, W) map, to (B, 2, H, W)."""

    def __init__(self, width: int) -> None:
        super().__init__(CellLinear(width, 16), nn.ReLU(), CellLinear(16, 2))
