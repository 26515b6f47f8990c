"""Correcting a given outline where it was clicked, and nowhere else.

As in FocalClick (Chen et al. 2022), of all that the network would change, only what touches a click is taken.
"""

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from .crop import Crop
from .outline import Outline, Part
from .region import GRID, enclosed, honouring, polygons_in, repaired
from .rings import Rings, distances

SLIVER = 5  # crop pixels: a narrower strip of change does not join two regions of change
NEAR = 3  # crop pixels: a region of change this near to a click is what it means
PIN_APART = 30  # crop pixels: a click further than this from a dragged vertex is not about that vertex
CRUMB = 4.0  # square pixels: an edit leaves no smaller part or hole behind


def edited(given: Outline, proposal: Rings, crop: Crop, clicks: np.ndarray) -> Outline:
    """`given` with the changes that `clicks`, (K, 3) in image pixels, ask of the network's `proposal` on the crop."""
    before = Rings.of([crop.to_crop(ring) for ring in given.rings]).mask(crop.size)
    after, wanted = proposal.mask(crop.size), enclosed([crop.to_image(ring) for ring in proposal.each()]).simplify(0.2)
    region, pins = given.region, crop.to_crop(np.reshape(given.pins, (-1, 2)))
    for side, change in ((1, after & ~before), (-1, before & ~after)):
        points = clicks[(clicks[:, 2] == side) & crop.holds(clicks[:, :2]), :2]
        if len(points) and (zone := _zone(change, crop.to_crop(points), pins)).any():
            rings = Rings.on_zero_level(zone - np.float32(0.5), crop.size, NEAR).each()
            within = enclosed([crop.to_image(ring) for ring in rings])
            region = region.union(within & wanted) if side > 0 else region.difference(within - wanted)
    least = max(CRUMB, SLIVER**2 * crop.pitch.prod())
    return like(given, honouring(_without_crumbs(region, given, least, clicks), clicks))


def _zone(change: np.ndarray, points: np.ndarray, pins: np.ndarray) -> np.ndarray:
    """The crop's pixels around those regions of `change` that touch one of the (P, 2) clicked points."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (SLIVER, SLIVER))
    clicked = np.zeros(change.shape, np.uint8)
    for x, y in points.astype(int).tolist():
        cv2.circle(clicked, (x, y), NEAR, 1, -1)
    beside_clicks = cv2.dilate(clicked, disc, iterations=4) & change  # even a sliver counts here
    _, labels = cv2.connectedComponents(cv2.morphologyEx(change.view(np.uint8), cv2.MORPH_OPEN, disc) | beside_clicks)
    touched = np.zeros(labels.max() + 1, np.uint8)
    touched[labels[clicked > 0]], touched[0] = 1, 0
    zone = cv2.dilate(touched[labels], disc, iterations=2)
    for pin, gap in zip(pins, distances(points, pins).min(axis=0).tolist(), strict=True):
        if gap > PIN_APART:
            cv2.circle(zone, pin.astype(int).tolist(), int(PIN_APART / 2), 0, -1)
    return zone


def _without_crumbs(region: BaseGeometry, given: Outline, least: float, clicks: np.ndarray) -> BaseGeometry:
    """Without the tiny parts and holes that the edit made. Those that were given or clicked stay."""
    marks, known = shapely.multipoints(clicks[:, :2]), set(map(tuple, np.vstack(given.rings).tolist()))

    def stays(ring: shapely.LinearRing) -> bool:
        filled = shapely.Polygon(ring)
        return filled.area >= least or filled.intersects(marks) or known.issuperset(ring.coords)

    kept = (polygon for polygon in polygons_in(region) if stays(polygon.exterior))
    return shapely.MultiPolygon([shapely.Polygon(p.exterior, list(filter(stays, p.interiors))) for p in kept])


def like(given: Outline, region: BaseGeometry) -> Outline:
    """The region as an outline whose rings start and turn as the given ones do. New vertices go onto the grid."""
    places = {tuple(point): place for place, point in enumerate(np.vstack(given.rings).tolist())}

    def restored(ring: np.ndarray) -> np.ndarray:
        found = np.array([places.get(tuple(point), -1) for point in ring.tolist()])  # -1 for a new vertex
        ring = np.where(found[:, None] >= 0, ring, np.round(ring / GRID) * GRID)
        kept = np.flatnonzero(found >= 0)
        if len(kept) < 3:
            return ring
        first, second, third = kept[np.argsort(found[kept])[:3]]
        way = 1 if (second - first) % len(ring) < (third - first) % len(ring) else -1
        return ring[(first + way * np.arange(len(ring))) % len(ring)]

    parts = Outline.of(polygons_in(region)).parts
    outline = Outline(tuple(Part(restored(part.exterior), tuple(map(restored, part.holes))) for part in parts))
    return outline if outline.is_valid else repaired(outline)
