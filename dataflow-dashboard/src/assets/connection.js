// Follows the runs that answer at this address, and decides which of them the page shows.

import { CHANNEL, connect } from "./relay.js";
import { Timeline } from "./timeline.js";

/** @param {string} id */
export const linkTo = (id) => `#/job/${id}/overview`;
const linkedId = () => /^#\/job\/(\w+)/.exec(location.hash)?.[1];

export class Connection {
  /** The runs that the page has shown, by id. @type {Map<string, Timeline>} */
  #visited = new Map();
  /** The run that has answered last. @type {Timeline | null} */
  #latest = null;
  /** @type {Timeline | null} */
  shown = null;

  /** @param {() => void} onChange */
  constructor(onChange) {
    new BroadcastChannel(CHANNEL).addEventListener("message", ({ data }) => {
      this.#receive(data);
      this.#follow();
      onChange();
    });
    addEventListener("hashchange", () => {
      this.#follow();
      onChange();
    });
    try {
      new SharedWorker("relay.js", { type: "module" }).addEventListener("error", connect);
    } catch {
      // This browser has no shared workers, so each tab listens for itself.
      connect();
    }
  }

  /** A later run than the one shown. The reader may still want the figures of that. */
  get offered() {
    return this.#latest === this.shown ? null : this.#latest;
  }

  /** Whether the link names a run of which the page has no figures. */
  get isLinkUnknown() {
    return linkedId() !== this.shown?.now.id;
  }

  /** @param {News} news */
  #receive(news) {
    if (!news || news.metrics.id !== this.#latest?.now.id) this.#latest?.lose();
    if (!news) return;
    const known = [this.#latest, ...this.#visited.values()];
    this.#latest = known.find((run) => run?.now.id === news.metrics.id) ?? new Timeline();
    this.#latest.add(news.metrics, news.samples);
  }

  #follow() {
    if (!this.#latest) return;
    const id = linkedId() ?? this.#latest.now.id;
    const linked = id === this.#latest.now.id ? this.#latest : this.#visited.get(id);
    this.shown = linked ?? this.shown ?? this.#latest;
    this.#visited.set(this.shown.now.id, this.shown);
    if (!linkedId()) history.replaceState(null, "", linkTo(id));
  }
}
