// Separate stores that share evidence through a real SeaweedFS.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import { after, before, test } from "node:test";
import { seaweed } from "./seaweed.mjs";
import { sandbox } from "./support.mjs";

const [BASE, HEAD] = ["a".repeat(40), "b".repeat(40)];
let s3;
before(async () => (s3 = await seaweed()));
after(() => s3.close());

async function recorded(prefix, files, ...flags) {
  const box = sandbox(s3.env(prefix));
  Object.entries(files).forEach(([name, content]) => box.write(`out/${name}`, content));
  const { runId } = await box.exhibit("record", "out", ...flags);
  return { box, runId, push: () => box.reply("push", runId) };
}

const junit = (numbers, failing) =>
  `<testsuite>${numbers.map((n) => `<testcase name="t${n}">${n === failing ? "<failure/>" : ""}</testcase>`).join("")}</testsuite>`;

test("a base and four shards, pushed at once, are compared by commit within a small cache", async () => {
  const shards = [1, 2, 3, 4];
  const logs = shards.map(() => randomBytes(400_000).toString("hex").replace(/.{80}/g, "$&\n"));
  const base = { "junit.xml": junit(shards), ...Object.fromEntries(shards.map((n) => [`${n}.log`, logs[n - 1]])) };
  const shard = (n) => recorded("team", { "junit.xml": junit([n], 3), [`${n}.log`]: `${logs[n - 1]}more\n` }, "--commit", HEAD, "--shard", `${n}/4`);
  const runs = await Promise.all([recorded("team", base, "--commit", BASE), ...shards.map(shard)]);
  assert.deepEqual((await Promise.all(runs.map((run) => run.push()))).map((reply) => reply.exit), [0, 0, 0, 0, 0]);

  const laptop = sandbox({ ...s3.env("team"), EXHIBIT_CACHE_BYTES: "1MB" });
  const review = await laptop.exhibit("compare", BASE, HEAD, "--export", "review", "--originals");
  assert.deepEqual([review.ready, review.headline], [true, "1 new failure, 4 files changed"]);
  assert.equal((await laptop.exhibit("verify", "review", "--expect-head", HEAD)).recomputed, "all");
  const { cache, originals } = await laptop.exhibit("store", "status");
  assert.ok(cache.bytes > 0 && cache.bytes <= 1_000_000 && originals.bytes < 100_000);

  await laptop.exhibit("push", review.id);
  const _meta = { "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} };
  const args = { action: "file", id: review.id, selectionHash: review.selectionHash, sourceId: runs[1].runId, blobId: "1.log" };
  const REQUEST = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "review_changes", arguments: args, _meta } });
  assert.ok((await sandbox(s3.env("team")).sh('echo "$REQUEST" | exhibit mcp', { REQUEST })).includes(logs[0].slice(0, 80)));
});

test("requests and bytes grow with what differs, not with the run or the bucket", async (t) => {
  const files = (changed) => Object.fromEntries(Array.from({ length: 20_000 }, (_, n) => [`${n}.txt`, `${n} ${n % 100 === 0 && changed}\n`]));
  const [base, head] = [await recorded("many", files(false), "--commit", BASE), await recorded("many", files(true), "--commit", HEAD)];
  const [pushing] = [await s3.measure(base.push), await head.push()];
  const compare = () => s3.measure(() => sandbox(s3.env("many")).exhibit("compare", BASE, HEAD));
  const first = await compare();
  t.diagnostic(`20,000 files: ${pushing.requests} requests to push, ${first.requests} to compare`);
  assert.ok(pushing.reply.ok && pushing.requests < 20 && first.requests < 30 && first.reply.changes.files === 200);
  await s3.curl("/many/v1/index/commits/other/[1-1100]", "-T s3.json");
  assert.equal((await compare()).requests, first.requests);
  // These sort before the real entry, which is then on the listing's second page. It is listed for the choice of a run, and for its repeats.
  await s3.curl(`/many/v1/index/commits/${BASE}/0/[1-1100]`, "-T s3.json");
  assert.equal((await compare()).requests, first.requests + 2);
});

