// Starts real jobs and a real browser.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** @typedef {import("node:test").TestContext} Test */
/** @typedef {import("playwright-core").Page} Page */

/** @param {string} name */
function setting(name) {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set: run .ci/checks/dashboard`);
  return value;
}

const browser = await chromium.launch({ executablePath: setting("CHROMIUM") });
after(() => browser.close());

/** @type {(test: Test, ...parameters: (string | number)[]) => ReturnType<typeof startWith>} */
export const start = (test, ...parameters) => startWith(test, {}, ...parameters);

/**
 * Runs a job of jobs.rs until the test ends, and finds the link that it prints.
 * @param {Test} test
 * @param {Record<string, string>} variables
 * @param {(string | number)[]} parameters
 */
export async function startWith(test, variables, ...parameters) {
  const env = { ...process.env, ...variables };
  const job = spawn(setting("DASHBOARD_JOBS"), parameters.map(String), { env });
  test.after(() => job.kill("SIGKILL"));
  job.stdout.resume();
  const [line] = await once(createInterface(job.stderr), "line");
  const link = /http:\/\/localhost:\d+\/#\/job\/[0-9a-f]{32}\/overview$/.exec(line)?.[0];
  if (!link) throw new Error(`expected a link, found ${line}`);
  return { job, link, port: new URL(link).port };
}

/**
 * Opens a page. An error in it, a dialog or a request to another origin fails the test.
 * @param {Test} test
 * @param {string} link
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function open(test, link, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1440, height: 1000 }, ...options });
  const page = await context.newPage();
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", () => faults.push("a dialog opened"));
  page.on("console", (message) => {
    if (message.text().includes("Content Security Policy")) faults.push(message.text());
  });
  page.on("request", (request) => {
    if (new URL(request.url()).origin !== new URL(link).origin) faults.push(request.url());
  });
  test.after(async () => {
    await context.close();
    if (faults.length > 0) throw new Error(faults.join("\n"));
  });
  await page.goto(link);
  await page.locator(".node").first().waitFor();
  return page;
}

/**
 * Waits until the element has the text.
 * @type {(page: Page, selector: string, text: string | RegExp) => Promise<void>}
 */
export const shows = (page, selector, text) =>
  page.locator(selector).filter({ hasText: text }).first().waitFor();

/**
 * A server that sends `text` to its client and stays open; and its port.
 * @type {(test: Test, text: string) => Promise<number>}
 */
export async function serve(test, text) {
  const server = createServer((client) => client.on("error", () => client.destroy()).write(text));
  test.after(() => server.close());
  return listen(server);
}

/** Has a server take any port of loopback, and returns that. @param {import("node:net").Server} server */
export async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return /** @type {import("node:net").AddressInfo} */ (server.address()).port;
}

export async function freePort() {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  return port;
}

/** An empty folder, which goes with the process. */
export function folder() {
  const path = mkdtempSync(join(tmpdir(), "dashboard-"));
  process.once("exit", () => rmSync(path, { recursive: true, force: true }));
  return path;
}

/** @type {(page: Page, selector: string) => Promise<DOMRect[]>} */
export const boxes = (page, selector) =>
  page.$$eval(selector, (all) => all.map((each) => each.getBoundingClientRect().toJSON()));

/** @type {(a: DOMRect, b: DOMRect) => boolean} */
export const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** @type {(outer: DOMRect, inner: DOMRect) => boolean} */
export const contains = (outer, inner) =>
  outer.left <= inner.left &&
  inner.right <= outer.right &&
  outer.top <= inner.top &&
  inner.bottom <= outer.bottom;

/** Returns `/metrics`, once promtool has accepted it. @param {string} link */
export async function scrape(link) {
  const input = await (await fetch(new URL("/metrics", link))).text();
  assert.match(input, /^dataflow_records_in_total\{/m);
  const { status, stderr, error } = spawnSync("promtool", ["check", "metrics"], { input });
  assert.equal(status, 0, `${error ?? stderr}`);
  return input;
}

/** @param {Page} page */
export async function checkAccessibility(page) {
  await page.evaluate(axe.source);
  /** @type {import("axe-core").AxeResults} */
  const { violations } = await page.evaluate("axe.run()");
  assert.deepEqual(
    violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
    [],
  );
}
