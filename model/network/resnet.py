"""The paper's feature extraction network (section 3.1): a ResNet-50 and the residual skip encoder."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .encoder import normalised

SKIPS = ((64, 8, 8), (256, 16, 8), (512, 32, 16), (2048, 128, 32))  # each stage's channels, as they are narrowed
WIDTH = 64  # C'


class Skips(NamedTuple):
    """Four stages of the backbone, for a crop of S x S pixels."""

    stem: Tensor  # (B, 64, S/2, S/2)
    early: Tensor  # (B, 256, S/4, S/4)
    middle: Tensor  # (B, 512, S/8, S/8)
    late: Tensor  # (B, 2048, S/32, S/32)


class Backbone(nn.Module):
    """torchvision's ResNet-50, without its pooling and its classifier."""

    def __init__(self) -> None:
        super().__init__()
        from torchvision.models import resnet50  # slow to import, and needed by this preset alone

        self.resnet = resnet50()
        del self.resnet.fc

    def forward(self, pixels: Tensor) -> Skips:
        """`pixels` is (B, S, S, 3) RGB, from 0 to 255."""
        net = self.resnet
        stem = net.bn1(net.conv1(normalised(pixels))).relu()
        early = net.layer1(net.maxpool(stem))
        middle = net.layer2(early)
        return Skips(stem, early, middle, net.layer4(net.layer3(middle)))

    def load_imagenet(self, tensors: dict[str, Tensor]) -> None:
        self.resnet.load_state_dict({name: value for name, value in tensors.items() if not name.startswith("fc.")})


class SkipEncoder(nn.Module):
    """The stages, each narrowed and brought to the finest one's size, then mixed into F_c: (B, WIDTH, S/4, S/4)."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow = nn.ModuleList(nn.Sequential(_unit(a, b, 1, 1), _unit(b, c, 3, 1)) for a, b, c in SKIPS)
        self.mix = _unit(sum(widths[-1] for widths in SKIPS), WIDTH, 3, 2)

    def forward(self, skips: Skips) -> Tensor:
        stages = (narrow(stage) for narrow, stage in zip(self.narrow, skips, strict=True))
        stages = (stage.contiguous(memory_format=torch.channels_last) for stage in stages)  # much quicker on a CPU
        return self.mix(torch.cat([F.interpolate(x, skips.stem.shape[2:], mode="bilinear") for x in stages], dim=1))


def _unit(width_in: int, width: int, kernel: int, stride: int) -> nn.Module:
    convolution = nn.Conv2d(width_in, width, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU())
