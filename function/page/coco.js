// Outlines as a COCO file. An object is a list of parts, and a part is {exterior, holes} of [x, y] points.

export function toCoco(picture, objects) {
  return {
    info: { description: "Model-labelled by Split-GCN, from a person's boxes and clicks" },
    images: [{ id: 1, file_name: picture.name, width: picture.width, height: picture.height }],
    categories: [{ id: 1, name: "object" }],
    annotations: objects.map((parts, index) => ({
      id: index + 1,
      image_id: 1,
      category_id: 1,
      iscrowd: 0,
      segmentation: parts.map((part) => part.holes.reduce(bridged, part.exterior).flat()),
      bbox: bounds(parts.flatMap((part) => part.exterior)),
      area: parts.reduce((sum, part) => part.holes.reduce((left, hole) => left - area(hole), sum + area(part.exterior)), 0),
    })),
  };
}

/** @type {(a: number[], b: number[]) => number} */
export const distance = ([ax, ay], [bx, by]) => Math.hypot(ax - bx, ay - by);

export function nearest(points, point) {
  return points.reduce((best, other, index) => (distance(other, point) < distance(points[best], point) ? index : best), 0);
}

// COCO's polygons have no holes, so a hole hangs from its ring by a bridge of no width.
function bridged(ring, hole) {
  const at = nearest(ring, hole[0]);
  return [...ring.slice(0, at + 1), ...hole, hole[0], ...ring.slice(at)];
}

function bounds(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return [left, top, Math.max(...xs) - left, Math.max(...ys) - top];
}

function area(ring) {
  return Math.abs(ring.reduce((sum, [x, y], index) => sum + (ring.at(index - 1)[0] * y - x * ring.at(index - 1)[1]) / 2, 0));
}
