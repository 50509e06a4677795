// Figures in words.

const whole = new Intl.NumberFormat("en");
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} n */
export const count = (n) => whole.format(n);

/** @param {number} n */
export const compact = (n) => brief.format(n < 10 ? Math.round(n * 10) / 10 : Math.round(n));

/** @param {number | null} perSecond */
export const rate = (perSecond) => (perSecond === null ? "–" : `${compact(perSecond)}/s`);

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;

/** @type {(n: number, noun: string) => string} */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, n)) / 3));
  return `${compact(n / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  /** @type {[number, string, number, string][]} */
  const units = [
    [86400, "d", 3600, "h"],
    [3600, "h", 60, "min"],
    [60, "min", 1, "s"],
  ];
  for (const [size, unit, partSize, part] of units) {
    if (seconds < size) continue;
    const rest = Math.floor((seconds % size) / partSize);
    return `${count(Math.floor(seconds / size))} ${unit}${rest ? ` ${rest} ${part}` : ""}`;
  }
  return seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
}

/**
 * A date, if the milliseconds can be one of the years 1973 to 5138; else the number as it is.
 * @param {number} ms
 */
export function eventTime(ms) {
  if (ms < 1e11 || ms > 1e14) return `${count(ms)} ms`;
  const [day, time] = new Date(ms).toISOString().split(/[TZ]/);
  return `${new Date().toISOString().startsWith(day) ? "" : `${day} `}${time} UTC`;
}

/** @type {(text: string, limit: number) => string} */
export function shorten(text, limit) {
  const letters = [...text.replace(/\s+/g, " ")];
  return letters.length > limit ? `${letters.slice(0, limit - 1).join("")}…` : letters.join("");
}

/**
 * Keeps the end, where the file's name is.
 * @type {(path: string, limit: number) => string}
 */
export function shortenPath(path, limit) {
  const letters = [...path];
  if (letters.length <= limit) return path;
  return `…${letters
    .slice(1 - limit)
    .join("")
    .replace(/^[^/\\]+(?=[/\\])/, "")}`;
}

/**
 * What every part of the page calls an input or a split. It fits in a box of the graph.
 * @param {string} name
 */
export const inputName = (name) => (/[/\\]/.test(name) ? shortenPath : shorten)(name, 29);
