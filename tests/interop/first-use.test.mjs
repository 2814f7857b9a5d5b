// After `exhibit init` and nothing else, the first review finds a regression, with each real tool.
import assert from "node:assert/strict";
import { test } from "node:test";
import { installingSandbox, reviewEdit, startBranch } from "./support.mjs";

/** The first review of a change to the docs is quiet, and that of `regression` has one new failure. */
async function assertFirstReviewsAreRight(box, regression, { hasCoverage = true } = {}) {
  await box.exhibit("init");
  const docs = await reviewEdit(box, "echo more >> README.md");
  assert.equal(docs.headline, "Same result in 1 test", JSON.stringify(docs));
  assert(!docs.notes.some((note) => note.code === "dirty"), await box.sh("git status --short"));

  const broken = await reviewEdit(box, regression);
  assert.match(broken.headline, /^1 new failure/, JSON.stringify(broken));
  assert.deepEqual(broken.gaps, []);
  assert(!broken.notes.some((note) => note.code === "dirty"), await box.sh("git status --short"));
  const head = JSON.parse(await box.sh("exhibit runs --json")).runs.map((run) => run.runId)[0];
  assert.equal(/\bcoverage\b/.test(await box.sh(`exhibit ls ${head}`)), hasCoverage);
}

const PYTHON = {
  "README.md": "",
  ".gitignore": ".venv\n*.egg-info\n",
  "src/shop/__init__.py": "def total():\n    return 2\n",
  "tests/test_shop.py": "import shop\ndef test_total(): assert shop.total() == 2\n",
};
const PYPROJECT = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\n';
const DEV_GROUP = '[dependency-groups]\ntests = ["pytest", "pytest-cov"]\n';
const BREAK_PYTHON = "sed -i s/2/3/ src/shop/__init__.py";

for (const [tool, pyproject, install] of [
  ["a venv", PYPROJECT, "python3 -m venv .venv; .venv/bin/pip install -q pytest pytest-cov -e ."],
  ["uv", `${PYPROJECT}${DEV_GROUP}[tool.uv]\npackage = true\n`, "uv sync -q --group tests"],
  ["Poetry", PYPROJECT + DEV_GROUP, "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install -q"],
]) {
  test(`pytest with ${tool}`, async () => {
    const box = installingSandbox();
    await startBranch(box, { ...PYTHON, "pyproject.toml": pyproject }, install);
    await assertFirstReviewsAreRight(box, BREAK_PYTHON);
  });
}

/** A workspace whose `app` tests what its `lib` builds. */
function workspace(manager, runner) {
  const isJest = runner === "jest";
  const devDependencies = isJest ? { jest: "30" } : { vitest: "4", "@vitest/coverage-v8": "4" };
  const imports = isJest ? "const total = require('./total.js');" : "import { expect, test } from 'vitest'; import total from './total.js';";
  return {
    "README.md": "",
    ".gitignore": "node_modules\ndist\n",
    "package.json": { private: true, ...(manager === "npm" ? { workspaces: ["packages/*"] } : {}) },
    ...(manager === "pnpm" ? { "pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n" } : {}),
    "packages/lib/package.json": { name: "lib", version: "1.0.0", main: "dist/index.js", scripts: { build: "mkdir -p dist && cp index.js dist" } },
    "packages/lib/index.js": "module.exports = 2;\n",
    "packages/app/package.json": {
      name: "app",
      scripts: { test: runner },
      dependencies: { lib: manager === "npm" ? "1.0.0" : "workspace:*" },
      devDependencies,
    },
    "packages/app/total.js": isJest ? "module.exports = require('lib');\n" : "export { default } from 'lib';\n",
    "packages/app/total.test.js": `${imports}\ntest('totals', () => expect(total).toBe(2));\n`,
  };
}

for (const manager of ["npm", "pnpm"]) {
  for (const runner of ["jest", "vitest"]) {
    test(`${runner} in a workspace of ${manager}, whose build is stale`, async () => {
      const box = installingSandbox();
      await startBranch(box, workspace(manager, runner), `${manager} install --silent; (cd packages/lib; npm run -s build)`);
      await assertFirstReviewsAreRight(box, "sed -i s/2/3/ packages/lib/index.js");
    });
  }
}

test("coverage names a workspace's files from the top, and an environment that Git does not ignore is no source", async () => {
  const box = installingSandbox();
  await startBranch(box, workspace("npm", "vitest"), "npm install --silent");
  await box.exhibit("init");
  box.write(".venv/pyvenv.cfg", "");
  box.write(".venv/lib/six.py", "x = 1\n");
  const { findings } = await reviewEdit(box, "printf 'export function spare() {\\n  return 1;\\n}\\n' >> packages/app/total.js");
  assert.deepEqual(findings.coverage.map(({ path }) => path), ["packages/app/total.js"]);
  assert.deepEqual(findings.source.files.map(({ path }) => path), ["exhibit.toml", "packages/app/total.js"]);
});

test("Jest with a pretest script and an ignored .env", async () => {
  const box = installingSandbox();
  await startBranch(
    box,
    {
      "README.md": "",
      ".gitignore": "node_modules\ndist\n.env\n",
      ".env": "TOTAL=2\n",
      "package.json": { scripts: { pretest: "mkdir -p dist && cp total.js dist", test: "jest" }, devDependencies: { jest: "30" } },
      "total.js": "module.exports = 2;\n",
      "total.test.js": "test('totals', () => expect(require('fs').readFileSync('.env', 'utf8')).toContain(`=${require('./dist/total.js')}`));\n",
    },
    "npm install --silent; npm run -s pretest",
  );
  await assertFirstReviewsAreRight(box, "sed -i s/2/3/ total.js");
});

test("Go", async () => {
  const box = installingSandbox();
  await startBranch(box, {
    "README.md": "",
    "go.mod": "module example.test/shop\ngo 1.22\n",
    "shop.go": "package shop\nfunc Total() int {\nreturn 2\n}\n",
    "shop_test.go": 'package shop\nimport "testing"\nfunc TestTotal(t *testing.T) { if Total() != 2 { t.Fail() } }\n',
    "cmd/main.go": "package main\nfunc main() {}\n",
  });
  await assertFirstReviewsAreRight(box, "sed -i s/2/3/ shop.go");
});

test("plain cargo, with one target folder for every project", async () => {
  const box = installingSandbox();
  box.env.CARGO_TARGET_DIR = box.path("../target");
  await startBranch(
    box,
    {
      "README.md": "",
      "Cargo.toml": '[package]\nname = "shop"\nedition = "2021"\n[workspace]\n',
      "src/lib.rs": "/// ```\n/// assert_eq!(shop::total(), 1 + 1);\n/// ```\npub fn total() -> u32 { 2 }\n",
    },
    "cargo generate-lockfile -q",
  );
  await assertFirstReviewsAreRight(box, "sed -i 's/ 2 / 3 /' src/lib.rs", { hasCoverage: false });
});
