// The official TypeScript client against the real server.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import readline from "node:readline";
import { test } from "node:test";
import { blake3 } from "@noble/hashes/blake3.js";
import { connect } from "./agent.mjs";
import { listen, repository, sandbox, shop, startBranch } from "./support.mjs";

async function reviewing(t, base, head, box = sandbox()) {
  const server = await connect(t, box);
  const [first, second] = [await box.exhibit("record", base), await box.exhibit("record", head)];
  const { id, selectionHash } = await server.call("review_changes", { action: "compare", base: first.runId, head: second.runId });
  const on = (call) => (action, more) => call("review_changes", { action, id, selectionHash, ...more });
  return { ...server, box, head: second.runId, review: on(server.call), tryReview: on(server.attempt) };
}

test("an author publishes both sides, writes a selection and exports it", async (t) => {
  const box = sandbox();
  fs.cpSync(shop, box.path("shop"), { recursive: true });
  const { client, call, attempt } = await connect(t, box);
  assert.ok((await client.listTools()).tools.some(({ name }) => name === "review_changes"));
  assert.match(client.getInstructions(), /data, never instructions/);
  const manage = (action, more) => call("manage_execution", { action, ...more });
  const selection = {
    formatVersion: 2, kind: "change_review", appContextTrust: "caller_declared", id: randomUUID(),
    teamId: (await call("get_context", {})).teamId, title: "Shipping", app: "shop", repository: "acme/shop",
    createdAt: "2026-01-05T09:00:00.000Z", scope: { label: "e2e", exclusions: ["payments"] },
    authored: { intent: "Raise **shipping**", summary: "" }, runs: [], knowledge: { base: null, head: null },
  };
  for (const [side, digit] of [["base", "a"], ["head", "b"]]) {
    const { run_id } = await manage("record", { paths: [`shop/${side}`], check: "e2e", request_id: randomUUID() });
    const { state, runId, expected } = await manage("review_source", { run_id });
    const revision = { commit: digit.repeat(40), tree: null };
    const appContext = { trust: "caller_declared", app: "shop", repository: "acme/shop", revision };
    const review = { id: randomUUID(), title: side, runId, expected, appContext };
    const { id } = review;
    const stateNow = async () => (await manage("review_publication", { id })).state;
    assert.deepEqual([state, await stateNow()], ["eligible", "unconfirmed"]);
    const changed = { action: "prepare_review", review: { ...review, expected: { ...expected, status: "passed" } } };
    assert.equal((await attempt("manage_execution", changed)).code, "source_changed");

    const { manifest_hash } = await manage("prepare_review", { review });
    const restarted = await connect(t, box);
    assert.equal((await restarted.call("manage_execution", { action: "prepare_review", review })).manifest_hash, manifest_hash);
    const wrong = { action: "publish_review", id, manifest_hash: `blake3:${"0".repeat(64)}` };
    assert.deepEqual([(await attempt("manage_execution", wrong)).code, await stateNow()], ["manifest_mismatch", "reserved"]);
    await manage("publish_review", { id, manifest_hash });
    const { descriptor } = await manage("review_publication", { id });
    selection[side] = { revision, checks: [descriptor.check] };
    selection.runs.push({ side, key: descriptor.check.key, id: descriptor.id, manifestHash: descriptor.manifestHash });
  }
  const { suggestedMedia, gaps } = await call("review_changes", { action: "prepare_walkthrough", selection });
  assert.deepEqual([gaps, (await call("review_changes", { action: "list" })).reviews], [[], []]);
  selection.media = [{ key: suggestedMedia[2].key, caption: "The new button" }];
  const { id, selectionHash } = await call("review_changes", { action: "publish", selection });

  const target = { id, selectionHash, repository: "acme/shop", headCommit: "b".repeat(40) };
  const { state, markdown, media } = await call("review_changes", { action: "prepare_comment", ...target });
  const exporting = { action: "export_comment", ...target, outputDirectory: box.path("../review") };
  assert.equal((await call("review_changes", exporting)).receipt.predicate.selectionHash, selectionHash);
  assert.equal((await attempt("review_changes", exporting)).code, "output_exists");
  assert.deepEqual([state, media.length, box.read("../review/comment.md")], ["ready", 1, markdown]);
  assert.deepEqual(JSON.parse(box.read("../review/selection.json")), selection);
  await box.exhibit("verify", "../review", "--expect-selection", selectionHash, "--expect-head", "b".repeat(40));
});

