// `exhibit review` on a real repository, with real pytest and real Playwright.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { repository, sandbox, shop, which } from "./support.mjs";

const fixtures = `${repository}/tests/fixtures/shop`;
const CONFIG = `
[checks.e2e]
command = "echo e2e >> ~/ran; node_modules/.bin/playwright test"
setup = 'ln -s "$MODULES" node_modules'
inputs = ["e2e", "site", "server.js", "playwright.config.js"]
collect = ["reports/results.json", "test-results"]

[checks.unit]
command = "echo unit >> ~/ran; pytest --junitxml=out/junit.xml --cov=pyshop --cov-report=lcov:out/coverage.lcov"
inputs = ["pyshop", "tests", "pytest.ini"]
collect = ["out"]

[checks.syntax]
command = "echo syntax >> ~/ran; node --check lib/money.mjs"
inputs = ["lib"]

[checks.server]
command = "echo server >> ~/ran; node --check server.js"
inputs = ["server.js"]
`;

test("it finds the known transitions and lost coverage, and then runs only what it must", async () => {
  const box = sandbox({ CHROMIUM: which("chromium"), MODULES: `${repository}/tests/interop/node_modules` });
  box.write("exhibit.toml", CONFIG);
  box.write(".gitignore", "node_modules\n__pycache__\n.coverage\nplaywright-report\nreports\n");
  await box.sh('git init -q -b main; ln -s "$MODULES" node_modules');
  for (const side of ["base", "head"]) {
    fs.cpSync(`${fixtures}/source/${side}`, box.cwd, { recursive: true });
    // Baselines depend on the machine's fonts, so they are taken here.
    const first = "node_modules/.bin/playwright test -g baseline --update-snapshots; rm -r test-results";
    await box.sh(`${side === "base" ? first : "git checkout -qb change"}; git add -A; git commit -qm ${side}`);
  }
  const ran = () => box.sh("sort ~/ran | xargs; rm ~/ran");
  const review = await box.exhibit("review", "--jobs", "2", "--export", "../review");
  assert.deepEqual([review.gaps, await ran()], [[], "e2e e2e server syntax syntax unit unit"]);
  await box.exhibit("verify", "../review", "--require-ready", "--expect-head", await box.sh("git rev-parse HEAD"));

  const { cases, coverage, files } = JSON.parse(box.read("../review/findings.json"));
  const expected = JSON.parse(fs.readFileSync(`${fixtures}/expected.json`));
  const known = ["playwright", "pytest"].flatMap((runner) =>
    Object.entries(expected[runner].comparison).flatMap(([change, names]) => names.map((name) => `${change} ${name}`)),
  );
  const found = cases.map(({ change, project, name }) => `${change} ${project ? `[${project}] ` : ""}${name}`);
  assert.deepEqual(found.sort(), known.sort());
  assert.deepEqual(coverage.map((file) => [file.path, file.lost, file.newUncovered]), [["pyshop/pricing.py", [19, 20, 21, 22, 26, 27], [14]]]);
  assert.deepEqual(files.find((file) => file.name === "product-list").image.shifts, [{ rows: 64, y: 0 }]);

  // Both suites fail at the head, and a failure is never reused.
  await box.exhibit("review", "--jobs", "2", "--export", "../again");
  assert.equal(await ran(), "e2e unit");
  await box.sh("echo // >> lib/money.mjs; exhibit review --check syntax --check server --export ../touched");
  assert.equal(await ran(), "syntax");
});

test("the checks that init writes run as they are", async () => {
  const box = sandbox({ CHROMIUM: which("chromium") });
  fs.cpSync(`${fixtures}/source/base`, box.cwd, { recursive: true });
  fs.cpSync(`${shop}/base/e2e`, box.path("e2e"), { recursive: true });
  await box.sh(`rm e2e/{cart,catalog,checkout}.spec.js; ln -s '${repository}/tests/interop/node_modules'; git init -q`);
  assert.deepEqual((await box.exhibit("init")).checks, ["e2e", "pytest"]);
  const { checks } = await box.reply("apply");
  assert.deepEqual(checks.map(({ counts, gapCount }) => [counts.total, gapCount]), [[2, 0], [12, 0]]);
});
