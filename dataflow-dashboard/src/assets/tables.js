// Draws any table, and has those of workers and checkpoints.

import { byId, html, meter, show } from "./dom.js";
import { bytes, count, duration, percent } from "./format.js";
import { badge, code } from "./phrases.js";
import { STALE_AFTER } from "./timeline.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */
/** @typedef {import("./dom.js").Child} Child */
/**
 * A heading, a class, and what a row has there.
 * @template T
 * @typedef {[string, string, (row: T, index: number) => Child | Child[]]} Column
 */

/**
 * A table without rows is hidden, with its section.
 * @template T
 * @param {string} id
 * @param {T[]} rows
 * @param {(Column<T> | false)[]} wanted the columns, of which the first heads each row
 */
export function showTable(id, rows, wanted) {
  const columns = wanted.filter((column) => column !== false);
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
  byId(`${id}-section`).hidden = rows.length === 0;
}

/** @param {Timeline} timeline */
export function showWorkers(timeline) {
  const { workers, processes } = timeline.now;
  /** @type {(title: string, at: number) => Column<WorkerTime>} */
  const share = (title, at) => [title, "number", (_, id) => percent(timeline.shares(id)[at][1])];
  showTable("workers", workers.length > 1 || processes.length > 0 ? workers : [], [
    ["Worker", "", (worker) => `${worker.number}`],
    processes.length > 0 && ["Process", "", ({ process }) => member(process, processes[process])],
    ...["Computing", "Blocked", "Waiting"].map(share),
    ["Busy in all", "number", (worker) => duration(worker.computing)],
    ["Time", "progress", (_, id) => meter(timeline.shares(id))],
  ]);
}

/** @type {(index: number, process: Process) => Child[]} */
function member(index, { address, age }) {
  const silence =
    age === null ? "not heard from" : age > STALE_AFTER && `silent for ${duration(age)}`;
  return [`${index} `, code(address), " ", silence && badge(silence, "stale")];
}

/** @param {Timeline} timeline */
export function showCheckpoints({ now, isLive }) {
  const since = isLive ? "Age" : "Age then";
  showTable("checkpoints", now.checkpoints, [
    ["Checkpoint", "", (checkpoint) => count(checkpoint.number)],
    [since, "number", (checkpoint) => duration(checkpoint.age)],
    ["Size", "number", (checkpoint) => bytes(checkpoint.bytes)],
    ["Written", "number", (checkpoint) => bytes(checkpoint.written)],
    ["Took", "number", (checkpoint) => duration(checkpoint.duration)],
  ]);
}
