//! Writes a first `exhibit.toml` for the runners that a project uses.

use std::io::Write;
use std::path::PathBuf;

use exhibit_cas::NewFile;
use exhibit_evidence::text;

use super::{CONFIG_NAME, Project};
use crate::Result;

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
[checks.jest]
command = "mkdir -p test-results && npx jest --json --outputFile=test-results/jest.json"
collect = ["test-results/jest.json"]
"#;

const PYTEST: &str = r#"
# With pytest-cov, add `--cov --cov-report=lcov:test-results/pytest/coverage.lcov`.
[checks.pytest]
command = "python3 -m pytest --junitxml=test-results/pytest/junit.xml"
collect = ["test-results/pytest"]
"#;

const CARGO: &str = r#"
[checks.cargo]
command = "mkdir -p target && cargo test --workspace --no-fail-fast > target/tests.log 2>&1"
collect = ["target/tests.log"]
"#;

const GO: &str = r#"
[checks.go]
command = "mkdir -p test-results && go test -json ./... > test-results/go.json"
collect = ["test-results/go.json"]
"#;

/// A test runner for Node.
struct NodeRunner {
    /// How the name of its config file starts.
    tool: &'static str,
    package: &'static str,
    check: &'static str,
}

const NODE_RUNNERS: [NodeRunner; 3] = [
    NodeRunner {
        tool: "playwright",
        package: "@playwright/test",
        check: PLAYWRIGHT,
    },
    NodeRunner {
        tool: "vitest",
        package: "vitest",
        check: VITEST,
    },
    NodeRunner {
        tool: "jest",
        package: "jest",
        check: JEST,
    },
];

const NODE_CONFIG_EXTENSIONS: [&str; 5] = ["js", "ts", "mjs", "mts", "cjs"];

/// A file that tells how packages are installed, and the command. The first that exists decides.
const NODE_INSTALLERS: [(&str, &str); 4] = [
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn install"),
    ("package-lock.json", "npm ci"),
    ("package.json", "npm install"),
];

/// Where a Python project may mention pytest.
const PYTHON_MANIFESTS: [&str; 5] = [
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "requirements.txt",
    "requirements-dev.txt",
];

impl Project {
    /// Writes a first `exhibit.toml`, and returns its path. One that exists is left alone.
    pub fn init(&self) -> Result<PathBuf> {
        let mut checks = self.recognised_checks();
        if checks.is_empty() {
            checks.push_str(EXAMPLE);
        }
        let path = self.root.join(CONFIG_NAME);
        let mut file = NewFile::create(&path, 0o666)?;
        write!(file, "{HEADER}{checks}").map_err(exhibit_cas::Error::io("write", &path))?;
        file.finish()?;
        Ok(path)
    }

    /// The TOML of a check for each runner that the project uses.
    fn recognised_checks(&self) -> String {
        let mut checks = String::new();
        let node_setup = self.node_setup_line();
        for runner in &NODE_RUNNERS {
            if self.uses_node_runner(runner) {
                checks.push_str(runner.check);
                checks.push_str(&node_setup);
            }
        }
        if self.uses_pytest() {
            checks.push_str(PYTEST);
        }
        if self.has_file("Cargo.toml") {
            checks.push_str(CARGO);
        }
        if self.has_file("go.mod") {
            checks.push_str(GO);
        }
        checks
    }

    fn node_setup_line(&self) -> String {
        for (file, command) in NODE_INSTALLERS {
            if self.has_file(file) {
                return format!("setup = \"{command}\"\n");
            }
        }
        String::new()
    }

    fn uses_node_runner(&self, runner: &NodeRunner) -> bool {
        let has_config = NODE_CONFIG_EXTENSIONS
            .iter()
            .any(|extension| self.has_file(&format!("{}.config.{extension}", runner.tool)));
        has_config || self.file_mentions("package.json", &format!("\"{}\"", runner.package))
    }

    fn uses_pytest(&self) -> bool {
        let is_mentioned = PYTHON_MANIFESTS
            .iter()
            .any(|name| self.file_mentions(name, "pytest"));
        is_mentioned || self.has_file("pytest.ini") || self.has_file("conftest.py")
    }

    fn has_file(&self, name: &str) -> bool {
        self.root.join(name).exists()
    }

    fn file_mentions(&self, name: &str, word: &str) -> bool {
        std::fs::read(self.root.join(name)).is_ok_and(|bytes| text::decode(&bytes).contains(word))
    }
}
