// The page's state is a list of steps. Each change sends the current object's steps to the handler that CVAT calls.

import { distance, nearest, toCoco } from "./coco.js";

const COLOURS = ["#ff4081", "#00e5ff", "#ffd600", "#76ff03", "#d500f9", "#ff9100"];
const GRAB = 7; // screen pixels from a vertex
const STILL = 4; // screen pixels that a click may move
const LOSSLESS_PIXELS = 4e6; // a larger picture travels as JPEG, since it goes with every request

const $ = (id) => document.getElementById(id);
const extremes = document.documentElement.dataset.start === "extremes";

let picture = null; // {name, width, height, base64}
let finished = []; // {steps, parts}
let steps = []; // {kind: "box" | "inside" | "outside" | "drag", from, to}
let parts = [];
let press = null; // {kind, from, screen}
let asking = false;

const of = (kind) => steps.filter((step) => step.kind === kind);
const complete = () => (extremes ? of("inside").length >= 4 : of("box").length > 0);
const rings = (part) => [part.exterior, ...part.holes];

async function open(file) {
  if (!file) return;
  let bitmap;
  try {
    bitmap = await createImageBitmap(file);
  } catch {
    return complain(`${file.name} is not a picture that this browser can read.`);
  }
  if ((finished.length || parts.length) && !confirm("Discard the outlines on this picture?")) return;
  // The canvas turns the picture upright, so the network sees what the page shows.
  const { width, height } = bitmap;
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d", { alpha: false });
  context.fillStyle = "#fff";
  context.fillRect(0, 0, width, height);
  context.drawImage(bitmap, 0, 0);
  const url = canvas.toDataURL(width * height > LOSSLESS_PIXELS ? "image/jpeg" : "image/png", 0.95);
  picture = { name: file.name, width, height, base64: url.split(",")[1] };
  $("stage").setAttribute("viewBox", `0 0 ${width} ${height}`);
  set($("picture"), { href: url, width, height });
  finished = [];
  change([]);
}

function change(newSteps) {
  steps = newSteps;
  if (!complete()) parts = [];
  complain("");
  if (complete() && !asking) ask();
  draw();
}

// One request is in flight at a time. Steps made meanwhile go together in the next.
async function ask() {
  const asked = steps;
  const started = performance.now();
  asking = true;
  const answer = await post({
    image: picture.base64,
    obj_bbox: of("box").flatMap((step) => [step.from, step.to]),
    pos_points: of("inside").map((step) => step.to),
    neg_points: of("outside").map((step) => step.to),
    drags: of("drag").map(({ from, to }) => ({ from, to })),
  });
  asking = false;
  if (asked !== steps) return change(steps);
  if (answer.error) {
    steps = steps.slice(0, -1);
    complain(answer.error);
  } else {
    parts = answer.polygons;
    $("time").textContent = `${parts.length} part${parts.length === 1 ? "" : "s"} in ${Math.round(performance.now() - started)} ms`;
  }
  draw();
}

async function post(request) {
  try {
    const response = await fetch(".", { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(request) });
    return await response.json();
  } catch {
    return { error: "The server did not answer. Is splitgcn serve still running?" };
  }
}

function undo() {
  if (steps.length) return change(steps.slice(0, -1));
  if (!finished.length) return;
  ({ steps, parts } = finished.pop());
  draw();
}

function next() {
  if (asking || !parts.length) return;
  finished.push({ steps, parts });
  change([]);
}

function download() {
  const objects = [...finished.map((object) => object.parts), parts].filter((found) => found.length);
  const href = URL.createObjectURL(new Blob([JSON.stringify(toCoco(picture, objects))], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: `${picture.name.replace(/\.[^.]*$/, "")}.coco.json` }).click();
}

function place(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform($("stage").getScreenCTM().inverse());
  return [Math.min(Math.max(x, 0), picture.width), Math.min(Math.max(y, 0), picture.height)];
}

