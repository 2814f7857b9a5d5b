//! A temporary directory with a home, a store and a cleared environment.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

/// An id for a test that must know one in advance.
pub(crate) const ID: &str = "11111111-2222-4333-8444-555555555555";

const BINARY: &str = env!("CARGO_BIN_EXE_exhibit");
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Sandbox {
    directory: TempDir,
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

pub(crate) fn list(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("{value} is not a list"))
}

/// The field `name` of each item.
pub(crate) fn column<'a>(items: &'a Value, name: &str) -> Vec<&'a str> {
    list(items).iter().map(|item| text(&item[name])).collect()
}

pub(crate) fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(
            started.elapsed() < PATIENCE,
            "it never happened that {what}"
        );
        thread::sleep(Duration::from_millis(10));
    }
}

/// The files under `directory`, by their paths inside it.
pub(crate) fn files(directory: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in WalkDir::new(directory) {
        let entry = entry.unwrap();
        if entry.file_type().is_file() {
            let name = entry
                .path()
                .strip_prefix(directory)
                .unwrap()
                .to_str()
                .unwrap();
            files.insert(name.to_owned(), fs::read(entry.path()).unwrap());
        }
    }
    files
}

/// Bytes that do not compress, and are the same for the same seed.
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
        fs::create_dir(sandbox.path("")).unwrap();
        sandbox
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Gives it the empty directory `../remote` as its remote.
    pub(crate) fn with_remote(self) -> Self {
        fs::create_dir(self.path("../remote")).unwrap();
        self.with("EXHIBIT_REMOTE", "../remote")
    }

    /// A path from the working directory. The store is `../store`.
    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.directory.path().join("work").join(path)
    }

    pub(crate) fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub(crate) fn copy(&self, from: impl AsRef<Path>, to: &str) {
        for (name, bytes) in files(from.as_ref()) {
            self.write(&format!("{to}/{name}"), bytes);
        }
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub(crate) fn read_json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    pub(crate) fn program(&self, program: &str) -> Command {
        let home = self.directory.path();
        let binaries = Path::new(BINARY).parent().unwrap();
        let search_path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());

        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .stdin(Stdio::null())
            .env_clear()
            .env("PATH", search_path)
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
        let mut command = self.program(BINARY);
        command.args(arguments);
        command
    }

    /// Runs a shell script, which must succeed, and returns its output.
    pub(crate) fn sh(&self, script: &str) -> String {
        let output = self.program("sh").args(["-ec", script]).output().unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{script}\n{stdout}{stderr}");
        stdout.trim().to_owned()
    }

    /// The exit code and the reply of a command with `--json`.
    pub(crate) fn attempt(&self, arguments: &[&str]) -> (i32, Value) {
        let output = self.command(&["--json"]).args(arguments).output().unwrap();
        let Ok(reply) = serde_json::from_slice(&output.stdout) else {
            panic!("{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        };
        (output.status.code().unwrap(), reply)
    }

    /// The reply of a command that must succeed.
    pub(crate) fn ok(&self, arguments: &[&str]) -> Value {
        let (exit, reply) = self.attempt(arguments);
        assert_eq!(exit, 0, "{arguments:?}: {reply}");
        assert_eq!(reply["ok"], true, "{arguments:?}: {reply}");
        reply
    }

    /// The exit code and the failure's code, as `2 not_found`.
    pub(crate) fn fails(&self, arguments: &[&str]) -> String {
        let (exit, reply) = self.attempt(arguments);
        assert_eq!(reply["ok"], false, "{arguments:?}: {reply}");
        assert!(!text(&reply["hint"]).is_empty(), "{arguments:?}: {reply}");
        format!("{exit} {}", text(&reply["code"]))
    }

    /// Records a run, and returns its id.
    pub(crate) fn record(&self, arguments: &[&str]) -> String {
        let reply = self.ok(&[&["record"], arguments].concat());
        text(&reply["runId"]).to_owned()
    }

    /// Compares the shop's Playwright runs.
    pub(crate) fn compare_shop(&self, more: &[&str]) -> Value {
        let base = source("examples/shop/base");
        let head = source("examples/shop/head");
        self.ok(&[&["compare", &base, &head], more].concat())
    }

    /// The exit code, stdout and stderr of a command, as a person sees them.
    pub(crate) fn transcript(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        let exit = output.status.code().unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        let stderr = String::from_utf8_lossy(&output.stderr);
        format!("exit {exit}\n--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
