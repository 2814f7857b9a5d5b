// Benchmarks, lints and coverage, each from the program that really writes them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { installingSandbox, repository, reviewEdit, sandbox, startBranch } from "./support.mjs";

const LINK_MODULES = `ln -s ${repository}/tests/interop/node_modules .`;
const IGNORED = "out\nnode_modules\ntarget\n__pycache__\n.benchmarks\n.coverage\n";
const CRATE = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n';

/** A branch whose one check runs `command`, and collects `out` if it names that. */
async function branch(box, command, files, { install, settings = "" } = {}) {
  const collect = /\bout\b/.test(command) ? '["out"]' : "[]";
  const config = `${settings}\n[checks.check]\ncommand = '''mkdir -p out; ${command}'''\ncollect = ${collect}\nsetup = "${install === LINK_MODULES ? install : ":"}"\n`;
  box.env.GOCACHE = `${repository}/target/go-cache`;
  await startBranch(box, { "exhibit.toml": config, ".gitignore": IGNORED, "notes.txt": "", ...files }, install);
  return box;
}

/** Other tests share the machine, so only a threefold change counts, and each edit is a twentyfold one. */
const ROUGHLY = "[compare]\nmetrics = [{ glob = '**', tolerance = 2 }]";

async function assertUnchanged(box) {
  const { findings, headline } = await reviewEdit(box, "echo again > notes.txt");
  assert.deepEqual([findings.gaps, findings.files, findings.coverage, findings.lints, findings.metrics], [[], [], [], undefined, undefined], headline);
  return findings;
}

const GO_BENCHMARK = {
  "go.mod": "module example.test/shop\ngo 1.22\n",
  work: "10000",
  "spin_test.go": `package shop
import (_ "embed"; "strconv"; "strings"; "testing")
//go:embed work
var work string
var Sum int
func BenchmarkSpin(b *testing.B) {
  count, _ := strconv.Atoi(strings.TrimSpace(work))
  for i := 0; i < b.N; i++ { for j := 0; j < count; j++ { Sum += j } }
}`,
};

const benchmarks = {
  Go: () => branch(sandbox(), "go test -bench . -benchtime 200x -count 6 -benchmem", GO_BENCHMARK, { settings: ROUGHLY }),
  "Go, as JSON": () => branch(sandbox(), "go test -json -bench . -benchtime 200x -count 6 > out/go.json", GO_BENCHMARK, { settings: ROUGHLY }),
  hyperfine: () =>
    branch(sandbox(), "hyperfine --runs 6 --export-json out/times.json -n spin 'sh work'", { work: "seq 1000000 > /dev/null\n" }, { settings: ROUGHLY }),
  "pytest-benchmark": () =>
    branch(sandbox(), "pytest -q -p no:cacheprovider --benchmark-max-time 0.1 --benchmark-json out/times.json", {
      work: "100000",
      "test_spin.py": "def test_spin(benchmark):\n    count = int(open('work').read())\n    benchmark(lambda: sum(range(count)))\n",
    }, { settings: ROUGHLY }),
  "Google Benchmark": () =>
    branch(sandbox(), "g++ spin.cc -lbenchmark -pthread -o ~/spin$$ && ~/spin$$ --benchmark_repetitions=6 --benchmark_min_time=0.02 --benchmark_out=out/times.json", {
      work: "10000",
      "spin.cc": `#include <benchmark/benchmark.h>
const int count =
#include "work"
;
static void Spin(benchmark::State& state) { for (auto _ : state) for (int i = 0; i < count; i++) benchmark::DoNotOptimize(i); }
BENCHMARK(Spin);
BENCHMARK_MAIN();`,
    }, { settings: ROUGHLY }),
  Criterion: () =>
    branch(installingSandbox({ CARGO_TARGET_DIR: `${repository}/target/criterion-test` }), "CRITERION_HOME=$PWD/out/criterion cargo bench -q --profile dev --bench spin -- --sample-size 10 --warm-up-time 0.1 --measurement-time 0.2 --nresamples 1001", {
      work: "10000",
      "Cargo.toml": `${CRATE}[dev-dependencies]\ncriterion = { version = "=0.5.1", default-features = false }\n[[bench]]\nname = "spin"\nharness = false\n`,
      "src/lib.rs": "",
      "benches/spin.rs": `fn spin(criterion: &mut criterion::Criterion) {
    let count: u64 = std::fs::read_to_string("work").unwrap().trim().parse().unwrap();
    criterion.bench_function("spin", |bencher| bencher.iter(|| (0..count).map(std::hint::black_box).sum::<u64>()));
}
criterion::criterion_group!(all, spin);
criterion::criterion_main!(all);`,
    }, { install: "cargo generate-lockfile -q", settings: ROUGHLY }),
};

