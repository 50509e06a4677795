import assert from "node:assert/strict";
import { test } from "node:test";
import { layOut } from "../../../dataflow-dashboard/src/assets/layout.js";

const WIDTH = 100;

test("in any graph, edges go forwards and pass beside nodes, and nodes keep apart", () => {
  let seed = 1;
  /** @param {number} limit */
  const below = (limit) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  for (let size = 1; size <= 80; size += 1) {
    const inputs = Array.from({ length: size }, (_, id) =>
      Array.from({ length: id && [0, 1, 1, 1, 2, 3][below(6)] }, () => below(id)),
    );
    const { nodes, edges, width } = layOut(inputs, WIDTH);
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
