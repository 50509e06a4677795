// Builds the page's elements. Strings become text nodes, so nothing a job says is ever markup.

/** @typedef {Node | string | null | false} Child */
/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children.filter((child) => child !== null && child !== false));
  return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => HTMLElement} */
export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Makes `parent` hold `children` by changing only what differs, so that focus, a selection and a
 * screen reader's place survive each update.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  const wanted = [...fill(document.createElement("div"), {}, children).childNodes];
  const present = [...parent.childNodes];
  for (const [index, node] of wanted.entries()) {
    const old = present[index];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (!old.isEqualNode(node)) mend(old, node);
  }
  for (const old of present.slice(wanted.length)) old.remove();
}

/** @type {(old: Node, node: Node) => void} */
function mend(old, node) {
  if (!(old instanceof Element && node instanceof Element)) {
    old.nodeValue = node.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  show(old, ...node.childNodes);
}

/**
 * A bar of coloured parts, each a class and a share of the whole. The text beside it says the same.
 * @param {[string, number][]} parts
 */
export function meter(parts) {
  let x = 0;
  const rects = parts.map(([name, share]) => {
    const rect = svg("rect", { class: name, x: `${x}%`, width: `${100 * share}%`, height: "100%" });
    x += 100 * share;
    return rect;
  });
  return svg("svg", { class: "meter", "aria-hidden": "true" }, ...rects);
}