for (const [producer, start] of Object.entries(benchmarks)) {
  test(`${producer}: the same code is unchanged, and twenty times the work is worse`, async () => {
    const box = await start();
    assert.ok((await assertUnchanged(box)).unchangedMetrics > 0);
    const { findings } = await reviewEdit(box, "sed -i s/1/20/ work");
    assert.deepEqual(findings.metrics.map(({ name, verdict }) => [/spin/i.test(name), verdict]), [[true, "worse"]]);
  });
}

test("Vitest's bench gives one number a side, which confirm makes into samples", async () => {
  const box = await branch(sandbox(), "node_modules/.bin/vitest bench --run --outputJson out/times.json", {
    "package.json": { type: "module" },
    "work.js": "export default 10000;\n",
    "spin.bench.js": "import { bench } from 'vitest';\nimport count from './work.js';\nbench('spin', () => { new Array(count).fill(1).join(); }, { time: 50 });\n",
  }, { install: LINK_MODULES, settings: ROUGHLY });
  await assertUnchanged(box);
  assert.equal((await reviewEdit(box, "sed -i s/1/20/ work.js")).findings.metrics[0].verdict, "inconclusive");
  assert.equal((await reviewEdit(box, ":", "--confirm", "3")).findings.metrics[0].verdict, "worse");
});

test("each p-value is SciPy's", async () => {
  const box = sandbox();
  box.write("exhibit.toml", "[compare]\nmetrics = [{ glob = '*', tolerance = 0 }]\n");
  box.write("samples.py", `import json, os, random
from scipy.stats import mannwhitneyu
random.seed(7)
sides, expected = {"base": [], "head": []}, {}
for number in range(300):
    digits, shift = random.choice([0, 1, 9]), random.choice([0, 1, 4])
    both = [[round(random.gauss(mean, 2), digits) for _ in range(random.choice([2, 3, 5, 8, 9, 30, 200]))] for mean in (50, 50 + shift)]
    expected[f"m{number}"] = mannwhitneyu(*both).pvalue
    for side, samples in zip(sides.values(), both):
        side.append({"name": f"m{number}", "unit": "ms", "better": "lower", "samples": samples})
for side, metrics in sides.items():
    os.mkdir(side)
    json.dump({"format": "exhibit-report", "formatVersion": 1, "cases": [], "metrics": metrics}, open(f"{side}/report.json", "w"))
print(json.dumps(expected))`);
  const expected = JSON.parse(await box.sh("python samples.py"));
  await box.exhibit("compare", "base", "head", "--export", "review");
  const { metrics } = JSON.parse(box.read("review/findings.json"));
  assert.ok(metrics.length > 250);
  for (const { name, p } of metrics) assert.ok(Math.abs(p / expected[name] - 1) < 1e-9, `${name}: ${p} against ${expected[name]}`);
});

const JAVASCRIPT = {
  "package.json": { type: "module" },
  "eslint.config.js": "export default [{ rules: { 'no-debugger': 'error' } }];\n",
  "src/shop.js": "export function a() {\n  debugger;\n}\nexport function b() {\n  debugger;\n}\nexport function c() {\n  return 1;\n}\n",
};
const JAVASCRIPT_EDIT = "sed -i -e '1i // moved' -e '5s|$| // eslint-disable-line|' -e 's/return 1/debugger/' src/shop.js";

