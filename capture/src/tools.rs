//! The versions of the tools that a command used, so that a review can say when its sides had others.

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::collect::Log;

/// How far into the output pytest's header is looked for.
const HEADER_BYTES: u64 = 16 * 1024;

/// A tool, the words of a command that use it, and how to ask its version. No other program is asked.
struct Toolchain {
    name: &'static str,
    words: &'static [&'static str],
    question: [&'static str; 2],
}

const TOOLCHAINS: [Toolchain; 5] = [
    Toolchain {
        name: "node",
        words: &[
            "node",
            "npm",
            "npx",
            "pnpm",
            "yarn",
            "jest",
            "vitest",
            "mocha",
            "playwright",
        ],
        question: ["node", "--version"],
    },
    Toolchain {
        name: "python",
        words: &["python", "python3"],
        question: ["python3", "--version"],
    },
    Toolchain {
        name: "rustc",
        words: &["cargo"],
        question: ["rustc", "--version"],
    },
    Toolchain {
        name: "go",
        words: &["go", "gotestsum"],
        question: ["go", "version"],
    },
    Toolchain {
        name: "ruby",
        words: &["ruby", "rspec", "rake", "bundle"],
        question: ["ruby", "--version"],
    },
];

const NODE_RUNNERS: [&str; 4] = ["jest", "vitest", "mocha", "@playwright/test"];

static VERSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\d+\.\d+(?:\.\d+)?").expect("the pattern is valid"));

static PYTEST_HEADER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"Python ([\d.]+)\S*, pytest-([\d.]+)").expect("the pattern is valid")
});

/// The versions behind `command`, which ran in `directory` with `env` and printed `logs`.
pub(crate) fn versions(
    command: &[String],
    directory: &Path,
    env: &BTreeMap<String, String>,
    logs: &[Log],
) -> BTreeMap<String, String> {
    let mut versions = from_pytest_header(logs).unwrap_or_default();
    let words: Vec<&str> = command
        .iter()
        .flat_map(|word| word.split([' ', '\n', ';', '&', '(']))
        .map(|word| word.rsplit('/').next().unwrap_or(word))
        .collect();
    for toolchain in &TOOLCHAINS {
        let is_used = toolchain.words.iter().any(|word| words.contains(word));
        if is_used
            && !versions.contains_key(toolchain.name)
            && let Some(version) = ask(toolchain, directory, env)
        {
            versions.insert(toolchain.name.to_owned(), version);
        }
    }
    if versions.contains_key("node") {
        for package in NODE_RUNNERS {
            if let Some(version) = of_node_package(package, directory) {
                versions.insert(package.to_owned(), version);
            }
        }
    }
    versions
}

fn from_pytest_header(logs: &[Log]) -> Option<BTreeMap<String, String>> {
    let mut stdout = &logs.first()?.file;
    let mut start = Vec::new();
    stdout.rewind().ok()?;
    stdout.take(HEADER_BYTES).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(&start);
    let (_, [python, pytest]) = PYTEST_HEADER.captures(&start)?.extract();
    Some(BTreeMap::from([
        ("python".into(), python.into()),
        ("pytest".into(), pytest.into()),
    ]))
}

fn ask(toolchain: &Toolchain, directory: &Path, env: &BTreeMap<String, String>) -> Option<String> {
    let [program, argument] = toolchain.question;
    let mut command = Command::new(program);
    command.arg(argument).current_dir(directory).envs(env);
    // The checkout can choose the program, through `rust-toolchain.toml` and the like.
    crate::environment::remove_own_secrets(&mut command);
    let answer = command.stdin(Stdio::null()).output().ok()?;
    version_in(&String::from_utf8_lossy(&answer.stdout))
}

fn of_node_package(package: &str, directory: &Path) -> Option<String> {
    let path = directory
        .join("node_modules")
        .join(package)
        .join("package.json");
    let manifest: Value = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
    version_in(manifest["version"].as_str()?)
}

fn version_in(text: &str) -> Option<String> {
    Some(VERSION.find(text)?.as_str().to_owned())
}
