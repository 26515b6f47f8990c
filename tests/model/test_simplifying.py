"""Fewer vertices, and holes as bridges."""

import numpy as np
import pytest
import shapely
from drawings import blob, square

from splitgcn import Outline, Part
from splitgcn.geometry.bridges import cvat_points
from splitgcn.geometry.polygons import parse_polygons
from splitgcn.geometry.region import to_outline
from splitgcn.geometry.rings import area, evenly_spaced
from splitgcn.geometry.simplifying import simplified, thinned

FRAME, NO_CLICKS = (300, 200), np.empty((0, 3))


def circle(radius, count=400):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return (150, 100) + radius * np.column_stack([np.cos(angles), np.sin(angles)])


def random_outline(rng):
    rings = [evenly_spaced(blob(rng, rng.uniform(0, FRAME), rng.uniform(3, 90)), 200) for _ in range(7)]
    return to_outline(
        [ring + rng.normal(0, 0.1, ring.shape) for ring in rings[:4]] + [ring[::-1] for ring in rings[4:]],
        NO_CLICKS,
        FRAME,
    )


@pytest.mark.parametrize("seed", range(40))
def test_any_outline_stays_valid_near_and_obedient(seed):
    rng = np.random.default_rng(seed)
    outline, tolerance = random_outline(rng), rng.choice([0.25, 1.43, 3, 64])
    points = np.floor(rng.choice(np.vstack(outline.rings), 3) + rng.normal(0, 1.5, (3, 2))).clip(0, (299, 199)) + 0.5
    sides = np.where(shapely.contains_xy(outline.region, points), 1, -1)
    simple = simplified(outline, tolerance, np.column_stack([points, sides]), FRAME)
    assert simple.is_valid
    assert shapely.contains_xy(simple.region, points).tolist() == (sides > 0).tolist()
    assert shapely.box(0, 0, *FRAME).covers(simple.region)
    assert (simple.region ^ outline.region).area < min(
        0.5 * tolerance * outline.region.length, 0.2 * outline.region.area
    )


def test_a_curve_keeps_its_area_with_a_tenth_of_its_vertices():
    outline = Outline((Part(circle(80).astype(np.float32)),))
    simple = simplified(outline, 1.43, NO_CLICKS, FRAME)
    assert len(simple.rings[0]) < 40
    assert simple.region.area == pytest.approx(outline.region.area, rel=0.001)


def test_corners_and_a_wire_survive_any_tolerance():
    corners = [square(10, 10, 110, 90), square(10, 150, 290, 152)]
    outline = to_outline(
        [shapely.get_coordinates(shapely.LinearRing(ring).segmentize(2))[:-1] for ring in corners], NO_CLICKS, FRAME
    )
    assert simplified(outline, 64, NO_CLICKS, FRAME).region.equals(outline.region)


def test_thinning_restores_corners_that_sampling_cut_but_not_rounded_ones():
    sharp = shapely.box(20, 20, 280, 180)
    rounded = sharp.buffer(-15).buffer(15)
    for shape in (sharp, rounded):
        dense = np.roll(evenly_spaced(np.array(shape.exterior.coords[:-1]), 997), 1, axis=0)[:-1:3]
        ring = thinned(dense, 0.3, FRAME)
        assert shapely.hausdorff_distance(shapely.Polygon(ring), shape) < 0.5
        assert (len(ring) == 4) == (shape is sharp)


@pytest.mark.parametrize("seed", range(40))
def test_holes_come_back_from_their_bridges(seed):
    rng = np.random.default_rng(seed)
    holes = [blob(rng, rng.uniform((110, 60), (190, 140)), rng.uniform(3, 20), 8)[::-1] for _ in range(6)]
    for part in simplified(to_outline([circle(90), *holes], NO_CLICKS, FRAME), 1.43, NO_CLICKS, FRAME).parts:
        wanted = shapely.Polygon(part.exterior, part.holes)
        ring = np.reshape(cvat_points(Part(part.exterior[:: rng.choice([1, -1])], part.holes)), (-1, 2))
        assert abs(area(ring)) == pytest.approx(wanted.area, abs=0.5)
        assert (parse_polygons([{"exterior": ring.tolist()}]).region ^ wanted).area < 1
