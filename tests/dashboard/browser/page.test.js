import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import axe from "axe-core";
import { open, serve, shows, start } from "./support.js";

/** @typedef {import("./support.js").Page} Page */

/** @type {(page: Page, selector: string) => Promise<DOMRect[]>} */
const boxes = (page, selector) =>
  page.$$eval(selector, (all) => all.map((each) => each.getBoundingClientRect().toJSON()));

/** @type {(a: DOMRect, b: DOMRect) => boolean} */
const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

test("a self-union has two edges with live counts, which stay when the process ends", async (t) => {
  const { job, link } = await start(t, "self-union");
  const page = await open(t, link);
  assert.equal(page.url(), link);
  const edges = await page.$$eval('[data-edge="0-1"]', (all) =>
    all.map((e) => e.getAttribute("d")),
  );
  assert.equal(new Set(edges).size, 2);
  await shows(page, ".node.source", "&str");
  await shows(page, "#inputs tbody tr", /standard input.*idle/);
  await shows(page, "#slow", "Waiting on standard input");

  job.stdin.write("line\n".repeat(21));
  await shows(page, ".flow", /^42 · [1-9]/);
  assert.ok(await page.locator(".chart .line.read").isVisible());

  job.stdin.end("line\n".repeat(4));
  await once(job, "exit");
  await shows(page, "#notice", "The job has finished");
  const counts = await page.locator(".flow tspan:first-child").allTextContents();
  assert.deepEqual(counts, ["25", "25", "50"]);
});

test("it names the input that holds a window back, and what was dropped", async (t) => {
  const [ahead, behind] = [await serve(t, "95000\nx\ny\n"), await serve(t, "32000\n1000\n")];
  const page = await open(t, (await start(t, "windows", ahead, behind)).link);
  await shows(page, "#time", `127.0.0.1:${behind} is 1 min 3 s behind`);
  await shows(page, "#time", /tumbling\(10s\).*Watermark31,999 ms/);
  await shows(page, "#dropped", /3 records.*parse.*2 bad.*window.*1 late/);
});

test("it names the sink that blocks the job", async (t) => {
  const { job, link } = await start(t, "numbers");
  job.stdin.write("1\n2\n3\n");
  const page = await open(t, link);
  await shows(page, "#slow", "Blocked by send(tx)");
  await shows(page, ".node.blocked", "send(tx)");
});

test("a failure shows its step and line, but not the record", async (t) => {
  const { job, link } = await start(t, "numbers");
  const page = await open(t, link);
  job.stdin.write("1\nhunter2\n");
  await shows(page, "#notice", /The job failed in parse::<u64>.*standard input, line 2/);
  assert.doesNotMatch(await page.content(), /hunter2/);
});

test("a killed job is not shown as running", async (t) => {
  const { job, link } = await start(t, "self-union");
  const page = await open(t, link);
  job.kill("SIGKILL");
  await shows(page, "#state", "unreachable");
  assert.equal(await page.locator(".node").count(), 3);
});

test("names and source text stay text, in the page and for promtool", async (t) => {
  const { link } = await start(t, "markup");
  const page = await open(t, link);
  assert.equal(await page.textContent("h1"), "</title><script>alert(1)</script>");
  await shows(page, "#steps", 'contains("<img src=x onerror=alert(1)>")');
  assert.equal(await page.locator("body script, main img").count(), 0);
  await checkWithPromtool(link);
});

/** @param {string} link */
async function checkWithPromtool(link) {
  const input = await (await fetch(new URL("/metrics", link))).text();
  assert.match(input, /^dataflow_records_in_total\{/m);
  const { status, stderr, error } = spawnSync("promtool", ["check", "metrics"], { input });
  assert.equal(status, 0, `${error ?? stderr}`);
}

test("sixty steps do not overlap, and pass promtool", async (t) => {
  const { link } = await start(t, "large");
  const page = await open(t, link);
  await shows(page, "#dropped", "bad, kept");
  const nodes = await boxes(page, ".node .box");
  assert.ok(nodes.length >= 60, `${nodes.length} steps`);
  for (const node of nodes) assert.equal(nodes.filter((other) => overlap(node, other)).length, 1);
  for (const label of await boxes(page, ".flow")) assert.ok(!nodes.some((n) => overlap(n, label)));
  const labels = await boxes(page, ".flow");
  for (const label of labels)
    assert.equal(labels.filter((other) => overlap(label, other)).length, 1);
  await checkWithPromtool(link);
});

test("the keyboard chooses a step, and keeps its place through updates", async (t) => {
  const { job, link } = await start(t, "self-union");
  const page = await open(t, link);
  await page.getByRole("button", { name: "0 stdin" }).focus();
  await page.keyboard.press("Tab");
  job.stdin.write("line\n");
  await shows(page, ".flow", /^2 /);
  await page.keyboard.press("Enter");
  await shows(page, ".node.selected", "union");
});

for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
  for (const width of [1440, 380]) {
    test(`it is accessible, ${colorScheme} and ${width} pixels wide`, async (t) => {
      const { link } = await start(t, "windows", await serve(t, "32000\nx\n1000\n"));
      const page = await open(t, link, { colorScheme, viewport: { width, height: 900 } });
      await shows(page, "#dropped", "2 records");
      await page.evaluate(axe.source);
      /** @type {import("axe-core").AxeResults} */
      const { violations } = await page.evaluate("axe.run()");
      assert.deepEqual(
        violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
        [],
      );
      assert.equal(await page.evaluate("document.documentElement.scrollWidth"), width);

      const paper = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
      const before = await paper();
      await page.getByRole("button", { name: "Dark", pressed: colorScheme === "dark" }).click();
      assert.notEqual(await paper(), before);
    });
  }
}

test("several workers show their skew, and a checkpoint its age", async (t) => {
  const { link } = await start(t, "self-union");
  const page = await open(t, link);
  assert.ok(await page.locator("#workers").isHidden());
  // A real job's figures, with those of a second worker and a checkpoint written in.
  const metrics = await (await fetch(new URL("/metrics.json", link))).json();
  const worker = { ...metrics.workers[0], blocked: 0 };
  metrics.workers = [9, 1].map((computing) => ({ ...worker, computing, waiting: 10 - computing }));
  metrics.steps[2].records_by_worker = [900, 100];
  metrics.checkpoint = { age: 2, bytes: 1500, duration: 0.012 };
  const body = `event: metrics\ndata: ${JSON.stringify(metrics)}\n\n`;
  await page.route("**/events", (route) =>
    route.fulfill({ contentType: "text/event-stream", body }),
  );
  await page.reload();
  await shows(page, "#workers tbody tr", /^090%0%10%9\.0 s/);
  await shows(page, "#steps tbody tr", /print.*900 · 100/);
  await shows(page, "#facts", "2.0 s ago, 1.5 kB in 12 ms");
});
