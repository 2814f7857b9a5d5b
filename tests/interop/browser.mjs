// Opens the page in real browsers. Set SCREENSHOTS to a folder to keep pictures of it.
import assert from "node:assert/strict";
import fs from "node:fs";
import { createRequire } from "node:module";
import { after, describe } from "node:test";
import zlib from "node:zlib";
import { chromium, expect as impatient, firefox } from "@playwright/test";
import { chromiumOptions, which } from "./support.mjs";

const axe = fs.readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");

/** The binary under test is not optimised, and may share its cores. */
export const expect = impatient.configure({ timeout: 20_000 });

const LAUNCHERS = {
  Chromium: () => chromium.launch(chromiumOptions()),
  // From 1.65 on, Playwright sends a command that Firefox 153 does not know.
  Firefox: () => firefox.launch({ channel: "moz-firefox", executablePath: which("firefox-esr") }),
};

/** Declares the same tests for each browser. They get a function that opens an address. */
export function inEachBrowser(declare) {
  for (const [name, launch] of Object.entries(LAUNCHERS)) {
    describe(name, () => {
      let browser;
      after(() => browser?.close());
      declare(async (t, address, { width = 1360, height = 760 } = {}) => {
        browser ??= await launch();
        const context = await browser.newContext({ viewport: { width, height } });
        const page = await context.newPage();
        const errors = [];
        page.on("pageerror", ({ message }) => {
          // Firefox counts it as an error when the page's policy blocks what a test puts in.
          if (!message.includes("blocked an inline")) {
            errors.push(message);
          }
        });
        t.after(async () => {
          await context.close();
          assert.deepEqual(errors, []);
        });
        await page.goto(address);
        return page;
      }, name);
    });
  }
}

export async function assertAccessible(page) {
  await page.evaluate(axe);
  const faults = await page.evaluate(async () => {
    const { violations } = await window.axe.run({ preload: false });
    const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    return serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
  });
  assert.deepEqual(faults, []);
}

export async function keep(page, name) {
  if (process.env.SCREENSHOTS) {
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
  }
}

/** The red, green and blue that the screen has at a point. */
export async function colourAt(page, x, y) {
  const file = await page.screenshot({ clip: { x, y, width: 1, height: 1 } });
  const chunks = [];
  for (let start = file.indexOf("IDAT"); start >= 0; start = file.indexOf("IDAT", start + 4)) {
    chunks.push(file.subarray(start + 4, start + 4 + file.readUInt32BE(start - 4)));
  }
  const samples = zlib.inflateSync(Buffer.concat(chunks));
  // Every filter leaves the first pixel of the first row as it is.
  return [...samples.subarray(1, 4)];
}

/** A PNG file of one colour, with rectangles `[x, y, width, height, colour]` on it. A colour is RGBA. */
export function png(width, height, ground, ...rectangles) {
  const stride = 1 + 4 * width;
  const samples = Buffer.alloc(stride * height);
  for (const [left, top, wide, high, colour] of [[0, 0, width, height, ground], ...rectangles]) {
    for (let y = top; y < top + high; y++) {
      samples.fill(Buffer.from(colour), y * stride + 1 + 4 * left, y * stride + 1 + 4 * (left + wide));
    }
  }
  const number = (value) => Buffer.from(Uint32Array.of(value).buffer).reverse();
  const chunk = (type, data) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    return Buffer.concat([number(data.length), body, number(zlib.crc32(body))]);
  };
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", Buffer.concat([number(width), number(height), Buffer.from([8, 6, 0, 0, 0])])),
    chunk("IDAT", zlib.deflateSync(samples)),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

export function nativeReport(cases) {
  return JSON.stringify({ format: "exhibit-report", formatVersion: 1, cases });
}
