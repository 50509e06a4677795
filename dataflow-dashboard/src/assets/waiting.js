// Why a window has not fired: the steps that wait for event time, and the inputs that hold it back.

import { html } from "./dom.js";
import { duration, eventTime } from "./format.js";
import { code, detail, named, subject, terms, verdict } from "./phrases.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * The steps that wait for event time, starting with the one that is held back most.
 * @param {Metrics} metrics
 */
function waiters({ steps }) {
  return steps
    .filter((step) => !["timestamps", "arrival_time"].includes(step.kind))
    .flatMap((step) => (step.event_time ? [{ step, ...step.event_time }] : []))
    .map((time) => ({ ...time, delay: time.held_by === null ? -1 : (time.behind ?? Infinity) }))
    .sort((a, b) => b.delay - a.delay || Number(b.due !== null) - Number(a.due !== null));
}

/**
 * The inputs and splits that keep some step behind the other inputs, or without any time.
 * @param {Metrics} metrics
 */
export const holders = (metrics) => waiters(metrics).filter(({ delay }) => delay > 0);

/** @param {import("./timeline.js").Timeline} timeline */
export function whyNotFired({ now, state }) {
  if (state === "finished") return [verdict("Nothing is waiting"), detail("The job has finished.")];
  const [time] = waiters(now);
  if (!time) return noWaiter(now);
  const { step, watermark, due } = time;
  /** @type {[Child, Child][]} */
  const facts = [["Watermark", watermark === null ? "none yet" : eventTime(watermark)]];
  if (due !== null) facts.push(["Next due", eventTime(due)]);
  if (due !== null && watermark !== null) {
    facts.push(["To go", duration(Math.max(0, due - watermark) / 1000)]);
  }
  const waiter = code(subject(step), 60);
  const words = state === "stopped" ? stopped(waiter, due) : cause(waiter, time, now);
  return [...words, html("dl", { class: "rows" }, ...terms(facts))];
}

/** @param {Metrics} metrics */
function noWaiter({ steps, workers }) {
  if (workers[0].process > 0) return [verdict("Process 0 knows")];
  const window = steps.find((step) => step.text.startsWith("window("));
  const isTimed = steps.some((step) => ["timestamps", "arrival_time"].includes(step.kind));
  const words = isTimed
    ? " waits for no watermark now."
    : " fires by count, or when its input ends.";
  return [
    verdict("No step waits for event time"),
    window ? detail(code(subject(window)), words) : null,
  ];
}

/** @type {(waiter: Child, due: number | null) => Child[]} */
function stopped(waiter, due) {
  const holds = due === null ? " has nothing due." : " keeps what is open for the next run.";
  return [verdict("The job was stopped"), detail(waiter, holds)];
}

/** @type {(waiter: Child, time: EventTime, metrics: Metrics) => Child[]} */
function cause(waiter, time, { inputs, workers }) {
  const { held_by, held_by_input, behind, follows_clock, is_idle } = time;
  if (follows_clock) {
    return [verdict("No input holds time back"), detail(waiter, " goes by the wall clock.")];
  }
  if (is_idle) {
    return [verdict("Every input is idle"), detail(waiter, " waits until one has a record.")];
  }
  if (held_by === null) {
    const words = workers[0].process > 0 ? "Process 0 knows" : "Time has come no further";
    return [verdict(words), detail(waiter, " waits for later records.")];
  }
  const [name, input] = [named(held_by), held_by_input === null ? null : inputs[held_by_input]];
  if (input?.clients === 0) {
    return [verdict("No client is connected"), detail(waiter, " waits for one at ", name, ".")];
  }
  if (input?.open_splits === 0) {
    return [verdict(name, " has nothing to read"), detail(waiter, " waits until it finds more.")];
  }
  if (behind === null) {
    return [
      verdict(name, " has given no time yet"),
      detail(waiter, " waits for its first record, unless timestamps has ", code("idle"), "."),
    ];
  }
  if (behind === 0) {
    return [
      verdict("Time has come no further"),
      detail(waiter, " needs later records from ", name, "."),
    ];
  }
  return [
    verdict(name, ` is ${duration(behind)} behind`),
    detail("Other inputs are ahead, but ", waiter, " waits for the slowest."),
  ];
}
