// Keeps the page up to date, and answers what the reader does.

import { showAnswers } from "./answers.js";
import { showThroughput } from "./chart.js";
import { Connection } from "./connection.js";
import { byId, show } from "./dom.js";
import { centre, keepMiddle, panByDragging } from "./frame.js";
import { Picture } from "./graph.js";
import { showHeader } from "./header.js";
import { showInputs } from "./inputs.js";
import { Outline } from "./outline.js";
import { showSteps } from "./steps.js";
import { showCheckpoints, showWorkers } from "./tables.js";

/** @type {{timeline: import("./timeline.js").Timeline, outline: Outline, picture: Picture} | null} */
let view = null;
const search = /** @type {HTMLInputElement} */ (byId("search"));
const connection = new Connection(refresh);

/** A hidden tab shows only its title. */
function refresh() {
  if (!document.hidden) render();
  else if (connection.shown) showHeader(connection.shown, connection);
}

function render() {
  const timeline = connection.shown;
  if (!timeline) return;
  if (view?.timeline !== timeline) {
    const outline = new Outline(timeline.now);
    outline.search(search.value, timeline.now);
    view = { timeline, outline, picture: new Picture(timeline.now.steps, outline) };
  }
  const { outline, picture } = view;
  showHeader(timeline, connection);
  showThroughput(timeline);
  showAnswers(timeline);
  picture.show(timeline);
  show(byId("found"), outline.found && `${outline.found.length} of ${timeline.now.steps.length}`);
  showInputs(timeline);
  showWorkers(timeline);
  showSteps(timeline, outline);
  showCheckpoints(timeline);
}

/** @param {string} id of the graph or the table */
const centreMarked = (id) =>
  centre(byId(id).querySelector('.node.selected, [aria-pressed="true"]'));

/**
 * Marks the step that is clicked in one view, and brings it into sight in the other; or folds a flow.
 * @type {(own: string, other: string) => void}
 */
function link(own, other) {
  byId(own).addEventListener("click", ({ target }) => {
    const clicked = target instanceof Element && target.closest("[data-step], [data-flow]");
    if (!clicked || !view) return;
    const [{ outline }, flow] = [view, clicked.getAttribute("data-flow")];
    const id = Number(clicked.getAttribute("data-step"));
    if (flow) outline.toggle(Number(flow));
    else outline.select(outline.selected === id ? null : id);
    render();
    if (flow) centre(byId("graph").querySelector(`[data-flow="${flow}"]`));
    else centreMarked(other);
  });
}

for (const [id, factor] of Object.entries({ "zoom-in": 1.25, "zoom-out": 0.8, "zoom-fit": null })) {
  byId(id).addEventListener("click", () => {
    view?.picture.zoom(factor);
    keepMiddle(byId("graph"), render);
    centreMarked("graph");
  });
}
search.addEventListener("input", () => {
  view?.outline.search(search.value, view.timeline.now);
  render();
  centre(byId("graph").querySelector(".found"));
});
search.addEventListener("keydown", ({ key }) => {
  if (key !== "Enter") return;
  view?.outline.selectNext();
  render();
  ["graph", "steps"].forEach(centreMarked);
});
link("graph", "steps");
link("steps", "graph");
panByDragging(byId("graph"));
addEventListener("resize", render);
document.addEventListener("visibilitychange", render);
// Silence brings no event, so the clock must find it.
setInterval(() => connection.shown?.isRunning && !connection.shown.isLive && refresh(), 500);
