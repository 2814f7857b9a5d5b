// report.html in real Chromium, from file://. Set SCREENSHOTS to a folder to keep pictures of it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium, expect } from "@playwright/test";
import { chromiumOptions, sandbox, shop } from "./support.mjs";

async function open(t, box, base, head) {
  await box.exhibit("compare", base, head, "--export", "review", "--title", "Raise the price of shipping");
  const browser = await chromium.launch(chromiumOptions());
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1360, height: 720 } });
  const troubles = [];
  page.on("console", (message) => troubles.push(message.text()));
  page.on("pageerror", (error) => troubles.push(error.message));
  page.on("request", (request) => request.url().startsWith("file:") || troubles.push(request.url()));
  await page.goto(pathToFileURL(box.path("review/report.html")).href);
  const keep = (name) => process.env.SCREENSHOTS && page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
  return { page, troubles, keep, rows: page.getByRole("option"), detail: page.locator("main") };
}

test("every finding can be found, and an image seen four ways", async (t) => {
  const { page, troubles, keep, rows, detail } = await open(t, sandbox(), `${shop}/base`, `${shop}/head`);
  await expect(rows).toHaveCount(16 + 18);
  await expect(detail).toContainText('Received: "€30.00"');
  await page.getByRole("button", { name: "Images 14" }).click();
  await page.keyboard.press("j");
  await page.keyboard.press("j");
  await expect(detail.locator("h2")).toHaveText("product-page");
  await expect(detail.locator(".region")).toHaveCount(2);
  await keep("side-by-side");

  await page.keyboard.press("2");
  await detail.getByRole("slider").fill("20");
  await expect(detail.locator("img + img")).toHaveCSS("clip-path", "inset(0px 0px 0px 20%)");
  await keep("slider");
  await page.keyboard.press("3");
  await expect(detail.locator("img + img")).toHaveCSS("animation-name", "blink");
  for (const key of ["4", "+", "+", "r", "t"]) await page.keyboard.press(key);
  await expect(detail.locator("img[src$='diff.png']")).toHaveCSS("width", "2560px");
  await expect(detail.locator(".region")).toHaveCount(0);
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(20, 23, 28)");
  await keep("diff-dark");

  await page.getByRole("button", { name: "All" }).click();
  await page.keyboard.press("/");
  await page.keyboard.type("shipping/cents mobile");
  await expect(rows).toHaveCount(1);
  await expect(detail.locator("td")).toHaveText(["/shipping/cents", "490", "590"]);
  await page.getByRole("searchbox").fill("receipt");
  await expect(detail.locator("pre .good")).toHaveText("+Shipping  5.90");
  await keep("text-dark");
  assert.deepEqual(troubles, []);
});

test("5,000 findings stay usable, and evidence stays text", async (t) => {
  const box = sandbox();
  const hostile = "</script><img src=x onerror=console.log(1)><!-- {{data}}";
  for (const [side, status] of [["base", "passed"], ["head", "failed"]]) {
    const cases = Array.from({ length: 5000 }, (_, number) => ({ name: `n${number}. ${hostile}`, status, message: hostile }));
    box.write(`${side}/report.json`, JSON.stringify({ format: "exhibit-report", formatVersion: 1, cases }));
  }
  const { page, troubles, rows, detail } = await open(t, box, "base", "head");
  await expect(page.getByRole("button", { name: "Failures 5000" })).toBeVisible();
  await expect(rows).toHaveCount(200);
  await rows.last().scrollIntoViewIfNeeded();
  await expect(rows).toHaveCount(400);
  await page.getByRole("searchbox").fill("n4999.");
  await expect(detail.locator("h2")).toHaveText(`n4999. ${hostile}`);
  assert.deepEqual([troubles, await page.locator("img").count()], [[], 0]);

  await page.evaluate(() => document.body.append(Object.assign(document.createElement("script"), { text: "window.ran = 1" })));
  assert.equal(await page.evaluate(() => window.ran), undefined);
});
