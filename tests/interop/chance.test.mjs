// Flakes, noise and history, with real runners, a real browser and a real S3 server.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { seaweed } from "./seaweed.mjs";
import { chromiumOptions, repository, reviewEdit, sandbox, startBranch } from "./support.mjs";

let s3;
before(async () => (s3 = await seaweed()));
after(() => s3.close());

test("pytest: a regression is confirmed and a flake is told from it, with only their files run again", async () => {
  const box = sandbox();
  const note = (name) => `import os, shop\nopen(os.path.expanduser("~/ran"), "a").write("${name} ")\n`;
  await startBranch(box, {
    "pytest.ini": "[pytest]\npythonpath = .\n",
    ".gitignore": "__pycache__\n",
    "shop.py": "FEE = 490\n",
    "tests/test_fee.py": `${note("fee")}def test_fee():\n    assert shop.FEE == 490\n`,
    "tests/test_pay.py": `${note("pay")}def test_pay():\n    assert open(os.path.expanduser("~/ran")).read().count("pay") != 2, "gateway timed out"\n`,
    "tests/test_tax.py": `${note("tax")}def test_tax():\n    pass\ndef test_rate():\n    pass\ndef test_band():\n    pass\n`,
  }, "exhibit init");
  const { headline, findings } = await reviewEdit(box, "echo 'FEE = 5900' > shop.py", "--confirm", "2");
  assert.equal(headline, "1 new failure, 1 flaky");
  assert.deepEqual(findings.cases[0].tries, { base: { failed: 0, runs: 3 }, head: { failed: 3, runs: 3 } });
  assert.match(findings.cases[1].failure.message, /gateway timed out/);
  const ran = box.read("../ran").split(" ");
  assert.deepEqual(["fee", "pay", "tax"].map((name) => ran.filter((one) => one === name).length), [6, 4, 2]);
});

test("Go: only the package of a new failure is run again", async () => {
  const box = sandbox();
  const tests = (name) => `package ${name}\nimport "testing"\nfunc TestValue(t *testing.T) { if Value != 1 { t.Error("got", Value) } }\n`;
  const files = { "go.mod": "module example.test/shop\ngo 1.22\n" };
  for (const name of ["fee", "tax"]) {
    Object.assign(files, { [`${name}/a.go`]: `package ${name}\nconst Value = 1\n`, [`${name}/a_test.go`]: tests(name) });
  }
  await startBranch(box, files, "exhibit init");
  const { findings } = await reviewEdit(box, "sed -i s/1/2/ fee/a.go", "--confirm", "1");
  assert.deepEqual(findings.cases[0].tries, { base: { failed: 0, runs: 2 }, head: { failed: 2, runs: 2 } });
  const reruns = (await box.exhibit("runs")).runs.filter((run) => run.rerunOf);
  assert.deepEqual(reruns.map((run) => run.counts.total), [1, 1]);
});

test("Playwright: a clock is learnt as noise, and a price on its line is still caught", async () => {
  const box = sandbox();
  const link = `ln -s ${repository}/tests/interop/node_modules .`;
  const spec = `const { test } = require('@playwright/test');
const { price } = require('../shop.js');
for (const font of ['DejaVu Sans', 'DejaVu Sans Mono']) {
  test(font, async ({ page }, info) => {
    await page.setContent(\`<p style="font: 16px '\${font}'">Paid at \${new Date().toISOString()} \${price}</p>\`);
    await info.attach('confirmation', { body: await page.screenshot(), contentType: 'image/png' });
  });
}`;
  await startBranch(box, {
    "package.json": {},
    ".gitignore": "node_modules\ntest-results\n",
    "playwright.config.js": `module.exports = { testDir: 'tests', use: { launchOptions: ${JSON.stringify(chromiumOptions())} } };`,
    "shop.js": "exports.price = '4.90';\n",
    "tests/pay.spec.js": spec,
  }, `${link}; exhibit init; sed -i 's|npm install|${link}|' exhibit.toml`);

  const quiet = await reviewEdit(box, "echo '// The price.' >> shop.js", "--confirm", "2");
  assert.deepEqual(quiet.findings.files.map((file) => file.noise), [true, true]);
  assert.match(quiet.headline, /^Same results in 2 tests/);
  const raised = await reviewEdit(box, "sed -i s/4.90/5.90/ shop.js", "--confirm", "1");
  assert.equal(raised.headline, "2 images changed");
  assert.ok(raised.findings.files.every(({ image }) => image.regions.length === 1 && image.regions[0].width < 12));
});

test("a fresh machine reads the history of 40 commits of 20,000 tests in two requests", async (t) => {
  const ci = sandbox(s3.env("history"));
  await startBranch(ci, { "exhibit.toml": "[compare]\nexcuse_flaky = true\n", ".gitignore": "out\n" });
  let seed = 1;
  const seconds = () => (seed = (seed * 48271) % 2147483647) % 2000 / 1000;
  const push = async (fails) => {
    const cases = Array.from({ length: 20_000 }, (_, n) =>
      `<testcase classname="shop.module_${n >> 6}" name="test_${n}" time="${seconds()}">${fails && n === 7 ? '<failure message="timed out"/>' : ""}</testcase>`);
    ci.write("out/junit.xml", `<testsuite>${cases.join("")}</testsuite>`);
    await ci.exhibit("push", (await ci.exhibit("record", "out")).runId);
  };
  for (let commit = 0; commit < 40; commit++) {
    await ci.sh("git commit -qm more --allow-empty");
    if (commit % 15 === 1) await push(true);
    await push(false);
  }
  await ci.sh("git commit -qm head --allow-empty");
  await push(true);

  const paths = [];
  s3.onReply = (request) => void paths.push(decodeURIComponent(request.url));
  const compare = () => ci.exhibit("--store", "../fresh", "compare", "HEAD~", "HEAD", "--fail-on", "new-failures", "--export", "../review");
  const { requests, bytes } = await s3.measure(compare);
  s3.onReply = () => false;
  t.diagnostic(`${requests} requests and ${bytes} bytes for the whole review`);
  assert.match(ci.read("../review/comment.md"), /flaked 3 times in the last 40 commits/);
  assert.equal(paths.filter((path) => path.includes("index/history")).length, 2);
  assert.ok(requests < 25 && bytes < 5_000_000);
});

test("machines that push at one instant all join the history", async () => {
  const machines = Array.from({ length: 6 }, () => sandbox(s3.env("crowd")));
  const ids = [];
  for (const machine of machines) {
    machine.write("out/run.tap", "1..1\nok 1 - pays\n");
    ids.push((await machine.exhibit("record", "out", "--commit", "a".repeat(40))).runId);
  }
  await Promise.all(machines.map((machine, at) => machine.exhibit("push", ids[at])));
  assert.equal((await sandbox(s3.env("crowd")).exhibit("history")).tests[0].runs, 6);
});
