// Three processes on loopback, each with a dashboard.

import assert from "node:assert/strict";
import { test } from "node:test";
import { checkAccessibility, freePort, open, scrape, shows, startWith } from "./support.js";

/** Returns a way to start each process. @param {import("./support.js").Test} t */
async function cluster(t) {
  const hosts = (await Promise.all([1, 2, 3].map(freePort))).map((port) => `127.0.0.1:${port}`);
  const shared = { DATAFLOW_HOSTS: hosts.join(), DATAFLOW_SECRET: "5f0c1e7ab94d42d08c36e1f2" };
  /** @param {number} index */
  const start = (index) => startWith(t, { ...shared, DATAFLOW_PROCESS: `${index}` }, "cluster");
  return { hosts, start };
}

test("process 0 shows the whole cluster, while each scrape has one process", async (t) => {
  const { hosts, start } = await cluster(t);
  const first = await start(0);
  const page = await open(t, first.link);
  await shows(page, "#slow", `Waiting for the cluster${hosts[1]} has not joined`);
  const others = [await start(1), await start(2)];
  first.job.stdin.write(Array.from({ length: 600 }, (_, n) => `${n}\n`).join(""));
  await shows(page, "#steps tr", /\d count.*:\d+600600.*([1-9]\d* · ){5}[1-9]\d*$/);
  await shows(page, "#workers tr", new RegExp(`^52 ${hosts[2]} \\d`));
  await checkAccessibility(page);

  const pages = await Promise.all([first, ...others].map(({ link }) => scrape(link)));
  const parts = pages.map((text) => Number(/records_in_total.*"count"} (\d+)/.exec(text)?.[1]));
  assert.equal(parts[0] + parts[1] + parts[2], 600);
  await shows(await open(t, others[0].link), "#notice", "This is process 1 alone");

  // The others' last figures must arrive before process 0 ends.
  first.job.stdin.end("600\n".repeat(60));
  await shows(page, "#state", "finished");
  await shows(page, "#steps tr", /\d count.*:\d+660660/);
});

test("a frozen process is marked, and then named as lost", async (t) => {
  const { hosts, start } = await cluster(t);
  const [first, , third] = [await start(0), await start(1), await start(2)];
  const page = await open(t, first.link);
  await shows(page, "#workers tr", new RegExp(`^52 ${hosts[2]} \\d`));
  third.job.kill("SIGSTOP");
  await shows(page, "#workers tr", new RegExp(`${hosts[2]} silent for`));
  await shows(page, "#notice", `process 2 (${hosts[2]}) is lost`);
});

test("no process's page quotes the record that has failed another", async (t) => {
  const { start } = await cluster(t);
  const runs = [await start(0), await start(1), await start(2)];
  const pages = await Promise.all(runs.map(({ link }) => open(t, link)));
  runs[0].job.stdin.write("hunter2\n");
  for (const page of pages) {
    await shows(page, "#state", "failed");
    assert.doesNotMatch(await page.content(), /hunter2/);
  }
});
