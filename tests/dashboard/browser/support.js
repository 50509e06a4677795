// Starts real jobs and a real browser.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { after } from "node:test";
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

/**
 * Runs a job of jobs.rs until the test ends, and finds the link that it prints.
 * @param {Test} test
 * @param {(string | number)[]} parameters
 */
export async function start(test, ...parameters) {
  const job = spawn(setting("DASHBOARD_JOBS"), parameters.map(String));
  test.after(() => job.kill());
  job.stdout.resume();
  const [line] = await once(createInterface(job.stderr), "line");
  const link = /http:\/\/localhost:\d+\/#\/job\/[0-9a-f]{32}\/overview$/.exec(line)?.[0];
  if (!link) throw new Error(`expected a link, found ${line}`);
  return { job, link };
}

/**
 * Opens a page. An error in it, a dialog or a request to another origin fails the test.
 * @param {Test} test
 * @param {string} link
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function open(test, link, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 1000 }, ...options });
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
    await page.close();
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
  await once(server.listen(0, "127.0.0.1"), "listening");
  return /** @type {import("node:net").AddressInfo} */ (server.address()).port;
}
