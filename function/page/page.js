// The page. Its work is {objects, current}, which never changes: each action makes a new one, and undo goes back to the last.
// Actions wait their turn in a queue, so each applies to what the one before it left.

import { distance, nearest, toCoco } from "./coco.js";
import { fills, mark, pull, rings, showFinished, vertices } from "./drawing.js";
import { EMPTY, START, edit, started } from "./edits.js";
import { Viewport } from "./viewport.js";

const GRAB = { mouse: 7, touch: 16 }; // screen pixels from a vertex
const STILL = { drag: 4, box: 14 }; // screen pixels that a click may slip, on a vertex and elsewhere
const PATIENCE = 60_000; // milliseconds for an answer
const BLANK = { objects: [EMPTY], current: 0 };

/** @type {(id: string) => any} */
const $ = (id) => document.getElementById(id);
const viewport = new Viewport($("stage"), $("picture"));

let picture = null; // {name, width, height, base64}
let work = BLANK;
let saved = BLANK; // the work as it was last downloaded
let past = [];
let future = [];
let queue = []; // steps, and functions from the work to the next work
let running = null; // the AbortController of the queue's first action
let press = null; // {kind, from, screen, removes}
const pointers = new Map(); // where each pressed pointer is on the screen

const object = () => work.objects[work.current];
const outlines = ({ objects }) => objects.map(({ parts }) => parts).filter((parts) => parts.length);
const unsaved = () => outlines(work).some((parts) => !outlines(saved).includes(parts));

async function open(file) {
  if (!file) return;
  try {
    const blob = await (await post("picture", file)).blob();
    if (unsaved() && !confirm("Discard the outlines on this picture?")) return;
    const url = await new Promise((done) => Object.assign(new FileReader(), { onload: (event) => done(event.target.result) }).readAsDataURL(blob));
    cancel(queue.length);
    [picture, work, saved, past, future] = [null, BLANK, BLANK, [], []];
    Object.assign($("picture"), { src: url, hidden: false });
    await $("picture").decode();
    picture = { name: file.name, width: $("picture").naturalWidth, height: $("picture").naturalHeight, base64: url.split(",")[1] };
    viewport.fit();
    complain("");
  } catch (error) {
    complain(`${file.name}: ${error.message}`);
  }
  draw();
}

async function post(path, body, signal) {
  const signals = [AbortSignal.timeout(PATIENCE), ...(signal ? [signal] : [])];
  const response = await fetch(path, { method: "POST", body, signal: AbortSignal.any(signals) }).catch(() => null);
  if (!response) throw new Error("The server did not answer. Is splitgcn serve still running?");
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? "The server failed. Its log says why.");
  return response;
}

async function enqueue(action) {
  queue.push(action);
  complain("");
  while (queue.length && !running) {
    const { signal } = (running = new AbortController());
    draw();
    try {
      const next = typeof queue[0] === "function" ? queue[0](work) : await afterStep(queue[0], signal);
      if (!signal.aborted && next !== work) [work, past, future] = [next, [...past, work], []];
      if (!signal.aborted) queue.shift();
    } catch (error) {
      if (!signal.aborted) {
        queue = []; // what was to follow had this step in mind
        complain(error.message);
      }
    }
    running = null;
  }
  draw();
}

// Take back the last few actions that have not been done yet.
function cancel(count) {
  queue = queue.slice(0, queue.length - count);
  if (!queue.length) running?.abort();
}

async function afterStep(step, signal) {
  const before = step.kind === "box" && object().steps.length ? withNewObject(work) : work;
  const { steps, asIs, request } = edit(before.objects[before.current], step);
  let parts = [];
  if (request) {
    const asked = performance.now();
    parts = (await (await post(".", JSON.stringify({ image: picture.base64, ...request }), signal)).json()).polygons;
    $("time").textContent = `${parts.length} part${parts.length === 1 ? "" : "s"} in ${Math.round(performance.now() - asked)} ms`;
  }
  return { ...before, objects: before.objects.with(before.current, { steps, parts, asIs }) };
}

// Objects without an outline are dropped on leaving them.
function withNewObject({ objects }) {
  const kept = objects.filter(({ parts }) => parts.length);
  return { objects: [...kept, EMPTY], current: kept.length };
}

function undo() {
  if (queue.length) cancel(1);
  else if (past.length) [future, work] = [[...future, work], past.pop()];
  complain("");
  draw();
}

function redo() {
  if (!queue.length && future.length) [past, work] = [[...past, work], future.pop()];
  draw();
}

function download() {
  const href = URL.createObjectURL(new Blob([JSON.stringify(toCoco(picture, outlines(work)))], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: `${picture.name.replace(/\.[^.]*$/, "")}.coco.json` }).click();
  saved = work;
}

const screenPoint = (event) => [event.clientX, event.clientY];

function place(screen) {
  const [x, y] = viewport.place(screen);
  return [Math.min(Math.max(x, 0), picture.width), Math.min(Math.max(y, 0), picture.height)];
}

