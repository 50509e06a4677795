// The table of inputs, each followed by its splits.

import { html, meter } from "./dom.js";
import { bytes, count, counted, duration, eventTime, inputName, rate } from "./format.js";
import { badge, faint, named, small } from "./phrases.js";
import { showTable } from "./tables.js";
import { holders } from "./waiting.js";

/**
 * An input or one of its splits. `index` is that of the input.
 * @typedef {Input & {index: number, isSplit: boolean, isSlow: boolean}} Row
 */

/** @param {import("./timeline.js").Timeline} timeline */
export function showInputs(timeline) {
  const { inputs, steps } = timeline.now;
  const slow = holders(timeline.now);
  const rows = inputs.flatMap((input, index) =>
    [input, ...input.splits].map((each) => ({
      ...each,
      index,
      isSplit: each !== input,
      isSlow: slow.some((it) => it.held_by_input === index && it.held_by === each.name),
    })),
  );
  /** @param {Row} row */
  const pace = (row) => timeline.current((metrics) => recordsOf(row, metrics));
  const isTimed = rows.some((row) => row.event_time);
  showTable("inputs", rows, [
    ["Input", "text", name],
    isTimed && ["Lag", "number", lag],
    ["State", "", (row) => badge(row.state)],
    isTimed && ["Watermark", "", watermark],
    ["Records", "number", records],
    ["Rate", "number", (row) => rate(pace(row))],
    ["Progress", "progress", progress],
    ["Source", "", (row) => !row.isSplit && [faint(`${row.step} `), steps[row.step].kind]],
  ]);
}

/**
 * Those of this run. It is not a number for a split that these figures do not list.
 * @type {(row: Row, metrics: Metrics) => number}
 */
function recordsOf({ index, isSplit, name }, { inputs }) {
  const input = isSplit ? inputs[index]?.splits.find((it) => it.name === name) : inputs[index];
  return input ? input.records - input.earlier_records : Number.NaN;
}

/** @param {Row} row */
function name({ name, isSplit, isSlow }) {
  return html(
    "div",
    { class: isSplit ? "split" : "" },
    named(name),
    isSlow && " ",
    isSlow && badge("holds time back", "slow"),
    inputName(name) !== name && small(name),
  );
}

/** @param {Row} row */
function lag({ event_time: time, isSlow }) {
  if (!time || time.lag === null) return "";
  return isSlow ? html("strong", { class: "trouble" }, duration(time.lag)) : duration(time.lag);
}

/** @param {Row} row */
function watermark({ event_time: time, open_splits }) {
  if (!time || open_splits === 0) return "";
  return [
    time.watermark === null ? "none yet" : eventTime(time.watermark),
    time.is_idle && small("idle: holds nothing back"),
  ];
}

/** @param {Row} row */
function records({ records, earlier_records: earlier }) {
  return [count(records - earlier), earlier > 0 && small(`${count(records)} in all runs`)];
}

/** @param {Row} row */
function progress({ bytes: read, size, clients, open_splits: open, splits }) {
  const listed =
    open !== null && open > splits.length && small(`${splits.length} of ${open} listed`);
  if (clients !== null) return [counted(clients, "client"), listed];
  if (read === null || size === null) return [read !== null && bytes(read), listed];
  const share = size > 0 ? Math.min(1, read / size) : 1;
  return [meter([["computing", share]]), `${Math.floor(100 * share)}% of ${bytes(size)}`, listed];
}
