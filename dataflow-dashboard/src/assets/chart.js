// The throughput chart.

import { byId, html, show, svg } from "./dom.js";
import { compact, duration } from "./format.js";
import { SMOOTHING, SPAN, sample } from "./timeline.js";

const SERIES = /** @type {const} */ (["read", "written"]);

/** @param {import("./timeline.js").Timeline} timeline */
export function showThroughput(timeline) {
  const figures = SERIES.map((series) => {
    const perSecond = timeline.current((metrics) => sample(metrics)[series]);
    return html(
      "p",
      { class: `figure ${series}` },
      html("strong", {}, perSecond === null ? "–" : compact(perSecond)),
      html("span", {}, ` ${series}/s${timeline.isRunning ? "" : ", mean"}`),
    );
  });
  show(
    byId("throughput"),
    html("div", { class: "figures" }, ...figures),
    ...chart(timeline.samples),
  );
}

/**
 * @param {Sample[]} samples
 * @param {"read" | "written"} series
 */
function rates(samples, series) {
  let from = 0;
  return samples.slice(1).map((now) => {
    while (now.elapsed - samples[from + 1].elapsed >= SMOOTHING / 2) from += 1;
    const then = samples[from];
    const rate = (now[series] - then[series]) / (now.elapsed - then.elapsed) || 0;
    return { time: now.elapsed, rate };
  });
}

/** @param {number} n */
function roundUp(n) {
  const unit = 10 ** Math.floor(Math.log10(n)) / 2;
  return Math.ceil(n / unit) * unit;
}

/** @param {Sample[]} samples */
function chart(samples) {
  const end = samples[samples.length - 1].elapsed;
  const span = Math.min(SPAN, end);
  const lines = SERIES.map((series) => rates(samples, series));
  const top = roundUp(Math.max(1, ...lines.flat().map(({ rate }) => rate)));
  const shapes = lines.flatMap((line, index) => {
    const heights = line.map(({ rate }) => (99 - (97 * rate) / top).toFixed(1));
    const points = line.map(({ time }, at) => {
      return `${Math.max(0, 100 - (100 * (end - time)) / span).toFixed(2)},${heights[at]}`;
    });
    const path = `M0,${heights[0] ?? 99} ${points.join(" ")}`;
    return [
      svg("path", { class: `area ${SERIES[index]}`, d: `${path} V100 H0Z` }),
      svg("path", { class: `line ${SERIES[index]}`, d: path }),
    ];
  });
  const label = `Records a second over ${duration(span)}, on a scale to ${compact(top)}`;
  const frame = { viewBox: "0 0 100 100", preserveAspectRatio: "none" };
  return [
    html(
      "div",
      { class: "chart", role: "img", "aria-label": label },
      svg(
        "svg",
        frame,
        svg("path", { class: "grid", d: "M0,2H100M0,50.5H100M0,99H100" }),
        ...shapes,
      ),
      html(
        "div",
        { class: "scale" },
        ...[top, top / 2, 0].map((n) => html("span", {}, compact(n))),
      ),
      html(
        "div",
        { class: "axis" },
        html("span", {}, `−${duration(span)}`),
        html("span", {}, "latest"),
      ),
    ),
  ];
}
