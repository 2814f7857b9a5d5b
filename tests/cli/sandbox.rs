//! A temporary directory with a home, a store and a cleared environment.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub(crate) struct Sandbox {
    directory: tempfile::TempDir,
    pub env: Vec<(String, String)>,
}

/// A path in this repository.
pub(crate) fn source(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

pub(crate) fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not a string"))
}

/// The field `name` of each item.
pub(crate) fn column<'a>(items: &'a Value, name: &str) -> Vec<&'a str> {
    items
        .as_array()
        .unwrap_or_else(|| panic!("{items} is not a list"))
        .iter()
        .map(|item| text(&item[name]))
        .collect()
}

pub(crate) fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "it never happened that {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The files under `directory`, by their paths inside it.
pub(crate) fn files(directory: &Path) -> std::collections::BTreeMap<String, Vec<u8>> {
    let entries = walkdir::WalkDir::new(directory)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    entries
        .map(|entry| {
            (
                entry
                    .path()
                    .strip_prefix(directory)
                    .unwrap()
                    .to_str()
                    .unwrap()
                    .into(),
                std::fs::read(entry.path()).unwrap(),
            )
        })
        .collect()
}

pub(crate) fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        let sandbox = Self {
            directory: tempfile::tempdir().unwrap(),
            env: Vec::new(),
        };
        std::fs::create_dir(sandbox.path("")).unwrap();
        sandbox
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// A path from the working directory. The store is `../store`.
    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.directory.path().join("work").join(path)
    }

    pub(crate) fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap())
            .and_then(|()| std::fs::write(self.path(path), bytes))
            .unwrap();
    }

    pub(crate) fn copy(&self, from: impl AsRef<Path>, to: &str) {
        files(from.as_ref())
            .iter()
            .for_each(|(name, bytes)| self.write(&format!("{to}/{name}"), bytes));
    }

    pub(crate) fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap()
    }

    pub(crate) fn read_json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub(crate) fn program(&self, program: &str) -> Command {
        let (mut command, home) = (Command::new(program), self.directory.path());
        let binaries = Path::new(env!("CARGO_BIN_EXE_exhibit"))
            .parent()
            .unwrap()
            .display();
        command
            .env_clear()
            .current_dir(self.path(""))
            .stdin(Stdio::null())
            .env(
                "PATH",
                format!("{binaries}:{}", std::env::var("PATH").unwrap()),
            );
        command
            .env("HOME", home)
            .env("TMPDIR", home)
            .env("EXHIBIT_STORE", home.join("store"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .envs(self.env.clone());
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        command
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_exhibit"));
        command.args(arguments);
        command
    }

    /// Runs a shell script, which must succeed, and returns its output.
    pub(crate) fn sh(&self, script: &str) -> String {
        let Output {
            status,
            stdout,
            stderr,
        } = self.program("sh").args(["-ec", script]).output().unwrap();
        assert!(
            status.success(),
            "{script}\n{}{}",
            String::from_utf8_lossy(&stdout),
            String::from_utf8_lossy(&stderr)
        );
        String::from_utf8_lossy(&stdout).trim().to_owned()
    }

    /// The exit code and the reply of a command with `--json`.
    pub(crate) fn attempt(&self, arguments: &[&str]) -> (i32, Value) {
        let output = self
            .command(&[&["--json"], arguments].concat())
            .output()
            .unwrap();
        let reply = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| {
            panic!("{arguments:?}: {}", String::from_utf8_lossy(&output.stderr))
        });
        (output.status.code().unwrap(), reply)
    }

    pub(crate) fn ok(&self, arguments: &[&str]) -> Value {
        let (exit, reply) = self.attempt(arguments);
        assert_eq!(
            (exit, &reply["ok"]),
            (0, &Value::Bool(true)),
            "{arguments:?}: {reply}"
        );
        reply
    }

    /// The exit code and the failure's code, as `2 not_found`.
    pub(crate) fn fails(&self, arguments: &[&str]) -> String {
        let (exit, reply) = self.attempt(arguments);
        assert!(
            reply["ok"] == false && !text(&reply["hint"]).is_empty(),
            "{arguments:?}: {reply}"
        );
        format!("{exit} {}", text(&reply["code"]))
    }

    pub(crate) fn record(&self, arguments: &[&str]) -> String {
        text(&self.ok(&[&["record"], arguments].concat())["runId"]).into()
    }

    /// Compares the shop's Playwright runs.
    pub(crate) fn compare_shop(&self, more: &[&str]) -> Value {
        self.ok(&[
            &[
                "compare",
                &source("examples/shop/base"),
                &source("examples/shop/head"),
            ],
            more,
        ]
        .concat())
    }

    /// The exit code, stdout and stderr of a command, as a person sees them.
    pub(crate) fn transcript(&self, arguments: &[&str]) -> String {
        let Output {
            status,
            stdout,
            stderr,
        } = self.command(arguments).output().unwrap();
        format!(
            "exit {}\n--- stdout\n{}--- stderr\n{}",
            status.code().unwrap(),
            String::from_utf8_lossy(&stdout),
            String::from_utf8_lossy(&stderr)
        )
    }
}