/** Each edit moves the first lint down a line, silences the second, and adds one on `line`. */
const linters = {
  ruff: {
    start: () => branch(sandbox(), "ruff check --no-cache --output-format sarif -o out/ruff.sarif", { "src/shop.py": "import os\nimport re\nimport sys\n\nprint(sys)\n" }),
    edit: "sed -i -e '1i # moved' -e '2s/$/  # noqa: F401/' -e 's/(sys)/()/' src/shop.py",
    place: "src/shop.py:4",
  },
  "ESLint, as SARIF": {
    start: () => branch(sandbox(), "node_modules/.bin/eslint -f @microsoft/eslint-formatter-sarif -o out/eslint.sarif src", JAVASCRIPT, { install: LINK_MODULES }),
    edit: JAVASCRIPT_EDIT,
    place: "src/shop.js:9",
  },
  "ESLint, as Checkstyle": {
    start: () => branch(sandbox(), "node_modules/.bin/eslint -f checkstyle -o out/eslint.xml src", JAVASCRIPT, { install: LINK_MODULES }),
    edit: JAVASCRIPT_EDIT,
    place: "src/shop.js:9",
  },
  clippy: {
    start: () => branch(installingSandbox(), "cargo clippy -q --all-targets --message-format json -- -D warnings", {
      "Cargo.toml": CRATE,
      "src/lib.rs": "pub fn a() -> u8 {\n    return 1;\n}\npub fn c() -> u8 {\n    3\n}\npub fn b() -> u8 {\n    return 2;\n}\n",
    }, { install: "cargo generate-lockfile -q" }),
    edit: "sed -i -e '1i // moved' -e '7i #[allow(clippy::needless_return)]' -e 's/ 3/ return 3;/' src/lib.rs",
    place: "src/lib.rs:6",
  },
  Checkstyle: {
    start: () => branch(sandbox(), "checkstyle -c rules.xml -f xml -o out/style.xml src", {
      "rules.xml": `<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN" "https://checkstyle.org/dtds/configuration_1_3.dtd">
<module name="Checker"><module name="TreeWalker"><module name="MagicNumber"/><module name="SuppressionCommentFilter"/></module></module>`,
      "src/Shop.java": "class Shop {\n  int a = 70;\n  int z = 70;\n  int c = 1;\n  int b = 80;\n}\n",
    }),
    edit: "sed -i -e '1i // moved' -e '5i // CHECKSTYLE:OFF' -e 's/= 1;/= 90;/' src/Shop.java",
    place: "src/Shop.java:5",
  },
};

for (const [producer, { start, edit, place }] of Object.entries(linters)) {
  test(`${producer}: old lints are quiet, and a new one and a new suppression are found`, async () => {
    const box = await start();
    assert.ok((await assertUnchanged(box)).linted);
    const { findings, headline } = await reviewEdit(box, edit);
    assert.equal(headline, "1 new lint, 1 lint suppressed");
    assert.equal(`${findings.lints[0].path}:${findings.lints[0].line}`, place);
  });
}

test("a linter that crashes is a gap", async () => {
  for (const [producer, edit] of [["ruff", "echo 'x = [' > ruff.toml; git add ."], ["ESLint, as SARIF", "echo '}' >> eslint.config.js"], ["clippy", "echo 'fn' >> src/lib.rs"]]) {
    const box = await linters[producer].start();
    await box.sh(`${edit}; git commit -qam crash`);
    const { exit, ready } = await box.reply("review", "--fail-on", "new-lints");
    assert.deepEqual([exit, ready], [1, false], producer);
  }
});

const PYTHON = {
  "fee.py": "def fee(total):\n    cents = 0\n    if total < 50:\n        cents = 490\n    return cents\n",
  "totals.txt": "10 90",
  "try.py": "from fee import fee\nfor total in open('totals.txt').read().split():\n    fee(int(total))\n",
};
const JEST = {
  "package.json": {},
  "fee.js": "exports.fee = (total) => {\n  let cents = 0;\n  if (total < 50) {\n    cents = 490;\n  }\n  return cents;\n};\n",
  "totals.txt": "10 90",
  "fee.test.js": "test('fee', () => { require('fs').readFileSync('totals.txt', 'utf8').split(' ').forEach((total) => require('./fee').fee(+total)); });\n",
};
const JACOCO = ["org.jacoco.core", "org.jacoco.report", "asm-all"].map((name) => `/usr/share/java/${name}.jar`).join(":");
const python = (report) => () => branch(sandbox(), `coverage run --branch --include fee.py try.py; coverage ${report}`, PYTHON);
const jest = (reporter) => () =>
  branch(sandbox(), `node_modules/.bin/jest --coverage --coverageDirectory out --coverageReporters ${reporter} --json --outputFile out/jest.json`, JEST, { install: LINK_MODULES });

