// What is slow, why a window has not fired, and what was dropped.

import { byId, html, meter, show } from "./dom.js";
import { count, counted, duration, eventTime, percent, shorten } from "./format.js";
import { sum } from "./timeline.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */
/** @typedef {import("./dom.js").Child} Child */

/** How many steps or inputs an answer names. The tables have them all. */
const NAMED = 3;

/** @type {(text: string, limit?: number) => HTMLElement} */
export const code = (text, limit = 40) => html("code", { title: text }, shorten(text, limit));
/** @type {(...children: Child[]) => HTMLElement} */
const verdict = (...children) => html("p", { class: "verdict" }, ...children);
/** @type {(...children: Child[]) => HTMLElement} */
const detail = (...children) => html("p", { class: "detail" }, ...children);
/** @type {(all: unknown[]) => Child} */
const more = (all) => all.length > NAMED && detail(`And ${all.length - NAMED} more, listed below.`);

/** @param {[Child, Child][]} pairs */
export const terms = (pairs) =>
  pairs.map(([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, value)));

/** @param {Timeline} timeline */
export function showAnswers(timeline) {
  const shares = timeline.shares();
  const legend = shares.map(([name, share]) =>
    html("li", { class: name }, html("strong", {}, percent(share)), ` ${name}`),
  );
  const [[most]] = shares.toSorted((a, b) => b[1] - a[1]);
  const causes = { waiting, computing, blocked };
  show(
    byId("slow"),
    ...causes[most](timeline),
    meter(shares),
    html("ul", { class: "legend" }, ...legend),
  );
  show(byId("time"), ...heldBack(timeline));
  show(byId("dropped"), ...dropped(timeline.now.steps));
}

/** @param {Timeline} timeline */
function waiting({ now, isRunning }) {
  if (!isRunning) return [verdict("It mostly waited on its sources")];
  const stalled = now.inputs.find((input) => input.state === "connecting");
  const open = now.inputs.filter((input) => input.state !== "ended");
  return [
    verdict("Waiting on ", open.length === 1 ? code(open[0].name) : "its sources"),
    stalled
      ? detail(code(stalled.name), " is not connected.")
      : detail("The job keeps up with all that arrives."),
  ];
}

/** @param {Timeline} timeline */
function computing({ now, isRunning }) {
  const closure = now.steps.some((step) => step.kind === "for_each");
  return [
    verdict(isRunning ? "Computing" : "It mostly computed"),
    detail(`The time goes to the steps and their closures${closure ? ", for_each’s too" : ""}.`),
  ];
}

/** @param {Timeline} timeline */
function blocked(timeline) {
  const shares = timeline.now.steps.map((_, id) => timeline.blockedBy(id));
  const id = shares.indexOf(Math.max(...shares));
  const { kind, text, location } = timeline.now.steps[id];
  const alike = timeline.now.steps.filter((step) => step.kind === kind);
  const isShared = ["print", "eprint"].includes(kind) && alike.length > 1;
  return [
    verdict(timeline.isRunning ? "Blocked by " : "It was mostly blocked by ", code(text)),
    detail(`Sources wait for step ${id}, at ${location}, ${percent(shares[id])} of the time.`),
    isShared && detail(`It stands for all ${alike.length} ${kind} sinks, which share one stream.`),
  ];
}

/**
 * The text of a step; of a window, without its aggregate.
 * @param {Step} step
 */
const subject = ({ text }) => (text.startsWith("window(") ? text.split(" -> ")[0] : text);

/** @param {Timeline} timeline */
function heldBack({ now }) {
  if (now.state === "finished")
    return [verdict("Nothing is waiting"), detail("The job has finished.")];
  const clocks = now.steps
    .filter((step) => !["timestamps", "arrival_time"].includes(step.kind))
    .flatMap((step) => (step.event_time ? [{ step, ...step.event_time }] : []))
    .map((clock) => ({ ...clock, delay: clock.held_by === null ? -1 : (clock.behind ?? Infinity) }))
    .sort((a, b) => b.delay - a.delay || Number(b.due !== null) - Number(a.due !== null));
  if (clocks.length === 0) {
    const atEnd = now.steps.find((step) => step.text.startsWith("window("));
    return [
      verdict("No step waits for event time"),
      atEnd ? detail(code(subject(atEnd)), " fires by count, or when its input ends.") : null,
    ];
  }
  const [{ step, watermark, due, held_by, behind }] = clocks;
  /** @type {[Child, Child][]} */
  const facts = [["Watermark", watermark === null ? "none yet" : eventTime(watermark)]];
  if (due !== null) facts.push(["Next due", eventTime(due)]);
  if (due !== null && watermark !== null) facts.push(["To go", duration((due - watermark) / 1000)]);
  const waiter = code(subject(step), 60);
  return [...holder(waiter, held_by, behind), html("dl", { class: "rows" }, ...terms(facts))];
}

/** @type {(waiter: Child, input: string | null, behind: number | null) => Child[]} */
function holder(waiter, input, behind) {
  if (input === null) {
    return [verdict("No input holds time back"), detail(waiter, " goes by the wall clock.")];
  }
  if (behind === null) {
    return [
      verdict(code(input), " has given no time yet"),
      detail(waiter, " waits for its first record, unless timestamps has ", code("idle"), "."),
    ];
  }
  if (behind === 0) {
    return [
      verdict("Time has come no further"),
      detail(waiter, " needs later records from ", code(input), "."),
    ];
  }
  return [
    verdict(code(input), ` is ${duration(behind)} behind`),
    detail("Other inputs are ahead, but ", waiter, " waits for the slowest."),
  ];
}

/** @param {Step[]} steps */
function dropped(steps) {
  const total = sum(steps.map((step) => step.dropped));
  const refusing = steps.filter((step) => step.late + step.bad > 0);
  refusing.sort((a, b) => b.dropped - a.dropped);
  /** @type {[Child, Child][]} */
  const rows = refusing.slice(0, NAMED).map((step) => {
    const what = step.late > 0 ? `${count(step.late)} late` : `${count(step.bad)} bad`;
    const kept = steps[steps.indexOf(step) + 1]?.role === "side_output";
    const fate = step.dropped > 0 ? "" : kept ? ", kept" : ", in the error";
    return [code(subject(step)), what + fate];
  });
  return [
    verdict(total > 0 ? counted(total, "record") : "Nothing"),
    rows.length > 0
      ? html("dl", { class: "rows" }, ...terms(rows))
      : detail("No record has been late or bad."),
    more(refusing),
  ];
}
