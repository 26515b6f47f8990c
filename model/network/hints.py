"""The prompt, drawn as maps for the refiner's convolutions.

Axes: B crops, K clicks, H x W cells, C channels. Distances are in crop sides, and those of the unstretched image.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from .decoder import Decoded, Prompts, cell_centres
from .layers import channel_sum

CHANNELS = 17
FAR = 9.0  # the distance to a click that does not exist


def draw_hints(decoded: Decoded, prompts: Prompts) -> Tensor:
    """(B, CHANNELS, H, W). A map is blank where the prompt lacks what it shows."""
    logits = decoded.logits[:, 0].float()  # (B, H, W)
    centres = cell_centres(logits)  # (H, W, 2)
    cell = 1 / int(logits.shape[-1])

    # A point on the outline, far away, draws nothing. It stands in for the newest click where there is none.
    nowhere = F.pad(torch.full_like(prompts.extent[:, None], FAR), (0, 1))  # (B, 1, 3)
    clicks = torch.cat([nowhere, prompts.clicks], dim=1)
    distances = _distances(centres, clicks, prompts.extent)  # (B, K, H, W)
    sides = clicks[..., 2, None, None]  # (B, K, 1, 1)
    newest_point, newest_side = clicks[:, -1, :2], sides[:, -1]

    maps = [(logits / 2).tanh(), logits / 8]
    maps += _box_maps(centres, prompts, cell)
    maps += _click_maps(distances, sides, 1, cell)
    maps += _click_maps(distances, sides, -1, cell)
    maps += _mistake_maps(prompts.previous[:, 0], distances[:, -1], newest_side, cell)
    maps += [newest_side * _likeness(features, newest_point, logits) for features in (decoded.fine, decoded.middle)]
    maps += heat_map(distances, sides)
    maps += [flag[:, None, None].expand_as(logits) for flag in prompts.start.unbind(dim=1)]
    return torch.stack(maps, dim=1)


def heat_map(distances: Tensor, sides: Tensor) -> list[Tensor]:
    """Points on the outline, which are DELSE's extreme points or dragged vertices, as a narrow and a wide Gaussian."""
    nearest = (distances + FAR * sides.abs()).amin(dim=1)
    return [3 * _decay((nearest / width).square() / 2) for width in (0.02, 0.08)]


def _box_maps(centres: Tensor, prompts: Prompts, cell: float) -> list[Tensor]:
    """Whether each cell is in the box, and how many image pixels a cell spans."""
    left, top, right, bottom = prompts.box.flatten(1)[..., None, None].unbind(dim=1)  # each (B, 1, 1)
    x, y = centres[:1, :, 0], centres[:, :1, 1]
    in_box = torch.minimum(torch.minimum(x - left, right - x), torch.minimum(y - top, bottom - y))
    cell_pixels = cell * prompts.extent.prod(dim=1).sqrt()[:, None, None]
    return [(in_box / 0.03).tanh(), (cell_pixels.log() / 2).expand_as(in_box)]


def _click_maps(distances: Tensor, sides: Tensor, side: int, cell: float) -> list[Tensor]:
    """The clicks of one side, as a spot and as a wide glow."""
    nearest = (distances + FAR * (sides != side)).amin(dim=1)
    return [2 * _decay((nearest / (1.5 * cell)).square()), _decay(nearest / 0.08)]


def _mistake_maps(previous: Tensor, distance: Tensor, side: Tensor, cell: float) -> list[Tensor]:
    """The earlier answer, and the mistake in it that the newest click points at.

    People click the middle of a mistake, so the click's distance from the earlier outline tells its size.
    """
    still_wrong = previous * side <= 0
    radius = (distance + FAR * still_wrong).amin(dim=(1, 2), keepdim=True).clamp(max=0.4)
    disc = ((radius - distance) / cell).clamp(min=-30).sigmoid()
    halo = _decay((distance / (2 * radius + 3 * cell)).square())
    return [(previous / 3).tanh(), side * disc, side * halo]


def _likeness(features: Tensor, point: Tensor, grid: Tensor) -> Tensor:
    """How much each cell of `grid` resembles the one under `point`, from 0 to 1."""
    height, width = map(int, features.shape[2:])
    cells = features.detach().float().flatten(2)  # (B, C, H W)
    cells = cells - cells.mean(dim=2, keepdim=True)
    lengths = channel_sum(cells * cells).sqrt().clamp(min=1e-12)  # (B, 1, H W)
    around_point = (_tent(point[:, 1], height)[:, :, None] * _tent(point[:, 0], width)[:, None]).flatten(1)[:, None]
    clicked = cells @ (around_point / lengths).transpose(1, 2)  # (B, C, 1)
    cosine = (clicked.transpose(1, 2) @ cells / lengths).reshape(-1, 1, height, width)
    if height != grid.shape[-1]:
        cosine = F.interpolate(cosine, grid.shape[-2:], mode="bilinear")
    return cosine[:, 0].relu().square()


def _tent(position: Tensor, count: int) -> Tensor:
    """(B, count): the weights that interpolate linearly between `count` cells, at positions from 0 to 1."""
    index = (position * count - 0.5).clamp(0, count - 1)
    return (1 - (torch.arange(count, device=position.device) - index[:, None]).abs()).relu()


def _distances(centres: Tensor, clicks: Tensor, extent: Tensor) -> Tensor:
    """(B, K, H, W): from each click to each cell."""
    stretch = (extent / extent.prod(dim=1, keepdim=True).sqrt())[..., None, None]  # (B, 2, 1, 1)
    across = ((centres[0, :, 0] - clicks[..., :1]) * stretch[:, 0]).square()  # (B, K, W)
    down = ((centres[:, 0, 1] - clicks[..., 1:2]) * stretch[:, 1]).square()  # (B, K, H)
    return (across[:, :, None] + down[..., None]).sqrt()


def _decay(exponent: Tensor) -> Tensor:
    """exp(-exponent), kept clear of denormal numbers, which are slow."""
    return (-exponent.clamp(max=30)).exp()
