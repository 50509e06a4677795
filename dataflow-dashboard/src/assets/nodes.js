// The boxes of the picture: steps, folded flows, and the frames of open ones.

import { svg } from "./dom.js";
import { compact, counted, duration, inputName, percent, shorten, shortenPath } from "./format.js";
import { HEIGHT, WIDTH } from "./geometry.js";
import { stepsOf } from "./outline.js";
import { holders } from "./waiting.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */
/** @typedef {import("./outline.js").Outline} Outline */
/** @typedef {import("./outline.js").Group} Group */
/** @typedef {import("./outline.js").Member} Member */
/** @typedef {ReturnType<typeof holders>} Holders */

/** How many letters fit on a line of a node, in its larger font and in its smaller. */
const LETTERS = 29;
const SMALL_LETTERS = 31;

/**
 * The one thing about some steps that most needs to be seen, and its class.
 * @type {(timeline: Timeline, ids: number[], slow: Holders) => [string, string]}
 */
function flag(timeline, ids, slow) {
  const { steps, inputs, failure } = timeline.now;
  /** @param {(id: number) => number} figure */
  const total = (figure) => ids.reduce((all, id) => all + figure(id), 0);
  const [late, bad] = [total((id) => steps[id].late), total((id) => steps[id].bad)];
  const blocks = total((id) => timeline.blockedBy(id));
  const own = inputs.filter((input) => ids.includes(input.step));
  const order = /** @type {const} */ (["connecting", "reading", "idle", "ended"]);
  const state = order.find((each) => own.some((input) => input.state === each)) ?? "";
  const behind = slow.find((it) => own.includes(inputs[it.held_by_input ?? -1]))?.behind;
  if (ids.includes(failure?.step ?? -1)) return ["failed", "failed"];
  if (blocks >= 0.1) return [`blocks ${percent(blocks)}`, "blocked"];
  if (behind !== undefined && state !== "connecting") {
    return [behind === null ? "holds time back" : `${duration(behind)} behind`, "slow"];
  }
  if (late > 0) return [`${compact(late)} late`, "trouble"];
  if (bad > 0) return [`${compact(bad)} bad`, "trouble"];
  return [state, state];
}

/**
 * What a step's box says. A source names what it reads, or the part of that which is slowest.
 * @type {(metrics: Metrics, id: number, slow: Holders) => string[]}
 */
function stepLines({ steps, inputs }, id, slow) {
  const { text } = steps[id];
  const own = inputs.filter((input) => input.step === id);
  const slowest = slow.find((it) => own.includes(inputs[it.held_by_input ?? -1]))?.held_by;
  const name = slowest ?? (own.length > 1 ? counted(own.length, "input") : own[0]?.name);
  return name && name !== text ? [shorten(text, LETTERS), inputName(name)] : wrap(text);
}

/** @type {(metrics: Metrics, member: Member, slow: Holders) => Record<"role" | "mark" | "title" | "type" | "location", string> & {lines: string[]}} */
function describe(metrics, member, slow) {
  if (typeof member === "number") {
    const { role, text: title, element_type: type, location } = metrics.steps[member];
    return {
      role,
      mark: `${member}`,
      title,
      type,
      location,
      lines: stepLines(metrics, member, slow),
    };
  }
  const { name, file, line } = metrics.flows[member.call];
  const [type, location] = [counted(member.steps.length, "step"), `${file}:${line}`];
  return { role: "folded", mark: "▸", title: name, type, location, lines: wrap(name) };
}

/**
 * A step, or a folded flow.
 * @type {(timeline: Timeline, outline: Outline, box: {member: Member, corner: number[]}, slow: Holders) => SVGElement}
 */
export function node(timeline, { selected, found }, { member, corner }, slow) {
  const { role, mark, title, type, location, lines } = describe(timeline.now, member, slow);
  const ids = stepsOf(member);
  const [words, mood] = flag(timeline, ids, slow);
  const top = lines.length > 1 ? 17 : 25;
  const classes = [
    `node ${role} ${mood}`,
    ids.includes(selected ?? -1) && "selected",
    found && (ids.some((id) => found.includes(id)) ? "found" : "dimmed"),
  ];
  return svg(
    "g",
    {
      class: classes.filter(Boolean).join(" "),
      transform: `translate(${corner})`,
      ...(typeof member === "number" ? { "data-step": member } : { "data-flow": member.call }),
    },
    svg("title", {}, `${title}\n${type}\n${location}`),
    svg("rect", { class: "box", width: WIDTH, height: HEIGHT, rx: 8 }),
    svg("rect", { class: "stripe", x: 0, y: 12, width: 3, height: HEIGHT - 24, rx: 1.5 }),
    ...lines.map((line, index) => svg("text", { class: "code", x: 11, y: top + 15 * index }, line)),
    svg(
      "text",
      { class: "type", x: 11, y: 48 },
      svg("tspan", { class: "id" }, `${mark} `),
      shorten(type, SMALL_LETTERS - 2 - mark.length - words.length),
    ),
    svg("text", { class: "flag", x: WIDTH - 9, y: 48 }, words),
    svg("text", { class: "type", x: 11, y: 63 }, shortenPath(location, SMALL_LETTERS)),
  );
}

/**
 * An open flow: its frame, which goes below the edges, and its name, which goes above them.
 * @type {(metrics: Metrics, group: Group, corner: number[], size: number[]) => SVGElement[]}
 */
export function openFlow({ flows }, { call }, [x, y], [width, height]) {
  const { name, file, line } = flows[call];
  return [
    svg("rect", { class: "group", x, y, width, height, rx: 12 }),
    svg(
      "g",
      { class: "heading", transform: `translate(${x},${y})`, "data-flow": call },
      svg("title", {}, `${name}\n${file}:${line}`),
      svg("rect", { width, height: 28 }),
      svg("text", { x: 12, y: 19 }, `▾ ${shorten(name, LETTERS)}`),
    ),
  ];
}

/**
 * At most two lines, broken after a space or bracket where there is one.
 * @param {string} text
 */
function wrap(text) {
  const letters = [...text.replace(/\s+/g, " ")];
  if (letters.length <= LETTERS) return [letters.join("")];
  const arrow = letters
    .slice(0, LETTERS + 3)
    .join("")
    .lastIndexOf(" -> ");
  const space =
    arrow > 0 ? arrow : letters.slice(0, LETTERS).findLastIndex((letter) => " (".includes(letter));
  const cut = arrow > 0 || space >= LETTERS / 2 ? space + 1 : LETTERS;
  return [letters.slice(0, cut).join(""), shorten(letters.slice(cut).join("").trim(), LETTERS)];
}
