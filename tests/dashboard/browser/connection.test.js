// What the page does when its job ends, comes back, freezes or is hard to reach.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, get } from "node:http";
import { test } from "node:test";
import { listen, open, shows, start, startWith } from "./support.js";

/** A page on a job that has read three lines. @param {import("./support.js").Test} t */
async function afterThreeLines(t) {
  const run = await start(t, "self-union");
  const page = await open(t, run.link);
  run.job.stdin.write("a\nb\nc\n");
  await shows(page, ".flow", /^6 /);
  /** @param {string} name */
  const restart = (name) => startWith(t, { DASHBOARD_PORT: run.port }, name);
  return { ...run, page, restart };
}

test("after a job has finished, the page offers the next at its address", async (t) => {
  const { job, page, restart } = await afterThreeLines(t);
  job.stdin.end();
  await once(job, "exit");
  const next = await restart("numbers");
  await shows(page, "#notice", /The job has finished.*A new job is running/);
  await page.getByRole("link", { name: "Show it" }).click();
  await shows(page, "#steps", "parse::<u64>");
  assert.deepEqual([page.url(), await page.textContent("#state")], [next.link, "running"]);
  await page.goBack();
  await shows(page, "#state", "finished");
});

test("the new link in the old tab shows its own job, and an old link says that it is", async (t) => {
  const { job, link, page, restart } = await afterThreeLines(t);
  job.stdin.end();
  await once(job, "exit");
  await page.goto((await restart("numbers")).link);
  await shows(page, "#steps", "parse::<u64>");
  assert.equal(await page.textContent("#notice"), "");
  await shows(await open(t, link), "#notice", "The link is for another run");
});

test("a killed job's figures stay when another takes its address", async (t) => {
  const { job, link, page, restart } = await afterThreeLines(t);
  job.kill("SIGKILL");
  await shows(page, "#state", "unreachable");
  await restart("numbers");
  await shows(page, "#notice", /does not answer.*A new job is running/);
  await shows(page, ".flow", /^6 · –$/);
  assert.deepEqual([page.url(), await page.textContent("#state")], [link, "unreachable"]);
});

test("a suspended process is stale and has no rates, until it goes on", async (t) => {
  const { job, page } = await afterThreeLines(t);
  job.kill("SIGSTOP");
  await shows(page, "#state", "stale");
  await shows(page, "#facts", /Last heard\d/);
  assert.doesNotMatch(await page.innerText("main"), /\d\/s|\d (read|written)\/s|keeps up/);
  job.kill("SIGCONT");
  await shows(page, "#state", "running");
  await shows(page, ".flow", /\d\/s/);
});

test("it reconnects through a proxy that answers 502 once", async (t) => {
  const { job, port } = await start(t, "self-union");
  let refusals = 0;
  const proxy = createServer(({ url: path }, response) => {
    if (path === "/events" && refusals > 0) {
      refusals -= 1;
      response.writeHead(502).end();
      return;
    }
    const request = get({ host: "127.0.0.1", port, path }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
    });
    request.on("error", () => response.destroy());
    response.on("close", () => request.destroy());
  });
  t.after(() => proxy.close().closeAllConnections());
  const page = await open(t, `http://127.0.0.1:${await listen(proxy)}/`);
  refusals = 1;
  proxy.closeAllConnections();
  job.stdin.write("line\n");
  await shows(page, ".flow", /^2 .*\d\/s/);
  assert.deepEqual([refusals, await page.textContent("#state")], [0, "running"]);
});

test("eight tabs all load, and all get the last figures", async (t) => {
  const { job, link, page } = await afterThreeLines(t);
  while (page.context().pages().length < 8) {
    const tab = await page.context().newPage();
    await tab.goto(link);
    await shows(tab, ".flow", /^6 /);
  }
  job.stdin.end("d\n");
  for (const tab of page.context().pages()) {
    await shows(tab, "#state", "finished");
    await shows(tab, ".flow", /^8 /);
  }
});

test("a browser without shared workers gets the figures too", async (t) => {
  const { job, page } = await afterThreeLines(t);
  await page.addInitScript("delete window.SharedWorker");
  await page.reload();
  job.stdin.write("d\n");
  await shows(page, ".flow", /^8 /);
});

test("after the end, JSON has the last figures, and the page keeps them", async (t) => {
  const { job, page } = await afterThreeLines(t);
  job.stdin.end();
  await once(job, "exit");
  await shows(page, "#state", "finished");
  const opened = page.context().waitForEvent("page");
  await page.getByRole("link", { name: "JSON" }).click();
  const { state, steps } = JSON.parse(await (await opened).innerText("pre"));
  assert.deepEqual([state, steps[2].records_in], ["finished", 6]);
  await shows(page, ".flow", /^6 /);
  assert.ok(await page.getByRole("link", { name: "Prometheus" }).isHidden());
});
