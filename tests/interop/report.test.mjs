// report.html in real browsers, from file://.
import assert from "node:assert/strict";
import fs from "node:fs";
import { before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { assertAccessible, colourAt, expect, inEachBrowser, keep, nativeReport, png } from "./browser.mjs";
import { sandbox, shop } from "./support.mjs";

const WHITE = [255, 255, 255, 255];
const RED = [255, 0, 0, 255];
const BLUE = [0, 0, 255, 255];
const HOSTILE = "</script><img src=x onerror=alert(1)><!-- {{data}}";
const LONG_NAME = `${"a very long suite ".repeat(20)}case`;

const box = sandbox();
const address = (bundle, hash = "") => pathToFileURL(box.path(`${bundle}/report.html`)).href + hash;
const heading = (page) => page.locator("main h1");
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

function writeOddSides() {
  const lines = (word) => Array.from({ length: 2000 }, (_, number) => `${word} ${number}\n`).join("");
  const values = (step) => JSON.stringify(Object.fromEntries(Array.from({ length: 1500 }, (_, at) => [`k${at}`, at + step])));
  const files = {
    "smaller.png": [png(600, 400, RED), png(450, 300, BLUE)],
    "clear.png": [png(200, 200, RED), png(200, 200, [0, 0, 0, 0])],
    "tall.png": [png(1280, 6000, WHITE), png(1280, 6000, WHITE, [100, 200, 40, 40, BLUE], [1100, 5500, 40, 40, RED])],
    "rewritten.txt": [lines("old"), lines("new")],
    "long.json": ["ALPHA", "OMEGA"].map((word) => JSON.stringify({ text: "x".repeat(3000) + word + "y".repeat(3000) })),
    "many.json": [values(0), values(1)],
    "report.json": ["passed", "failed"].map((status) =>
      nativeReport([
        { name: `${LONG_NAME} one`, status, message: "first" },
        { name: `${LONG_NAME} two`, status, message: "second" },
        { suite: ["billing"], name: "test_fee", status, message: "third" },
        { name: HOSTILE, status, message: HOSTILE },
      ]),
    ),
  };
  for (const [name, [base, head]] of Object.entries(files)) {
    box.write(`base/${name}`, base);
    box.write(`head/${name}`, head);
  }
}

before(async () => {
  const sides = [`${shop}/base`, `${shop}/head`];
  const words = ["--title", "Raise the price of shipping", "--intent", "Shipping costs 5.90 from now on."];
  await box.exhibit("compare", ...sides, ...words, "--export", "shop");
  await box.exhibit("compare", ...sides, "--export", "whole", "--single-file");
  await box.sh("exhibit verify whole; mkdir alone bare; cp whole/report.html alone; cp shop/report.html bare");
  writeOddSides();
  await box.exhibit("compare", "base", "head", "--export", "odd", "--expect-check", "e2e", "--intent", HOSTILE);

  // Its words keep the messages from being one cause.
  const word = (number) => number.toString(26).replace(/\d/g, (digit) => "qrstuvwxyz"[digit]);
  for (const [side, status] of [["before", "passed"], ["after", "failed"]]) {
    const cases = Array.from({ length: 30_000 }, (_, at) => ({ name: `n${at}.`, status, message: `no ${word(at)}` }));
    box.write(`${side}/report.json`, nativeReport(cases));
  }
  await box.exhibit("compare", "before", "after", "--export", "large");
});

inEachBrowser((open) => {
  async function openFinding(t, bundle, name) {
    const page = await open(t, address(bundle));
    await page.locator(".row .name", { hasText: name }).click();
    return page;
  }

  test("it opens on an overview in the comment's words, whose counts lead to their findings", async (t) => {
    const page = await open(t, address("shop"));
    await expect(heading(page)).toHaveText(box.read("shop/comment.md").split("\n")[0].replace("### ", ""));
    await expect(page.locator("main")).toContainText("Shipping costs 5.90 from now on.");
    await expect(page.locator("main")).toContainText("No evidence is missing.");
    await assertAccessible(page);
    await keep(page, "overview");

    await page.getByRole("link", { name: "6 Visual changes" }).click();
    await expect(page.locator(".row .name")).toHaveText(["product-list", "product-page", "confirmation"]);
    await page.keyboard.press("j");
    await expect(page.locator("main")).toContainText("shows a product, which passed");
    await expect(page.locator(".region")).toHaveCount(2);
    await page.reload();
    await expect(heading(page)).toHaveText("product-page");
    await expect(page.getByLabel("Filter")).toHaveValue("images");
    await assertAccessible(page);
    await page.keyboard.press("t");
    await expect(page.locator("body")).toHaveCSS("background-color", "rgb(20, 23, 28)");
    await page.keyboard.press("2");
    await assertAccessible(page);
  });

  test("progress is kept across reloads", async (t) => {
    const page = await open(t, address("shop"));
    await press(page, "Look at 16 unseen");
    await page.keyboard.press("n");
    await page.keyboard.press("n");
    await expect(page.locator(".caption:visible")).toHaveText(["Expected", "Actual"]);
    await page.goto("about:blank");
    await page.goto(address("shop"));
    await expect(page.locator("#progress")).toHaveText("3 of 16 seen");
    await expect(page.locator(".row.unseen")).toHaveCount(13);
    await page.keyboard.press("n");
    await expect(heading(page)).toContainText("shows the footer");
  });

  test("the base never shows through a head that is smaller or transparent", async (t) => {
    for (const [name, x, y] of [["smaller.png", 520, 100], ["smaller.png", 400, 350], ["clear.png", 170, 40]]) {
      const page = await openFinding(t, "odd", name);
      await press(page, "Slider");
      await expect(page.locator("output")).toHaveText("100%");
      const corner = await page.locator(".base img").boundingBox();
      const isRed = async (left) => String(await colourAt(page, corner.x + left, corner.y + y)) === "255,0,0";
      assert.deepEqual([await isRed(20), await isRed(x)], [true, false], name);

      await press(page, "Blink");
      for (const [time, showsBase] of [[0, false], [700, true]]) {
        await page.evaluate((currentTime) => {
          const [blinking] = document.getAnimations();
          blinking.pause();
          blinking.currentTime = currentTime;
        }, time);
        assert.equal(await isRed(x), showsBase, name);
      }
    }
  });

  test("two panes pan together, and zoom, modes and the toolbar keep the change in sight", async (t) => {
    const page = await openFinding(t, "odd", "tall.png");
    const [first, second] = [0, 1].map((position) => page.locator(".region").nth(position));
    await expect(first).toBeInViewport();
    await press(page, "Change 1 of 2");
    for (const key of ["+", "+", "2", "3", "1"]) {
      await page.keyboard.press(key);
      // The slider's divider goes through its middle.
      await expect(second).toBeInViewport({ ratio: key === "2" ? 0.4 : 0.99 });
    }
    await expect(page.locator("output")).toHaveText("400%");
    await expect(page.locator(".head .pane")).toBeInViewport({ ratio: 0.9 });

    const position = (side) => page.locator(`${side} .pane`).evaluate((pane) => [pane.scrollLeft, pane.scrollTop]);
    await page.locator(".base .pane").evaluate((pane) => pane.scrollTo(300, 9000));
    await expect.poll(() => position(".head")).toEqual([300, 9000]);
    await page.keyboard.press("4");
    assert.ok(Math.abs((await position(".diff"))[1] - 9000) < 20);

    await page.setViewportSize({ width: 1360, height: 490 });
    await page.locator("main").evaluate((main) => main.scrollTo(0, 9999));
    await expect(page.locator(".tools")).toBeInViewport({ ratio: 1 });
  });

  test("the slider's divider is on the image, and the focus stays where it is", async (t) => {
    const page = await openFinding(t, "shop", "product-page");
    for (const name of ["Zoom in", "Outlines", "Fit", "Slider"]) {
      await press(page, name);
      await expect(page.getByRole("button", { name, exact: true })).toBeFocused();
    }
    const stage = await page.locator(".stage").boundingBox();
    await page.mouse.move(stage.x + stage.width / 2, stage.y + 100);
    await page.mouse.down();
    await page.mouse.move(stage.x + stage.width / 4, stage.y + 100);
    await page.mouse.up();
    const divider = page.getByRole("slider");
    await divider.press("ArrowRight");
    await divider.press("ArrowUp");
    await expect(divider).toHaveAttribute("aria-valuenow", "29");
    await expect(divider).toBeFocused();

    await page.keyboard.press("o");
    await expect(heading(page)).toBeFocused();
  });

  test("on a phone a finding fills the screen, at a size that can be read", async (t) => {
    const page = await open(t, address("shop"), { width: 390, height: 720 });
    assert.ok((await page.locator("header").boundingBox()).height < 72);
    await page.getByRole("link", { name: "Findings", exact: true }).click();
    await assertAccessible(page);
    await page.locator(".row", { hasText: "product-page" }).click();
    await expect(heading(page)).toBeInViewport();
    await expect(page.locator(".region").first()).toBeInViewport();
    await expect(page.locator("output")).toHaveText("100%");
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
    await assertAccessible(page);

    await page.setViewportSize({ width: 844, height: 390 });
    await page.goBack();
    await expect(page.locator("#list")).toBeInViewport({ ratio: 1 });
    assert.ok((await page.locator("#list").boundingBox()).height > 250);
  });

  test("long evidence shows the part that differs, and says what is left out", async (t) => {
    const page = await openFinding(t, "odd", "rewritten.txt");
    await expect(page.locator("pre .bad").first()).toHaveText("-old 0");
    await expect(page.locator("pre .good").first()).toBeInViewport();
    await expect(page.locator(".notice")).toContainText("without 1,960 of the removed lines and 1,960 of the added");
    const whole = await box.sh(await page.locator(".notice code").textContent());
    assert.match(whole, /\+new 1999$/);
    await assertAccessible(page);

    await page.getByRole("searchbox").fill("long.json");
    await expect(page.locator("mark")).toHaveText(["ALPH", "OMEG"]);
    await page.getByRole("searchbox").fill("many.json");
    await expect(page.locator(".notice")).toContainText("500 more values changed, and are left out");
    await assertAccessible(page);
  });

  test("names keep their ends, and are found as runners write them", async (t) => {
    const page = await open(t, address("odd"));
    await expect(page.locator(".row .name", { hasText: "…" })).toHaveText([/case one$/, /case two$/]);
    await page.keyboard.press("/");
    for (const [query, count] of [["billing.test_fee", 1], ["billing::test_fee", 1], ["new failure", 4], ["nowhere", 0]]) {
      await page.getByRole("searchbox").fill(query);
      await expect(page.locator(".row")).toHaveCount(count);
      await expect(page.getByRole("searchbox")).toBeFocused();
    }
  });

  test("gaps are in words, and evidence stays text", async (t) => {
    const page = await open(t, address("odd"));
    await expect(page.locator("main .lines code").first()).toHaveText("e2e");
    await expect(page.locator("main")).not.toContainText(/`|missing_/);
    await expect(page.locator(".authored")).toHaveText(HOSTILE);
    await page.getByRole("searchbox").fill("onerror");
    await expect(page.locator("main h1, main pre")).toHaveText([HOSTILE, HOSTILE]);
    await expect(page.locator("img")).toHaveCount(0);

    await page.evaluate(() => document.body.append(Object.assign(document.createElement("script"), { text: "window.ran = 1" })));
    assert.equal(await page.evaluate(() => window.ran), undefined);
  });

  test("a single file has its images, and a page without them says so", async (t) => {
    const alone = await openFinding(t, "alone", "product-page");
    await expect(alone.locator(".head img")).toHaveJSProperty("naturalWidth", 1280);
    const bare = await openFinding(t, "bare", "product-page");
    await expect(bare.locator(".head .notice")).toContainText(/cannot be shown.*media\/product-/);
  });

  test("a page has at most 5 MB of data, and says what it left out", async (t) => {
    const html = fs.readFileSync(box.path("large/report.html"), "latin1");
    const data = html.match(/<script id="data"[^>]*>([^<]*)/)[1];
    assert.ok(data.length > 4_900_000 && data.length <= 5_000_000, `${data.length} bytes`);
    const page = await open(t, address("large"));
    await expect(page.getByRole("link", { name: "30,000 New failures" })).toBeVisible();
    const leftOut = 30_000 - JSON.parse(data).sections[0].entries.length;
    await expect(page.locator(".notice")).toContainText(`${leftOut.toLocaleString("en")} findings are left out`);
    assert.ok((await page.locator(".row").count()) < 200);
    await page.locator(".row").last().scrollIntoViewIfNeeded();
    await expect(page.locator(".row").nth(250)).toBeAttached();
  });
});
