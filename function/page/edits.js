// An object is {steps, parts, asIs}, and never changes. A step is {kind: "box" | "inside" | "outside" | "drag", from, to}.
// Its box and clicks are sent together, as CVAT sends them. After a drag, or many clicks, it is taken `asIs`: the
// outline as it stands is sent with the newest step alone, so that no step undoes an earlier one or waits on it.

import { distance } from "./coco.js";

const REPLAYED = 12; // steps
const PINS = 1000; // the most that a request may have

export const START = document.documentElement.dataset.start; // "any", "box" or "extremes"
export const EMPTY = { steps: [], parts: [], asIs: false };

const of = (steps, kind) => steps.filter((step) => step.kind === kind);
const ends = (steps, kind) => of(steps, kind).map((step) => step.to);
const samePixel = (a, b) => !distance(a.map(Math.floor), b.map(Math.floor));

// Whether the steps say which object is meant.
export function started(steps) {
  if (START === "extremes") return of(steps, "inside").length >= 4;
  return of(steps, "box").length > 0 || (START === "any" && of(steps, "inside").length > 0);
}

// The object's steps with one more, and the request that gives its new parts, or null while none can.
export function edit(object, step) {
  const isClick = ({ kind }) => kind === "inside" || kind === "outside";
  const replaced = (earlier) => started(object.steps) && isClick(step) && isClick(earlier) && samePixel(earlier.to, step.to);
  const extreme = (index) => START === "extremes" && index < 4;
  const steps = [...object.steps.filter((earlier, index) => extreme(index) || !replaced(earlier)), step];
  const asIs = object.parts.length > 0 && (object.asIs || step.kind === "drag" || steps.length > REPLAYED);
  const sent = asIs ? [step] : steps;
  const request = {
    obj_bbox: of(sent, "box").flatMap(({ from, to }) => [from, to]),
    pos_points: ends(sent, "inside"),
    neg_points: ends(sent, "outside"),
    ...(asIs && {
      polygons: object.parts,
      pins: ends(object.steps, "drag").slice(-PINS),
      drags: of(sent, "drag").map(({ from, to }) => ({ from, to })),
    }),
  };
  return { steps, asIs, request: started(steps) ? request : null };
}
