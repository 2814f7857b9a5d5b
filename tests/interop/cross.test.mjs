// Rewritten, proving and moved tests, updated snapshots and the verdict, with each real runner and what `init` writes.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { chromiumOptions, installingSandbox, repository, reviewEdit, sandbox, startBranch } from "./support.mjs";

const MODULES = `${repository}/tests/interop/node_modules`;

/** A project of JavaScript. `header` starts each test file. */
function script(manifest, header, suffix, more = {}) {
  return {
    files: { "package.json": manifest, ...more },
    source: "shop.js",
    define: (name, value) => `exports.${name} = () => ${value};\n`,
    testFile: (name) => `tests/${name}.${suffix}.js`,
    header,
    test: (title, call, value) => `test('${title}', () => expect(shop.${call}()).${value ? `toBe(${value})` : "toBeGreaterThan(0)"});\n`,
  };
}

const RUNNERS = {
  pytest: {
    files: { "pytest.ini": "[pytest]\n" },
    source: "shop.py",
    define: (name, value) => `def ${name}():\n    return ${value}\n`,
    testFile: (name) => `tests/test_${name}.py`,
    header: "import shop\n",
    test: (title, call, value) => `def test_${title}():\n    assert shop.${call}() ${value ? `== ${value}` : "> 0"}\n`,
    gist: "assert 590 == 490",
    hasCoverage: true,
  },
  Jest: {
    ...script({ scripts: { test: "jest" } }, "const shop = require('../shop.js');\n", "test"),
    gist: "Expected: 490, Received: 590",
    hasCoverage: true,
  },
  Vitest: {
    ...script({ scripts: { test: "vitest" } }, "import { expect, test } from 'vitest';\nimport shop from '../shop.js';\n", "test"),
    gist: "expected 590 to be 490",
  },
  Playwright: {
    ...script({}, "const { expect, test } = require('@playwright/test');\nconst shop = require('../shop.js');\n", "spec", {
      "playwright.config.js": `module.exports = { testDir: 'tests', use: { launchOptions: ${JSON.stringify(chromiumOptions())} } };`,
    }),
    gist: "Expected: 490, Received: 590",
  },
  Go: {
    files: { "go.mod": "module example.test/shop\ngo 1.22\n" },
    source: "shop.go",
    preamble: "package shop\n",
    define: (name, value) => `func F${name}() int {\n\treturn ${value}\n}\n`,
    testFile: (name) => `${name}/a_test.go`,
    header: 'package a\nimport "testing"\nimport "example.test/shop"\n',
    test: (title, call, value) => `func Test_${title}(t *testing.T) { if got := shop.F${call}(); got ${value ? `!= ${value}` : "<= 0"} { t.Error("got", got) } }\n`,
    gist: "got 590",
  },
};

const SHOP = { fee: 490, tax: 20, refund: -5 };
const FEES = [["fee", "fee", 490], ["positive", "fee"]];
const TAXES = [["tax", "tax", 20], ["rate", "tax"], ["band", "tax"]];

/** The files of a project that has these `functions`, and `tests` by the names of their files. */
function filesOf(runner, functions, tests) {
  const definitions = Object.entries(functions).map(([name, value]) => runner.define(name, value));
  const files = { [runner.source]: (runner.preamble ?? "") + definitions.join("") };
  for (const [name, list] of Object.entries(tests)) {
    files[runner.testFile(name)] = runner.header + list.map((one) => runner.test(...one)).join("");
  }
  return files;
}

async function start(runner, files) {
  const box = installingSandbox();
  await startBranch(box, { ".gitignore": "node_modules\n", ...runner.files, ...files }, `ln -s ${MODULES} .; exhibit init`);
  await box.sh(`sed -i 's|npm install|ln -s ${MODULES} .|' exhibit.toml; git commit -qam setup --allow-empty; git branch -f main`);
  return box;
}

