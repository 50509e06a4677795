// Listens to the job, and keeps the page up to date.

import { code, showAnswers, terms } from "./answers.js";
import { showThroughput } from "./chart.js";
import { byId, html, show } from "./dom.js";
import { bytes, duration } from "./format.js";
import { Picture } from "./graph.js";
import { showTables } from "./tables.js";
import { Timeline } from "./timeline.js";

/** @type {{timeline: Timeline, picture: Picture} | null} */
let job = null;
/** The step that is marked in the graph and the table. @type {number | null} */
let selected = null;
let isConnected = false;

function render() {
  if (!job) return;
  const { timeline, picture } = job;
  showHeader(timeline.now);
  showThroughput(timeline);
  showAnswers(timeline);
  picture.show(timeline, selected);
  showTables(timeline, selected);
}

/** @param {Metrics} metrics */
function showHeader(metrics) {
  const { id, name, elapsed, steps, workers, checkpoint } = metrics;
  const state = metrics.state === "running" && !isConnected ? "unreachable" : metrics.state;
  document.title = `${name ?? "dataflow!"} · ${state}`;
  document.body.dataset.state = state;
  show(byId("name"), name ?? "dataflow!");
  show(byId("state"), state);
  byId("state").className = `badge ${state}`;
  /** @type {[string, string | Node][]} */
  const facts = [
    ["Job", html("code", { title: id }, id.slice(0, 8))],
    ["Time", duration(elapsed)],
    ["Steps", `${steps.length}`],
    ["Workers", `${workers.length}`],
  ];
  if (checkpoint) {
    const { age, bytes: size, duration: took } = checkpoint;
    facts.push(["Last checkpoint", `${duration(age)} ago, ${bytes(size)} in ${duration(took)}`]);
  }
  show(byId("facts"), ...terms(facts));
  show(byId("notice"), ...notice(metrics, state));
}

/** @type {(metrics: Metrics, state: string) => Node[]} */
function notice({ failure, steps }, state) {
  if (state === "running") return [];
  const last = " These are its last figures.";
  if (failure) {
    const step = failure.step === null ? null : steps[failure.step];
    const place = step ? [" in ", code(step.text, 80), ` at ${step.location}`] : [];
    return [
      html("p", {}, html("strong", {}, "The job failed"), ...place, ".", last),
      html("pre", {}, failure.message),
    ];
  }
  const words = {
    finished: "The job has finished.",
    cancelled: "The job was cancelled.",
    unreachable: "The job does not answer: its process has ended, or the connection is lost.",
  }[state];
  return [html("p", {}, html("strong", {}, words ?? state), last)];
}

function listen() {
  const events = new EventSource("events");
  let timeline = new Timeline([]);
  events.addEventListener("history", ({ data }) => {
    timeline = new Timeline(JSON.parse(data));
  });
  events.addEventListener("metrics", ({ data }) => {
    /** @type {Metrics} */
    const metrics = JSON.parse(data);
    // After a lost connection, another job may answer at the same address.
    if (job?.timeline.now.id !== metrics.id) {
      job = { timeline, picture: new Picture(metrics.steps) };
      selected = null;
      history.replaceState(null, "", `#/job/${metrics.id}/overview`);
    }
    job.timeline = timeline;
    timeline.add(metrics);
    isConnected = true;
    if (!timeline.isRunning) events.close();
    if (!document.hidden || !timeline.isRunning) render();
  });
  events.addEventListener("error", () => {
    isConnected = false;
    render();
  });
}

/**
 * Marks the step that is clicked in one view, and brings it into sight in the other.
 * @type {(view: string, other: string) => void}
 */
function link(view, other) {
  byId(view).addEventListener("click", ({ target }) => {
    const step = target instanceof Element && target.closest("[data-step]");
    if (!step) return;
    const id = Number(step.getAttribute("data-step"));
    selected = selected === id ? null : id;
    render();
    const twin = byId(other).querySelector(`[data-step="${selected}"]`);
    if (twin) centre(twin);
  });
}

/**
 * Scrolls only the frame around `element`, so that the page stays where the reader is.
 * @param {Element} element
 */
function centre(element) {
  const frame = element.closest(".scroll");
  if (!frame) return;
  const [inner, outer] = [element.getBoundingClientRect(), frame.getBoundingClientRect()];
  frame.scrollBy(
    inner.x - outer.x + (inner.width - outer.width) / 2,
    inner.y - outer.y + (inner.height - outer.height) / 2,
  );
}

function offerTheme() {
  const [button, system] = [byId("theme"), matchMedia("(prefers-color-scheme: dark)")];
  const isDark = () =>
    (document.documentElement.dataset.theme ?? (system.matches && "dark")) === "dark";
  const mark = () => button.setAttribute("aria-pressed", `${isDark()}`);
  button.addEventListener("click", () => {
    document.documentElement.dataset.theme = isDark() ? "light" : "dark";
    mark();
  });
  system.addEventListener("change", mark);
  mark();
}

for (const [id, factor] of Object.entries({ "zoom-in": 1.25, "zoom-out": 0.8, "zoom-fit": null })) {
  byId(id).addEventListener("click", () => {
    job?.picture.zoom(factor);
    render();
  });
}
window.addEventListener("resize", render);
document.addEventListener("visibilitychange", render);
link("graph", "steps");
link("steps", "graph");
offerTheme();
listen();
