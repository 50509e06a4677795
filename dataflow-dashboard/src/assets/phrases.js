// The pieces of text that several parts of the page are made of.

import { html } from "./dom.js";
import { inputName, shorten } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */

/** @type {(text: string, limit?: number) => HTMLElement} */
export const code = (text, limit = 40) => html("code", { title: text }, shorten(text, limit));
/** An input or a split. @param {string} name */
export const named = (name) => html("code", { title: name }, inputName(name));
/** @type {(...children: Child[]) => HTMLElement} */
export const verdict = (...children) => html("p", { class: "verdict" }, ...children);
/** @type {(...children: Child[]) => HTMLElement} */
export const detail = (...children) => html("p", { class: "detail" }, ...children);
/** @param {string} text */
export const faint = (text) => html("span", { class: "faint" }, text);
/** @param {string} text */
export const small = (text) => html("small", {}, text);
/** @type {(text: string, tone?: string) => HTMLElement} */
export const badge = (text, tone = text) => html("span", { class: `badge ${tone}` }, text);

/** @param {[Child, Child][]} pairs */
export const terms = (pairs) =>
  pairs.map(([term, value]) => html("div", {}, html("dt", {}, term), html("dd", {}, value)));

/**
 * The text of a step; of a window, without its aggregate.
 * @param {Step} step
 */
export const subject = ({ text }) => (text.startsWith("window(") ? text.split(" -> ")[0] : text);
