import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import {
  boxes,
  checkAccessibility,
  open,
  overlap,
  scrape,
  serve,
  shows,
  start,
} from "./support.js";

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

test("names and source text stay text, in the page and for promtool", async (t) => {
  const { link } = await start(t, "markup");
  const page = await open(t, link);
  assert.equal(await page.textContent("h1"), "</title><script>alert(1)</script>");
  await shows(page, "#steps", 'contains("<img src=x onerror=alert(1)>")');
  assert.equal(await page.locator("body script, main img").count(), 0);
  await scrape(link);
});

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
  await scrape(link);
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
  for (const width of [1440, 390]) {
    test(`it is accessible and keeps its theme, ${colorScheme} and ${width} pixels wide`, async (t) => {
      const { link } = await start(t, "windows", await serve(t, "32000\nx\n1000\n"));
      const page = await open(t, link, { colorScheme, viewport: { width, height: 900 } });
      await shows(page, "#dropped", "2 records");
      await checkAccessibility(page);
      assert.equal(await page.evaluate("document.documentElement.scrollWidth"), width);

      const paper = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
      const before = await paper();
      await page.getByRole("button", { name: "Dark", pressed: colorScheme === "dark" }).click();
      const chosen = await paper();
      assert.notEqual(chosen, before);
      await page.reload();
      await page.getByRole("button", { name: "Dark", pressed: colorScheme !== "dark" }).waitFor();
      assert.equal(await paper(), chosen);
    });
  }
}
