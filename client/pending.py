"""Which rectangles of a frame still lack an outline. The task itself is the only record of what was converted."""

from collections.abc import Iterable

import numpy as np
import shapely
from scipy.optimize import linear_sum_assignment
from shapely import affinity

from splitgcn.data.shapes import OUTLINED

from .tasks import Json

SOURCE = "auto"  # of the polygons that we add
LEAST_FIT = 0.5  # an outline is a rectangle's own from this IoU of their boxes
LEAST_OWN_FIT = 0.01  # ours may fill little of the rectangle that it came from


def pending(shapes: list[Json]) -> list[Json]:
    """The rectangles among one frame's shapes that no polygon or mask of their label accounts for.

    One accounts for the rectangles in its group, or else for the one rectangle that it fits best.
    """
    outlined = [shape for shape in shapes if shape["type"] in OUTLINED]
    served = {(shape["group"], shape["label_id"]) for shape in outlined if shape["group"]}
    rectangles = [shape for shape in shapes if shape["type"] == "rectangle"]
    taken = served & {(shape["group"], shape["label_id"]) for shape in rectangles}
    rectangles = [shape for shape in rectangles if (shape["group"], shape["label_id"]) not in served]
    objects: dict[object, list[Json]] = {}
    for index, shape in enumerate(outlined):
        if (key := (shape["group"], shape["label_id"])) not in taken:
            objects.setdefault(key if shape["group"] else index, []).append(shape)

    boxes = np.array([footprint(shape).envelope for shape in rectangles], object)[:, None]
    bounds = np.array([bounds_of(parts) for parts in objects.values()], object)
    fit = shapely.area(shapely.intersection(boxes, bounds))
    fit = fit / (shapely.area(boxes) + shapely.area(bounds) - fit).clip(1e-9)
    firsts = [parts[0] for parts in objects.values()]
    fit *= np.equal.outer([shape["label_id"] for shape in rectangles], [shape["label_id"] for shape in firsts])
    fit *= fit >= np.array([LEAST_OWN_FIT if shape["source"] == SOURCE else LEAST_FIT for shape in firsts])
    done = {row for row, column in zip(*linear_sum_assignment(fit + (fit > 0), True), strict=True) if fit[row, column]}
    return [shape for row, shape in enumerate(rectangles) if row not in done]


def footprint(rectangle: Json) -> shapely.Polygon:
    """CVAT turns a rectangle clockwise about its centre."""
    return affinity.rotate(shapely.box(*rectangle["points"]), rectangle["rotation"])


def bounds_of(parts: Iterable[Json]) -> shapely.Polygon:
    corners: list[np.ndarray] = []
    for shape in parts:
        points = np.reshape(shape["points"][-4:] if shape["type"] == "mask" else shape["points"], (-1, 2))
        corners += [points, 2 * points[:1] - points[1:]] if shape["type"] == "ellipse" else [points]
    return shapely.box(*np.vstack(corners).min(axis=0), *np.vstack(corners).max(axis=0))
