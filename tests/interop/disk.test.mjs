// What a kill cannot show: the order of writes and syncs, and disks that refuse.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { test } from "node:test";
import { repository, sandbox } from "./support.mjs";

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

/** Runs `script` with a disk of 4 MiB at `disk`, and returns its lines. `code` prints how a command ended. */
async function onSmallDisk(box, script, variables) {
  box.write("script", `code() { exhibit "$@" --json | jq -r '.code // "ok"'; }
    fill() { cat /dev/zero > disk/fill 2>/dev/null; }
    mount -t tmpfs -o size=4m store disk
    ${script}`);
  return (await box.sh("mkdir disk; unshare -rm bash script", variables)).split("\n");
}

test("a full or read-only disk gives its own error, and loses nothing", async () => {
  const box = scene();
  box.write("huge/a.bin", randomBytes(6_000_000));
  for (let number = 0; number < 300; number++) box.write(`many/${number}.bin`, randomBytes(20_000));
  const script = `
    run=$(exhibit record out --json | jq -r .runId)
    review=$(exhibit compare $run $run --json | jq -r .id)
    code record huge; code record many; code store check; code store gc
    mount -o remount,ro disk
    code record out; code store check; code page $run large.bin; code export $review review; code export $review disk/review`;
  const codes = await onSmallDisk(box, script, { EXHIBIT_STORE: "disk/store" });
  assert.deepEqual(codes, ["disk_full", "disk_full", "ok", "ok", "read_only", "ok", "ok", "ok", "read_only"]);
});

test("a store frees itself on a disk with no byte left", async () => {
  const box = scene();
  for (let number = 0; number < 100; number++) box.write(`many/${number < 55 ? "most" : "rest"}/${number}.bin`, randomBytes(20_000));
  const script = `
    code record many
    for folder in out many/most; do
      run=$(exhibit record $folder --json | jq -r .runId)
      fill; code record $folder; code store forget $run; code store gc; code record out/small.txt; code store check
      rm disk/fill
    done`;
  // All of them would fit in the database's log, and could then neither leave it nor be deleted.
  const once = ["disk_full", "ok", "ok", "ok", "ok"];
  assert.deepEqual(await onSmallDisk(box, script, { EXHIBIT_STORE: "disk/store" }), ["disk_full", ...once, ...once]);
});

test("a full directory is no network fault, and a push to it can be repeated", async () => {
  const box = scene();
  const { runId } = await box.exhibit("record", "out");
  const script = `fill; code push ${runId}; rm disk/fill; code push ${runId}; code --store other pull ${runId} --keep`;
  assert.deepEqual(await onSmallDisk(box, script, { EXHIBIT_REMOTE: "disk/remote" }), ["disk_full", "ok", "ok"]);
});

test("a read-only store gives up its runs, even one of the first release", async () => {
  const box = scene();
  const script = `
    run=$(exhibit record out --json | jq -r .runId)
    cp -r '${repository}/tests/fixtures/format-1/store' disk/released
    mount -o remount,ro disk
    code pack $run run.tar.zst; code --store other unpack run.tar.zst; code push $run --remote remote
    code --store disk/released store check; code --store disk/released export 00000003 review; code verify review`;
  assert.deepEqual(await onSmallDisk(box, script, { EXHIBIT_STORE: "disk/store" }), Array(6).fill("ok"));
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
