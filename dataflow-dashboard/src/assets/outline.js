// The steps within their flows, and what the reader has folded, marked and searched for.

/**
 * One call of a flow: its index in `flows`, what is directly in it, and all its steps.
 * @typedef {{call: number, members: Member[], steps: number[]}} Group
 * @typedef {number | Group} Member a step's id, or a group
 */

/** A job with more steps starts with its flows folded. */
const FEW_STEPS = 20;

/** @param {Member} member */
export const stepsOf = (member) => (typeof member === "number" ? [member] : member.steps);

export class Outline {
  /** @type {Member[]} */
  members = [];
  /** The calls that are folded. @type {Set<number>} */
  folded;
  /** The step that is marked in the graph and the table. @type {number | null} */
  selected = null;
  /** The steps that the search has found, or `null` without one. @type {number[] | null} */
  found = null;
  /** For each step, the calls that it is in, from the outermost on. */
  #calls;

  /** @param {Pick<Metrics, "flows"> & {steps: Pick<Step, "flow_call">[]}} metrics */
  constructor({ steps, flows }) {
    /** @type {(call: number | null) => number[]} */
    const around = (call) => (call === null ? [] : [...around(flows[call].caller), call]);
    this.#calls = steps.map((step) => around(step.flow_call));
    this.folded = new Set(steps.length > FEW_STEPS ? flows.keys() : []);
    for (const [id, calls] of this.#calls.entries()) {
      let { members } = this;
      for (const call of calls) {
        const last = members.at(-1);
        const isSame = typeof last === "object" && last.call === call;
        const group = isSame ? last : { call, members: [], steps: [] };
        if (!isSame) members.push(group);
        group.steps.push(id);
        members = group.members;
      }
      members.push(id);
    }
  }

  /** @param {Group} group */
  isOpen(group) {
    return !this.folded.has(group.call);
  }

  /** @param {number} call */
  toggle(call) {
    if (!this.folded.delete(call)) this.folded.add(call);
  }

  /** Marks a step, and opens the flows around it. @param {number | null} id */
  select(id) {
    this.selected = id;
    for (const call of id === null ? [] : this.#calls[id]) this.folded.delete(call);
  }

  /**
   * Finds the steps that have every word of `query` in their number, text, place, flows or inputs.
   * @type {(query: string, metrics: Metrics) => void}
   */
  search(query, { steps, flows, inputs }) {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = [...steps.keys()].filter((id) => {
      const { text, location } = steps[id];
      const own = inputs.filter((input) => input.step === id).flatMap((it) => [it, ...it.splits]);
      const names = [...own, ...this.#calls[id].map((call) => flows[call])].map((it) => it.name);
      const all = [text, location, ...names].join("\n").toLowerCase();
      return words.every((word) => word === `${id}` || all.includes(word));
    });
    this.found = words.length > 0 ? matches : null;
  }

  /** Marks the next step that the search has found. */
  selectNext() {
    /** @type {number[]} */
    const found = this.found ?? [];
    this.select(found.find((id) => id > (this.selected ?? -1)) ?? found[0] ?? null);
  }

  /** What a table lists: the steps that are found, or else all that is not folded away. */
  rows() {
    /** @type {(member: Member, depth: number) => {member: Member, steps: number[], depth: number}[]} */
    const list = (member, depth) => {
      const inner = typeof member === "object" && this.isOpen(member) ? member.members : [];
      const below = inner.flatMap((each) => list(each, depth + 1));
      return [{ member, steps: stepsOf(member), depth }, ...below];
    };
    return (this.found ?? this.members).flatMap((member) => list(member, 0));
  }
}
