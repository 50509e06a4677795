// Turns the totals that the job sends into rates.

/** How many seconds rates are averaged over. */
export const SMOOTHING = 3;
/** How many seconds the chart spans at most. */
export const SPAN = 120;

/** @type {(numbers: number[]) => number} */
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** @type {(metrics: Metrics) => Sample} */
export function sample({ elapsed, steps }) {
  const read = sum(steps.map((step) => (step.role === "source" ? step.records_out : 0)));
  const written = sum(steps.map((step) => (step.role === "sink" ? step.records_in : 0)));
  return { elapsed, read, written };
}

/** The figures of one run of a job. */
export class Timeline {
  /** @type {Metrics[]} */
  #recent = [];

  /** @param {Sample[]} samples what happened before the page was opened */
  constructor(samples) {
    this.samples = samples;
  }

  /** @param {Metrics} metrics */
  add(metrics) {
    this.#recent.push(metrics);
    while (metrics.elapsed - this.#recent[1]?.elapsed >= SMOOTHING) this.#recent.shift();
    this.samples.push(sample(metrics));
    while (metrics.elapsed - this.samples[1]?.elapsed >= SPAN) this.samples.shift();
  }

  get now() {
    return this.#recent[this.#recent.length - 1];
  }

  get isRunning() {
    return this.now.state === "running";
  }

  /**
   * How much a total has lately grown each second; once the job has ended, over its whole run.
   * @param {(metrics: Metrics) => number} total
   */
  rate(total) {
    const [then, now] = [this.#recent[0], this.now];
    if (!this.isRunning || then === now) return total(now) / now.elapsed || 0;
    return Math.max(0, total(now) - total(then)) / (now.elapsed - then.elapsed) || 0;
  }

  /**
   * The shares of their time that workers have lately spent on each activity.
   * @param {number} [worker] all of them, if none is given
   * @returns {[WorkerTime["activity"], number][]}
   */
  shares(worker) {
    /** @param {Metrics} metrics */
    const chosen = ({ workers }) => (worker === undefined ? workers : [workers[worker]]);
    const activities = /** @type {const} */ (["computing", "blocked", "waiting"]);
    const times = activities.map((name) => this.rate((m) => sum(chosen(m).map((w) => w[name]))));
    return activities.map((name, index) => [name, times[index] / sum(times) || 0]);
  }

  /**
   * The share of their time that workers have lately waited for a step.
   * @param {number} id
   */
  blockedBy(id) {
    return this.rate((metrics) => metrics.steps[id].blocked) / this.now.workers.length;
  }
}
