// The table of steps, in which a row for each call of a flow folds the rows after it.

import { html, meter } from "./dom.js";
import { bytes, count, counted, duration, eventTime, inputName, percent, rate } from "./format.js";
import { code, faint, small } from "./phrases.js";
import { showTable } from "./tables.js";
import { sum } from "./timeline.js";

/** @typedef {import("./outline.js").Outline} Outline */
/** @typedef {ReturnType<Outline["rows"]>[number]} Row */
/** @typedef {import("./dom.js").Child} Child */

/** @param {number} n */
const trouble = (n) => (n > 0 ? html("strong", { class: "trouble" }, count(n)) : faint("0"));
/** @type {(step: Step) => number} */
const handled = (step) => (step.role === "sink" ? step.records_in : step.records_out);

/** @type {(timeline: import("./timeline.js").Timeline, outline: Outline) => void} */
export function showSteps(timeline, outline) {
  const { steps, workers } = timeline.now;
  /**
   * A cell that is empty for a flow.
   * @type {(cell: (step: Step, id: number) => Child | Child[]) => (row: Row) => Child | Child[]}
   */
  const ofStep = (cell) => (row) =>
    typeof row.member === "number" && cell(steps[row.member], row.member);
  /**
   * A cell that adds up the steps of a flow.
   * @type {(cell: (steps: Step[]) => Child | Child[]) => (row: Row) => Child | Child[]}
   */
  const ofAll = (cell) => (row) => cell(row.steps.map((id) => steps[id]));
  const hasState = steps.some((step) => step.state);
  showTable("steps", outline.rows(), [
    ["Step", "text", (row) => chooser(row, timeline.now, outline)],
    ["In", "number", ofStep((step) => step.role !== "source" && count(step.records_in))],
    ["Out", "number", ofStep((step) => step.role !== "sink" && count(step.records_out))],
    ["Rate", "number", ofStep((_, id) => rate(timeline.current((m) => handled(m.steps[id]))))],
    ["Late", "number", ofAll((all) => trouble(sum(all.map((step) => step.late))))],
    ["Bad", "number", ofAll((all) => trouble(sum(all.map((step) => step.bad))))],
    hasState && ["State", "number", ofAll(stateSize)],
    ["Blocks", "number", ofStep((step, id) => step.blocked > 0 && percent(timeline.blockedBy(id)))],
    ["Type", "type", ofStep((step) => code(step.element_type, 36))],
    ["After", "after", ofStep((step) => step.inputs.join(", "))],
    ["Watermark", "", ofStep((step) => step.event_time && watermark(step.event_time))],
    workers.length > 1 && ["By worker", "", ofStep((step) => skew(step.records_by_worker))],
  ]);
}

/** @type {(row: Row, metrics: Metrics, outline: Outline) => Child} */
function chooser({ member, depth }, { steps, flows }, outline) {
  /** @type {(attributes: import("./dom.js").Attributes, mark: Child, text: string, at: string) => Child} */
  const button = (attributes, mark, text, at) =>
    html(
      "button",
      { type: "button", "data-depth": Math.min(depth, 3), ...attributes },
      mark,
      html("span", {}, html("code", {}, text), " ", small(at)),
    );
  if (typeof member === "number") {
    const { role, text, location } = steps[member];
    const state = { "data-step": member, "aria-pressed": `${member === outline.selected}` };
    return button(state, html("span", { class: `id ${role}` }, `${member} `), text, location);
  }
  const [{ name, file, line }, isOpen] = [flows[member.call], outline.isOpen(member)];
  return button(
    { "data-flow": member.call, "aria-expanded": `${isOpen}` },
    html("span", { class: "id", "aria-hidden": "true" }, isOpen ? "▾" : "▸"),
    name,
    `${counted(member.steps.length, "step")}, called at ${file}:${line}`,
  );
}

/** @param {Step[]} steps */
function stateSize(steps) {
  const sizes = steps.flatMap((step) => step.state ?? []);
  if (sizes.length === 0) return "";
  const entries = sum(sizes.map((size) => size.entries));
  return [
    bytes(sum(sizes.map((size) => size.bytes))),
    entries > 0 && small(`${count(entries)} ${entries === 1 ? "entry" : "entries"}`),
  ];
}

/** @param {EventTime} time */
function watermark({ watermark, held_by, behind }) {
  const lag = behind ? `, ${duration(behind)} behind` : "";
  return [
    watermark === null ? "none yet" : eventTime(watermark),
    held_by !== null && small(`held by ${inputName(held_by)}${lag}`),
  ];
}

/** @param {number[]} parts each worker's records */
function skew(parts) {
  const total = sum(parts);
  return [
    meter(parts.map((part, id) => [id % 2 ? "odd" : "computing", part / total || 0])),
    small(parts.map(count).join(" · ")),
  ];
}
