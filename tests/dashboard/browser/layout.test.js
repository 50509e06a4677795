import assert from "node:assert/strict";
import { test } from "node:test";
import { arrange } from "../../../dataflow-dashboard/src/assets/geometry.js";
import { layOut } from "../../../dataflow-dashboard/src/assets/layout.js";
import { Outline, stepsOf } from "../../../dataflow-dashboard/src/assets/outline.js";

const WIDTH = 100;

let seed = 1;
/** @param {number} limit */
function below(limit) {
  seed = (seed * 48271) % 2147483647;
  return seed % limit;
}

/** The inputs of each node. @param {number} size */
const anyGraph = (size) =>
  Array.from({ length: size }, (_, id) =>
    Array.from({ length: id && [0, 1, 1, 1, 2, 3][below(6)] }, () => below(id)),
  );

test("in any graph, edges go forwards and pass beside nodes, and nodes keep apart", () => {
  for (let size = 1; size <= 80; size += 1) {
    const inputs = anyGraph(size);
    const { nodes, edges, width } = layOut(inputs, Array(size).fill(WIDTH));
    assert.equal(edges.length, inputs.flat().length);
    for (const { from, to } of edges) assert.ok(nodes[from].layer < nodes[to].layer);
    const passing = edges.flatMap((edge) => edge.slots.slice(1, -1));
    for (const node of nodes) {
      assert.ok(node.x > WIDTH / 2 - 1 && node.x < width - WIDTH / 2 + 1);
      const near = [...nodes, ...passing].filter(
        (other) =>
          other.layer === node.layer && Math.abs(other.x - node.x) < (WIDTH + other.width) / 2,
      );
      assert.ok(near.length === 1, `size ${size}`);
    }
  }
});

/** A graph whose steps are in nested flows, some of which are folded. @param {number} size */
function anyFlows(size) {
  /** @type {Metrics["flows"]} */
  const flows = [];
  /** @type {number | null} */
  let call = null;
  const steps = anyGraph(size).map((inputs) => {
    while (call !== null && below(4) === 0) call = flows[call].caller;
    while (below(4) === 0) call = flows.push({ name: "", file: "", line: 0, caller: call }) - 1;
    return { inputs, flow_call: call };
  });
  const outline = new Outline({ steps, flows });
  outline.folded = new Set([...flows.keys()].filter(() => below(4) === 0));
  return { steps, outline };
}

test("with any flows, a frame holds its own boxes and touches no other, and no edge is lost", () => {
  for (let size = 1; size <= 50; size += 1) {
    const { steps, outline } = anyFlows(size);
    const { boxes, edges } = arrange(steps, outline, size % 2 === 0);
    for (const [index, a] of boxes.entries()) {
      // A frame comes before what is in it.
      for (const b of boxes.slice(index + 1)) {
        const spans = [0, 1].map((axis) => [
          b.corner[axis] - a.corner[axis],
          b.size[axis],
          a.size[axis],
        ]);
        const isInside = spans.every(([from, own, other]) => from > 0 && from + own < other);
        const isApart = spans.some(([from, own, other]) => from >= other || from + own <= 0);
        assert.ok(
          stepsOf(a.member).includes(stepsOf(b.member)[0]) ? isInside : isApart,
          `size ${size}`,
        );
      }
    }
    /** @param {number} id */
    const boxOf = (id) => boxes.find((box) => !box.isOpen && stepsOf(box.member).includes(id));
    const between = steps.flatMap(({ inputs }, to) =>
      inputs.filter((from) => boxOf(from) !== boxOf(to)),
    );
    assert.equal(edges.length, between.length);
    assert.doesNotMatch(edges.map(({ path, label }) => `${path}${label}`).join(), /NaN/);
  }
});
