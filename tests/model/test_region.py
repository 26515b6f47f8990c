import numpy as np
import pytest
import shapely
from drawings import blob, square

from splitgcn.geometry.prompt import Prompt
from splitgcn.geometry.region import to_outline

NO_CLICKS, FRAME = np.empty((0, 3)), (100, 100)


def polygons(outline):
    return [shapely.Polygon(part.exterior, part.holes) for part in outline.parts]


def test_holes_go_to_their_parts_and_an_island_in_a_hole_is_a_part():
    rings = [square(20, 20, 30, 30), square(10, 10, 40, 40)[::-1], square(0, 0, 50, 50), square(60, 0, 80, 20)]
    found = polygons(to_outline(rings, NO_CLICKS, FRAME))
    assert [(polygon.area, len(polygon.interiors)) for polygon in found] == [(1600, 1), (400, 0), (100, 0)]


def test_specks_go_unless_they_are_clicked():
    rings = [square(0, 0, 80, 80), square(90, 90, 92, 92), square(40, 40, 42, 42)[::-1]]
    assert [p.area for p in polygons(to_outline(rings, NO_CLICKS, FRAME))] == [6400]
    clicks = np.array([(90.5, 90.5, 1), (40.5, 40.5, -1)])
    assert [p.area for p in polygons(to_outline(rings, clicks, FRAME))] == [6396, 4]


@pytest.mark.parametrize("click", [(56.5, 30.5, 1), (44.5, 30.5, -1)])
def test_a_click_moves_the_outline_and_stamps_no_dot(click):
    (polygon,) = polygons(to_outline([square(10, 10, 50, 50)], np.array([click]), FRAME))
    assert shapely.contains_xy(polygon, *click[:2]) == (click[2] > 0)
    assert not polygon.interiors
    assert 30 < abs(polygon.area - 1600) < 120


@pytest.mark.parametrize("seed", range(40))
def test_any_rings_give_valid_polygons_that_obey_every_click(seed):
    rng = np.random.default_rng(seed)
    rings = [blob(rng, rng.uniform(0, 100, 2), rng.uniform(2, 40))[:: rng.choice([1, 1, -1])] for _ in range(seed % 5)]
    rings = [ring + rng.normal(0, seed % 3 * 3, ring.shape) for ring in rings]  # some cross themselves
    spread = rng.choice([4, 100])
    clicks = Prompt.parse((0, 0, 9, 9), *rng.uniform(0, spread, (2, seed // 2, 2))).within(FRAME).clicks
    outline = to_outline(rings, clicks, FRAME)
    assert shapely.MultiPolygon(polygons(outline)).is_valid
    assert all(ring.min() >= 0 and ring.max() <= 100 for ring in outline.rings)
    columns, rows = clicks[:, :2].astype(int).T
    np.testing.assert_array_equal(outline.mask(FRAME)[rows, columns], clicks[:, 2] > 0)
