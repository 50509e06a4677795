// The picture of the steps.

import { byId, show, svg } from "./dom.js";
import { compact, percent, rate, shorten } from "./format.js";
import { arrange, HEIGHT, MARGIN, WIDTH } from "./geometry.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */
/** @typedef {ReturnType<typeof arrange>} Arrangement */

/** How many letters fit on a line of a node. */
const LETTERS = 29;
/** The least scale at which text is easy to read, and that at which it can be read at all. */
const COMFORTABLE = 0.8;
const LEGIBLE = 0.6;
const LARGEST = 1.25;
/** Room is always left for one, or its coming and going would change the scale. */
const SCROLL_BAR = 16;

export class Picture {
  /** A scale; or as much of the picture as stays legible, or all. @type {number | "legible" | "all"} */
  #zoom = "legible";
  #scale = 1;

  /** @param {Step[]} steps */
  constructor(steps) {
    this.downwards = arrange(steps, false);
    this.sideways = arrange(steps, true);
  }

  /** @param {number | null} factor or `null`, to fit */
  zoom(factor) {
    this.#zoom = factor ? Math.min(2, Math.max(0.1, this.#scale * factor)) : "all";
  }

  /**
   * @param {Timeline} timeline
   * @param {number | null} selected
   */
  show(timeline, selected) {
    const { corners, edges, width, height, isSideways } = this.#fit();
    const arrow = svg(
      "marker",
      {
        id: "arrow",
        viewBox: "0 0 8 8",
        refX: 3,
        refY: 4,
        markerWidth: 8,
        markerHeight: 8,
        markerUnits: "userSpaceOnUse",
        orient: "auto",
      },
      svg("path", { d: "M0,0 8,4 0,8Z" }),
    );
    const drawn = edges.map((each) => edge(timeline, each, isSideways, selected));
    const picture = svg(
      "svg",
      {
        viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}`,
        width: Math.floor(width * this.#scale),
        height: Math.floor(height * this.#scale),
        role: "img",
        "aria-label": `${corners.length} steps and ${edges.length} edges, as in the table of steps`,
      },
      arrow,
      ...drawn.map(({ line }) => line),
      ...drawn.map(({ label }) => label),
      ...corners.map((corner, id) => node(timeline, id, corner, id === selected)),
    );
    const frame = byId("graph");
    const isNew = !frame.hasChildNodes();
    show(frame, picture);
    if (isNew && !isSideways) frame.scrollLeft = (frame.scrollWidth - frame.clientWidth) / 2;
  }

  /** Takes the page's whole width if it needs that, and the direction in which it is largest. */
  #fit() {
    const [main, frame] = [byId("main"), byId("graph")];
    main.classList.toggle("wide", this.downwards.width * COMFORTABLE > main.clientWidth - 440);
    /** @param {Arrangement} arrangement */
    const fitting = ({ width }) => Math.min(LARGEST, (frame.offsetWidth - SCROLL_BAR) / width);
    const turns = fitting(this.downwards) < Math.min(COMFORTABLE, fitting(this.sideways));
    const chosen = turns ? this.sideways : this.downwards;
    const tallest = (0.8 * window.innerHeight) / chosen.height;
    const scales = {
      legible: Math.max(LEGIBLE, Math.min(Math.max(COMFORTABLE, tallest), fitting(chosen))),
      all: Math.min(tallest, fitting(chosen)),
    };
    this.#scale = typeof this.#zoom === "number" ? this.#zoom : scales[this.#zoom];
    return chosen;
  }
}

/**
 * @param {Timeline} timeline
 * @param {Arrangement["edges"][number]} edge
 * @param {boolean} isSideways
 * @param {number | null} selected
 */
function edge(timeline, { from, to, path, label: [x, y] }, isSideways, selected) {
  const isSide = timeline.now.steps[to].role === "side_output";
  /** @param {Metrics} metrics */
  const carried = ({ steps }) =>
    steps[to].inputs.length === 1 ? steps[to].records_in : steps[from].records_out;
  const [total, perSecond] = [compact(carried(timeline.now)), timeline.rate(carried)];
  const classes = [
    "edge",
    isSide && "side",
    timeline.isRunning && perSecond > 0 && "flowing",
    (from === selected || to === selected) && "selected",
  ];
  const line = svg("path", {
    class: classes.filter(Boolean).join(" "),
    d: path,
    "data-edge": `${from}-${to}`,
  });
  const words = isSideways
    ? [
        svg("tspan", { x, dy: -2 }, total),
        svg("tspan", { x, dy: 12, class: "rate" }, rate(perSecond)),
      ]
    : [svg("tspan", { dy: 4 }, total), svg("tspan", { class: "rate" }, ` · ${rate(perSecond)}`)];
  return { line, label: svg("text", { class: "flow", x, y }, ...words) };
}

/**
 * The one thing about a step that most needs to be seen, and its class.
 * @type {(timeline: Timeline, id: number) => [string, string]}
 */
function flag(timeline, id) {
  const { steps, inputs, failure } = timeline.now;
  const { late, bad } = steps[id];
  if (failure?.step === id) return ["failed", "failed"];
  if (timeline.blockedBy(id) >= 0.1)
    return [`blocks ${percent(timeline.blockedBy(id))}`, "blocked"];
  if (late > 0) return [`${compact(late)} late`, "trouble"];
  if (bad > 0) return [`${compact(bad)} bad`, "trouble"];
  const states = inputs.filter((input) => input.step === id).map((input) => input.state);
  const order = /** @type {const} */ (["connecting", "reading", "idle", "ended"]);
  const state = order.find((each) => states.includes(each)) ?? "";
  return [state, state];
}

/** @type {(timeline: Timeline, id: number, corner: number[], isSelected: boolean) => SVGElement} */
function node(timeline, id, corner, isSelected) {
  const step = timeline.now.steps[id];
  const [words, mood] = flag(timeline, id);
  const lines = wrap(step.text);
  const [top, foot] = lines.length > 1 ? [18, 50] : [25, 43];
  const type = shorten(step.element_type, LETTERS - `${id}`.length - words.length);
  return svg(
    "g",
    {
      class: `node ${step.role} ${mood} ${isSelected ? "selected" : ""}`,
      transform: `translate(${corner})`,
      "data-step": id,
    },
    svg("title", {}, `${step.text}\n${step.element_type}\n${step.location}`),
    svg("rect", { class: "box", width: WIDTH, height: HEIGHT, rx: 8 }),
    svg("text", { class: "type", x: 4, y: -4 }, shorten(step.flow ?? "", LETTERS)),
    svg("rect", { class: "stripe", x: 0, y: 12, width: 3, height: HEIGHT - 24, rx: 1.5 }),
    ...lines.map((line, index) => svg("text", { class: "code", x: 11, y: top + 15 * index }, line)),
    svg("text", { class: "type", x: 11, y: foot }, svg("tspan", { class: "id" }, `${id} `), type),
    svg("text", { class: "flag", x: WIDTH - 9, y: foot }, words),
  );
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