test("a page from the middle of a 256 MiB log moves under 1 MiB", async (t) => {
  const log = randomBytes(128 << 20).toString("hex");
  const { runId, push } = await recorded("log", { "ci.log": log });
  await push();
  const page = () => sandbox(s3.env("log")).exhibit("page", runId, "ci.log", "--byte-offset", "130000000", "--verify", "range");
  const { reply, bytes } = await s3.measure(page);
  t.diagnostic(`${bytes} bytes moved`);
  assert.ok(bytes < 1 << 20 && atob(reply.binary.data) === log.slice(130_000_000, 130_006_144));
});

test("two writers that race for one id get one success and one conflict", async () => {
  for (let round = 0; round < 5; round++) {
    const id = randomUUID();
    const rivals = await Promise.all(["one", "two"].map((text) => recorded("race", { "a.txt": text }, "--id", id)));
    const codes = (await Promise.all(rivals.map((rival) => rival.push()))).map((reply) => reply.code ?? "ok");
    assert.deepEqual([...codes].sort(), ["conflict", "ok"]);
    assert.equal(await sandbox(s3.env("race")).sh(`exhibit cat ${id} a.txt`), codes[0] === "ok" ? "one" : "two");
  }
});

test("a lost reply or a killed push leaves nothing half there", async () => {
  const lost = await recorded("lost", { "a.txt": "a" });
  s3.onReply = (request) => request.method === "PUT" && request.url.includes("/records/") && (s3.onReply = () => false);
  await lost.push();
  assert.deepEqual((await lost.push()).sent, []);

  const { box, runId, push } = await recorded("killed", { "a.bin": randomBytes(40 << 20) }, "--commit", HEAD);
  const pushing = spawn("exhibit", ["push", runId], { env: box.env });
  s3.onReply = (request) => request.url.includes("partNumber") && pushing.kill("SIGKILL");
  await once(pushing, "exit");
  s3.onReply = () => false;
  const other = sandbox(s3.env("killed"));
  assert.deepEqual([(await other.reply("pull", runId)).code, (await other.reply("pull", HEAD)).code], ["not_found", "no_runs"]);
  await push();
  await other.exhibit("pull", HEAD, "--keep");
});

test("a damaged or deleted object, and refused credentials, each have their own error", async () => {
  const { box, runId, push } = await recorded("harm", { "a.bin": randomBytes(900_000) }, "--commit", HEAD);
  await push();
  const other = sandbox(s3.env("harm"));
  await other.exhibit("pull", runId);
  const [key] = await s3.keys("harm/v1/objects");
  await s3.curl(key, `-o '${box.path("file")}'`);
  box.write("file", fs.readFileSync(box.path("file")).fill(0, 400_000, 400_010));
  await s3.curl(key, `-T '${box.path("file")}'`);
  assert.deepEqual([(await other.reply("page", runId, "a.bin")).code, (await other.reply("pull", runId, "--keep")).code], ["corrupt", "corrupt"]);
  assert.equal((await other.exhibit("store", "status")).cache.bytes, 0);

  await s3.curl(key, "-X DELETE");
  const { code, message, exit } = await other.reply("page", runId, "a.bin");
  assert.deepEqual([code, exit, message.includes("retention")], ["missing", 3, true]);
  await push();
  await other.exhibit("page", runId, "a.bin");
  assert.equal((await sandbox({ ...s3.env("harm"), AWS_SECRET_ACCESS_KEY: "wrong" }).reply("compare", HEAD, HEAD)).code, "remote_denied");
});

test("a server that stops in mid-push is unreachable, and the push can be repeated", async () => {
  const { box, runId, push } = await recorded("stop", { "a.bin": randomBytes(40 << 20) }, "--commit", HEAD);
  s3.onReply = (request) => request.url.includes("partNumber") && s3.stop();
  const { code, exit } = await push();
  assert.deepEqual([code, exit, (await box.reply("compare", BASE, HEAD)).code], ["remote_unreachable", 3, "remote_unreachable"]);
  s3.onReply = () => false;
  await s3.start();
  await box.exhibit("push", runId);
  await sandbox(s3.env("stop")).sh(`exhibit cat ${runId} a.bin | cmp - '${box.path("out/a.bin")}'`);
});
