// Places a graph in layers, with few crossings and straight edges. `x` and widths run across the
// flow, whichever way that is drawn.

/**
 * A node, or the place where a long edge passes through a layer.
 * @typedef {{layer: number, x: number, width: number, above: Slot[], below: Slot[]}} Slot
 */
/**
 * `route` has the edge's x at its source, in each layer that it passes, and at its target.
 * @typedef {{from: number, to: number, slots: Slot[], route: number[]}} Edge
 */

export const GAP = 20;
const SWEEPS = 8;
/** How many nodes are sorted in all, over every order that is tried. */
const SEARCH_BUDGET = 4000;

/**
 * @param {number[][]} inputs for each node, the nodes that feed it
 * @param {number[]} widths
 * @param {number[]} layerOf for each node, a later layer than those of its inputs
 */
export function layOut(inputs, widths, layerOf = assignLayers(inputs)) {
  const nodes = layerOf.map((layer, id) => slot(layer, widths[id]));
  const edges = inputs.flatMap((froms, to) => froms.map((from) => connect(nodes, from, to)));
  const layers = order(nodes);
  straighten(layers);
  const all = layers.flat();
  const left = all.reduce((x, each) => Math.min(x, each.x - each.width / 2), Infinity);
  for (const each of all) each.x -= left;
  const width = all.reduce((x, each) => Math.max(x, each.x + each.width / 2), 0);
  for (const edge of edges) edge.route = edge.slots.map((each) => each.x);
  spreadEnds(edges, widths);
  return { nodes, edges, width, depth: layers.length };
}

/** @type {(layer: number, width: number) => Slot} */
const slot = (layer, width) => ({ layer, x: 0, width, above: [], below: [] });

/**
 * Each node as early as it can be; then as late, where that shortens more edges than it stretches.
 * @param {number[][]} inputs
 */
export function assignLayers(inputs) {
  /** @type {number[]} */
  const layers = [];
  for (const froms of inputs) layers.push(Math.max(-1, ...froms.map((from) => layers[from])) + 1);
  /** @type {number[][]} */
  const consumers = inputs.map(() => []);
  for (let id = inputs.length - 1; id >= 0; id -= 1) {
    if (consumers[id].length >= Math.max(1, inputs[id].length)) {
      layers[id] = Math.min(...consumers[id].map((to) => layers[to])) - 1;
    }
    for (const from of inputs[id]) consumers[from].push(id);
  }
  return layers;
}

/** @type {(nodes: Slot[], from: number, to: number) => Edge} */
function connect(nodes, from, to) {
  const slots = [nodes[from]];
  for (let layer = nodes[from].layer + 1; layer <= nodes[to].layer; layer += 1) {
    const [last, next] = [
      slots[slots.length - 1],
      layer < nodes[to].layer ? slot(layer, 0) : nodes[to],
    ];
    last.below.push(next);
    next.above.push(last);
    slots.push(next);
  }
  return { from, to, slots, route: [] };
}

/**
 * Every slot, in an order that keeps each branch, and each unconnected pipeline, together.
 * @param {Slot[]} nodes
 */
function depthFirst(nodes) {
  /** @type {Set<Slot>} */
  const seen = new Set();
  const pending = nodes.toReversed();
  for (let next = pending.pop(); next; next = pending.pop()) {
    if (!seen.has(next)) pending.push(...[...next.below, ...next.above].reverse());
    seen.add(next);
  }
  return seen;
}

/** @type {(slots: Slot[], otherwise: number) => number} */
const middle = (slots, otherwise) =>
  slots.length > 0 ? slots.reduce((x, each) => x + each.x, 0) / slots.length : otherwise;

/**
 * Visits the layers downwards and upwards in turn, and gives the side that was visited last.
 * @type {(layers: Slot[][], visit: (layer: Slot[], side: "above" | "below") => void) => void}
 */
