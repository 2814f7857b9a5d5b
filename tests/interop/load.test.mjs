// The server's memory and work, as the kernel counts them, under many requests and under cancelled ones.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import readline from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { sandbox } from "./support.mjs";

const _meta = { "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} };

function startServer(t, box) {
  const child = spawn("exhibit", ["mcp"], { cwd: box.cwd, env: box.env, stdio: ["pipe", "pipe", "inherit"] });
  t.after(() => child.kill());
  const lines = readline.createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const write = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const fact = (name) => fs.readFileSync(`/proc/${child.pid}/${name}`, "utf8");
  return {
    send: (id, name, parameters) => write({ id, method: "tools/call", params: { name, arguments: parameters, _meta } }),
    cancel: (requestId) => write({ method: "notifications/cancelled", params: { requestId } }),
    receive: async () => JSON.parse((await lines.next()).value).result,
    peakMiB: () => Number(fact("status").match(/VmHWM:\s*(\d+)/)[1]) / 1024,
    cpuTicks() {
      const [user, system] = fact("stat").split(" ").slice(13, 15);
      return Number(user) + Number(system);
    },
    hasOpen: async (name) => (await box.sh(`ls -l /proc/${child.pid}/fd || :`)).includes(name),
  };
}

async function until(what, isSo) {
  for (let tries = 0; !(await isSo()); tries++) {
    assert.ok(tries < 300, `it never happened that ${what}`);
    await sleep(100);
  }
}

const TALL_PNG = `
import struct, sys, zlib
def chunk(kind, body): return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
header = chunk(b"IHDR", struct.pack(">IIBBBBB", 1280, 12000, 8, 2, 0, 0, 0))
pixels = chunk(b"IDAT", zlib.compress((bytes(1) + bytes([255, 0, 0]) * 1280) * 12000))
sys.stdout.buffer.write(bytes.fromhex("89504e470d0a1a0a") + header + pixels + chunk(b"IEND", b""))`;

test("fifty crops of a tall screenshot at once take at most 512 MiB", async (t) => {
  const box = sandbox({ TALL_PNG });
  await box.sh('python3 -c "$TALL_PNG" > page.png');
  const { runId } = await box.exhibit("record", "page.png");
  const server = startServer(t, box);
  for (let id = 0; id < 50; id++) {
    const region = { x: 0, y: id * 100, width: 500, height: 500 };
    server.send(id, "get_run_evidence", { run_id: runId, evidence_id: "page.png", include_artifacts: true, region });
  }
  for (let id = 0; id < 50; id++) {
    assert.ok((await server.receive()).content.some((block) => block.type === "image"));
  }
  t.diagnostic(`${server.peakMiB()} MiB`);
  assert.ok(server.peakMiB() <= 512);
});

test("eight cancelled searches do less work between them than one whole one", async (t) => {
  const box = sandbox();
  await box.sh("seq -f 'line %g of the log text' 300000 > x.log");
  const { id, selectionHash } = await box.exhibit("compare", "x.log", "x.log");
  const search = { action: "search", id, selectionHash, pattern: "\\w+\\s\\d{9}|[a-z]{12}" };
  const server = startServer(t, box);
  server.send(0, "review_changes", search);
  assert.notEqual((await server.receive()).isError, true);
  const whole = server.cpuTicks();

  const requests = [1, 2, 3, 4, 5, 6, 7, 8];
  for (const request of requests) server.send(request, "review_changes", search);
  await until("the searches began", () => server.cpuTicks() > whole + 5);
  const atCancel = server.cpuTicks();
  for (const request of requests) server.cancel(request);
  await until("the server was idle", async () => {
    const before = server.cpuTicks();
    await sleep(300);
    return server.cpuTicks() === before;
  });
  t.diagnostic(`${server.cpuTicks() - atCancel} ticks after the cancellations, and ${whole} for one search`);
  assert.ok(server.cpuTicks() - atCancel < whole);
});

test("a cancelled request stops waiting for the store's lock, and writes nothing", async (t) => {
  const box = sandbox();
  box.write("a.txt", "a");
  await box.exhibit("runs");
  const holder = spawn("flock", ["../store/store.lock", "sh", "-c", "echo held; cat"], { cwd: box.cwd });
  t.after(() => holder.stdin.end());
  await once(holder.stdout, "data");

  const server = startServer(t, box);
  server.send(1, "manage_execution", { action: "record", paths: ["a.txt"] });
  await until("it waited", () => server.hasOpen("store.lock"));
  server.cancel(1);
  await until("it gave up", async () => !(await server.hasOpen("store.lock")));
  holder.stdin.end();
  assert.deepEqual((await box.exhibit("runs")).runs, []);
});

test("a million lines or integers of few distinct values are compared under a cap on time", async () => {
  const box = sandbox();
  let seed = 1;
  const nextValue = () => (seed = (seed * 48_271) % 2_147_483_647) % 200;
  const values = () => Array.from({ length: 1_000_000 }, nextValue);
  for (const side of ["base", "head"]) {
    box.write(`${side}/lines.txt`, values().join("\n"));
    box.write(`${side}/array.json`, JSON.stringify(values()));
  }
  assert.equal(await box.sh("ulimit -t 120; exhibit compare base head --json | jq .changes.files"), "2");
});
