"""A limit on how far the adapted encoder strays from the pretrained one, whose features the tracker's memory knows."""

from torch import Tensor

FREE_DRIFT = 0.3  # the squared difference that costs nothing, as a share of the pretrained features' square


def drift_loss(adapted: Tensor, pretrained: Tensor) -> Tensor:
    drift = (adapted.float() - pretrained).square().mean() / pretrained.float().square().mean()
    return (drift - FREE_DRIFT).relu()
