// Turns the totals that the job sends into rates.

/** How many seconds rates are averaged over. */
export const SMOOTHING = 3;
/** How many seconds the chart spans at most. */
export const SPAN = 120;
/** After how many seconds without news figures count as stale. */
export const STALE_AFTER = 3;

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

  /** @type {Sample[]} */
  samples = [];
  #heardAt = 0;
  #isLost = false;

  /**
   * @param {Metrics} metrics
   * @param {Sample[] | null} history all samples before these figures, on a new connection
   */
  add(metrics, history) {
    [this.#heardAt, this.#isLost] = [Date.now(), false];
    // Tabs that listen for themselves also hear each other.
    if (metrics.elapsed < this.now?.elapsed) return;
    this.samples = history ?? this.samples;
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

  /** Notes that its connection has closed. */
  lose() {
    this.#isLost = true;
  }

  /** Seconds since its last figures came. */
  get silence() {
    return (Date.now() - this.#heardAt) / 1000;
  }

  get state() {
    if (!this.isRunning) return this.now.is_suspended ? "stopped" : this.now.state;
    if (this.#isLost) return "unreachable";
    return this.silence > STALE_AFTER ? "stale" : "running";
  }

  /** Whether the figures are those of now. */
  get isLive() {
    return this.state === "running";
  }

  /**
   * The rate to show for a total, or `null` if a running job's is not known.
   * @param {(metrics: Metrics) => number} total
   */
  current(total) {
    const then = this.#recent[0];
    const isKnown =
      this.isLive && this.now.elapsed - then.elapsed > 0.25 && !Number.isNaN(total(then));
    return isKnown || !this.isRunning ? this.#rate(total) : null;
  }

  /**
   * How much a total has lately grown each second; once the job has ended, over its whole run.
   * @param {(metrics: Metrics) => number} total
   */
  #rate(total) {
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
    const chosen = ({ workers }) =>
      worker === undefined ? workers : workers.slice(worker, worker + 1);
    const activities = /** @type {const} */ (["computing", "blocked", "waiting"]);
    const times = activities.map((name) => this.#rate((m) => sum(chosen(m).map((w) => w[name]))));
    return activities.map((name, index) => [name, times[index] / sum(times) || 0]);
  }

  /**
   * The share of their time that workers have lately waited for a step.
   * @param {number} id
   */
  blockedBy(id) {
    return this.#rate((metrics) => metrics.steps[id].blocked) / this.now.workers.length;
  }
}
