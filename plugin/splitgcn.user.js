// ==UserScript==
// @name         Split-GCN for CVAT
// @description  Exact, grouped polygons from Split-GCN, drags that move their neighbours, fitting and tracking
// @match        http://localhost:8080/*
// @grant        none
// ==/UserScript==

// It hooks CVAT's own API in the page, and calls CVAT's server alone. All geometry is the function's work:
// function/plugin.py is the other end. This is one file with no imports, so that it also installs as a userscript.

(() => {
  "use strict";

  /**
   * @typedef {{core: any, store: any, dispatch: any, actionCreators: any}} Cvat What CVAT hands to a plugin.
   * @typedef {{type: string, points: number[], preview?: boolean}} Geometry A shape as the function sends it.
   * @typedef {Record<string, any>} Shape A shape as CVAT exports it.
   * @typedef {{model: any, job: any, frame: number, prompt?: object, options: Record<string, any>}} Question
   */

  const NAME = "Split-GCN";
  const PROTOCOL = 1;

  // The function

  /** @type {Record<number, string>} CVAT passes on nothing but the status of a call that failed. */
  const CAUSES = {
    0: "CVAT's server cannot be reached",
    401: "you are signed out",
    403: "you may not use AI tools in this job",
    404: "the function has been removed. Reload the page",
    408: "the function took too long, and was restarted",
    500: "the function failed. Its log says why",
    502: "CVAT's server is not running",
    503: "the function is stopped, busy or out of CVAT's reach. An administrator can run: splitgcn doctor",
    504: "the function did not answer in time",
  };

  /** The function cannot use this prompt or this frame. It may well answer the next. */
  class Refusal extends Error {}

  /** This CVAT does not pass the plugin's requests on, or the function speaks another protocol. */
  class Unsupported extends Error {}

  /** @param {Cvat} cvat @param {Question} question @returns {Promise<{shapes: Geometry[], track?: string}>} */
  async function ask({ core }, { model, job, frame, prompt, options }) {
    const url = `${core.config.backendAPI}/lambda/functions/${encodeURIComponent(model.id)}`;
    const where = { task: job.taskId, job: job.id, frame };
    const data = { pos_points: [], neg_points: [], ...prompt, ...where, text_prompts: { splitgcn: options } };
    const { data: reply } = await core.server.request(url, { method: "POST", data }).catch((/** @type {any} */ error) => {
      if (error.code === 400) throw new Unsupported(`CVAT refused the request: ${error.message}`);
      throw new Error(CAUSES[error.code] ?? error.message);
    });
    if (reply?.splitgcn !== PROTOCOL) throw new Unsupported("the function does not understand this plugin");
    if (reply.error) throw new Refusal(reply.error);
    return reply;
  }

  /** Tuned and DELSE functions have the same description. @param {any} model */
  const isOurs = (model) => String(model?.description).startsWith(`${NAME}: `);

  /** This project's functions, with the one that was used last in front. @param {Cvat} cvat @returns {any[]} */
  function functions({ store }) {
    const last = localStorage.getItem("splitgcn.function") ?? "splitgcn";
    /** @type {any[]} */
    const ours = store.getState().models.interactors.filter(isOurs);
    return ours.sort((a, b) => Number(b.id === last) - Number(a.id === last));
  }

  /** A step of CVAT's accuracy slider, in pixels. The default is the user's setting. @param {Cvat} cvat */
  function tolerance({ core, store }, accuracy = store.getState().settings.workspace.defaultApproxPolyAccuracy) {
    return core.opencv?.createOpenCVInterface({}).utils?.thresholdFromAccuracy?.(accuracy) ?? 1.43;
  }

  /** @param {number[]} flat */
  const pairs = (flat) => Array.from({ length: flat.length / 2 }, (_, index) => flat.slice(2 * index, 2 * index + 2));

  // CVAT

  /** @param {Cvat} cvat */
  const annotation = ({ store }) => store.getState().annotation;

  /** @param {Cvat} cvat */
  const redraw = (cvat) => cvat.dispatch(cvat.actionCreators.changeFrameAsync(annotation(cvat).player.frame.number, false, undefined, true));

  /** `hooks` mirrors the tree of CVAT's API. @param {Cvat} cvat @param {string} description @param {object} hooks */
  const hook = ({ core }, description, hooks) => core.plugins.register({ name: NAME, description, cvat: hooks });

  /** The highest group in a job. @param {any} job @returns {Promise<number>} */
  async function lastGroup(job) {
    const { shapes, tracks, tags } = await job.annotations.export();
    return [...shapes, ...tracks, ...tags].reduce((last, { group }) => Math.max(last, group ?? 0), 0);
  }

  /** @param {string} tag @param {string} id @param {string} place */
  function panel(tag, id, place) {
    const element = Object.assign(document.createElement(tag), { id });
    element.style.cssText = `${place}; padding: 4px 10px; border-radius: 4px; background: white; box-shadow: 0 1px 4px #0006`;
    return element;
  }

  /** @param {string} text */
  function notify(text) {
    document.getElementById("splitgcn-notice")?.remove();
    const notice = panel("div", "splitgcn-notice", "position: fixed; z-index: 9999; right: 24px; bottom: 24px; max-width: 400px");
    Object.assign(notice, { role: "alert", textContent: `${NAME}: ${text}.`, onclick: () => notice.remove() });
    document.body.append(notice);
    setTimeout(() => notice.remove(), 15_000);
  }

  /** @param {unknown} error */
  const causeOf = (error) => (error instanceof Error ? error.message : String(error));

  // Done saves the function's own shapes

  /** @param {Cvat} cvat */
  function saveExactShapes(cvat) {
    const { core, dispatch, actionCreators } = cvat;
    /** @typedef {{question: Question, shapes: Geometry[]}} Answer */
    /** @type {{answer?: Answer}} One object's box and clicks. A late answer lands in a session that is over. */
    let session = {};
    /** @type {Answer | undefined} */
    let finished;
    /** @type {{approxPolyAccuracy?: number, convertMasksToPolygons?: boolean}} The state of CVAT's AI tools. */
    let tools = {};

    /** @param {unknown} _plugin @param {number} _task @param {any} model @param {any} prompt */
    async function call(_plugin, _task, model, prompt) {
      if (!isOurs(model)) return undefined;
      const asking = session;
      const { job, drawing } = annotation(cvat);
      const label = job.labels.find((/** @type {any} */ { id }) => id === drawing.activeLabelID);
      const options = {
        output: { mask: "mask", polygon: "polygons" }[String(label?.type)],
        preview: tools.convertMasksToPolygons ? "polygons" : "mask",
        tolerance: tolerance(cvat, tools.approxPolyAccuracy),
      };
      const question = { model, job: job.instance, frame: prompt.frame, prompt, options };
      try {
        const { shapes } = await ask(cvat, question);
        asking.answer = { question, shapes };
        localStorage.setItem("splitgcn.function", model.id);
        return { preventMethodCallWithReturn: { shapes: shapes.filter(({ preview }) => preview) } };
      } catch (error) {
        if (!(error instanceof Unsupported)) {
          const markdown = `${NAME}: ${causeOf(error)}.`.replace(/[^\w\s]|_/g, escaped); // as CVAT shows an error
          throw new Error(markdown, { cause: error });
        }
        asking.answer = undefined;
        return undefined; // CVAT asks by itself
      }
    }

    /** @param {string} mark */
    const escaped = (mark) => (mark <= "~" ? `\\${mark}` : mark);

    /** Moving the slider makes no request, so its last place may be news to the function. @param {Answer} answer */
    async function shapesToSave({ question, shapes }) {
      const options = { ...question.options, preview: undefined, tolerance: tolerance(cvat, tools.approxPolyAccuracy) };
      const shown = shapes.filter(({ preview }) => !preview);
      if (options.tolerance === question.options.tolerance) return shown;
      return ask(cvat, { ...question, options }).then((reply) => reply.shapes, () => shown);
    }

    /** @this {any} The job. @param {unknown} _plugin @param {any[]} states What CVAT traced from the preview. */
    async function put(_plugin, states) {
      const answer = finished;
      finished = undefined;
      if (!answer || !states.length) return undefined;
      const found = await shapesToSave(answer);
      if (!found.length) return undefined;
      const { frame, label, zOrder, source, objectType } = states[0];
      if (found[0].type === "mask") {
        // `put`, unlike `commit`, obeys the setting that removes underlying pixels.
        const mask = { frame, label, zOrder, source, objectType, occluded: false, shapeType: "mask", points: found[0].points };
        return { preventMethodCallWithReturn: await this.annotations.put([new core.classes.ObjectState(mask)]) };
      }
      const group = found.length > 1 ? (await lastGroup(this)) + 1 : 0;
      const shared = { frame, label_id: label.id, z_order: zOrder, source, group, occluded: false, attributes: [] };
      const nothing = { shapes: [], tags: [], tracks: [] };
      await this.annotations.commit({ ...nothing, shapes: found.map((part) => newShape(part, shared)) }, nothing, frame);
      return { preventMethodCallWithReturn: [] };
    }

    // Other tools call `put` too. Only the call that directly follows Done is this session's.
    document.addEventListener("canvas.interacted", (event) => {
      if (!(/** @type {CustomEvent} */ (event).detail.finished)) return;
      [finished, session] = [session.answer, {}];
      setTimeout(() => (finished = undefined));
    }, true);
    document.addEventListener("canvas.canceled", () => (session = {}), true);

    // CVAT shows its tools' state to each plugin that might add a control to them.
    const shouldBeRendered = (/** @type {unknown} */ _props, /** @type {object} */ state) => !(tools = state);
    const watcher = actionCreators.addUIComponent?.("aiTools.interactors.extras", () => null, { shouldBeRendered });
    if (watcher && cvat.store.getState().plugins.components.aiTools?.interactors?.extras) dispatch(watcher);

    const Job = { prototype: { annotations: { put: { enter: put } } } };
    return hook(cvat, "Saves exact, grouped polygons", { lambda: { call: { enter: call } }, classes: { Job } });
  }

  /** @param {Geometry} geometry @param {Shape} like @returns {Shape} */
  function newShape({ type, points }, { frame, label_id, group, z_order, occluded, attributes, source }) {
    return { type, points, frame, label_id, group, z_order, occluded, attributes, source, outside: false, rotation: 0, elements: [] };
  }

  // A dragged vertex moves its neighbours

  const DRAGS_SETTING = "splitgcn.drags";
  const MOST_PINS = 1000;

  /** The choice, in a corner of the canvas of every job that can use the function. @param {Cvat} cvat */
  function showDragChoice(cvat) {
    const choice = panel("label", "splitgcn-drags", "position: absolute; z-index: 100; left: 8px; bottom: 8px");
    const box = Object.assign(document.createElement("input"), { type: "checkbox" });
    box.checked = localStorage.getItem(DRAGS_SETTING) === "on";
    box.onchange = () => {
      localStorage.setItem(DRAGS_SETTING, box.checked ? "on" : "off");
      box.blur(); // CVAT's shortcuts are off while an input has the focus
    };
    choice.title = `${NAME} moves the neighbours of a polygon's vertex that you drag. Hold Ctrl for a plain drag.`;
    choice.append(box, " Drags move neighbours");
    cvat.store.subscribe(() => {
      if (choice.isConnected || !cvat.store.getState().models.interactors.some(isOurs)) return;
      document.getElementById("cvat_canvas_wrapper")?.closest(".cvat-canvas-container")?.append(choice);
    });
    return box;
  }

  /** @param {number[][]} before @param {number[][]} after The one vertex that moved, if that is all that changed. */
  function dragBetween(before, after) {
    if (before.length !== after.length) return undefined;
    const moved = before.flatMap((from, index) => {
      const to = after[index];
      return Math.hypot(to[0] - from[0], to[1] - from[1]) > 0.01 ? [{ from, to }] : [];
    });
    return moved.length === 1 ? moved[0] : undefined;
  }

  /** The plain drag is saved at once. The function's answer takes its place if nothing has happened since. @param {Cvat} cvat */
  function guideDrags(cvat) {
    const choice = showDragChoice(cvat);
    /** @type {WeakMap<object, number[]>} For a state whose vertex has just been dropped: the points that it had. */
    const dropped = new WeakMap();
    /** @type {Map<string, number[][]>} Where each shape's earlier drags ended. Later drags leave those in place. */
    const pins = new Map();
    let plain = false;
    let saves = 0;

    /** @param {any} state As saved, after the plain drag. @param {number[]} before */
    async function follow(state, before) {
      const [model] = functions(cvat);
      const [job, { frame, clientID }, turn] = [annotation(cvat).job.instance, state, saves];
      const drag = dragBetween(pairs(before), pairs(state.points));
      if (!model || !drag) return;
      const key = `${job.id} ${frame} ${clientID}`;
      const earlier = pins.get(key) ?? [];
      pins.set(key, [...earlier, drag.to].slice(-MOST_PINS));
      if (plain || !choice.checked) return;

      const history = JSON.stringify(await job.actions.get());
      const options = { polygons: [{ exterior: pairs(before) }], drags: [drag], pins: earlier, output: "polygons" };
      const { shapes: found } = await ask(cvat, { model, job, frame, options });
      const now = annotation(cvat);
      const stayed = now.job.instance === job && now.player.frame.number === frame && now.canvas.instance.mode() === "idle";
      if (!stayed || now.annotations.saving.uploading || found.length !== 1) return;
      if (turn !== saves || history !== JSON.stringify(await job.actions.get())) return;

      await job.actions.undo();
      state.points = found[0].points;
      await state.save();
      await redraw(cvat);
    }

    window.addEventListener("mouseup", (event) => (plain = event.ctrlKey || event.metaKey), true);
    document.addEventListener("canvas.edited", (event) => {
      const { state } = /** @type {CustomEvent} */ (event).detail;
      if (state?.shapeType === "polygon") dropped.set(state, [...state.points]);
    }, true);

    /** @this {any} The state that was saved. @param {unknown} _plugin @param {any} saved */
    function leave(_plugin, saved) {
      const before = dropped.get(this);
      dropped.delete(this);
      saves += 1;
      if (before) follow(saved, before).catch((error) => notify(`the neighbours stayed, because ${causeOf(error)}`));
      return saved;
    }

    return hook(cvat, "Guides drags", { classes: { ObjectState: { prototype: { save: { leave } } } } });
  }

  // Actions

  /**
   * @typedef {object} Kind What an action does.
   * @property {string} name
   * @property {string} shapeType What it takes.
   * @property {(model: any) => boolean} suits
   * @property {object} [parameters]
   * @property {(shape: Shape, other: Shape) => boolean} together Whether two shapes are parts of one object.
   * @property {(parts: Shape[]) => {prompt?: object, options: object}} question
   */

  const KEEP = "Keep the rectangles";

  /** @param {Shape} shape */
  const traits = ({ group, label_id, z_order, occluded, attributes }) =>
    JSON.stringify([group, label_id, z_order, occluded, attributes]);

  /** DELSE does not, and cannot track either. @param {any} model */
  const takesBox = (model) => model.params.canvas.minPosVertices === 0;

  /** An action's parameter, where there is a choice of functions. @param {any[]} models */
  function choiceOf(models) {
    const values = models.map(({ name }) => name);
    return values.length > 1 ? { Function: { type: "select", values, defaultValue: values[0] } } : {};
  }

  /** @param {any[]} models @param {Record<string, any>} parameters */
  const chosen = (models, parameters) => models.find(({ name }) => name === parameters.Function) ?? models[0];

  /** @param {string} fate @param {string[]} causes One for each object. */
  function report(fate, causes) {
    if (causes.length) notify(`${causes.length} of the objects ${fate}: ${[...new Set(causes)].slice(0, 3).join("; ")}`);
  }

  /** @type {Kind[]} */
  const KINDS = [
    {
      name: "Fit polygons to the object",
      shapeType: "polygon",
      suits: () => true,
      together: (shape, other) => Boolean(shape.group) && traits(shape) === traits(other),
      question: (parts) => ({ options: { polygons: parts.map(({ points }) => ({ exterior: pairs(points) })) } }),
    },
    {
      name: "Rectangles to polygons",
      shapeType: "rectangle",
      suits: takesBox,
      parameters: { [KEEP]: { type: "checkbox", values: ["true", "false"], defaultValue: "false" } },
      together: () => false,
      question: ([{ points, rotation }]) => ({ prompt: { obj_bbox: pairs(points) }, options: { rotation } }),
    },
  ];

  /** @param {Cvat} cvat @param {Kind} kind */
  function newAction(cvat, kind) {
    const models = () => functions(cvat).filter(kind.suits);

    return new (class extends cvat.core.classes.BaseShapesAction {
      group = 0; // the highest so far
      /** @type {string[]} A cause for each object that is left as it was. */
      left = [];

      get name() {
        return `${NAME}: ${kind.name}`;
      }

      get parameters() {
        return { ...choiceOf(models()), ...kind.parameters };
      }

      /** @param {any} state */
      isApplicableForObject(state) {
        return state.objectType === "shape" && state.shapeType === kind.shapeType && models().length > 0;
      }

      /** @param {{collection: {shapes: Shape[]}}} input */
      applyFilter({ collection }) {
        return { shapes: collection.shapes.filter(({ type }) => type === kind.shapeType) };
      }

      /** @param {any} job @param {Record<string, string>} parameters */
      async init(job, parameters) {
        this.job = job;
        this.model = chosen(models(), parameters);
        this.keep = String(parameters[KEEP]) === "true";
        this.left = [];
        this.failure = this.model ? undefined : "no function is deployed";
        this.group = await lastGroup(job);
      }

      async destroy() {
        report("stayed as they were", this.left);
      }

      /** @param {{collection: {shapes: Shape[]}, frameData: any, onProgress: Function, cancelled: () => boolean}} input */
      async run({ collection, frameData, onProgress, cancelled }) {
        const objects = await this.objects(collection.shapes, frameData.number);
        const [created, deleted] = /** @type {Shape[][]} */ ([[], []]);
        for (const [index, parts] of objects.entries()) {
          if (cancelled()) break;
          onProgress(`Frame ${frameData.number}: object ${index + 1} of ${objects.length}`, Math.floor((100 * index) / objects.length));
          const shapes = await this.replacing(parts);
          created.push(...shapes);
          if (shapes.length && !this.keep) deleted.push(...parts);
        }
        return { created: { shapes: cancelled() ? [] : created }, deleted: { shapes: cancelled() ? [] : deleted } };
      }

      /** The chosen shapes, each with the other parts of its object. @param {Shape[]} shapes @param {number} frame */
      async objects(shapes, frame) {
        /** @type {any[]} */
        const states = await this.job.annotations.get(frame);
        const locked = new Set(states.filter(({ lock }) => lock).map(({ clientID }) => clientID));
        const alike = states.filter((state) => this.isApplicableForObject(state));
        const others = await Promise.all(alike.map((state) => state.export()));
        const [objects, taken] = [/** @type {Shape[][]} */ ([]), new Set()];
        for (const shape of shapes) {
          if (taken.has(shape.clientID)) continue;
          const parts = [shape, ...others.filter((other) => other.clientID !== shape.clientID && kind.together(shape, other))];
          for (const { clientID } of parts) taken.add(clientID);
          if (parts.some(({ clientID }) => locked.has(clientID))) this.left.push("locked");
          else objects.push(parts);
        }
        return objects;
      }

      /** The shapes for one object, or none. After a failure it asks no more, and what is done is kept. @param {Shape[]} parts */
      async replacing(parts) {
        const [first] = parts;
        const { prompt, options } = kind.question(parts);
        const wanted = { ...options, output: "polygons", tolerance: tolerance(cvat) };
        try {
          if (this.failure) throw new Error(this.failure);
          const { shapes: found } = await ask(cvat, { model: this.model, job: this.job, frame: first.frame, prompt, options: wanted });
          if (!found.length) throw new Refusal("nothing was found");
          const group = first.group || (found.length > 1 ? ++this.group : 0);
          return found.map((part) => newShape(part, { ...first, group, source: "semi-auto" }));
        } catch (error) {
          if (!(error instanceof Refusal)) this.failure = causeOf(error);
          this.left.push(causeOf(error));
          return [];
        }
      }
    })();
  }

  /** @param {Cvat} cvat */
  const addActions = (cvat) => Promise.all(KINDS.map((kind) => cvat.core.actions.register(newAction(cvat, kind))));

  // Tracking

  /**
   * CVAT does not record who made a keyframe. So ours carry a checksum in the digits of their first coordinate that
   * lie past a thousandth of a pixel. Any edit breaks it, and the keyframe then counts as a person's.
   * @param {Shape} keyframe
   */
  function signed(keyframe) {
    const [x, ...rest] = keyframe.points.map((/** @type {number} */ value) => Math.round(100 * value));
    const sum = [keyframe.frame, keyframe.outside, keyframe.occluded, x, ...rest].reduce((hash, value) => (31 * hash + Math.abs(value)) % 99_991, 7);
    return { ...keyframe, points: [x / 100 + (x > 0 ? -1 : 1) * (sum + 1) * 1e-8, ...rest.map((/** @type {number} */ value) => value / 100)] };
  }

  /** @param {Shape | undefined} keyframe */
  const isByHand = (keyframe) => keyframe !== undefined && Math.abs(signed(keyframe).points[0] - keyframe.points[0]) > 1e-9;

  /** One object's tracks, a track for each part, as they are rewritten frame by frame. */
  class Tracks {
    /** @param {Shape[]} parts Polygon shapes and tracks. The first lends its label and attributes to new parts. */
    constructor(parts) {
      /** @type {Shape[]} */
      this.all = parts.map(({ frame, label_id, group, source, attributes, shapes, ...shape }) => ({
        ...{ frame, label_id, group, source, attributes, elements: [] },
        shapes: (shapes ?? [{ ...shape, frame, attributes, outside: false }]).map(Tracks.keyframe),
      }));
    }

    /** Without the ids of what it is copied from. @param {Shape} shape @returns {Shape} */
    static keyframe = ({ frame, points, outside, occluded, z_order, attributes }) =>
      ({ type: "polygon", rotation: 0, frame, points, outside, occluded, z_order, attributes });

    /** @param {Shape} track @param {number} frame @returns {Shape | undefined} */
    static at = (track, frame) => track.shapes.find((/** @type {Shape} */ keyframe) => keyframe.frame === frame);

    /** @param {number} frame */
    hasByHand(frame) {
      return this.all.some((track) => isByHand(Tracks.at(track, frame)));
    }

    /** @param {number} frame @param {(number[] | undefined)[]} parts Each track's points, where it is seen. */
    write(frame, parts) {
      const [first] = this.all;
      while (this.all.length < parts.length) this.all.push({ ...first, frame, source: "semi-auto", shapes: [] });
      this.all.forEach((track, index) => this.put(track, frame, parts[index]));
    }

    /** CVAT would show a track up to its next keyframe, or to the job's end. @param {number} frame The first that was not followed. */
    end(frame) {
      for (const track of this.all) {
        const next = track.shapes.find((/** @type {Shape} */ keyframe) => keyframe.frame >= frame);
        if (!isByHand(next) && next?.frame !== frame) this.put(track, frame, undefined);
      }
    }

    /** @param {Shape} track @param {number} frame @param {number[] | undefined} points */
    put(track, frame, points) {
      const old = Tracks.at(track, frame);
      if (isByHand(old)) return;
      /** @type {Shape[]} */
      const others = track.shapes.filter((/** @type {Shape} */ keyframe) => keyframe !== old);
      const before = others.findLast((keyframe) => keyframe.frame < frame);
      // A keyframe holds the attributes that change there. A new part starts with all that the first part has by then.
      const soFar = () => this.all[0].shapes.flatMap((/** @type {Shape} */ keyframe) => (keyframe.frame <= frame ? keyframe.attributes : []));
      const attributes = old?.attributes ?? (before ? [] : soFar());
      if (points || (before && (!before.outside || attributes.length))) {
        const like = before ?? this.all[0].shapes[0];
        others.push(signed({ ...like, frame, points: points ?? like.points, outside: !points, attributes }));
      }
      track.shapes = others.sort((a, b) => a.frame - b.frame);
    }

    /** @param {() => number} newGroup */
    finished(newGroup) {
      const tracks = this.all.filter(({ shapes }) => shapes.length);
      const group = tracks[0].group || (tracks.length > 1 ? newGroup() : 0);
      return tracks.map((track) => ({ ...track, group, frame: track.shapes[0].frame }));
    }
  }

  const FRAMES = "Frames to follow";

  /** @param {Cvat} cvat */
  function addTracking(cvat) {
    const models = () => functions(cvat).filter(takesBox);

    /** @param {Shape} item A shape or a track. */
    const isPolygon = (item) => (item.shapes?.[0] ?? item).type === "polygon";

    class Tracking extends cvat.core.classes.BaseCollectionAction {
      count = 0;
      /** @type {string[]} A cause for each object that was not followed to the end. */
      left = [];

      get name() {
        return `${NAME}: Track polygons`;
      }

      get parameters() {
        return { ...choiceOf(models()), [FRAMES]: { type: "number", values: ["1", "100000", "1"], defaultValue: "30" } };
      }

      /** @param {any} state */
      isApplicableForObject(state) {
        return state.shapeType === "polygon" && !state.outside && models().length > 0;
      }

      /** @param {{collection: {shapes: Shape[], tracks: Shape[]}, frameData: any}} input */
      applyFilter({ collection, frameData }) {
        const shapes = collection.shapes.filter((shape) => isPolygon(shape) && shape.frame === frameData.number);
        return { shapes, tracks: collection.tracks.filter(isPolygon), tags: [] };
      }

      /** @param {any} job @param {Record<string, any>} parameters */
      async init(job, parameters) {
        Object.assign(this, { job, model: chosen(models(), parameters), count: Number(parameters[FRAMES]), left: [] });
      }

      async destroy() {
        report("were not followed to the end", this.left);
        await redraw(cvat); // after a cancel, CVAT does not show what is done
      }

      /** @param {{collection: {shapes: Shape[], tracks: Shape[]}, frameData: any, onProgress: Function, cancelled: () => boolean}} input */
      async run({ collection, frameData: { number: first }, onProgress, cancelled }) {
        const everything = this.applyFilter({ collection: await this.job.annotations.export(), frameData: { number: first } });
        const objects = await this.objects([...collection.shapes, ...collection.tracks], [...everything.shapes, ...everything.tracks], first);
        /** @type {number[]} */
        const later = (await this.job.frames.frameNumbers()).filter((/** @type {number} */ frame) => frame > first);
        const frames = later.slice(0, this.count);
        const [created, deleted] = /** @type {Shape[][]} */ ([[], []]);
        let group = await lastGroup(this.job);

        for (const [index, parts] of objects.entries()) {
          const tracks = new Tracks(parts);
          let done = 0;
          try {
            for await (const frame of this.follow(parts, tracks, first, frames, cancelled)) {
              done = frames.indexOf(frame) + 1;
              onProgress(`Object ${index + 1} of ${objects.length}: frame ${frame}`, Math.floor((100 * (index + done / frames.length)) / objects.length));
            }
          } catch (error) {
            this.left.push(causeOf(error));
          }
          if (!done) continue;
          if (done < later.length) tracks.end(later[done]);
          created.push(...tracks.finished(() => ++group));
          deleted.push(...parts);
        }
        const [shapes, tracks] = [deleted.filter((part) => !part.shapes), deleted.filter((part) => part.shapes)];
        return { created: { shapes: [], tags: [], tracks: created }, deleted: { shapes, tags: [], tracks } };
      }

      /** The objects that are seen on the frame: each one's parts, those seen first. @param {Shape[]} items @param {Shape[]} all @param {number} frame */
      async objects(items, all, frame) {
        const states = await this.statesOn(frame);
        /** @param {Shape} item */
        const isSeen = ({ clientID }) => states.get(clientID)?.outside === false;
        const [objects, taken] = [/** @type {Shape[][]} */ ([]), new Set()];
        for (const item of items.filter(isSeen)) {
          if (taken.has(item.clientID)) continue;
          const parts = item.group ? all.filter(({ group, label_id }) => group === item.group && label_id === item.label_id) : [item];
          for (const { clientID } of parts) taken.add(clientID);
          if (parts.some(({ clientID }) => states.get(clientID)?.lock)) this.left.push("locked");
          else objects.push(parts.sort((a, b) => Number(isSeen(b)) - Number(isSeen(a))));
        }
        return objects;
      }

      /** @param {number} frame @returns {Promise<Map<number, any>>} */
      async statesOn(frame) {
        return new Map((await this.job.annotations.get(frame, true)).map((/** @type {any} */ state) => [state.clientID, state]));
      }

      /**
       * Writes frame after frame, and yields each. A frame with a person's keyframe stays, and the track starts again there.
       * @param {Shape[]} parts @param {Tracks} tracks @param {number} first @param {number[]} frames @param {() => boolean} cancelled
       */
      async *follow(parts, tracks, first, frames, cancelled) {
        if (!this.model) throw new Error("no function is deployed");
        /** @param {number} frame @param {object} options */
        const call = (frame, options) =>
          ask(cvat, { model: this.model, job: this.job, frame, options: { ...options, output: "polygons", tolerance: tolerance(cvat) } });

        /** From the parts as CVAT shows them. There is no track where all are outside. @param {number} frame */
        const start = async (frame) => {
          const states = await this.statesOn(frame);
          const shown = parts.map(({ clientID }) => states.get(clientID)).map((state) => (state?.outside === false ? state.points : undefined));
          const polygons = shown.filter(Boolean).map((points) => ({ exterior: pairs(points) }));
          const { track } = polygons.length ? await call(frame, { polygons, track: true }) : { track: undefined };
          if (polygons.length && !track) throw new Error("the function is of an earlier release, which cannot track");
          tracks.write(frame, shown);
          return track;
        };

        let track = cancelled() ? undefined : await start(first);
        for (const frame of frames) {
          if (!track || cancelled()) return;
          if ((await this.job.frames.get(frame)).deleted) continue;
          if (tracks.hasByHand(frame)) {
            track = await start(frame);
          } else {
            const reply = await call(frame, { track });
            tracks.write(frame, reply.shapes.map(({ points }) => points));
            track = reply.track;
          }
          yield frame;
        }
      }
    }

    return cvat.core.actions.register(new Tracking());
  }

  // Loading

  /** Each feature, and the parts of CVAT's API without which it steps aside. @type {[(cvat: Cvat) => unknown, string[]][]} */
  const FEATURES = [
    [saveExactShapes, ["core.lambda.call", "core.classes.Job.prototype.annotations.commit", "core.classes.Job.prototype.annotations.export"]],
    [guideDrags, ["core.classes.ObjectState.prototype.save", "core.classes.Job.prototype.actions.undo", "actionCreators.changeFrameAsync"]],
    [addActions, ["core.classes.BaseShapesAction", "core.actions.register", "core.classes.Job.prototype.annotations.export"]],
    [addTracking, ["core.classes.BaseCollectionAction", "core.actions.register", "core.classes.Job.prototype.frames.frameNumbers", "actionCreators.changeFrameAsync"]],
  ];

  /** @param {Cvat} cvat */
  function start(cvat) {
    const has = (/** @type {string} */ path) => path.split(".").reduce((/** @type {any} */ item, key) => item?.[key], cvat);
    for (const [feature, needs] of FEATURES) {
      const missing = ["core.plugins.register", "core.server.request", ...needs].filter((path) => !has(path));
      if (missing.length) console.warn(`${NAME}: ${feature.name} is off, because this CVAT lacks ${missing.join(", ")}`);
      else feature(cvat);
    }
    return { name: NAME, destructor() {} };
  }

  const page = /** @type {any} */ (window);
  if (page.splitgcnPlugin) return; // both the server and a userscript manager have loaded this file
  page.splitgcnPlugin = PROTOCOL;
  if (page.cvatUI) page.cvatUI.registerComponent(start);
  else document.addEventListener("plugins.ready", () => page.cvatUI.registerComponent(start), { once: true });
})();
