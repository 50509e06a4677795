// What is slow, why a window has not fired, and what was dropped.

import { byId, html, meter, show } from "./dom.js";
import { count, counted, percent } from "./format.js";
import { code, detail, named, subject, terms, verdict } from "./phrases.js";
import { sum } from "./timeline.js";
import { whyNotFired } from "./waiting.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */
/** @typedef {import("./dom.js").Child} Child */

/** How many steps or inputs an answer names. The tables have them all. */
const NAMED = 3;

/** @type {(all: unknown[]) => Child} */
const more = (all) => all.length > NAMED && detail(`And ${all.length - NAMED} more, listed below.`);

/** @param {Timeline} timeline */
export function showAnswers(timeline) {
  show(byId("slow"), ...slow(timeline));
  show(byId("time"), ...whyNotFired(timeline));
  show(byId("dropped"), ...dropped(timeline.now));
}

/** @param {Timeline} timeline */
function slow(timeline) {
  if (timeline.isRunning && !timeline.isLive) {
    return [verdict("Not known"), detail("The job sends no figures.")];
  }
  const shares = timeline.shares();
  const legend = shares.map(([name, share]) =>
    html("li", { class: name }, html("strong", {}, percent(share)), ` ${name}`),
  );
  const [[most]] = shares.toSorted((a, b) => b[1] - a[1]);
  const causes = { waiting, computing, blocked };
  return [...causes[most](timeline), meter(shares), html("ul", { class: "legend" }, ...legend)];
}

/** @param {Timeline} timeline */
function waiting({ now, isRunning }) {
  if (!isRunning) return [verdict("It mostly waited on its sources")];
  if (now.workers[0].process > 0) return [verdict("Waiting on its sources or the other processes")];
  const absent = now.processes.find((process) => process.age === null);
  if (absent)
    return [verdict("Waiting for the cluster"), detail(code(absent.address), " has not joined.")];
  const open = now.inputs.filter((input) => input.state !== "ended");
  return [
    verdict("Waiting on ", open.length === 1 ? named(open[0].name) : "its sources"),
    why(open),
  ];
}

/** @param {Input[]} open */
function why(open) {
  const stalled = open.find((input) => input.state === "connecting");
  if (stalled) return detail(named(stalled.name), " is not connected.");
  const isDeserted = open.length > 0 && open.every((input) => input.clients === 0);
  return detail(isDeserted ? "No client is connected." : "The job keeps up with all that arrives.");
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

/** @param {Metrics} metrics */
function dropped({ steps, is_resumed }) {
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
    verdict(total > 0 ? counted(total, "record") : "Nothing", is_resumed && " in this run"),
    rows.length > 0
      ? html("dl", { class: "rows" }, ...terms(rows))
      : !is_resumed && detail("No record has been late or bad."),
    is_resumed && detail("A checkpoint does not say what earlier runs have dropped."),
    more(refusing),
  ];
}
