// Turns steps and flows into boxes, curves and places for labels, running downwards or sideways.
// An open flow is laid out by itself, and then is one large node of whatever it is in. Until the
// end, a place is a pair of how far it is across the flow and how far along it.

import { assignLayers, GAP, layOut } from "./layout.js";
import { stepsOf } from "./outline.js";

/** The size of a step's box. */
export const WIDTH = 228;
export const HEIGHT = 72;
export const MARGIN = 20;

/**
 * Sizes across the flow and along it: of a box, of a label, and of an open flow's heading; and the
 * least gap between layers.
 */
const DOWNWARDS = { box: [WIDTH, HEIGHT], label: [104, 15], heading: [12, 28], gap: 38 };
const SIDEWAYS = { box: [HEIGHT, WIDTH], label: [26, 52], heading: [28, 12], gap: 84 };
/** The room on the other two sides of an open flow, and the least gap at its ports. */
const PADDING = 12;
/** Where on a curve its label may stand, best first. */
const STOPS = [0.46, 0.56, 0.36, 0.66, 0.26, 0.76, 0.18, 0.84];
/** The same for one of many edges that meet, which can be told apart only where they start. */
const EARLY_STOPS = STOPS.toSorted((a, b) => a - b);

/** @typedef {import("./outline.js").Member} Member */
/** @typedef {Pick<import("./outline.js").Outline, "members" | "isOpen">} Outline */
/** An edge between two steps. @typedef {{from: number, to: number}} Link */
/**
 * One edge's way from a layer to the next. Those at the border of a flow have no room for a label.
 * @typedef {{from: number[], to: number[], isAtBorder?: boolean}} Curve
 * @typedef {{member: Member, isOpen: boolean, corner: number[], size: number[]}} Box
 * @typedef {{size: number[], boxes: Box[], trails: Map<Link, Curve[]>}} Block
 * @typedef {typeof DOWNWARDS & {links: Link[], outline: Outline}} Setting
 */

/**
 * @param {Pick<Step, "inputs">[]} steps
 * @param {Outline} outline
 * @param {boolean} isSideways
 */
export function arrange(steps, outline, isSideways) {
  const links = steps.flatMap(({ inputs }, to) => inputs.map((from) => ({ from, to })));
  const setting = { ...(isSideways ? SIDEWAYS : DOWNWARDS), links, outline };
  const whole = layered(outline.members, setting);
  /** @type {(place: number[]) => number[]} */
  const point = ([across, along]) => (isSideways ? [along, across] : [across, along]);
  /** @type {number[][]} */
  const taken = [];
  const edges = [...whole.trails].map(([link, curves]) => {
    const pieces = curves.map(({ from, to }, hop) => {
      const bends = [from, to].map(([across]) => point([across, (from[1] + to[1]) / 2]));
      return `${hop ? "L" : "M"}${point(from)} C${bends.join(" ")} ${point(to)}`;
    });
    const stops = steps[link.to].inputs.length > 4 ? EARLY_STOPS : STOPS;
    const roomy = curves.filter((curve) => !curve.isAtBorder);
    const label = point(placeLabel(roomy, stops, setting.label, taken));
    return { ...link, path: pieces.join(" "), label };
  });
  const boxes = whole.boxes.map((box) => ({
    ...box,
    corner: point(box.corner),
    size: point(box.size),
  }));
  const [width, height] = point(whole.size).map((size) => size + 2 * MARGIN);
  return { boxes, edges, width, height, isSideways };
}

/** @type {(member: Member, setting: Setting) => Block} */
function block(member, setting) {
  if (typeof member === "number" || !setting.outline.isOpen(member)) {
    const size = setting.box;
    return { size, boxes: [{ member, isOpen: false, corner: [0, 0], size }], trails: new Map() };
  }
  const inner = moved(layered(member.members, setting), setting.heading);
  const size = inner.size.map((each, axis) => each + setting.heading[axis] + PADDING);
  return {
    ...inner,
    size,
    boxes: [{ member, isOpen: true, corner: [0, 0], size }, ...inner.boxes],
  };
}

/** @type {(block: Block, by: number[]) => Block} */
function moved({ size, boxes, trails }, by) {
  /** @type {(place: number[]) => number[]} */
  const move = (place) => place.map((each, axis) => each + by[axis]);
  /** @type {(curve: Curve) => Curve} */
  const moveCurve = (curve) => ({ ...curve, from: move(curve.from), to: move(curve.to) });
  return {
    size,
    boxes: boxes.map((box) => ({ ...box, corner: move(box.corner) })),
    trails: new Map([...trails].map(([link, curves]) => [link, curves.map(moveCurve)])),
  };
}

