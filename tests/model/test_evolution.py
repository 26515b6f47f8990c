"""DELSE's evolution against closed forms."""

import numpy as np
import pytest
import torch

from splitgcn.config import STRIDE, TIME_STEP
from splitgcn.geometry.rings import Rings
from splitgcn.inference.delse import edited_motion
from splitgcn.network import evolution
from splitgcn.network.decoder import cell_centres
from splitgcn.network.evolution import curvature_term, evolve, regularisation_term

SIZE = 256
STILL = torch.zeros(1, 2, SIZE // STRIDE, SIZE // STRIDE)
PLACES = SIZE * cell_centres(STILL)


def disc(x, y, radius):
    return (radius - (PLACES - torch.tensor([x, y])).norm(dim=-1))[None, None]


def rings(phi):
    return Rings.on_zero_level(phi[0, 0].detach().numpy(), SIZE, 2)


def radius(phi):
    (area,) = rings(phi).areas
    return (area / np.pi) ** 0.5


@pytest.mark.parametrize(("band", "tolerance"), [(1e3, 0.05), (evolution.BAND, 0.15)])
@pytest.mark.parametrize(("start", "gate"), [(60, 1.0), (40, 1.0), (40, 0.5)])
def test_a_circle_shrinks_under_curvature_at_the_known_rate(monkeypatch, start, gate, band, tolerance):
    """The usual band is a few cells wide, and its weight falls off within them, which slows the curve a little."""
    monkeypatch.setattr(evolution, "BAND", band)
    steps = 20
    shrunk = start - radius(evolve(disc(128, 128, start), STILL, torch.tensor(gate), steps))
    assert shrunk == pytest.approx(start - (start**2 - 2 * gate * TIME_STEP * steps) ** 0.5, rel=tolerance)


def test_a_circle_drifts_with_the_motion_field(monkeypatch):
    monkeypatch.setattr(evolution, "BAND", 1e3)
    motion = STILL + torch.tensor([0.1, 0])[:, None, None]
    moved = rings(evolve(disc(128, 128, 40), motion, torch.tensor(0.0), 4)).points.mean(axis=0)
    np.testing.assert_allclose(moved, (128 + 0.1 * TIME_STEP * 4, 128), atol=0.2)


def test_a_dumbbell_splits_in_two():
    """Curvature alone never pinches a plane curve. The motion field, pointing at two discs' outlines, does."""
    balls = torch.maximum(disc(70, 128, 36), disc(186, 128, 36))
    bar = torch.minimum(5 - (PLACES[..., 1] - 128).abs(), 58 - (PLACES[..., 0] - 128).abs())
    inwards = torch.stack(torch.gradient(balls[0, 0], spacing=STRIDE)[::-1])[None]
    pinch = torch.stack([torch.zeros_like(bar), (128 - PLACES[..., 1]).sign()])[None]
    motion = torch.where(balls < -4, 0.3 * pinch, -0.3 * inwards * (balls / 4).tanh())
    dumbbell = torch.maximum(balls, bar)
    assert len(rings(dumbbell).sizes) == 1
    np.testing.assert_allclose(
        rings(evolve(dumbbell, motion, torch.tensor(1.0), 15)).areas, [np.pi * 36**2] * 2, rtol=0.05
    )


def test_a_distance_is_at_rest_under_the_regulariser_and_a_steeper_field_is_not():
    circle = disc(128, 128, 60)
    near = circle.abs() < 20
    assert regularisation_term(circle)[near].abs().max() < 2e-3
    torch.testing.assert_close(
        regularisation_term(3 * circle)[near], 2 * curvature_term(circle)[near], atol=2e-3, rtol=0
    )


def test_the_loss_reaches_every_head_through_the_evolution():
    heads = [value.clone().requires_grad_() for value in (disc(128, 128, 40), STILL, STILL[:, :1] + 0.5)]
    evolve(*heads, 5).sigmoid().sum().backward()
    assert all(head.grad.isfinite().all() and head.grad.any() for head in heads)


def test_a_drag_edits_the_motion_field_along_its_way_alone():
    edited = edited_motion(STILL[0].numpy(), np.array([100.0, 130]), np.array([120.0, 130]))
    assert edited[:, 32, 26].tolist() == pytest.approx([1, 0])
    assert edited[0, 32, 32] < 0  # past the end it flows back
    assert np.abs(edited[:, 5, 60]).max() < 1e-6