/** In each, line 3 branches, and line 4 runs only for a small total. */
const coverers = {
  "coverage.py, as JSON": python("json -o out/coverage.json"),
  "coverage.py, as Cobertura": python("xml -o out/coverage.xml"),
  "coverage.py, as LCOV": python("lcov -o out/lcov.info"),
  "Istanbul, as JSON": jest("json"),
  "Istanbul, as Clover": jest("clover"),
  JaCoCo: () =>
    branch(sandbox(), `mkdir -p target; javac -g --release 11 -d target Fee.java; java -cp ${JACOCO} Cover.java out/jacoco.xml`, {
      "Fee.java": "public class Fee {\n  public static int fee(int total) { int cents = 0;\n    if (total < 50) {\n      cents = 490;\n    }\n    return cents;\n  }\n}\n",
      "totals.txt": "10 90",
      "Cover.java": `import java.nio.file.*; import java.util.*;
import org.jacoco.core.analysis.*; import org.jacoco.core.data.*; import org.jacoco.core.instr.*; import org.jacoco.core.runtime.*;
public class Cover extends ClassLoader {
  public static void main(String[] arguments) throws Exception {
    var runtime = new LoggerRuntime();
    var data = new RuntimeData();
    runtime.startup(data);
    byte[] plain = Files.readAllBytes(Path.of("target/Fee.class"));
    byte[] probed = new Instrumenter(runtime).instrument(plain, "Fee");
    var fee = new Cover().defineClass("Fee", probed, 0, probed.length).getMethod("fee", int.class);
    for (String total : Files.readString(Path.of("totals.txt")).trim().split(" ")) fee.invoke(null, Integer.parseInt(total));
    var executions = new ExecutionDataStore();
    var sessions = new SessionInfoStore();
    data.collect(executions, sessions, false);
    var coverage = new CoverageBuilder();
    new Analyzer(executions, coverage).analyzeClass(plain, "Fee");
    var report = new org.jacoco.report.xml.XMLFormatter().createVisitor(Files.newOutputStream(Path.of(arguments[0])));
    report.visitInfo(sessions.getInfos(), executions.getContents());
    report.visitBundle(coverage.getBundle("shop"), null);
    report.visitEnd();
  }
}`,
    }),
};

for (const [producer, start] of Object.entries(coverers)) {
  test(`${producer}: a branch that is no longer taken is found, and so is a line`, async () => {
    const box = await start();
    await assertUnchanged(box);
    const small = (await reviewEdit(box, "printf 10 > totals.txt")).findings.coverage;
    assert.deepEqual(small.map(({ lost, lostBranches }) => [lost, lostBranches]), [[[], [3]]]);
    const large = (await reviewEdit(box, "printf 90 > totals.txt")).findings.coverage;
    assert.deepEqual(large.map(({ lost }) => lost), [[4]]);
  });
}

test("Go's profile says how many of the changed lines are untested", async () => {
  const box = await branch(sandbox(), "go test -json -coverprofile out/cover.out", {
    "go.mod": "module example.test/shop\ngo 1.22\n",
    "fee.go": "package shop\n\nfunc Fee(total int) int {\n\treturn 490\n}\n",
    "fee_test.go": 'package shop\nimport "testing"\nfunc TestFee(t *testing.T) { Fee(10) }\n',
  });
  await assertUnchanged(box);
  const { headline, findings } = await reviewEdit(box, "sed -i '4i if total > 50 {\\nreturn 0\\n}' fee.go");
  assert.match(headline, /; [12] of [23] changed lines (is|are) untested$/);
  assert.equal(findings.coverage[0].newUncovered[0], 5);
});
