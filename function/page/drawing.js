// Objects and steps as SVG elements.

const COLOURS = ["#ff4081", "#00e5ff", "#ffd600", "#76ff03", "#d500f9", "#ff9100"];
const finished = new WeakMap(); // each object's elements, so that a hundred objects cost no more than one

export const rings = (part) => [part.exterior, ...part.holes];

export function fills(parts) {
  return parts.map((part, index) => {
    const colour = COLOURS[index % COLOURS.length];
    return element("path", { class: "part", d: rings(part).map((ring) => `M${ring.join("L")}Z`).join(""), fill: colour, stroke: colour });
  });
}

export function vertices(parts) {
  return parts.map((part, index) => dots("vertices", rings(part).flat(), { stroke: COLOURS[index % COLOURS.length] }));
}

// Make `layer` show these objects, touching only those that came or went.
export function showFinished(layer, objects) {
  for (const object of objects.filter((object) => !finished.has(object))) {
    finished.set(object, element("g", {}));
    finished.get(object).append(...fills(object.parts));
  }
  const wanted = new Set(objects.map((object) => finished.get(object)));
  for (const group of [...layer.children]) if (!wanted.delete(group)) group.remove();
  layer.append(...wanted);
}

export function mark({ kind, from, to }) {
  if (kind === "box") return [element("path", { class: "box", d: `M${from}H${to[0]}V${to[1]}H${from[0]}Z` })];
  return [dots("halo", [to]), dots(kind, [to])];
}

export const pull = ({ from, to }) => element("path", { class: "pull", d: `M${from}L${to}` });

const dots = (kind, points, more) => element("path", { class: kind, d: points.map((point) => `M${point}h0`).join(""), ...more });

function element(name, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return made;
}
