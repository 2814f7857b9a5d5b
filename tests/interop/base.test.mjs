// The base runs its own code, whatever the head has installed, linked or left running.
import assert from "node:assert/strict";
import http from "node:http";
import { test } from "node:test";
import { installingSandbox, listen, repository, reviewEdit, startBranch } from "./support.mjs";

const MODULES = `${repository}/tests/interop/node_modules`;
const codes = (list) => list.map(({ code }) => code);

// setuptools names a `src` folder in a path file, and any other layout in a finder of its own.
for (const [layout, folder, mapping] of [
  ["a src layout", "src/shop", ""],
  ["a package under another name", "code", '[tool.setuptools]\npackage-dir = { shop = "code" }\npackages = ["shop"]\n'],
]) {
  test(`an editable install of ${layout}`, async () => {
    const box = installingSandbox();
    const python = box.path(".venv/bin/python");
    await startBranch(
      box,
      {
        ".gitignore": ".venv\n*.egg-info\n__pycache__\n_version.py\njunit.xml\n",
        "pyproject.toml": `[project]\nname = "shop"\nversion = "1"\n${mapping}`,
        "exhibit.toml": `[checks.unit]\ncommand = "${python} -m pytest tests --junitxml=junit.xml"\ncollect = ["junit.xml"]\n`,
        [`${folder}/__init__.py`]: "from . import _version\nfrom .old import TOTAL\n",
        [`${folder}/_version.py`]: "",
        [`${folder}/old.py`]: "TOTAL = 2\n",
        "tests/test_shop.py": "import shop\ndef test_total(): assert shop.TOTAL == 2\n",
      },
      "python3 -m venv .venv; .venv/bin/pip install -q pytest -e .",
    );
    const edit = `cd ${folder}; git mv old.py new.py; sed -i 's/2/3/; s/old/new/' new.py __init__.py`;
    const { headline, notes } = await reviewEdit(box, edit);
    assert.deepEqual([headline, notes], ["1 new failure", []]);
  });
}

const WORKSPACE = {
  ".gitignore": "node_modules\nout.tap\n",
  "package.json": { private: true, workspaces: ["packages/*"] },
  "packages/lib/package.json": { name: "@shop/lib", version: "1.0.0" },
  "packages/lib/index.js": "module.exports = 2;\n",
  "a.test.js": "require('node:test')('totals', () => require('node:assert').equal(require('@shop/lib'), 2));\n",
};
const NODE_CHECK = '[checks.unit]\ncommand = "node --test --test-reporter=tap a.test.js > out.tap"\ncollect = ["out.tap"]\n';
const BREAK_LIB = "sed -i s/2/3/ packages/lib/index.js";

test("workspace links in a borrowed node_modules lead to the copy, and the head's stay", async () => {
  const box = installingSandbox();
  const setup = `setup = 'ln -s "$EXHIBIT_CHECKOUT/node_modules" .'\n`;
  await startBranch(box, { ...WORKSPACE, "exhibit.toml": NODE_CHECK + setup }, "npm install --silent");
  assert.equal((await reviewEdit(box, BREAK_LIB)).headline, "1 new failure");
  assert.equal(await box.sh("realpath node_modules/@shop/lib"), box.path("packages/lib"));
});

test("workspace links that are reached through NODE_PATH are a gap", async () => {
  const box = installingSandbox();
  box.env.NODE_PATH = box.path("node_modules");
  await startBranch(box, { ...WORKSPACE, "exhibit.toml": NODE_CHECK }, "npm install --silent");
  assert.deepEqual(codes((await reviewEdit(box, BREAK_LIB)).gaps), ["base_loaded_head"]);
});

test("a new base with the same lock file installs nothing, and gets nothing of the last one's build", async () => {
  const box = installingSandbox();
  const scripts = { postinstall: `echo install >> ${box.path("../ran")}`, build: "test ! -e node_modules/built && cp packages/lib/index.js node_modules/built" };
  const files = {
    ...WORKSPACE,
    "package.json": { ...WORKSPACE["package.json"], scripts },
    "exhibit.toml": `${NODE_CHECK}setup = "npm ci && npm run build"\n`,
  };
  await startBranch(box, files, "npm install --silent; rm ../ran");
  const installs = async (edit) => {
    await box.sh("git branch -f main");
    const { headline } = await reviewEdit(box, edit);
    return [headline, await box.sh("touch ../ran; wc -l < ../ran; rm ../ran")];
  };
  assert.deepEqual(await installs(BREAK_LIB), ["1 new failure", "1"]);
  assert.deepEqual(await installs("sed -i s/3/2/ packages/lib/index.js"), ["1 fixed", "0"]);
  assert.deepEqual(await installs("echo >> package-lock.json"), ["Same result in 1 test", "0"]);

  box.env.EXHIBIT_PREPARED_BYTES = "1";
  await box.sh("echo >> a.test.js; git commit -qam later");
  assert.deepEqual(await installs(BREAK_LIB), ["1 new failure", "1"]);
  assert.equal(await box.sh("ls ../store/prepared"), "");
});

for (const reporter of ["json", "junit"]) {
  test(`a server that Playwright reuses is a gap, by its ${reporter} report`, async () => {
    const server = http.createServer((_, response) => response.end("3")).unref();
    const port = await listen(server);
    const box = installingSandbox();
    const serve = `require('http').createServer((_, response) => response.end(require('./total.js'))).listen(${port}, '127.0.0.1');`;
    await startBranch(
      box,
      {
        ".gitignore": "node_modules\nreport\ntest-results\n",
        "exhibit.toml": `[checks.e2e]\ncommand = "node_modules/.bin/playwright test"\nsetup = "ln -s ${MODULES} ."\ncollect = ["report", "test-results"]\n`,
        "playwright.config.js": `module.exports = {
          reporter: [['${reporter}', { outputFile: 'report' }]],
          webServer: { command: 'node serve.js', url: 'http://127.0.0.1:${port}', reuseExistingServer: true },
        };`,
        "serve.js": serve,
        "total.js": "module.exports = '2';\n",
        "a.spec.js": `const { test, expect } = require('@playwright/test');
          test('totals', async () => expect(await (await fetch('http://127.0.0.1:${port}')).text()).toBe('2'));`,
      },
      `ln -s ${MODULES} .`,
    );
    assert.deepEqual(codes((await reviewEdit(box, "sed -i s/2/3/ total.js")).gaps), ["shared_server"]);

    server.closeAllConnections();
    await new Promise((closed) => server.close(closed));
    assert.equal((await reviewEdit(box, ":")).headline, "1 new failure");
  });
}

test("a file in Git LFS has its content at the base, or is a gap", async () => {
  const box = installingSandbox();
  const command = "{ echo 1..1; grep -q good data.bin || printf 'not '; echo ok 1 - data; } > out.tap";
  const files = { ".gitignore": "out.tap\n", "data.bin": "good\n", "exhibit.toml": `[checks.a]\ncommand = "${command}"\ncollect = ["out.tap"]\n` };
  await startBranch(box, files, "git lfs install --local; git lfs track '*.bin'");
  const { headline, gaps } = await reviewEdit(box, "echo bad > data.bin");
  assert.deepEqual([headline, gaps], ["1 new failure", []]);

  const prune = "rm .git/lfs/objects/*/*/$(git show main:data.bin | sed -n 's/^oid sha256://p')";
  assert.deepEqual(codes((await reviewEdit(box, prune, "--rerun-base")).gaps), ["incomplete_copy"]);
});
