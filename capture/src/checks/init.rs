//! Writes a first `exhibit.toml` for the runners that a project uses.

use std::io::Write;
use std::path::PathBuf;

use exhibit_cas::NewFile;

use super::{CONFIG_NAME, Project};
use crate::{Result, text};

const HEADER: &str = "# The checks that `exhibit review` runs. Have Git ignore what they collect.
# A check reruns when any file changes, unless it lists its `inputs`.
";

const EXAMPLE: &str = r#"
# No test runner was recognised. Declare a check like this:
#
# [checks.unit]
# command = "make test"
# collect = ["reports/junit.xml"]
"#;

const PLAYWRIGHT: &str = r#"
[checks.e2e]
command = "npx playwright test --reporter=list,json --output=test-results/e2e"
env = { PLAYWRIGHT_JSON_OUTPUT_FILE = "test-results/e2e.json" }
collect = ["test-results/e2e.json", "test-results/e2e"]
"#;

const VITEST: &str = r#"
[checks.vitest]
command = "npx vitest run --reporter=default --reporter=junit --outputFile.junit=test-results/vitest.xml"
collect = ["test-results/vitest.xml"]
"#;

const JEST: &str = r#"
# This needs the `jest-junit` package.
[checks.jest]
command = "npx jest --reporters=default --reporters=jest-junit"
env = { JEST_JUNIT_OUTPUT_FILE = "test-results/jest.xml" }
collect = ["test-results/jest.xml"]
"#;

const PYTEST: &str = r#"
# With pytest-cov, add `--cov --cov-report=lcov:test-results/pytest/coverage.lcov`.
[checks.pytest]
command = "python3 -m pytest --junitxml=test-results/pytest/junit.xml"
collect = ["test-results/pytest"]
"#;

const CARGO: &str = r#"
# This needs cargo-nextest, which takes its JUnit setting only from a file.
[checks.cargo]
command = """
mkdir -p target && echo 'profile.default.junit.path = "junit.xml"' > target/exhibit-nextest.toml &&
cargo nextest run --no-fail-fast --tool-config-file "exhibit:$PWD/target/exhibit-nextest.toml"
"""
collect = ["target/nextest/default/junit.xml"]
"#;

const GO: &str = r#"
[checks.go]
command = "mkdir -p test-results && go test -json ./... > test-results/go.json"
collect = ["test-results/go.json"]
"#;

impl Project {
    /// Writes a first `exhibit.toml`, and returns its path. One that exists is left alone.
    pub fn init(&self) -> Result<PathBuf> {
        let has = |name: &str| self.root.join(name).exists();
        let says = |name: &str, word: &str| {
            std::fs::read(self.root.join(name))
                .is_ok_and(|bytes| text::decode(&bytes).contains(word))
        };
        let configures = |tool: &str| {
            ["js", "ts", "mjs", "mts", "cjs"]
                .iter()
                .any(|extension| has(&format!("{tool}.config.{extension}")))
        };
        let installers = [
            ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
            ("yarn.lock", "yarn install"),
            ("package-lock.json", "npm ci"),
            ("package.json", "npm install"),
        ];
        let setup = installers
            .iter()
            .find(|(lock, _)| has(lock))
            .map(|(_, command)| format!("setup = \"{command}\"\n"))
            .unwrap_or_default();

        let mut checks = String::new();
        for (tool, package, check) in [
            ("playwright", "\"@playwright/test\"", PLAYWRIGHT),
            ("vitest", "\"vitest\"", VITEST),
            ("jest", "\"jest\"", JEST),
        ] {
            if configures(tool) || says("package.json", package) {
                checks.extend([check, &setup]);
            }
        }
        let mentions_pytest = [
            "pyproject.toml",
            "setup.cfg",
            "tox.ini",
            "requirements.txt",
            "requirements-dev.txt",
        ]
        .iter()
        .any(|name| says(name, "pytest"));
        let others = [
            (
                mentions_pytest || has("pytest.ini") || has("conftest.py"),
                PYTEST,
            ),
            (has("Cargo.toml"), CARGO),
            (has("go.mod"), GO),
        ];
        checks.extend(
            others
                .iter()
                .filter(|(is_used, _)| *is_used)
                .map(|(_, check)| *check),
        );

        let path = self.root.join(CONFIG_NAME);
        let mut file = NewFile::create(&path, 0o666)?;
        write!(
            file,
            "{HEADER}{}",
            if checks.is_empty() { EXAMPLE } else { &checks }
        )
        .map_err(exhibit_cas::Error::io("write", &path))?;
        file.finish()?;
        Ok(path)
    }
}