/**
 * The graph to lay out for some members. Its first nodes are the members. An edge that enters or
 * leaves them has a port, which is a further node, in a layer before or after all of theirs.
 * @type {(members: Member[], links: Link[]) => {feeds: {node: number, link: Link}[][], layers: number[]}}
 */
function withPorts(members, links) {
  const owners = new Map(members.flatMap((member, at) => stepsOf(member).map((id) => [id, at])));
  const own = links
    .map((link) => ({ link, from: owners.get(link.from), to: owners.get(link.to) }))
    .filter(({ from, to }) => from !== to);
  const inner = members.map((_, at) =>
    own.flatMap(({ from, to }) => (to === at ? (from ?? []) : [])),
  );
  const first = Number(own.some(({ from }) => from === undefined));
  const layers = assignLayers(inner).map((layer) => first + layer);
  const last = Math.max(...layers) + 1;
  /** @type {{node: number, link: Link}[][]} */
  const feeds = members.map(() => []);
  /** @param {number} layer */
  const port = (layer) => {
    feeds.push([]);
    return layers.push(layer) - 1;
  };
  for (const { link, from = port(0), to = port(last) } of own) feeds[to].push({ node: from, link });
  return { feeds, layers };
}

/** @type {(members: Member[], setting: Setting) => Block} */
function layered(members, setting) {
  const { feeds, layers } = withPorts(members, setting.links);
  const blocks = members.map((member) => block(member, setting));
  const inputs = feeds.map((feed) => feed.map(({ node }) => node));
  /** The ports of a layer are as far apart as the edges at one box. @param {number} layer */
  const portBreadth = (layer) =>
    Math.max(0, setting.box[0] / layers.filter((it) => it === layer).length - GAP);
  const breadths = layers.map((layer, at) => blocks[at]?.size[0] ?? portBreadth(layer));
  const layout = layOut(inputs, breadths, layers);
  const lengths = Array(layout.depth).fill(0);
  for (const [at, { size }] of blocks.entries()) {
    lengths[layers[at]] = Math.max(lengths[layers[at]], size[1]);
  }
  const starts = [0];
  for (const [layer, extra] of extraGaps(layout).entries()) {
    const gap = lengths[layer] && lengths[layer + 1] ? setting.gap : PADDING;
    starts.push(starts[layer] + lengths[layer] + gap + extra);
  }
  const placed = blocks.map((each, at) =>
    moved(each, [layout.nodes[at].x - each.size[0] / 2, starts[layers[at]]]),
  );

  const trails = new Map(placed.flatMap((each) => [...each.trails]));
  for (const [index, { link }] of feeds.flat().entries()) {
    const { from, to, route, slots } = layout.edges[index];
    const foot = [route[0], starts[layers[from]] + (blocks[from]?.size[1] ?? 0)];
    const before = placed[from]?.trails.get(link) ?? [{ from: foot, to: foot }];
    const after = placed[to]?.trails.get(link) ?? [];
    route[0] = before[before.length - 1].to[0];
    route[route.length - 1] = after[0]?.from[0] ?? route[route.length - 1];
    const curves = slots.slice(1).map(({ layer }, hop) => ({
      from: [route[hop], starts[layer - 1] + lengths[layer - 1]],
      to: [route[hop + 1], starts[layer] - 5],
      isAtBorder: !blocks[from] || !blocks[to],
    }));
    trails.set(link, [...before, ...curves, ...after]);
  }
  const size = [layout.width, starts[layout.depth - 1] + lengths[layout.depth - 1]];
  return { size, boxes: placed.flatMap((each) => each.boxes), trails };
}

/**
 * What the gap after each layer needs where edges go far across, so that they can be told apart.
 * @type {(layout: ReturnType<typeof layOut>) => number[]}
 */
function extraGaps({ edges, depth }) {
  const gaps = Array(depth).fill(0);
  for (const { route, slots } of edges) {
    for (const [hop, { layer }] of slots.slice(0, -1).entries()) {
      gaps[layer] = Math.max(gaps[layer], Math.min(70, Math.abs(route[hop + 1] - route[hop]) / 7));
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
