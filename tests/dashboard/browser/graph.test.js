// Finding one's way in the picture: zooming, dragging, folding and searching, and on a phone.

import assert from "node:assert/strict";
import { test } from "node:test";
import { boxes, checkAccessibility, contains, open, shows, start } from "./support.js";

/** @type {(page: import("./support.js").Page, selector: string) => Promise<boolean>} */
async function isInFrame(page, selector) {
  const [[frame], [box]] = [await boxes(page, "#graph"), await boxes(page, selector)];
  return contains(frame, box);
}

test("a marked step stays in view through zooming", async (t) => {
  const page = await open(t, (await start(t, "large")).link);
  await page.getByRole("button", { name: 'print("net")' }).click();
  for (const name of ["Zoom in", "Zoom in", "Zoom in", "Zoom out", "Fit", "Zoom in"]) {
    await page.getByRole("button", { name, exact: true }).click();
    assert.ok(await isInFrame(page, ".node.selected"), name);
  }
});

test("dragging pans the graph, and neither selects text nor marks a step", async (t) => {
  const page = await open(t, (await start(t, "large")).link);
  await page.getByRole("button", { name: "Zoom in" }).click();
  const step = '.node[data-step="0"]';
  await page.locator(step).hover();
  const [before] = await boxes(page, step);
  const [x, y] = [before.x + before.width / 2, before.y + before.height / 2];
  await page.mouse.down();
  await page.mouse.move(x - 60, y - 30, { steps: 4 });
  await page.mouse.up();
  const [after] = await boxes(page, step);
  assert.deepEqual([before.x - after.x, before.y - after.y].map(Math.round), [60, 30]);
  assert.equal(await page.evaluate("getSelection().toString()"), "");
  assert.equal(await page.locator(".node.selected").count(), 0);
  await page.locator(step).click();
  await shows(page, ".node.selected", "interval(2ms)");
});

test("flows are named groups that fold, and each step has its file and line", async (t) => {
  const { job, link } = await start(t, "flows");
  job.stdin.write("1\n2\nx\n");
  const page = await open(t, link);
  const names = await page.locator(".heading text").allTextContents();
  assert.deepEqual(
    names,
    ["times", "report", "counts", "report", "counts"].map((it) => `▾ self::${it}`),
  );
  /** @param {string} text */
  const lineOf = async (text) =>
    /jobs\.rs:(\d+)$/.exec(
      `${await page.locator(".node", { hasText: text }).first().textContent()}`,
    )?.[1];
  assert.ok(Number(await lineOf("stdin")) < Number(await lineOf("parse")));
  assert.ok(Number(await lineOf("parse")) < Number(await lineOf("window")));

  await page.locator(".heading").first().click();
  await shows(page, ".node.folded", /self::times.*2 steps1 bad.*jobs\.rs:\d+/);
  await shows(page, ".flow", /^2 /);
  assert.doesNotMatch(await page.innerText("#steps"), /parse/);
  await checkAccessibility(page);
  await page.getByRole("button", { name: "self::times", expanded: false }).press("Enter");
  await shows(page, ".node", "parse");
});

test("a search lists its steps, and Enter goes through them, even into a folded flow", async (t) => {
  const page = await open(t, (await start(t, "flows")).link);
  await page.getByRole("button", { name: "self::report" }).last().click();
  const search = page.getByRole("searchbox", { name: "Find a step" });
  await search.fill("WINDOW(tumb");
  await shows(page, "#found", /^2 of \d+$/);
  assert.equal(await page.locator("#steps tbody tr").count(), 2);
  await shows(page, ".node.folded.found", "self::report");
  await search.press("Enter");
  await search.press("Enter");
  await shows(page, ".node.selected", "window");
  assert.equal(await page.locator(".folded").count(), 0);
  assert.ok(await isInFrame(page, ".node.selected"));
  await search.fill("no such step");
  await shows(page, "#found", /^0 of/);
  await search.fill("");
  assert.equal(await page.locator(".dimmed").count(), 0);
});

test("at 390 pixels, text can be read, and a step's name stays beside its figures", async (t) => {
  const page = await open(t, (await start(t, "large")).link, {
    viewport: { width: 390, height: 844 },
  });
  const sizes = await page.$$eval("#graph text", (all) =>
    all.map((text) => {
      const scale = /** @type {SVGTextElement} */ (text).getScreenCTM()?.a ?? 0;
      return scale * Number.parseFloat(getComputedStyle(text).fontSize);
    }),
  );
  assert.ok(Math.min(...sizes) >= 10, `${Math.min(...sizes)} pixels`);
  assert.ok(await isInFrame(page, '.node[data-step="0"]'));
  await page.locator("#steps tbody td").last().scrollIntoViewIfNeeded();
  const [[frame], names] = [
    await boxes(page, ".scroll:has(#steps)"),
    await boxes(page, "#steps tbody th"),
  ];
  assert.ok(names.every(({ left, width }) => left >= frame.left - 1 && width < 0.6 * frame.width));
  assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 390);
});
