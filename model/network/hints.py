"""The box and the clicks, drawn as maps for the field's convolutions."""

import torch
from torch import Tensor
from torch.nn import functional as F

from .decoder import Decoded, cell_centres

CHANNELS = 15
FAR = 9.0  # in crop sides: the distance to a click that does not exist


def draw_hints(decoded: Decoded, box: Tensor, clicks: Tensor, extent: Tensor, previous: Tensor | None) -> Tensor:
    """(B, CHANNELS, H, W), from the arguments of `FieldNetwork`. Distances are those of the unstretched image."""
    logits = decoded.logits[:, 0]
    centres, cell = cell_centres(logits), 1 / int(logits.shape[-1])
    side = extent.prod(dim=1).sqrt()[:, None, None]
    in_box = torch.minimum(centres - box[:, None, None, 0], box[:, None, None, 1] - centres).amin(dim=-1)
    maps = [(logits / 2).tanh(), logits / 8, (in_box / 0.03).tanh(), ((side * cell).log() / 2).expand_as(logits)]
    if not clicks.shape[1]:
        return _stacked(maps, [])
    distances, sides = _distances(centres, clicks, extent), clicks[..., 2, None, None]
    if previous is None:
        return _stacked(maps, heat_map(distances, sides))

    for wanted in (1, -1):
        nearest = (distances + FAR * (sides != wanted)).amin(dim=1)
        maps += [2 * (-(nearest / (1.5 * cell)).square()).exp(), (-nearest / 0.08).exp()]

    # People click the middle of a mistake, so the last click's distance from the old outline tells its size.
    last, sign, before = distances[:, -1], sides[:, -1], previous[:, 0]
    radius = (last + FAR * (before * sign <= 0)).amin(dim=(1, 2), keepdim=True).clamp(max=0.4)
    halo = sign * (-(last / (2 * radius + 3 * cell)).square()).exp()
    maps += [(before / 3).tanh(), sign * ((radius - last) / cell).sigmoid(), halo]
    maps += [sign * _likeness(features, clicks[:, -1, :2], logits) for features in (decoded.fine, decoded.middle)]
    return _stacked(maps, heat_map(distances, sides))


def heat_map(distances: Tensor, sides: Tensor) -> list[Tensor]:
    """Points on the outline, which are DELSE's extreme points or dragged vertices, as a narrow and a wide Gaussian."""
    nearest = (distances + FAR * sides.abs()).amin(dim=1)
    return [3 * (-(nearest / width).square() / 2).exp() for width in (0.02, 0.08)]


def _stacked(first: list[Tensor], last: list[Tensor]) -> Tensor:
    """The maps, with blank ones between them for what the prompt lacks."""
    return torch.stack([*first, *[torch.zeros_like(first[0])] * (CHANNELS - len(first) - len(last)), *last], dim=1)


def _distances(centres: Tensor, clicks: Tensor, extent: Tensor) -> Tensor:
    """(B, K, H, W): from each click to each cell, in crop sides."""
    scale = (extent / extent.prod(dim=1, keepdim=True).sqrt())[..., None, None]
    across = ((centres[0, :, 0] - clicks[..., :1]) * scale[:, 0]).square()  # (B, K, W)
    down = ((centres[:, 0, 1] - clicks[..., 1:2]) * scale[:, 1]).square()
    return (across[:, :, None] + down[..., None]).sqrt()


def _likeness(features: Tensor, point: Tensor, grid: Tensor) -> Tensor:
    """How much each cell of `grid` resembles the one under `point`, from 0 to 1."""
    cells = features.detach().permute(0, 2, 3, 1).flatten(1, 2)  # (B, H W, C)
    cells = F.normalize(cells - cells.mean(dim=1, keepdim=True), dim=2)
    maps = cells.unflatten(1, features.shape[2:]).permute(0, 3, 1, 2)
    clicked = F.grid_sample(maps, 2 * point[:, None, None] - 1, padding_mode="border", align_corners=False)
    cosine = (cells @ clicked[..., 0]).reshape(-1, 1, *features.shape[2:])
    return F.interpolate(cosine, grid.shape[-2:], mode="bilinear")[:, 0].relu().square()
