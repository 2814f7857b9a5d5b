"""How each framework writes a test of each behaviour.

In a template, NAME is the test's name and FILE is its file's. A test with rows or subtests has three,
numbered from 1, and those above LIMIT fail. A flaky test fails until it has left a marker file.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Language:
    path: str
    header: str
    # What keeps a file from loading.
    breakage: str
    tests: dict[str, str]
    # The other files that a project needs.
    project: dict[str, str] = field(default_factory=dict)


PYTHON = Language(
    path="test_FILE.py",
    header="import os, pathlib, time, pytest",
    breakage="import no_such_module",
    tests={
        "passes": "def test_NAME(): pass",
        "fails": "def test_NAME(): assert 1 == 2",
        "crashes": "def test_NAME(): os._exit(3)",
        "hangs": "@pytest.mark.timeout(0.3)\ndef test_NAME(): time.sleep(60)",
        "flaky": """def test_NAME():
    marker = pathlib.Path("marker")
    was_there = marker.exists()
    marker.touch()
    assert was_there""",
        "rows": "@pytest.mark.parametrize('n', [1, 2, 3])\ndef test_NAME(n): assert n <= LIMIT",
        "subtests": """def test_NAME(subtests):
    for n in [1, 2, 3]:
        with subtests.test(n=n):
            assert n <= LIMIT""",
        "skipped": "@pytest.mark.skip(reason='not today')\ndef test_NAME(): pass",
        "expected to fail": "@pytest.mark.xfail(reason='known bug')\ndef test_NAME(): assert 1 == 2",
    },
)

NODE_IMPORTS = "import assert from 'node:assert'; import fs from 'node:fs';\n"
NODE_BREAKAGE = "throw new Error('no such module');"
NODE_FLAKE = "const wasThere = fs.existsSync('marker'); fs.writeFileSync('marker', ''); assert(wasThere);"
NODE_TESTS = {
    "passes": "test('NAME', () => {});",
    "fails": "test('NAME', () => assert.equal(1, 2));",
    "crashes": "test('NAME', () => { process.kill(process.pid, 'SIGKILL'); });",
    "hangs": "test('NAME', () => new Promise(done => setTimeout(done, 1000)), 100);",
    "flaky": "test('NAME', () => { " + NODE_FLAKE + " });",
    "rows": "for (const n of [1, 2, 3]) test(`NAME ${n}`, () => assert(n <= LIMIT));",
    "subtests": "describe('NAME', () => { for (const n of [1, 2, 3]) test(`part ${n}`, () => assert(n <= LIMIT)); });",
    "skipped": "test.skip('NAME', () => {});",
}

JEST = Language(
    path="FILE.test.cjs",
    header="""const assert = require('node:assert'); const fs = require('node:fs');
jest.retryTimes(Number(process.env.RETRIES ?? 0));""",
    breakage=NODE_BREAKAGE,
    tests=NODE_TESTS | {"expected to fail": "test.failing('NAME', () => assert.equal(1, 2));"},
    project={"package.json": '{"jest": {"transform": {}, "testMatch": ["**/*.test.cjs"]}}'},
)

VITEST = Language(
    path="FILE.test.mjs",
    header=NODE_IMPORTS + "import { describe, test } from 'vitest';",
    breakage=NODE_BREAKAGE,
    tests=NODE_TESTS | {"expected to fail": "test.fails('NAME', () => assert.equal(1, 2));"},
)

MOCHA = Language(
    path="test/FILE.mjs",
    header=NODE_IMPORTS + "const test = it;",
    breakage=NODE_BREAKAGE,
    tests=NODE_TESTS | {"hangs": "test('NAME', () => new Promise(done => setTimeout(done, 1000))).timeout(100);"},
)

NODE = Language(
    path="FILE.test.mjs",
    header=NODE_IMPORTS + "import { test } from 'node:test';",
    breakage=NODE_BREAKAGE,
    tests=NODE_TESTS
    | {
        "hangs": "test('NAME', { timeout: 100 }, () => new Promise(done => setTimeout(done, 1000)));",
        "subtests": """test('NAME', async t => {
  for (const n of [1, 2, 3]) await t.test(`part ${n}`, () => assert(n <= LIMIT));
});""",
        "expected to fail": "test('NAME', { todo: 'known bug' }, () => assert.equal(1, 2));",
    },
)

TAPE = Language(
    path="FILE.test.cjs",
    header="const test = require('tape');",
    breakage=NODE_BREAKAGE,
    tests={
        "passes": "test('NAME', async t => t.equal(1, 1));",
        "fails": "test('NAME', async t => t.equal(1, 2));",
        "crashes": "test('NAME', () => process.kill(process.pid, 'SIGKILL'));",
        "hangs": "test('NAME', { timeout: 100 }, () => {});",
        "rows": "for (const n of [1, 2, 3]) test(`NAME ${n}`, async t => t.ok(n <= LIMIT));",
        "subtests": "test('NAME', async t => { for (const n of [1, 2, 3]) t.ok(n <= LIMIT, `part ${n}`); });",
        "skipped": "test('NAME', async t => t.skip('not today'));",
        "expected to fail": "test('NAME', { todo: true }, async t => t.equal(1, 2));",
    },
)

PLAYWRIGHT = Language(
    path="FILE.spec.mjs",
    header=NODE_IMPORTS + "import { test } from '@playwright/test'; const describe = test.describe;",
    breakage=NODE_BREAKAGE,
    tests=NODE_TESTS
    | {
        "hangs": "test('NAME', () => { test.setTimeout(100); return new Promise(() => {}); });",
        "skipped": "test('NAME', () => test.skip(true, 'not today'));",
        "expected to fail": "test('NAME', () => { test.fail(true, 'known bug'); assert.equal(1, 2); });",
    },
)

GO = Language(
    path="FILE/FILE_test.go",
    header='package FILE\nimport ("fmt"; "os"; "testing"; "time")\nvar _, _, _ = fmt.Sprint, os.Exit, time.Now',
    breakage="var _ = noSuchName",
    tests={
        "passes": "func Test_NAME(t *testing.T) {}",
        "fails": 'func Test_NAME(t *testing.T) { t.Error("1 is not 2") }',
        "crashes": 'func Test_NAME(t *testing.T) { panic("out of order") }',
        "hangs": "func Test_NAME(t *testing.T) { time.Sleep(time.Minute) }",
        "flaky": """func Test_NAME(t *testing.T) {
  if os.Mkdir("marker", 0o700) == nil { t.Error("cold cache") }
}""",
        "subtests": """func Test_NAME(t *testing.T) {
  for n := 1; n <= 3; n++ {
    t.Run(fmt.Sprint("part", n), func(t *testing.T) { if n > LIMIT { t.Error("too large") } })
  }
}""",
        "skipped": 'func Test_NAME(t *testing.T) { t.Skip("not today") }',
    },
    project={"go.mod": "module example.test/shop\ngo 1.22\n"},
)

RUST = Language(
    path="tests/FILE.rs",
    header="",
    breakage="use no_such_crate;",
    tests={
        "passes": "#[test] fn NAME() {}",
        "fails": "#[test] fn NAME() { assert_eq!(1, 2); }",
        "crashes": "#[test] fn NAME() { std::process::abort(); }",
        "hangs": "#[test] fn NAME() { std::thread::sleep(std::time::Duration::from_secs(60)); }",
        "flaky": '#[test] fn NAME() { assert!(std::fs::create_dir("marker").is_err()); }',
        "skipped": '#[test] #[ignore = "not today"] fn NAME() {}',
        "expected to fail": "#[test] #[should_panic] fn NAME() { assert_eq!(1, 2); }",
    },
    project={
        "Cargo.toml": '[package]\nname = "shop"\nedition = "2021"\n[workspace]\n[profile.dev]\ndebug = false\n',
        "src/lib.rs": "",
        ".config/nextest.toml": """[profile.default]