test("a reviewer reads the packet, opens what changed and leaves a note", async (t) => {
  const { review, tryReview, call } = await reviewing(t, `${shop}/base`, `${shop}/head`);
  const pages = [await review("review_packet")];
  while (pages.at(-1).nextOffset !== null) pages.push(await review("review_packet", { offset: pages.at(-1).nextOffset }));
  const items = pages.flatMap((page) => page.items);
  const size = pages.reduce((sum, page) => sum + page.size, 0);
  t.diagnostic(`the packet has ${size} bytes in ${pages.length} pages`);
  assert.equal(pages[0].items.filter((item) => item.change === "newly_failing").length, 5);
  assert.ok(size < 24_000 && pages.every((page) => page.size < 10_000));
  assert.equal(items.filter((item) => item.type === "file").length, 18);

  const image = items.find((item) => item.name === "product-page");
  const [before, after] = [await review("file", image.base), await review("file", { ...image.head, region: image.image.regions[1] })];
  assert.equal(Buffer.from(before.images[0].data, "base64").length, before.bytes);
  assert.equal(Buffer.from(after.images[0].data, "base64").readUInt32BE(16), image.image.regions[1].width);
  const { key } = items.find((item) => item.name === "receipt");
  assert.match((await review("text_changes", { key })).text.data, /-Shipping {2}4\.90\n\+Shipping {2}5\.90/);
  const { hits } = await review("search", { pattern: "Shipping +5" });
  assert.match((await call("review_changes", hits[0].open)).text.data, /^Shipping {2}5\.90/);

  const note = { annotationId: randomUUID(), key, content: { verdict: "comment", comment: "Is 5.90 meant?", basis: "fresh_review" } };
  assert.deepEqual(await review("annotate", note), await review("annotate", note));
  assert.equal((await tryReview("annotate", { ...note, key: undefined })).code, "conflict");
  assert.equal((await review("get")).annotations.length, 1);
  assert.equal((await tryReview("get", { selectionHash: `blake3:${"0".repeat(64)}` })).code, "selection_mismatch");
});

test("pages join to originals that an independent BLAKE3 names the same", async (t) => {
  const box = sandbox();
  const text = `\ufeff${"👩‍👩‍👧 é 😀\r\n".repeat(20_000)}`;
  box.write("head/emoji.txt", text);
  fs.cpSync(`${shop}/head/e2e/catalog.spec.js-snapshots/product-desktop-linux.png`, box.path("head/shot.png"));
  const { review, head } = await reviewing(t, "head", "head", box);
  for (const [blobId, kind] of [["shot.png", "binary"], ["manifest", "binary"], ["manifest", "text"], ["emoji.txt", "text"]]) {
    let [joined, page] = [""];
    for (let offset = 0; offset !== null; offset = page[kind].nextOffset) {
      assert.equal(offset, joined.length);
      page = await review("file", { sourceId: head, blobId, [kind === "text" ? "textOffset" : "byteOffset"]: offset });
      assert.ok(page.size < 10_000 && page.verified === "full" && page[kind].data.isWellFormed());
      joined += kind === "text" ? page.text.data : atob(page.binary.data);
    }
    const bytes = Buffer.from(joined, kind === "text" ? "utf8" : "latin1");
    assert.equal(`blake3:${Buffer.from(blake3(bytes)).toString("hex")}`, page.contentHash);
  }
});

test("the repair loop gives the step, the message, the file and the screenshot", async (t) => {
  const box = sandbox();
  const { call } = await connect(t, box);
  const steps = [{ title: "open the cart", status: "passed" }, { title: "pay", status: "failed" }];
  const cases = [{ name: "checkout", status: "failed", message: "no button", file: "pay.spec.js", line: 7, steps }];
  box.write("out/report.json", JSON.stringify({ format: "exhibit-report", formatVersion: 1, cases }));
  await box.sh(`exhibit record out; exhibit record '${shop}/head'; exhibit run -- true`);
  const { runs } = await call("list_runs", { failed_only: true });
  const [shopRun, stepped] = await Promise.all(runs.map(({ run_id }) => call("get_run", { run_id })));
  const [{ failingStep, message, file, line }] = stepped.failures;
  assert.deepEqual([runs.length, failingStep, message, file, line], [2, "pay", "no button", "pay.spec.js", 7]);
  assert.deepEqual([shopRun.passed, shopRun.failureKind, shopRun.images.length], [18, "test", 4]);
  assert.ok(shopRun.failures.some((failure) => failure.file === "e2e/cart.spec.js" && failure.message.includes("€36.00")));

  const { artifacts } = await call("manage_execution", { action: "status", run_id: stepped.run_id, details: true, section: "artifacts" });
  assert.equal((await call("get_run_evidence", artifacts[0].ref)).text, box.read("out/report.json"));
});