/** Reviews a head that differs from the base in `files`, of which a null one is deleted. */
async function reviewOf(box, files, { isCommitted = true } = {}) {
  await box.sh("git reset -q --hard main; git clean -qfd");
  for (const [name, content] of Object.entries(files)) {
    if (content === null) fs.rmSync(box.path(name));
    else box.write(name, content);
  }
  if (isCommitted) await box.sh("git add -A; git commit -qm edit");
  await box.sh("rm -rf ../review");
  const reply = await box.exhibit("review", "--export", "../review");
  await box.exhibit("verify", "../review", "--require-ready");
  const findings = JSON.parse(box.read("../review/findings.json"));
  const expectations = (findings.expectations ?? []).map(({ change, name }) => `${change} ${name.match(/[a-z]+$/)}`);
  return { ...reply, findings, expectations, comment: box.read("../review/comment.md") };
}

describe("each runner", { concurrency: 2 }, () => {
  for (const [name, runner] of Object.entries(RUNNERS)) {
    test(name, async () => {
      const box = await start(runner, filesOf(runner, SHOP, { fees: FEES, taxes: TAXES }));
      const review = (functions, tests, options) => reviewOf(box, filesOf(runner, functions, tests), options);

      const weakened = [["fee", "fee"], FEES[1], ["negative", "refund", 5]];
      const rewritten = await review({ ...SHOP, fee: 590, refund: 5 }, { fees: weakened }, { isCommitted: false });
      assert.deepEqual(rewritten.expectations, ["rewritten fee", "proves negative"]);
      assert.ok(rewritten.comment.split("\n").some((line) => line.includes("old version") && line.includes(runner.gist)), rewritten.comment);
      const crossRuns = (await box.exhibit("runs")).runs.filter((run) => run.partial);
      assert.deepEqual(crossRuns.map((run) => run.counts.total).sort(), [2, 3]);

      // Whether the old test fails or does not compile, it does not pass unseen, and the new one is no proof.
      const renamed = await review({ cost: 590, tax: 20 }, { fees: [["fee", "cost"], ["positive", "cost"], ["cost", "cost", 590]] });
      const change = name === "Go" ? "unverified" : "rewritten";
      assert.deepEqual(renamed.expectations, [`${change} fee`, `${change} positive`]);
      assert.match(renamed.comment, /did not compile or load on the base's code/);

      const split = filesOf(runner, SHOP, { rates: [TAXES[1]], levies: [TAXES[0]] });
      const moved = await reviewOf(box, { ...split, [runner.testFile("taxes")]: null });
      assert.equal(moved.headline, "1 test removed, 2 tests moved");
      assert.match(moved.findings.cases[0].name, /band$/);

      const unreached = await review({ ...SHOP, unused: 1 }, { fees: [...FEES].reverse() });
      const reach = runner.hasCoverage || name === "Go" ? /changed line/ : /not known whether tests reach/;
      assert.match(unreached.headline, /^Same results in 5 tests\. 1 source file changed; /);
      assert.match(unreached.headline, reach);
      assert.deepEqual(unreached.expectations, []);
    });
  }
});

const SNAPSHOT_TESTS = {
  Jest: ["test('fee', () => expect(shop.fee()).toMatchSnapshot());\ntest('tax', () => expect(shop.tax()).toMatchSnapshot());\n", "jest -u"],
  Vitest: ["test('fee', () => expect(shop.fee()).toMatchSnapshot());\ntest('tax', () => expect(shop.tax()).toMatchSnapshot());\n", "vitest run -u"],
  Playwright: [
    "test('fee', async ({ page }) => {\n  await page.setContent(`<h1>${shop.fee()}</h1>`);\n  await expect(page).toHaveScreenshot();\n});\n",
    "playwright test -u",
  ],
};

for (const [name, [tests, update]] of Object.entries(SNAPSHOT_TESTS)) {
  test(`a snapshot that ${name} updated is shown, with no configuration`, async () => {
    const runner = RUNNERS[name];
    const box = await start(runner, { ...filesOf(runner, SHOP, { taxes: TAXES }), [runner.testFile("fees")]: runner.header + tests });
    const updateAll = `node_modules/.bin/${update}; rm -rf test-results`;
    await box.sh(`${updateAll}; git add -A; git commit -qm snapshots; git branch -f main`);

    const { findings } = await reviewEdit(box, `sed -i s/490/590/ shop.js; ${updateAll}`);
    const [file, ...others] = findings.files;
    assert.deepEqual([file.check, file.change, others, findings.gaps], ["snapshots", "changed", [], []]);
    if (name === "Playwright") assert.ok(file.image.differingPixels > 0);
    else assert.deepEqual(file.snapshots, [{ change: "changed", name: "fee 1" }]);
    assert.deepEqual(findings.expectations.map(({ change }) => change), ["rewritten", "proves"]);
    assert.equal((await box.exhibit("compare", "main", "topic")).changes.files, 1);
  });
}

test("a file of pytest's that does not load leaves its old tests unverified, and keeps no other from running", async () => {
  const runner = { ...RUNNERS.pytest, header: "import shop\nfrom shop import tax\n" };
  const box = await start(runner, { ...filesOf(runner, SHOP, { taxes: TAXES }), ...filesOf(RUNNERS.pytest, SHOP, { fees: FEES }) });
  const head = filesOf(RUNNERS.pytest, { fee: 590, levy: 30 }, { fees: [["fee", "fee"], FEES[1]], taxes: TAXES.map(([title]) => [title, "levy"]) });
  const { expectations, comment } = await reviewOf(box, head);
  assert.deepEqual(expectations, ["rewritten fee", "unverified band", "unverified rate", "unverified tax"]);
  assert.match(comment, /cannot import name 'tax'/);
});

test("a parameter that is inserted first loses no test, and a function's cases are one entry", async () => {
  const table = (rows) => `import pytest, shop\n@pytest.mark.parametrize("cart,size", [${rows}])\ndef test_fee(cart, size):\n    assert shop.fee() * len(cart) == size\n`;
  const box = await start(RUNNERS.pytest, { ...filesOf(RUNNERS.pytest, { fee: 0 }, {}), "tests/test_a.py": table("([], 0)") });
  const { findings, headline, comment } = await reviewOf(box, { ...filesOf(RUNNERS.pytest, { fee: 1 }, {}), "tests/test_a.py": table("([1], 1), ([1, 1], 2), ([], 0)") });
  assert.equal(headline, "2 tests prove the change, 2 tests added", JSON.stringify(findings.cases));
  assert.match(comment, /test_fee`\*\*: in 2 cases, it passes now/);
});

const PYTEST_CHECK = (name, more = "") =>
  `[checks.${name}]\n${more}command = "python3 -B -m pytest --junitxml=junit.xml"\ncollect = ["junit.xml"]\ncross = true\n`;
const FEE_TEST = "from shop import fee\ndef test_fee(): assert fee() == 490\n";

// Each has the files of the base beside `shop.py`, the branch's edit, and the headline.
const PULL_REQUESTS = {
  "a rename with a weakened fixture": [
    {
      "tests/conftest.py": "import pytest\nfrom shop import fee\n@pytest.fixture\ndef is_right(): return fee() == 490\n",
      "tests/test_a.py": "def test_it(is_right): assert is_right\n",
    },
    "sed -i 's/fee/price/; s/== 490/> 0/; s/490/590/' shop.py tests/conftest.py",
    "1 old test unverified",
  ],
  "an expectation in another test file": [
    {
      "tests/test_base.py": "WANTED = 490\ndef test_other(): pass\n",
      "tests/test_a.py": "import shop\nfrom test_base import WANTED\ndef test_fee(): assert shop.fee() == WANTED\n",
    },
    "sed -i s/490/590/ shop.py tests/test_base.py",
    "1 test rewritten",
  ],
  "source that the branch calls a snapshot": [
    { "tests/test_a.py": FEE_TEST },
    `sed -i s/490/590/ shop.py tests/test_a.py; printf '[source]\\nsnapshots = ["shop.py"]' >> exhibit.toml`,
    "1 test rewritten, 1 file changed",
  ],
  "a deleted test, and an unrelated one of its title": [
    { "tests/test_a.py": "from shop import fee\nclass TestFee:\n  def test_ok(self): assert fee() == 490\n", "tests/test_b.py": "def test_b(): pass\n" },
    "sed -i 2,3d tests/test_a.py; printf 'class TestLogin:\\n  def test_ok(self): assert True\\n' >> tests/test_b.py",
    "1 test removed and 1 added",
  ],
  "two packages with files and tests of one name": [
    {
      "exhibit.toml": PYTEST_CHECK("a", 'directory = "a"\n') + PYTEST_CHECK("b", 'directory = "b"\n'),
      ...Object.fromEntries(["a", "b"].flatMap((name) => [[`${name}/shop.py`, "def fee(): return 490\n"], [`${name}/tests/test_a.py`, FEE_TEST]])),
    },
    "sed -i s/490/590/ b/shop.py b/tests/test_a.py",
    "1 test rewritten",
  ],
};

for (const [name, [files, edit, headline]] of Object.entries(PULL_REQUESTS)) {
  test(name, async () => {
    const box = installingSandbox();
    await startBranch(box, { ".gitignore": "junit.xml\n", "exhibit.toml": PYTEST_CHECK("unit"), "shop.py": "def fee(): return 490\n", ...files });
    assert.equal((await reviewEdit(box, edit)).headline, headline);
  });
}

test("Rust's tests are crossed where they have a file of their own, and a note covers the rest", async () => {
  const box = installingSandbox();
  const files = {
    ".gitignore": "target\n",
    "Cargo.toml": '[package]\nname = "shop"\nedition = "2021"\n[workspace]\n',
    "src/lib.rs": "pub fn fee() -> u32 { 490 }\n#[cfg(test)]\nmod tests;\n#[test]\nfn inline() { assert_eq!(fee(), 490) }\n",
    "src/tests.rs": "#[test]\nfn apart() { assert_eq!(super::fee(), 490) }\n",
  };
  await startBranch(box, files, "cargo generate-lockfile -q; exhibit init");
  const { findings, headline } = await reviewEdit(box, "sed -i s/490/590/ src/*.rs");
  assert.deepEqual([headline, findings.expectations[0].name], ["1 test rewritten", "tests::apart"]);
  assert.equal(findings.notes.filter((note) => note.code === "inline_tests").length, 1);
});

test("Jest's table of tests moves with its file and its group, and needs to load no source", async () => {
  const table = "describe('old', () => {\n  test.each([1, 2])('counts %i', (n) => {\n    expect(n).toBeGreaterThan(0);\n  });\n});\n";
  const box = await start(RUNNERS.Jest, { "a.test.js": table });
  assert.equal((await reviewOf(box, { "a.test.js": null, "b.test.js": table.replace("old", "new") })).headline, "2 tests moved");
});

test("a fork's shallow clone of CI's merge is reviewed from the base's recorded runs, with a note", async () => {
  const runner = RUNNERS.pytest;
  const box = await start(runner, filesOf(runner, SHOP, { fees: FEES }));
  await box.exhibit("apply");
  await box.sh("sed -i s/490/590/ shop.py tests/*.py; git commit -qam fee; git checkout -qb merge main; git merge -q --no-ff topic");
  const event = { pull_request: { head: { sha: await box.sh("git rev-parse topic") } } };
  box.write("../event.json", JSON.stringify(event));
  const ci = { GITHUB_EVENT_NAME: "pull_request", GITHUB_EVENT_PATH: box.path("../event.json") };
  const reply = JSON.parse(await box.sh('git clone -q --depth 1 "file://$PWD" ../fork; cd ../fork; exhibit review --json', ci));
  assert.deepEqual([reply.ready, reply.notes.some((note) => note.code === "no_source")], [true, true]);
  fs.rmSync(reply.directory, { recursive: true });
});

test("the README shows what its example prints", async () => {
  const box = sandbox();
  const printed = await box.sh(`'${repository}/examples/fee/review'`, { TMPDIR: box.cwd });
  const comment = box.read(/start with (.*)/.exec(printed)[1]);
  const quoted = fs.readFileSync(`${repository}/README.md`, "utf8").match(/^>.*\n/gm);
  const shown = quoted.map((line) => line.replace(/^> ?/, "")).join("");
  assert.ok(shown.includes("rewritten") && comment.startsWith(shown), comment);
});
