// What a kill cannot show: the order of writes and syncs, and disks that refuse.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { sandbox } from "./support.mjs";

/** The calls of a command in order, and a check that each pattern's last match follows the one before. */
async function trace(box, command) {
  await box.sh(`strace -f -y -o ../trace -e trace=/^fsync,/^rename,/^unlink,/^link,write,pwrite64 exhibit ${command}`);
  const calls = box.read("../trace").split("\n");
  const inOrder = (...patterns) => {
    let at = -1;
    for (const pattern of patterns) {
      at = calls.findIndex((call, index) => index > at && new RegExp(pattern).test(call));
      assert.ok(at >= 0, `no ${pattern} follows in:\n${calls.map((call) => call.slice(0, 200)).join("\n")}`);
    }
  };
  return { calls, inOrder };
}

function scene() {
  const box = sandbox();
  box.write("out/large.bin", randomBytes(900_000));
  box.write("out/medium.bin", randomBytes(90_000));
  box.write("out/small.txt", "small");
  return box;
}

const COMMIT = ["pwrite64.*store.db-wal", "fsync.*store.db-wal"];

test("objects are synced, renamed and their folder synced before a record commits, and that before success", async () => {
  const box = scene();
  const { runId } = await box.exhibit("record", "out");
  await box.sh(`exhibit pack ${runId} a.tar.zst`);
  for (const command of ["record out", "unpack a.tar.zst"]) {
    await box.sh("rm -r ../store; exhibit runs");
    const { calls, inOrder } = await trace(box, command);
    const staged = calls.flatMap((call) => call.match(/rename.*(\.exhibit-part-\w+).*objects/)?.[1] ?? []);
    assert.equal(staged.length, 2);
    staged.forEach((name) => inOrder(`write.*${name}`, `fsync.*${name}`, `rename.*${name}`, "fsync.*store/objects>", ...COMMIT, "write\\(1"));
    const firstCommit = calls.findIndex((call) => new RegExp(COMMIT[0]).test(call));
    assert.ok(firstCommit > calls.findIndex((call) => /fsync.*store\/objects>/.test(call)));
  }
});

test("collection commits before it unlinks", async () => {
  const box = scene();
  await box.exhibit("store", "forget", (await box.exhibit("record", "out")).runId);
  const { calls } = await trace(box, "store gc");
  const first = (pattern) => calls.findIndex((call) => pattern.test(call));
  assert.ok(first(/fsync.*store.db-wal/) >= 0 && first(/fsync.*store.db-wal/) < first(/unlink.*objects/));
});

test("every file of a bundle is synced before the bundle has its name", async () => {
  const box = scene();
  const { inOrder } = await trace(box, `export ${(await box.exhibit("compare", "out", "out")).id} review`);
  for (const name of (await box.sh("cd review; find . -mindepth 1 -printf '%P\\n'")).split("\n")) {
    inOrder(`fsync.*part-\\w+/${name}>`, 'rename.*"review"', "fsync.*work>", "write\\(1");
  }
});

test("a full or read-only disk gives its own error, and loses nothing", async () => {
  const box = scene();
  box.write("huge/a.bin", randomBytes(6_000_000));
  for (let number = 0; number < 300; number++) box.write(`many/${number}.bin`, randomBytes(20_000));
  box.write("script", `
    code() { exhibit "$@" --json | jq -r '.code // "ok"'; }
    mount -t tmpfs -o size=4m store disk
    run=$(exhibit record out --json | jq -r .runId)
    review=$(exhibit compare $run $run --json | jq -r .id)
    code record huge; code record many; code store check; code store gc
    mount -o remount,ro disk
    code record out; code store check; code page $run large.bin; code export $review review; code export $review disk/review`);
  const codes = await box.sh("mkdir disk; unshare -rm bash script", { EXHIBIT_STORE: "disk/store" });
  assert.deepEqual(codes.split("\n"), ["disk_full", "disk_full", "ok", "ok", "read_only", "ok", "ok", "ok", "read_only"]);
});

test("input past a limit is refused under a cap on memory and time", async () => {
  const box = sandbox();
  box.write("cases/junit.xml", `<testsuite>${"<testcase/>".repeat(1_000_001)}</testsuite>`);
  box.write("depth/junit.xml", "<testsuite>".repeat(1_000_000));
  box.write("selection.json", `{"title": "${"a".repeat(16 << 20)}"}`);
  for (const [command, limit] of [["record cases", "cases"], ["record depth", "nesting_depth"], ["publish selection.json", "selection_bytes"]]) {
    const { exit, stdout } = await box.attempt("bash", ["-c", `ulimit -d 1000000 -t 60; exhibit ${command} --json`]);
    assert.deepEqual([exit, JSON.parse(stdout).code, stdout.includes(`\`${limit}\``)], [2, "limit_exceeded", true]);
  }
});
