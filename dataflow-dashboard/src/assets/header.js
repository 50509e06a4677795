// The job's name and state, and what the reader must know before trusting the figures.

import { linkTo } from "./connection.js";
import { byId, html, show } from "./dom.js";
import { bytes, count, duration } from "./format.js";
import { code, terms } from "./phrases.js";
import { sum } from "./timeline.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */
/** @typedef {import("./dom.js").Child} Child */

/** @type {(headline: string, ...rest: Child[]) => HTMLElement} */
const say = (headline, ...rest) => html("p", {}, html("strong", {}, headline), " ", ...rest);

/** @type {(timeline: Timeline, connection: import("./connection.js").Connection) => void} */
export function showHeader(timeline, { offered, isLinkUnknown }) {
  const { now, state } = timeline;
  document.title = `${now.name ?? "dataflow!"} · ${state}`;
  document.body.dataset.state = state;
  show(byId("name"), now.name ?? "dataflow!");
  show(byId("state"), state);
  byId("state").className = `badge ${state}`;
  show(byId("facts"), ...terms(facts(timeline)));
  showLinks(timeline);
  show(
    byId("notice"),
    ...ending(timeline),
    offered && offer(offered),
    isLinkUnknown && say("The link is for another run.", "That one does not answer here."),
    now.is_resumed && resumption(now),
    now.workers[0].process > 0 && partOfCluster(now),
  );
}

/** @param {Timeline} timeline */
function facts({ now, state, silence }) {
  const { id, elapsed, steps, workers, processes, checkpoint } = now;
  /** @type {[string, Child][]} */
  const facts = [
    ["Job", html("code", { title: id }, id.slice(0, 8))],
    ["Time", duration(elapsed)],
    ["Steps", `${steps.length}`],
    ["Workers", `${workers.length}`],
  ];
  if (processes.length > 0) facts.push(["Processes", `${processes.length}`]);
  if (checkpoint && state === "running") {
    facts.push(["Last checkpoint", `${duration(checkpoint.age)} ago, ${bytes(checkpoint.bytes)}`]);
  }
  if (["stale", "unreachable"].includes(state)) {
    facts.push(["Last heard", `${duration(silence)} ago`]);
  }
  return facts;
}

/** The last figures of each run as a file, since its server ends with it. @type {Map<Metrics, string>} */
const files = new Map();

/** @param {Timeline} timeline */
function showLinks({ now, isLive }) {
  if (!isLive && !files.has(now)) {
    const file = new Blob([JSON.stringify(now)], { type: "application/json" });
    files.set(now, URL.createObjectURL(file));
  }
  const live = now.processes.length > 0 ? "cluster.json" : "metrics.json";
  byId("json").setAttribute("href", files.get(now) ?? live);
  byId("prometheus").hidden = !isLive;
}

/** @param {Timeline} timeline */
function ending({ now: { failure, steps }, state }) {
  if (state === "running") return [];
  const last = "These are its last figures.";
  if (failure) {
    const step = failure.step === null ? null : steps[failure.step];
    const place = step ? ["in ", code(step.text, 80), ` at ${step.location}. `] : [];
    return [
      say(step ? "The job failed" : "The job failed.", ...place, last),
      html("pre", {}, failure.message),
    ];
  }
  const words = {
    finished: "The job has finished.",
    stopped: "The job was stopped, and its next run goes on from here.",
    cancelled: "The job was cancelled.",
    failed: "The job failed.",
    stale: "The job has fallen silent: its process is suspended, or the connection stalls.",
    unreachable: "The job does not answer: its process has ended, or the connection is lost.",
  };
  return [say(words[state], last)];
}

/** @param {Timeline} run */
function offer({ now, isLive }) {
  const link = html("a", { href: linkTo(now.id) }, `Show ${now.name ?? "it"}`);
  return say(`A new job ${isLive ? "is running" : "has run"} at this address.`, link);
}

/** @param {Metrics} metrics */
function resumption({ inputs }) {
  const earlier = count(sum(inputs.map((input) => input.earlier_records)));
  return say(
    "This run goes on from a checkpoint.",
    `Counts are those of this run. Records read by earlier runs: ${earlier}.`,
  );
}

/** @param {Metrics} metrics */
function partOfCluster({ workers, processes }) {
  return say(
    `This is process ${workers[0].process} alone.`,
    "The dashboard of process 0, ",
    code(processes[0].address),
    " in the list of hosts, shows the whole cluster and its inputs.",
  );
}
