// `exhibit open`, in real browsers and over plain HTTP on loopback.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { assertAccessible, expect, inEachBrowser, nativeReport } from "./browser.mjs";
import { sandbox, shop, startBranch } from "./support.mjs";

const SCRIPTED = "<script>document.title = 'ran'</script>";

async function serve(t, box, ...words) {
  const server = spawn("exhibit", ["open", "--json", ...words], { cwd: box.cwd, env: box.env, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => server.kill());
  const [line] = await once(server.stdout, "data");
  return JSON.parse(line).url;
}

/** A project whose test passed twice and now fails, and left a log, a video, a trace and a page behind. */
async function project(video = Buffer.from("no video")) {
  const box = sandbox();
  await startBranch(box, { ".gitignore": "out\n" });
  const lines = (word) => Array.from({ length: 20_000 }, (_, at) => `${word} ${at}${at === 15_000 ? " Needle" : ""}\n`).join("");
  const left = { "server.log": lines("log"), "video.webm": video, "trace.zip": "PK\x03\x04\0trace", "page.html": SCRIPTED };
  for (const status of ["passed", "passed", "failed"]) {
    const files = status === "failed" ? left : {};
    for (const [name, content] of Object.entries(files)) {
      box.write(`out/${name}`, content);
    }
    const attachments = Object.keys(files).map((name) => ({ name, path: name }));
    box.write("out/report.json", nativeReport([{ name: "pays", status, message: "no fee", attachments }]));
    box.write("out/output.txt", lines(status));
    await box.sh("git commit -q --allow-empty -m next; exhibit record out --check e2e");
  }
  const review = await box.exhibit("compare", "HEAD~1", "HEAD");
  return { box, review };
}

/** A second of video, as a browser records it. */
async function recordVideo(page) {
  const bytes = await page.evaluate(async () => {
    const canvas = document.body.appendChild(document.createElement("canvas"));
    const recorder = new MediaRecorder(canvas.captureStream(20), { mimeType: "video/webm" });
    const drawing = setInterval(() => canvas.getContext("2d").fillRect(Math.random() * 200, 0, 9, 9), 30);
    recorder.start();
    setTimeout(() => recorder.stop(), 1000);
    const { data } = await new Promise((resolve) => (recorder.ondataavailable = resolve));
    clearInterval(drawing);
    return [...new Uint8Array(await data.arrayBuffer())];
  });
  return Buffer.from(bytes);
}

inEachBrowser((open) => {
  test("a reviewer reads whole logs and diffs, plays a video, and sees history and runs", async (t) => {
    const { box } = await project(await recordVideo(await open(t, "about:blank")));
    const page = await open(t, await serve(t, box));
    await page.keyboard.press("j");
    await expect(page.locator(".timeline li")).toHaveText(["✓", "✓", "✕"]);
    await page.locator("video").evaluate((video) => Object.assign(video, { muted: true }).play());
    await expect.poll(() => page.locator("video").evaluate((video) => video.currentTime)).toBeGreaterThan(0);
    await assertAccessible(page);

    await page.locator("li", { hasText: "server.log" }).getByRole("link", { name: "Read" }).click();
    await expect(page.locator("pre")).toContainText("log 4000");
    await expect(page.locator("pre")).not.toContainText("log 9000");
    await page.getByRole("button", { name: "Show more" }).click();
    await expect(page.locator("pre")).toContainText("log 9000");
    await page.getByLabel("Search all of it").fill("needle");
    await page.keyboard.press("Enter");
    await expect(page.locator("mark").locator("..")).toHaveText("log 15000 Needle");
    await assertAccessible(page);

    await page.locator(".row", { hasText: "output.txt" }).click();
    await page.getByRole("link", { name: "Read the whole diff" }).click();
    await page.getByLabel("Search all of it").fill("needle");
    await page.keyboard.press("Enter");
    await page.getByRole("button", { name: "+failed 15000 Needle" }).click();
    await expect(page.locator(".good > mark").locator("..")).toHaveText("+failed 15000 Needle");

    await page.getByRole("link", { name: "Runs" }).click();
    await expect(page.locator("tbody .label")).toHaveText(["failed", "passed", "passed"]);
    await assertAccessible(page);
    await page.getByRole("link", { name: "e2e" }).first().click();
    await expect(page.locator("main")).toContainText("no fee");
    await expect(page.locator("main")).toContainText("trace.zip");
    await page.getByRole("link", { name: "Reviews" }).click();
    await page.getByRole("link", { name: "topic" }).click();
    await expect(page.locator("main h1")).toContainText("1 new failure");
  });

  test("one key approves, and one rejects", async (t) => {
    const box = sandbox({ USER: "reviewer" });
    const review = await box.exhibit("compare", `${shop}/base`, `${shop}/head`);
    await box.exhibit("key", "new", "me.key");
    const page = await open(t, await serve(t, box, review.id, "--key", "me.key"));
    await page.locator(".row", { hasText: "product-list" }).click();
    await expect(page.locator(".head img")).toHaveJSProperty("naturalWidth", 1280);
    await page.keyboard.press("A");
    await expect(page.locator("main h1")).toHaveText("product-page");
    await page.keyboard.press("a");
    await expect(page.locator("#members")).toContainText("desktop · approved");
    await page.keyboard.press("x");
    await assertAccessible(page);
    await page.keyboard.type("The <b>price</b> is wrong");
    await page.keyboard.press("Enter");
    await expect(page.locator("main h1")).toHaveText("confirmation");
    await page.keyboard.press("o");
    await expect(page.locator("main h1")).toContainText("Rejected: 5 new failures");

    await page.reload();
    await page.locator(".row", { hasText: "product-page" }).click();
    await page.locator("#members").selectOption({ index: 1 });
    await expect(page.locator(".actions")).toContainText("rejected by reviewer: The <b>price</b> is wrong");
    await box.exhibit("export", review.id, "bundle", "--approvers", "me.key.pub");
    assert.match(box.read("bundle/comment.md"), /3 findings are approved, and an approver signed each/);
  });
});

function request(address, { body, ...options } = {}) {
  return new Promise((resolve, reject) => {
    const outgoing = http.request(address, options, async (response) => {
      resolve({ status: response.statusCode, headers: response.headers, body: Buffer.concat(await response.toArray()) });
    });
    outgoing.on("error", reject).end(body);
  });
}

test("only its own address, host and origin are answered", async (t) => {
  const { box, review } = await project();
  const url = new URL(await serve(t, box, review.id));
  assert.equal(url.hostname, "127.0.0.1");
  const status = async (address, options) => (await request(address, options)).status;
  assert.equal(await status(url), 200);
  assert.equal(await status(url.origin), 403);
  assert.equal(await status(url.href.replace(/\/[0-9a-f]{32}\//, `/${"0".repeat(32)}/`)), 403);
  assert.equal(await status(url, { headers: { Host: `other.example:${url.port}` } }), 403);
  assert.equal(await status(url, { headers: { Origin: "http://other.example" } }), 403);

  const { findings } = await box.exhibit("show", review.id, "--full");
  const decide = (headers, keys = [findings.cases[0].id]) =>
    status(new URL("decisions", url), {
      method: "POST",
      headers: { "Content-Type": "application/json", ...headers },
      body: JSON.stringify({ keys, decision: "approved" }),
    });
  for (const headers of [{}, { Origin: "null" }, { Origin: "http://127.0.0.1:1" }]) {
    assert.equal(await decide(headers), 403);
  }
  assert.equal(await decide({ Origin: url.origin }, []), 400);
  assert.doesNotMatch(await box.sh(`exhibit show ${review.id}`), /\bapproved/);
  assert.equal(await decide({ Origin: url.origin }), 200);
  assert.match(await box.sh(`exhibit show ${review.id}`), /\bapproved/);
});

test("evidence comes as a download that cannot run, whole or in part", async (t) => {
  const { box, review } = await project();
  const url = await serve(t, box);
  const { findings } = await box.exhibit("show", review.id, "--full");
  for (const name of ["page.html", "trace.zip"]) {
    const { sourceId, blobId } = findings.cases[0].attachments.find((attached) => attached.name === name).original;
    const address = new URL(`runs/${sourceId}/originals/${blobId}?name=${name}`, url);
    const { headers, body } = await request(address);
    assert.deepEqual(body, fs.readFileSync(box.path(`out/${name}`)));
    assert.equal(headers["content-type"], "application/octet-stream");
    assert.match(headers["content-disposition"], /^attachment/);
    assert.match(headers["content-security-policy"], /sandbox/);
    assert.equal(headers["x-content-type-options"], "nosniff");

    const part = await request(address, { headers: { Range: "bytes=1-3" } });
    assert.deepEqual([part.status, part.body], [206, body.subarray(1, 4)]);
    assert.equal((await request(address, { headers: { Range: "bytes=9999-" } })).status, 416);
  }
});

test("a project without a review still has a page", async (t) => {
  const { status, body } = await request(await serve(t, sandbox()));
  assert.deepEqual([status, body.includes("This project has no review yet")], [200, true]);
});
