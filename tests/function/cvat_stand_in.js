// As much of CVAT's page as the plugin touches, behaving as CVAT 2.73's does.

const plugins = [];

/** A method of the API, which plugins can hook by its path. */
function hooked(path, implementation) {
  return async function (...args) {
    const hooks = plugins.map((plugin) => path.split(".").reduce((item, key) => item?.[key], plugin.cvat) ?? {});
    let instead;
    for (const { enter } of hooks) instead = (await enter?.call(this, {}, ...args)) ?? instead;
    let result = instead ? instead.preventMethodCallWithReturn : await implementation.apply(this, args);
    for (const { leave } of hooks) if (leave) result = await leave.call(this, {}, result, ...args);
    return result;
  };
}

let shapes = [];
let tracks = [];
let nextID = 1;
const history = [];

function change(name, nextShapes, nextTracks = tracks) {
  history.push({ name, shapes, tracks });
  [shapes, tracks] = [nextShapes, nextTracks].map((items) => items.map((item) => ({ ...item, clientID: item.clientID ?? nextID++ })));
}

class ObjectState {
  constructor(fields) {
    Object.assign(this, fields);
  }

  async export() {
    return shapes.find(({ clientID }) => clientID === this.clientID);
  }
}
const stateOf = (shape) => new ObjectState({ ...shape, outside: Boolean(shape.outside), objectType: shape.shapes ? "track" : "shape", shapeType: shape.type });
const trackStateOf = (track, frame) => stateOf({ ...track, outside: true, ...track.shapes.findLast((key) => key.frame <= frame) });
ObjectState.prototype.save = hooked("classes.ObjectState.prototype.save", function () {
  change("points", shapes.map((shape) => (shape.clientID === this.clientID ? { ...shape, points: this.points } : shape)));
  return new ObjectState(this);
});

class Job {}
Job.prototype.annotations = {
  put: hooked("classes.Job.prototype.annotations.put", (states) => {
    const made = states.map(({ shapeType, points, frame, label }) => ({ type: shapeType, points, frame, label_id: label.id, group: 0 }));
    change("put", [...shapes, ...made]);
  }),
  async commit(created, deleted) {
    const after = (items, kind) => [...items.filter((item) => !deleted[kind]?.some(({ clientID }) => clientID === item.clientID)), ...(created[kind] ?? [])];
    if ([created, deleted].flatMap(Object.values).flat().length) change("commit", after(shapes, "shapes"), after(tracks, "tracks"));
  },
  export: async () => ({ shapes, tracks, tags: [{ group: 4 }] }),
  get: async (frame) => [...shapes.filter((shape) => shape.frame === frame).map(stateOf), ...tracks.map((track) => trackStateOf(track, frame))],
};
Job.prototype.frames = {
  frameNumbers: async () => [...Array(9).keys()],
  get: async (frame) => ({ deleted: frame === window.deletedFrame }),
};
Job.prototype.actions = {
  get: async () => ({ undo: history.map(({ name }) => name) }),
  undo: async () => ({ shapes, tracks } = history.pop()),
};
const job = Object.assign(new Job(), { id: 1, taskId: 1 });
job.annotations = Object.fromEntries(Object.entries(job.annotations).map(([name, method]) => [name, method.bind(job)]));

async function request(url, { data }) {
  const reply = await fetch(url, { method: "POST", body: JSON.stringify(data) });
  if (!reply.ok) throw Object.assign(new Error(await reply.text()), { code: reply.status });
  return { data: await reply.json() };
}

const actions = [];
const core = {
  config: { backendAPI: "/api" },
  server: { request },
  plugins: { register: (plugin) => plugins.push(plugin) },
  actions: { register: (action) => actions.push(action) },
  classes: { Job, ObjectState, BaseShapesAction: class {}, BaseCollectionAction: class {} },
  lambda: { call: hooked("lambda.call", async (_task, model, data) => (await request(`/api/lambda/functions/${model.id}`, { data })).data) },
  opencv: { createOpenCVInterface: () => ({ utils: { thresholdFromAccuracy: (accuracy) => (13 - accuracy) / 3 } }) },
};

const model = (id, description) => ({ id, name: id, description, params: { canvas: { minPosVertices: 0 } } });
const extras = [];
const state = {
  models: { interactors: [model("sam", "Another tool"), model("splitgcn", window.description)] },
  settings: { workspace: { defaultApproxPolyAccuracy: 9 } },
  plugins: { components: { aiTools: { interactors: { extras } } } },
  annotation: {
    job: { instance: job, labels: ["any", "mask", "polygon"].map((type, id) => ({ id, type })) },
    drawing: { activeLabelID: 0 },
    player: { frame: { number: 0 } },
    canvas: { instance: { mode: () => "idle" } },
    annotations: { saving: { uploading: false } },
  },
};
const emit = (name, detail) => document.getElementById("cvat_canvas_wrapper").dispatchEvent(new CustomEvent(name, { detail }));
let preview = [];

/** What a test does in the annotator's place. */
window.cvat = {
  core,
  state,
  job,
  shapes: () => shapes,
  history: () => history.map(({ name }) => name),
  tracks: () => tracks,
  given: (...given) => (change("given", ...given), history.pop()),
  setTools: (tools) => extras.forEach(({ shouldBeRendered }) => shouldBeRendered({}, tools)),

  load() {
    const listeners = [];
    const store = { getState: () => state, subscribe: (listener) => listeners.push(listener) };
    const actionCreators = { changeFrameAsync: () => () => {}, addUIComponent: (_path, _component, data) => () => extras.push(data) };
    window.cvatUI = { registerComponent: (build) => build({ core, store, actionCreators, dispatch: (action) => action() }) };
    document.dispatchEvent(new CustomEvent("plugins.ready"));
    listeners.forEach((listener) => listener());
  },

  async interact(prompt, id = "splitgcn") {
    const chosen = state.models.interactors.find((interactor) => interactor.id === id);
    preview = (await core.lambda.call(1, chosen, { frame: 0, pos_points: [], neg_points: [], ...prompt })).shapes;
    return preview;
  },

  cancel: () => emit("canvas.canceled"),

  done() {
    const label = state.annotation.job.labels[state.annotation.drawing.activeLabelID];
    const shared = { objectType: "shape", shapeType: "mask", frame: 0, label, zOrder: 3, source: "semi-auto" };
    emit("canvas.interacted", { finished: true });
    const put = job.annotations.put(preview.map(({ points }) => new ObjectState({ ...shared, points })));
    emit("canvas.canceled");
    return put;
  },

  async drag(vertex, to, ctrlKey = false) {
    const edited = stateOf(shapes[0]);
    window.dispatchEvent(new MouseEvent("mouseup", { ctrlKey }));
    emit("canvas.edited", { state: edited });
    edited.points = edited.points.toSpliced(2 * vertex, 2, ...to);
    await edited.save();
  },

  async act(name, { only, frame = 0, parameters = {}, cancelAfter = Infinity } = {}) {
    const action = actions.find((registered) => registered.name.includes(name));
    const progress = [];
    await action.init(job, parameters);
    const frameData = { number: frame };
    const collection = action.applyFilter({ collection: { shapes: only === undefined ? shapes : [shapes[only]], tracks }, frameData });
    const onProgress = (_message, percent) => progress.push(percent);
    const { created, deleted } = await action.run({ collection, frameData, onProgress, cancelled: () => progress.length > cancelAfter });
    await job.annotations.commit(created, deleted);
    await action.destroy();
    return progress;
  },
};
