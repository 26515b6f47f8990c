"""Masks that come through CVAT's "Convert masks to polygons" as the polygons that we mean.

The browser grows each mask by a 2 x 2 kernel, keeps its longest outer contour, and simplifies that. So a second
island is lost, a hole is filled, and a sliver collapses to a line and vanishes.
"""

import cv2
import numpy as np
import shapely

from splitgcn.geometry.outline import Part
from splitgcn.geometry.prompt import Prompt
from splitgcn.geometry.raster import Patch, rasterise

TOLERANCE = 10 / 7  # pixels, of the browser's simplification at its default setting
SIZEABLE_HOLE = 0.01, 25  # a hole is opened if it is clicked, or has this share of its part and this many pixels
CLEARANCE = 1.5  # a slit ends this far into open space, since the browser closes any narrower crack
MARGIN = 3  # room to thicken a sliver
BLOCK, AROUND = np.ones((2, 2), np.uint8), np.ones((3, 3), np.uint8)


def part_masks(part: Part, prompt: Prompt, shape: tuple[int, ...]) -> list[Patch]:
    """The connected masks that carry one part in a frame of `(height, width)`: nearly always just one."""
    origin = np.maximum(np.floor(part.exterior.min(axis=0)) - MARGIN, 0).astype(int)
    width, height = np.minimum(np.ceil(part.exterior.max(axis=0)) + MARGIN, shape[1::-1]).astype(int) - origin
    rings = [ring - origin for ring in part.rings]
    mask = rasterise(rings, (height, width)).on_frame((height, width)).view(np.uint8)
    inside, outside = prompt.positive - origin, prompt.negative - origin

    islands = _islands(mask)
    if islands != 1:
        _draw_thin_stretches(mask, rings[0])
    if shapely.Polygon(rings[0]).area < 3 * max(width, height):
        mask = _thickened(mask)
    slits, clicked = _slits(rings, inside, outside), _pixels(inside, mask)
    held = mask[clicked]
    if slits:
        lines = cv2.polylines(np.zeros_like(mask), np.floor(slits).astype(np.int32), False, 1, 1, cv2.LINE_4)
        mask &= 1 - cv2.dilate(lines, BLOCK)  # the narrowest cut that the browser's growing leaves open
    mask[clicked], mask[_pixels(outside, mask)] = held, 0

    pieces = [mask]
    if slits or islands != 1:
        count, labels, stats, _ = cv2.connectedComponentsWithStats(mask)
        if count > 2:  # a slit has cut a wall that was open elsewhere; crumbs beside it go
            kept = {*np.flatnonzero(stats[:, cv2.CC_STAT_AREA] > 2), *labels[clicked]} - {0}
            pieces = [(labels == n).view(np.uint8) for n in sorted(kept)]
    return [Patch(piece.view(bool), *origin.tolist()) for piece in pieces if piece.any()]


def _pixels(points: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the points that lie on the mask's grid."""
    columns, rows = points[np.all((points >= 0) & (points < mask.shape[::-1]), axis=1)].astype(int).T
    return rows, columns


def _islands(mask: np.ndarray) -> int:
    contours, hierarchy = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    return int(np.count_nonzero(hierarchy[0, :, 3] < 0)) if contours else 0


def _draw_thin_stretches(mask: np.ndarray, exterior: np.ndarray) -> None:
    """Where the part passes between pixel centres, draw its outline, so that it stays in one piece."""
    points = np.floor(exterior).astype(np.int32).clip(0, np.subtract(mask.shape[::-1], 1)).astype(np.int32)
    line = cv2.polylines(np.zeros_like(mask), [points], True, 1)
    solid = cv2.dilate(cv2.erode(mask, AROUND), AROUND, iterations=2)
    mask |= line & cv2.dilate(line & (1 - solid), AROUND)
    if _islands(mask) != 1:
        count, labels = cv2.connectedComponents(mask)
        near = sum(cv2.dilate((labels == n).view(np.uint8), AROUND, iterations=3) for n in range(1, count))
        mask |= line & (np.asarray(near) > 1)


def _thickened(mask: np.ndarray) -> np.ndarray:
    """The mask, grown a pixel at a time until the browser would make a polygon of it."""
    for anchor in ((1, 1), (0, 0)) * 2:
        contours, _ = cv2.findContours(cv2.dilate(np.pad(mask, 1), BLOCK), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        if any(len(cv2.approxPolyDP(contour, TOLERANCE, True)) >= 3 for contour in contours):
            break
        mask = cv2.dilate(mask, BLOCK, anchor=anchor)
    return mask


def _slits(rings: list[np.ndarray], inside: np.ndarray, outside: np.ndarray) -> list[np.ndarray]:
    """The two ends of each shortest cut that opens a hole to the outside, or to a hole that is open already."""
    exterior, *holes = map(shapely.Polygon, rings)
    closed = []
    for hole in holes:
        core, clicks = hole.buffer(-CLEARANCE), shapely.points(outside[shapely.contains_xy(hole, outside)])
        if len(clicks) or hole.area >= max(SIZEABLE_HOLE[0] * exterior.area, SIZEABLE_HOLE[1]):
            closed += [piece.exterior for piece in shapely.get_parts(core) if not piece.is_empty]
            closed += [click.buffer(0.1, quad_segs=1).exterior for click in clicks if not core.contains(click)]
    if not closed:
        return []
    opened, spared, slits = [exterior.buffer(CLEARANCE, quad_segs=2).exterior], shapely.multipoints(inside), []
    while closed:
        targets = shapely.MultiLineString(opened)
        hole = closed.pop(int(shapely.distance(closed, targets).argmin()))
        line = shapely.shortest_line(hole, targets)
        if shapely.dwithin(line, spared, 3):  # look for a way that runs over no inside click
            ends = shapely.line_interpolate_point(targets, np.linspace(0, 1, 200), normalized=True)
            lines = shapely.shortest_line(hole, ends)
            line = lines[(shapely.length(lines) + 1e6 * shapely.dwithin(lines, spared, 3)).argmin()]
        slits.append(shapely.get_coordinates(line))
        opened.append(hole)
    return slits
