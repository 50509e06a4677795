// What the page says of event time, of the inputs that hold it back, and of resumed jobs.

import assert from "node:assert/strict";
import { once } from "node:events";
import { appendFileSync, mkdirSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import {
  checkAccessibility,
  folder,
  freePort,
  open,
  scrape,
  serve,
  shows,
  start,
  startWith,
} from "./support.js";

/** @typedef {import("./support.js").Page} Page */

/** Waits until a row of the answer about windows changes. @type {(page: Page, term: string) => Promise<void>} */
async function changes(page, term) {
  const value = page.locator("#time .rows div", { hasText: term }).locator("dd");
  await value.filter({ hasNotText: await value.innerText() }).waitFor();
}

/** The window's watermark in `/metrics`. @param {string} link */
const scrapedWatermark = async (link) =>
  Number([...(await scrape(link)).matchAll(/^dataflow_watermark_seconds.* (.*)$/gm)].at(-1)?.[1]);

for (const name of ["arrivals", "idle"]) {
  test(`the wall clock moves the watermark of a quiet stream: ${name}`, async (t) => {
    const { job, link } = await start(t, name);
    job.stdin.write("1000\n");
    const page = await open(t, link);
    await shows(page, "#time", /goes by the wall clock.*To go/);
    const before = await scrapedWatermark(link);
    await changes(page, "Watermark");
    await changes(page, "To go");
    assert.ok((await scrapedWatermark(link)) > before);
  });
}

test("idle inputs that leave time standing are not said to go by the clock", async (t) => {
  const { job, link } = await start(t, "idle-waiting");
  job.stdin.write("1000\n");
  const page = await open(t, link);
  await shows(page, "#time", /Every input is idle.*Watermark999 ms/);
  await shows(page, "#inputs", "idle: holds nothing back");
  assert.equal(await scrapedWatermark(link), 0.999);
});

test("a listener shows each client, and says when none is left", async (t) => {
  const port = await freePort();
  const { link } = await start(t, "listener", port);
  const page = await open(t, link);
  await shows(page, "#inputs", /idle.*0 clients/);
  const client = connect(port, "127.0.0.1");
  t.after(() => client.destroy());
  await once(client, "connect");
  client.write("5000\n");
  await shows(page, "#inputs tr:has(.split)", new RegExp(`${client.localPort}.*4,999 ms`));
  assert.doesNotMatch(await scrape(link), /split=/);
  client.end();
  await shows(page, "#time", "No client is connected");
  await shows(page, "#slow", "No client is connected");
  assert.equal(await page.locator(".split").count(), 0);
});

test("the slow input is marked, under one name everywhere", async (t) => {
  const [ahead, behind] = [await serve(t, "95000\n"), await serve(t, "32000\n")];
  const { link } = await start(t, "windows", ahead, behind);
  const [page, name] = [await open(t, link), `127.0.0.1:${behind}`];
  await shows(page, "#time", `${name} is 1 min 3 s behind`);
  await shows(page, "#inputs tr", new RegExp(`^${name} holds time back1 min 3 s.*31,999 ms`));
  await shows(page, "#inputs tr", new RegExp(`^127.0.0.1:${ahead}0 ms.*94,999 ms`));
  await shows(page, ".node.slow", new RegExp(`${name}.*1 min 3 s behind`));
  await shows(page, "#steps", `held by ${name}`);
  assert.match(await scrape(link), new RegExp(`^dataflow_input_lag_seconds.*${name}"} 63$`, "m"));
});

/** A folder of logs with a long path, a way to add to one, and a folder for checkpoints. */
function logs() {
  const path = join(folder(), "a-folder-whose-name-is-far-too-long-to-show");
  mkdirSync(path);
  /** @type {(name: string, text: string) => void} */
  const append = (name, text) => appendFileSync(join(path, name), text);
  return { path, append, state: folder() };
}

test("each split has its watermark and lag, and a long path keeps its file name", async (t) => {
  const { path, append, state } = logs();
  append("east.log", "95000\n");
  append("<b>west.log", "32000\n");
  const { link } = await start(t, "logs", path, state);
  const page = await open(t, link);
  await shows(page, "#time .verdict", /^…\/<b>west\.log is 1 min 3 s behind/);
  await shows(page, ".node.slow .code", /^…\/<b>west\.log$/);
  await shows(page, "#inputs tr", /^…\/<b>west\.log holds time back.*1 min 3 s.*31,999 ms/);
  await shows(page, "#inputs tr", /^…\/east\.log\/.*0 ms.*94,999 ms/);
  assert.match(await scrape(link), /^dataflow_split_lag_seconds.*west\.log"} 63$/m);
  await checkAccessibility(page);
});

test("a job shows its state and checkpoints, and is truthful when stopped and resumed", async (t) => {
  const { path, append, state } = logs();
  append("app.log", "1001\nbad\n1002\n1003\n");
  const first = await start(t, "logs", path, state);
  const page = await open(t, first.link);
  await shows(page, "#steps tr", /window.*\d B3 entries/);
  await shows(page, "#checkpoints tbody tr", /\d B.*\d ms/);
  assert.match(await scrape(first.link), /^dataflow_state_entries\{step="4".* 3$/m);
  first.job.stdin.end("stop\n");
  await once(first.job, "exit");
  await shows(page, "#state", "stopped");
  await shows(page, "#time", /keeps what is open for the next run.*Next due3,599,999 ms/);
  const last = Number(await page.locator("#checkpoints tbody th").first().innerText());

  const second = await startWith(t, { DASHBOARD_PORT: first.port }, "logs", path, state);
  await page.goto(second.link);
  await shows(page, "#notice", /goes on from a checkpoint.*earlier runs: 4/);
  await shows(page, "#dropped", /Nothing in this run.*does not say what earlier runs have dropped/);
  await shows(page, "#inputs tbody tr", /04 in all runs0\/s/);
  await shows(page, "#steps tr", /window.*3 entries/);
  append("app.log", "1004\n");
  await shows(page, "#inputs tbody tr", /15 in all runs/);
  await shows(page, "#steps tr", /window.*4 entries/);
  await shows(page, "#checkpoints tbody th", new RegExp(`^${last + 1}$`));
  assert.match(await scrape(second.link), /^dataflow_input_records_total.* 1$/m);
});