junit.path = "junit.xml"
slow-timeout = { period = "3s", terminate-after = 1 }
""",
    },
)

CMAKE = Language(
    path="FILE/CTestTestfile.cmake",
    header="set(program sh)",
    breakage="set(program ./never_built)",
    tests={
        "passes": 'add_test(NAME ${program} -c "exit 0")',
        "fails": 'add_test(NAME ${program} -c "exit 1")',
        "crashes": 'add_test(NAME ${program} -c "kill -SEGV $$")',
        "hangs": "add_test(NAME sleep 60)\nset_tests_properties(NAME PROPERTIES TIMEOUT 0.3)",
        "flaky": 'add_test(NAME ${program} -c "! mkdir marker")',
        "rows": "foreach(n 1 2 3)\nadd_test(NAME${n} test ${n} -le LIMIT)\nendforeach()",
        "skipped": 'add_test(NAME sh -c "exit 77")\nset_tests_properties(NAME PROPERTIES SKIP_RETURN_CODE 77)',
        "expected to fail": "add_test(NAME false)\nset_tests_properties(NAME PROPERTIES WILL_FAIL ON)",
    },
    project={"CTestTestfile.cmake": "subdirs(cart stock)\n"},
)

BATS = Language(
    path="FILE.bats",
    header="BATS_TEST_RETRIES=${RETRIES:-0}",
    breakage="load no_such_helper",
    tests={
        "passes": '@test "NAME" {\n  true\n}',
        "fails": '@test "NAME" {\n  false\n}',
        "crashes": '@test "NAME" {\n  kill -KILL $$\n}',
        "hangs": 'BATS_TEST_TIMEOUT=2\n@test "NAME" {\n  sleep 60\n}',
        "flaky": '@test "NAME" {\n  if mkdir marker; then false; fi\n}',
        "skipped": '@test "NAME" {\n  skip "not today"\n}',
    },
)

RUBY = Language(
    path="spec/FILE_spec.rb",
    header="require 'timeout'",
    breakage="require 'no_such_gem'",
    tests={
        "passes": "describe('FILE') { it('NAME') {} }",
        "fails": "describe('FILE') { it('NAME') { expect(1).to eq(2) } }",
        "crashes": "describe('FILE') { it('NAME') { exit 3 } }",
        "hangs": "describe('FILE') { it('NAME') { Timeout.timeout(0.1) { sleep } } }",
        "rows": "describe('FILE') { [1, 2, 3].each { |n| it(\"NAME #{n}\") { expect(n).to be <= LIMIT } } }",
        "skipped": "describe('FILE') { it('NAME') { skip 'not today' } }",
        "expected to fail": "describe('FILE') { it('NAME') { pending 'known bug'; expect(1).to eq(2) } }",
    },
)