function vertexNear(event) {
  const [point, all] = [place(screenPoint(event)), object().parts.flatMap(rings).flat()];
  const vertex = all[nearest(all, point)];
  return vertex && distance(vertex, point) * viewport.scale < (GRAB[event.pointerType] ?? GRAB.mouse) ? vertex : null;
}

// The step that the pointer would make if it were let go now, or null.
/** @returns {any} */
function gesture(event) {
  if (press.kind && distance(press.screen, screenPoint(event)) >= STILL[press.kind]) {
    return { kind: press.kind, from: press.from, to: place(screenPoint(event)) };
  }
  const click = { kind: press.removes ? "outside" : "inside", to: place(press.screen) };
  const waiting = queue.filter((action) => action.kind);
  return started([...object().steps, ...waiting]) || (START !== "box" && !press.removes) ? click : null;
}

$("stage").onpointerdown = (event) => {
  if (!picture) return;
  pointers.set(event.pointerId, screenPoint(event));
  $("stage").setPointerCapture(event.pointerId);
  const vertex = vertexNear(event);
  const kind = event.button !== 0 ? null : vertex ? "drag" : START === "extremes" ? null : "box";
  const removes = event.button !== 0 || $("remove").ariaPressed === "true";
  const pans = pointers.size > 1 || event.button === 1 || event.shiftKey;
  press = pans ? null : { kind, from: vertex ?? place(screenPoint(event)), screen: screenPoint(event), removes };
};
$("stage").onpointermove = (event) => {
  if (!picture) return;
  const [from, to] = [pointers.get(event.pointerId), screenPoint(event)];
  if (from && !press) {
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1]; // the second finger of a pinch
    const middle = (point) => (other ? point.map((value, axis) => (value + other[axis]) / 2) : point);
    viewport.move(middle(from), middle(to), other ? distance(to, other) / (distance(from, other) || 1) : 1);
  }
  if (from) pointers.set(event.pointerId, to);
  $("stage").style.cursor = press?.kind === "drag" || vertexNear(event) ? "grab" : "";
  const step = press && gesture(event);
  $("gesture").replaceChildren(...(step?.kind === "drag" ? [pull(step)] : []), ...(step?.from ? mark(step) : []));
};
$("stage").onpointerup = $("stage").onpointercancel = (event) => {
  const step = press && event.type === "pointerup" && gesture(event);
  press = null;
  pointers.delete(event.pointerId);
  $("gesture").replaceChildren();
  if (step) enqueue(step);
};
$("stage").onwheel = (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  if (picture) viewport.move(screenPoint(event), screenPoint(event), 2 ** (-pixels / 300));
};

function draw() {
  const { steps, parts } = object();
  showFinished($("finished"), work.objects.filter((_, index) => index !== work.current));
  $("outline").replaceChildren(...fills(parts), ...vertices(parts));
  $("marks").replaceChildren(...[...steps, ...queue.filter((action) => action.kind)].flatMap(mark));
  $("objects").replaceChildren(...work.objects.map((_, index) => new Option(`Object ${index + 1}`, String(index), false, index === work.current)));
  $("stage").setAttribute("aria-busy", queue.length > 0);
  $("undo").disabled = !past.length && !queue.length;
  $("redo").disabled = !future.length || queue.length > 0;
  $("next").disabled = !parts.length && !queue.length;
  $("download").disabled = !outlines(work).length;
  $("hint").textContent = hint();
}

function hint() {
  if (!picture) return "Drop a picture here. It goes to this server only.";
  if (started(object().steps)) return "Left-click what is missing, right-click what is too much, or drag a vertex.";
  if (START === "extremes") return "Click the object's top, bottom, left and right.";
  return START === "any" ? "Drag a box around the whole object, or click it." : "Drag a box around the whole object.";
}

function complain(text) {
  Object.assign($("error"), { textContent: text, hidden: !text });
}

const next = () => enqueue((now) => (now.objects[now.current].parts.length ? withNewObject(now) : now));

$("open").onclick = () => $("file").click();
$("file").onchange = () => open($("file").files[0]).then(() => ($("file").value = ""));
$("undo").onclick = undo;
$("redo").onclick = redo;
$("remove").onclick = () => ($("remove").ariaPressed = $("remove").ariaPressed !== "true");
$("fit").onclick = () => viewport.fit();
$("objects").onchange = ({ target: { selectedIndex } }) => enqueue((now) => ({ ...now, current: Math.min(selectedIndex, now.objects.length - 1) }));
$("next").onclick = next;
$("download").onclick = download;
$("stage").oncontextmenu = document.ondragover = (event) => event.preventDefault();
$("stage").onpointerenter = () => /** @type {HTMLElement} */ (document.activeElement).blur(); // so that Enter means the next object
document.ondrop = (event) => {
  event.preventDefault();
  open(event.dataTransfer.files[0]);
};
document.onkeydown = (event) => {
  const [key, command] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
  if (command && (key === "y" || key === "z")) {
    event.preventDefault();
    (key === "z" && !event.shiftKey ? undo : redo)();
  }
  if (key === "enter" && event.target === document.body) next();
};
window.onbeforeunload = (event) => {
  if (unsaved()) event.preventDefault();
};
draw();