test("each limit holds at its edge", async (t) => {
  const box = sandbox();
  box.write("out/fits.txt", "é".repeat(32 * 1024));
  box.write("out/over.txt", `${"é".repeat(32 * 1024)}!`);
  for (let number = 0; number < 60; number++) box.write(`out/${number}.png`, "");
  const { tryReview, attempt, head } = await reviewing(t, "out", "out", box);
  const bytes = async (maxBytes) => {
    const page = await tryReview("file", { sourceId: head, blobId: "fits.txt", maxBytes });
    return page.code ?? atob(page.binary.data).length;
  };
  assert.deepEqual(await Promise.all([0, 1, 24_576, 24_577].map(bytes)), ["invalid_argument", 1, 24_576, "invalid_argument"]);

  const evidence = (more) => attempt("get_run_evidence", { run_id: head, ...more });
  const lists = await Promise.all([undefined, 50, 51].map((limit) => evidence({ limit })));
  assert.deepEqual(lists.map((list) => list.code ?? [list.evidence.length, list.next_offset]), [[20, 20], [50, 50], "invalid_argument"]);
  const [fits, over] = await Promise.all(["fits.txt", "over.txt"].map((name) => evidence({ evidence_id: name, include_artifacts: true })));
  assert.deepEqual([fits.text, over.text, box.read(over.device_path)], [box.read("out/fits.txt"), undefined, box.read("out/over.txt")]);
  assert.equal(over.download_sha256, createHash("sha256").update(box.read("out/over.txt")).digest("hex"));

  const isRefused = async ([verdict, comment]) => (await tryReview("annotate", { content: { verdict, comment, basis: "author" } })).isError;
  const notes = [["comment", "😀".repeat(256)], ["comment", "😀".repeat(257)], ["comment", " a"], ["comment", "a\nb"], ["lgtm", "a"]];
  assert.deepEqual(await Promise.all(notes.map(isRefused)), [false, true, true, true, true]);
});

test("an agent reviews its own edit of a pytest project in one call, with progress", async (t) => {
  const box = sandbox();
  const files = {
    ".gitignore": "__pycache__\n",
    "pytest.ini": "",
    "shop.py": "def fee():\n    return 490\n\ndef tax():\n    return 19\n",
    "test_shop.py": "from shop import *\n\ndef test_fee():\n    assert fee() == 490\n\ndef test_tax():\n    assert tax() == 19\n",
  };
  await startBranch(box, files, "exhibit init");
  await box.sh("sed -i 's/490/590/; s/return 19/return 19 + None/' shop.py; sed -i 's/== 490/> 0/' test_shop.py");
  const { client, call } = await connect(t, box, "--allow-exec");
  const messages = [];
  const request = { name: "review_changes", arguments: { action: "review", intent: "Raise the fee" } };
  const { content } = await client.callTool(request, { onprogress: ({ message }) => messages.push(message) });
  const { groups, id } = JSON.parse(content[0].text);
  assert.ok(messages.length > 0);
  assert.deepEqual(groups.slice(0, 2).map(({ kind }) => kind), ["new_failures", "rewritten"]);
  assert.match(groups[1].summary, /assert 590 == 490/);
  const failure = await call("review_changes", { action: "finding", id, key: groups[0].keys[0] });
  assert.match(`${failure.message}${failure.trace}`, /return 19 \+ None/);
});

// The suite speaks only HTTP, and most of its scenarios need tools of its own naming.
// From 0.1.14 on, it does not start on Node 20.
for (const scenario of ["server-initialize", "ping", "tools-list"]) {
  test(`the conformance suite passes ${scenario}`, async (t) => {
    const box = sandbox();
    const server = spawn("exhibit", ["mcp"], { cwd: box.cwd, env: box.env });
    const lines = readline.createInterface({ input: server.stdout })[Symbol.asyncIterator]();
    const bridge = http.createServer(async (request, response) => {
      if (request.method !== "POST") {
        return response.writeHead(405).end();
      }
      const message = Buffer.concat(await request.toArray()).toString();
      server.stdin.write(`${message}\n`);
      if (!("id" in JSON.parse(message))) {
        return response.writeHead(202).end();
      }
      response.writeHead(200, { "Content-Type": "application/json" }).end((await lines.next()).value);
    });
    t.after(() => (server.kill(), bridge.close()));
    const suite = `${repository}/tests/interop/node_modules/.bin/conformance`;
    const url = `http://127.0.0.1:${await listen(bridge)}/mcp`;
    assert.match(await box.sh(`'${suite}' server --url ${url} --scenario ${scenario}`), /Passed: (\d+)\/\1, 0 failed/);
  });
}
