// Turns a layout into boxes, curves and places for labels, running downwards or sideways.

import { layOut } from "./layout.js";

/** The size of a step's box. */
export const WIDTH = 228;
export const HEIGHT = 58;
export const MARGIN = 20;

/** Sizes across the flow and along it: of a box, of a label, and of the least gap between layers. */
const DOWNWARDS = { breadth: WIDTH, length: HEIGHT, label: [104, 15], gap: 42 };
const SIDEWAYS = { breadth: HEIGHT, length: WIDTH, label: [26, 52], gap: 84 };
/** Where on a curve its label may stand, best first. */
const STOPS = [0.46, 0.56, 0.36, 0.66, 0.26, 0.76, 0.18, 0.84];
/** The same for one of many edges that meet, which can be told apart only where they start. */
const EARLY_STOPS = STOPS.toSorted((a, b) => a - b);

/** One edge's way from a layer to the next. @typedef {{from: number[], to: number[]}} Curve */

/**
 * @param {Step[]} steps
 * @param {boolean} isSideways
 */
export function arrange(steps, isSideways) {
  const { breadth, length, label, gap } = isSideways ? SIDEWAYS : DOWNWARDS;
  const layout = layOut(
    steps.map((step) => step.inputs),
    breadth,
  );
  /** @type {(place: number[]) => number[]} */
  const point = ([across, along]) => (isSideways ? [along, across] : [across, along]);
  const gaps = widen(gap, layout);
  const starts = [0];
  for (const each of gaps) starts.push(starts[starts.length - 1] + length + each);

  /** @type {number[][]} */
  const taken = [];
  const edges = layout.edges.map(({ from, to, route, slots }) => {
    const curves = slots.slice(1).map(({ layer }, hop) => ({
      from: [route[hop], starts[layer - 1] + length],
      to: [route[hop + 1], starts[layer] - 5],
    }));
    const pieces = curves.map(({ from, to }, hop) => {
      const bends = [from, to].map(([across]) => point([across, (from[1] + to[1]) / 2]));
      return `${hop ? "L" : "M"}${point(from)} C${bends.join(" ")} ${point(to)}`;
    });
    const stops = steps[to].inputs.length > 4 ? EARLY_STOPS : STOPS;
    return {
      from,
      to,
      path: pieces.join(" "),
      label: point(placeLabel(curves, stops, label, taken)),
    };
  });
  const corners = layout.nodes.map(({ x, layer }) => point([x - breadth / 2, starts[layer]]));
  const extent = [layout.width, starts[layout.depth - 1] + length];
  const [width, height] = point(extent).map((size) => size + 2 * MARGIN);
  return { corners, edges, width, height, isSideways };
}

/**
 * The gap after each layer: wider where edges go far across, so that they can be told apart.
 * @type {(least: number, layout: ReturnType<typeof layOut>) => number[]}
 */
function widen(least, { edges, depth }) {
  const gaps = Array(depth).fill(least);
  for (const { route, slots } of edges) {
    for (const [hop, { layer }] of slots.slice(0, -1).entries()) {
      const extra = Math.min(70, Math.abs(route[hop + 1] - route[hop]) / 7);
      gaps[layer] = Math.max(gaps[layer], least + extra);
    }
  }
  return gaps;
}

/** @type {(curve: Curve, t: number) => number[]} */
function onCurve({ from, to }, t) {
  const along = 1.5 * t * (1 - t) + t ** 3;
  return [from[0] + (to[0] - from[0]) * t * t * (3 - 2 * t), from[1] + (to[1] - from[1]) * along];
}

/**
 * Takes the place on an edge where a label of this size covers least of those that are `taken`.
 * @type {(curves: Curve[], stops: number[], size: number[], taken: number[][]) => number[]}
 */
function placeLabel(curves, stops, size, taken) {
  /** @type {(place: number[], other: number[], axis: number) => number} */
  const shared = (place, other, axis) =>
    Math.max(0, size[axis] - Math.abs(place[axis] - other[axis]));
  /** @param {number[]} place */
  const covered = (place) =>
    taken.reduce((area, other) => area + shared(place, other, 0) * shared(place, other, 1), 0);
  /** @type {(curve: Curve, place: number[]) => boolean} */
  const clearsBoxes = ({ from, to }, [, along]) =>
    along - from[1] > size[1] / 2 + 2 && to[1] - along > size[1] / 2;
  const places = curves.flatMap((curve) =>
    stops.map((t) => onCurve(curve, t)).filter((place) => clearsBoxes(curve, place)),
  );
  const best = places.reduce((best, place) => (covered(place) < covered(best) ? place : best));
  taken.push(best);
  return best;
}