function vertexNear(point) {
  const vertices = parts.flatMap(rings).flat();
  const vertex = vertices[nearest(vertices, point)];
  return vertex && distance(vertex, point) * $("stage").getScreenCTM().a < GRAB ? vertex : null;
}

// The step that the pointer would make if it were let go now, or null.
function gesture(event) {
  const to = place(event);
  if (distance(press.screen, [event.clientX, event.clientY]) >= STILL) return press.kind && { kind: press.kind, from: press.from, to };
  if (complete()) return { kind: press.button === 0 ? "inside" : "outside", to };
  return extremes && press.button === 0 ? { kind: "inside", to } : null;
}

$("stage").onpointerdown = (event) => {
  if (!picture || event.button === 1) return;
  const vertex = vertexNear(place(event));
  const kind = event.button !== 0 ? null : vertex ? "drag" : extremes || complete() ? null : "box";
  press = { kind, from: vertex ?? place(event), button: event.button, screen: [event.clientX, event.clientY] };
  $("stage").setPointerCapture(event.pointerId);
};
$("stage").onpointermove = (event) => {
  if (!picture) return;
  $("stage").style.cursor = press?.kind === "drag" || vertexNear(place(event)) ? "grab" : "";
  const step = press && gesture(event);
  const pull = step?.kind === "drag" ? [path("pull", `M${step.from}L${step.to}`)] : [];
  $("gesture").replaceChildren(...pull, ...(step?.from ? mark(step) : []));
};
$("stage").onpointerup = $("stage").onpointercancel = (event) => {
  const step = press && event.type === "pointerup" && gesture(event);
  press = null;
  $("gesture").replaceChildren();
  if (step) change([...steps, step]);
};

function draw() {
  const painted = (found) => found.map((part, index) => {
    const colour = COLOURS[index % COLOURS.length];
    return set(path("part", rings(part).map((ring) => `M${ring.join("L")}Z`).join("")), { fill: colour, stroke: colour });
  });
  const vertices = parts.map((part, index) => set(dots("vertices", rings(part).flat()), { stroke: COLOURS[index % COLOURS.length] }));
  $("finished").replaceChildren(...finished.flatMap((object) => painted(object.parts)));
  $("outline").replaceChildren(...painted(parts), ...vertices);
  $("marks").replaceChildren(...steps.flatMap(mark));
  $("stage").setAttribute("aria-busy", asking);
  $("undo").disabled = !steps.length && !finished.length;
  $("next").disabled = asking || !parts.length;
  $("download").disabled = asking || (!parts.length && !finished.length);
  $("hint").textContent = hint();
}

function hint() {
  if (!picture) return "Drop a picture here. It goes to this server only.";
  if (complete()) return "Left-click what is missing, right-click what is too much, or drag a vertex.";
  return extremes ? "Click the object's top, bottom, left and right." : "Drag a box around the whole object.";
}

function mark({ kind, from, to }) {
  if (kind === "box") return [path("box", `M${from}H${to[0]}V${to[1]}H${from[0]}Z`)];
  return [dots("halo", [to]), dots(kind, [to])];
}

const dots = (kind, points) => path(kind, points.map((point) => `M${point}h0`).join(""));
const path = (kind, d) => set(document.createElementNS("http://www.w3.org/2000/svg", "path"), { class: kind, d });

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function complain(text) {
  Object.assign($("error"), { textContent: text, hidden: !text });
}

$("open").onclick = () => $("file").click();
$("file").onchange = () => open($("file").files[0]).then(() => ($("file").value = ""));
$("undo").onclick = undo;
$("next").onclick = next;
$("download").onclick = download;
$("stage").oncontextmenu = document.ondragover = (event) => event.preventDefault();
$("stage").onpointerenter = () => document.activeElement.blur(); // so that Enter means the next object
document.ondrop = (event) => {
  event.preventDefault();
  open(event.dataTransfer.files[0]);
};
document.onkeydown = (event) => {
  if (event.key === "z" && (event.ctrlKey || event.metaKey)) undo();
  if (event.key === "Enter" && event.target === document.body) next();
};
draw();
