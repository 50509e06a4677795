// The tables of inputs, workers and steps.

import { code } from "./answers.js";
import { byId, html, meter, show } from "./dom.js";
import { bytes, count, counted, duration, eventTime, percent, rate } from "./format.js";
import { sum } from "./timeline.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */
/** @typedef {import("./dom.js").Child} Child */
/**
 * A heading, a class, and what a row has there.
 * @template T
 * @typedef {[string, string, (row: T, index: number) => Child | Child[]]} Column
 */

/**
 * @template T
 * @param {string} id
 * @param {T[]} rows
 * @param {Column<T>[]} columns of which the first heads each row
 */
function showTable(id, rows, columns) {
  const head = columns.map(([title, kind]) => html("th", { scope: "col", class: kind }, title));
  const body = rows.map((row, index) => {
    const cells = columns.map(([, kind, cell], column) => {
      const content = [cell(row, index)].flat();
      if (column === 0) return html("th", { scope: "row", class: kind }, ...content);
      return html("td", { class: kind }, ...content);
    });
    return html("tr", {}, ...cells);
  });
  show(byId(id), html("thead", {}, html("tr", {}, ...head)), html("tbody", {}, ...body));
}

/** @param {string} text */
const faint = (text) => html("span", { class: "faint" }, text);
/** @param {number} n */
const trouble = (n) => (n > 0 ? html("strong", { class: "trouble" }, count(n)) : faint("0"));

/**
 * @param {Timeline} timeline
 * @param {number | null} selected
 */
export function showTables(timeline, selected) {
  showInputs(timeline);
  showWorkers(timeline);
  showSteps(timeline, selected);
}

/** @param {Timeline} timeline */
function showInputs(timeline) {
  const { inputs, steps } = timeline.now;
  showTable("inputs", inputs, [
    ["Input", "text", (input) => html("code", {}, input.name)],
    ["State", "", (input) => html("span", { class: `badge ${input.state}` }, input.state)],
    ["Records", "number", (input) => count(input.records)],
    ["Rate", "number", (_, index) => rate(timeline.rate((m) => m.inputs[index]?.records ?? 0))],
    ["Progress", "progress", progress],
    ["Source", "", (input) => [faint(`${input.step} `), steps[input.step].kind]],
  ]);
}

/** @param {Input} input */
function progress({ bytes: read, size, clients }) {
  if (clients !== null) return counted(clients, "client");
  if (read === null) return "";
  if (size === null) return bytes(read);
  const share = size > 0 ? Math.min(1, read / size) : 1;
  return [meter([["computing", share]]), `${Math.floor(100 * share)}% of ${bytes(size)}`];
}

/** @param {Timeline} timeline */
function showWorkers(timeline) {
  const { workers } = timeline.now;
  byId("workers-section").hidden = workers.length < 2;
  /** @type {(title: string, at: number) => Column<WorkerTime>} */
  const share = (title, at) => [title, "number", (_, id) => percent(timeline.shares(id)[at][1])];
  showTable("workers", workers, [
    ["Worker", "", (_, id) => `${id}`],
    ...["Computing", "Blocked", "Waiting"].map(share),
    ["Busy in all", "number", (worker) => duration(worker.computing)],
    ["Time", "progress", (_, id) => meter(timeline.shares(id))],
  ]);
}

/**
 * @param {Timeline} timeline
 * @param {number | null} selected
 */
function showSteps(timeline, selected) {
  const { steps, workers } = timeline.now;
  /** @type {(step: Step) => "records_in" | "records_out"} */
  const handled = (step) => (step.role === "sink" ? "records_in" : "records_out");
  /** @type {Column<Step>[]} */
  const columns = [
    ["Step", "text", (step, id) => chooser(step, id, id === selected)],
    ["In", "number", (step) => (step.role === "source" ? "" : count(step.records_in))],
    ["Out", "number", (step) => (step.role === "sink" ? "" : count(step.records_out))],
    ["Rate", "number", (step, id) => rate(timeline.rate((m) => m.steps[id][handled(step)]))],
    ["Late", "number", (step) => trouble(step.late)],
    ["Bad", "number", (step) => trouble(step.bad)],
    ["Blocks", "number", (step, id) => (step.blocked > 0 ? percent(timeline.blockedBy(id)) : "")],
    ["Type", "type", (step) => code(step.element_type, 36)],
    ["After", "after", (step) => step.inputs.join(", ")],
    ["Watermark", "", (step) => step.event_time && watermark(step.event_time)],
  ];
  if (workers.length > 1) columns.push(["By worker", "", (step) => skew(step.records_by_worker)]);
  showTable("steps", steps, columns);
}

/** @type {(step: Step, id: number, isSelected: boolean) => Child} */
function chooser(step, id, isSelected) {
  return html(
    "button",
    { type: "button", "data-step": id, "aria-pressed": `${isSelected}`, title: step.location },
    html("span", { class: `id ${step.role}` }, `${id} `),
    html("code", {}, step.text),
  );
}

/** @param {EventTime} time */
function watermark({ watermark, held_by, behind }) {
  const lag = behind ? `, ${duration(behind)} behind` : "";
  return [
    watermark === null ? "none yet" : eventTime(watermark),
    held_by !== null && html("small", {}, `held by ${held_by}${lag}`),
  ];
}

/** @param {number[]} parts each worker's records */
function skew(parts) {
  const total = sum(parts);
  return [
    meter(parts.map((part, id) => [id % 2 ? "odd" : "computing", part / total || 0])),
    html("small", {}, parts.map(count).join(" · ")),
  ];
}
