// The picture of the steps.

import { byId, show, svg } from "./dom.js";
import { compact, rate } from "./format.js";
import { centre } from "./frame.js";
import { arrange, MARGIN } from "./geometry.js";
import { node, openFlow } from "./nodes.js";
import { holders } from "./waiting.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */
/** @typedef {ReturnType<typeof arrange>} Arrangement */

/** The least scale at which the smallest text has 10 pixels. */
const LEGIBLE = 0.92;
const LARGEST = 1.25;
/** Room is always left for one, or its coming and going would change the scale. */
const SCROLL_BAR = 16;

export class Picture {
  /** A scale; or as much of the picture as stays legible, or all. @type {number | "legible" | "all"} */
  #zoom = "legible";
  #scale = 1;
  /** Both ways to draw it, and the flows that are folded in them. @type {{folded: string, ways: Arrangement[]} | null} */
  #arranged = null;

  /**
   * @param {Step[]} steps
   * @param {import("./outline.js").Outline} outline
   */
  constructor(steps, outline) {
    this.steps = steps;
    this.outline = outline;
  }

  /** @param {number | null} factor or `null`, to fit */
  zoom(factor) {
    this.#zoom = factor ? Math.min(2, Math.max(0.1, this.#scale * factor)) : "all";
  }

  /** @param {Timeline} timeline */
  show(timeline) {
    const [{ outline }, isNew, slow] = [this, !this.#arranged, holders(timeline.now)];
    const { boxes, edges, width, height, isSideways } = this.#fit();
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
    const drawn = edges.map((each) => edge(timeline, each, isSideways, outline.selected));
    const flows = boxes.flatMap(({ member, isOpen, corner, size }) =>
      typeof member === "object" && isOpen ? [openFlow(timeline.now, member, corner, size)] : [],
    );
    const picture = svg(
      "svg",
      {
        viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}`,
        width: Math.floor(width * this.#scale),
        height: Math.floor(height * this.#scale),
        role: "img",
        "aria-label": `${boxes.length} boxes and ${edges.length} edges, as in the table of steps`,
      },
      arrow,
      ...flows.map(([frame]) => frame),
      ...drawn.map(({ line }) => line),
      ...flows.map(([, heading]) => heading),
      ...drawn.map(({ label }) => label),
      ...boxes.filter((box) => !box.isOpen).map((box) => node(timeline, outline, box, slow)),
    );
    show(byId("graph"), picture);
    if (isNew) centre(byId("graph").querySelector(".node"));
  }

  #ways() {
    const folded = [...this.outline.folded].join();
    if (this.#arranged?.folded !== folded) {
      const ways = [false, true].map((isSideways) => arrange(this.steps, this.outline, isSideways));
      this.#arranged = { folded, ways };
    }
    return this.#arranged.ways;
  }

  /** Takes the page's whole width if it needs that, and the direction in which it is largest. */
  #fit() {
    const [main, frame] = [byId("main"), byId("graph")];
    const [downwards, sideways] = this.#ways();
    main.classList.toggle("wide", downwards.width * LEGIBLE > main.clientWidth - 440);
    /** @param {Arrangement} arrangement */
    const fitting = ({ width }) => Math.min(LARGEST, (frame.offsetWidth - SCROLL_BAR) / width);
    const turns = fitting(downwards) < Math.min(LEGIBLE, fitting(sideways));
    const chosen = turns ? sideways : downwards;
    const tallest = (0.8 * window.innerHeight) / chosen.height;
    const scales = {
      legible: Math.max(LEGIBLE, Math.min(tallest, fitting(chosen))),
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
  const [total, perSecond] = [compact(carried(timeline.now)), timeline.current(carried)];
  const classes = [
    "edge",
    isSide && "side",
    timeline.isLive && perSecond && "flowing",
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