function sweep(layers, visit) {
  for (let pass = 0; pass < SWEEPS; pass += 1) {
    for (const layer of layers.toReversed()) visit(layer, "below");
    for (const layer of layers) visit(layer, "above");
  }
}

/** @param {Slot[]} layer */
function number(layer) {
  for (const [index, each] of layer.entries()) each.x = index;
}

/**
 * Sorts each layer by where its neighbours are. A slot that has none on that side keeps its place.
 * @param {Slot[][]} layers
 */
function untangle(layers) {
  layers.forEach(number);
  sweep(layers, (layer, side) => {
    const tied = layer.filter((each) => each[side].length > 0);
    tied.sort((a, b) => middle(b[side], 0) - middle(a[side], 0) || b.x - a.x);
    for (const [index, each] of layer.entries()) {
      if (each[side].length > 0) layer[index] = tied.pop() ?? each;
    }
    number(layer);
  });
}

/**
 * How many pairs of edges cross.
 * @param {Slot[][]} layers
 */
function crossings(layers) {
  let count = 0;
  for (const layer of layers) {
    const ends = layer.flatMap((each) => each.below.map(({ x }) => x).sort((a, b) => a - b));
    for (const [index, end] of ends.entries()) {
      for (let earlier = 0; earlier < index; earlier += 1) count += Number(ends[earlier] > end);
    }
  }
  return count;
}

/**
 * The layers in the best order that is found. Sorting stops at the nearest tidy order, so it is
 * tried from several of the nodes.
 * @param {Slot[]} nodes
 */
function order(nodes) {
  let best = { layers: /** @type {Slot[][]} */ ([]), crossings: Infinity };
  const stride = Math.ceil(nodes.length ** 2 / SEARCH_BUDGET);
  for (let first = 0; first < nodes.length && best.crossings > 0; first += stride) {
    /** @type {Slot[][]} */
    const layers = [];
    for (const each of depthFirst([nodes[first], ...nodes])) {
      layers[each.layer] ??= [];
      layers[each.layer].push(each);
    }
    untangle(layers);
    if (crossings(layers) < best.crossings) best = { layers, crossings: crossings(layers) };
  }
  best.layers.forEach(number);
  return best.layers;
}

/**
 * Moves each slot as near to its neighbours as the others in its layer allow. Slots that would
 * overlap form a block, which goes to the mean of their wishes.
 * @param {Slot[][]} layers
 */
function straighten(layers) {
  sweep(layers, (layer, side) => {
    /** @type {{total: number, size: number}[]} */
    const blocks = [];
    let edge = 0;
    const offsets = layer.map((each) => {
      const offset = edge + each.width / 2;
      edge += each.width + GAP;
      const block = { total: middle(each[side], each.x) - offset, size: 1 };
      for (
        let last = blocks.at(-1);
        last && last.total / last.size > block.total / block.size;
        last = blocks.at(-1)
      ) {
        block.total += last.total;
        block.size += last.size;
        blocks.pop();
      }
      blocks.push(block);
      return offset;
    });
    const shifts = blocks.flatMap(({ total, size }) => Array(size).fill(total / size));
    for (const [index, each] of layer.entries()) each.x = offsets[index] + shifts[index];
  });
}

/**
 * Gives each edge its own place on a node's side, so that a self-union shows as two.
 * @type {(edges: Edge[], widths: number[]) => void}
 */
function spreadEnds(edges, widths) {
  for (const end of /** @type {const} */ (["from", "to"])) {
    for (const node of new Set(edges.map((edge) => edge[end]))) {
      const group = edges.filter((edge) => edge[end] === node);
      /** @param {Edge} edge */
      const towards = (edge) => edge.slots[end === "from" ? 1 : edge.slots.length - 2].x;
      group.sort((a, b) => towards(a) - towards(b));
      for (const [index, { route }] of group.entries()) {
        route[end === "from" ? 0 : route.length - 1] +=
          widths[node] * ((index + 0.5) / group.length - 0.5);
      }
    }
  }
}
