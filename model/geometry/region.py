"""From the graph's rings to clean polygons that honour every click."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from .outline import DECIMALS, Outline
from .rings import area

TOLERANCE = 0.1  # pixels; a vertex that adds less is left out
GRID = 1 / 64  # vertices are multiples of this, which float32 and three decimals both keep apart
SPECK = 0.002  # of the object's area; an unclicked part or hole under this goes


def to_outline(rings: list[np.ndarray], clicks: np.ndarray, frame: tuple[int, int]) -> Outline:
    """`rings` and `clicks`, `(K, 3)`, are in the pixels of a frame of `(width, height)`."""
    return on_grid(honouring(_without_specks(enclosed(rings), clicks).simplify(TOLERANCE), clicks), frame)


def on_grid(region: BaseGeometry, frame: tuple[int, int]) -> Outline:
    """What lies on the frame, with its vertices rounded so that it stays valid."""
    if not region.is_empty:
        region = shapely.intersection(region, shapely.box(0, 0, *frame), grid_size=GRID)
    return Outline.of(polygons_in(region))


def honouring(region: BaseGeometry, clicks: np.ndarray) -> BaseGeometry:
    """The region, with its outline pulled past each click that is on the wrong side."""
    for sweep in (1.6, 1.0, 0.0, 0.0):  # a wide pull may overrun a nearby click, so later ones are narrower
        if not len(disobeyed := clicks[_disobeyed(region, clicks)]):
            break
        for click in disobeyed:
            region = _pulled(region, click, sweep)
    return region


def repaired(outline: Outline) -> Outline:
    """Valid polygons, from some whose edges cross or that overlap. It does not matter which way their rings turn."""

    def filled(ring: np.ndarray) -> BaseGeometry:
        return shapely.make_valid(shapely.Polygon(ring), method="structure", keep_collapsed=False)

    parts = [filled(part.exterior) - shapely.union_all(list(map(filled, part.holes))) for part in outline.parts]
    return Outline.of(polygons_in(shapely.set_precision(shapely.union_all(parts), 10**-DECIMALS)))


def enclosed(rings: list[np.ndarray]) -> BaseGeometry:
    """What the rings hold. One that crosses itself is grown a little, which keeps its pieces together."""
    region: BaseGeometry = shapely.Polygon()
    for signed_area, ring in sorted(((area(ring), ring) for ring in rings), key=lambda pair: -abs(pair[0])):
        polygon = shapely.Polygon(ring)
        if not polygon.is_valid:
            polygon = shapely.make_valid(polygon, method="structure", keep_collapsed=False).buffer(0.2, quad_segs=1)
        if signed_area <= 0:
            region = region.difference(polygon)
        else:
            region = polygon if region.is_empty else region.union(polygon)
    return region


def _without_specks(region: BaseGeometry, clicks: np.ndarray) -> BaseGeometry:
    if isinstance(region, shapely.Polygon) and not shapely.get_num_interior_rings(region):
        return region
    least = min(max(SPECK * region.area, 4), 0.2 * region.area)
    marks = {side: shapely.multipoints(clicks[clicks[:, 2] == side, :2]) for side in (1, -1)}

    def matters(ring: shapely.LinearRing, side: int) -> bool:
        return (filled := shapely.Polygon(ring)).area >= least or shapely.dwithin(filled, marks[side], 2)

    kept = [polygon for polygon in polygons_in(region) if matters(polygon.exterior, 1)]
    return shapely.union_all([shapely.Polygon(p.exterior, [h for h in p.interiors if matters(h, -1)]) for p in kept])


def _disobeyed(region: BaseGeometry, clicks: np.ndarray) -> np.ndarray:
    """Whether each click is on the wrong side of the outline, or too near it for rounding to be safe."""
    points = shapely.points(clicks[:, :2])
    return (shapely.contains(region, points) != (clicks[:, 2] > 0)) | shapely.dwithin(region.boundary, points, 4 * GRID)


def _pulled(region: BaseGeometry, click: np.ndarray, sweep: float) -> BaseGeometry:
    """The region with the nearest stretch of its outline drawn out past the click, wider at the root by `sweep`."""
    point, inside = shapely.Point(click[:2]), click[2] > 0
    tip = point.buffer(0.7 if sweep else 0.45, quad_segs=2)
    if sweep and not region.is_empty:
        reach = point.buffer(sweep * region.boundary.distance(point) + 2 * sweep, quad_segs=3)
        tip = tip.union(reach.intersection(region) if inside else reach.difference(region)).convex_hull
    return region.union(tip) if inside else region.difference(tip)


def polygons_in(region: BaseGeometry) -> list[shapely.Polygon]:
    return [part for part in shapely.get_parts(region) if isinstance(part, shapely.Polygon) and not part.is_empty]
