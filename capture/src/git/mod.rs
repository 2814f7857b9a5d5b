//! What Git knows of a checkout. Nothing here writes in it, or in `.git`.

mod copy;
mod edits;
mod facts;
mod overlay;

use std::ffi::OsStr;
#[cfg(unix)]
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

pub use edits::FileEdit;
pub use facts::GitFacts;
pub use overlay::Overlay;

use crate::collect::name_of;
use crate::{Environment, Error, Result};

/// What a hook or an outer Git command sets, and which would point ours at another repository.
const REDIRECTING_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];

/// What is said where there is no checkout to work in, or no `git` to work with.
const NO_CHECKOUT: [&str; 4] = [
    "not a git repository",
    "invalid gitfile",
    "must be run in a work tree",
    "cannot run `git`",
];

/// What the default branch is usually called, likeliest first.
const USUAL_DEFAULT_BRANCHES: [&str; 6] = [
    "origin/HEAD",
    "origin/main",
    "origin/master",
    "main",
    "master",
    "trunk",
];

/// A Git checkout.
#[derive(Clone, Debug)]
pub struct Git {
    root: PathBuf,
    environment: Environment,
}

impl Git {
    /// The checkout that holds `directory`, if there is one and `git` is installed.
    pub fn discover(directory: &Path) -> Option<Self> {
        Self::discover_in(directory, &Environment::default())
    }

    /// As [`Git::discover`], with what CI says taken from `environment`.
    #[doc(hidden)]
    pub fn discover_in(directory: &Path, environment: &Environment) -> Option<Self> {
        Self::find(directory, environment).ok()?
    }

    /// As [`Git::discover_in`], but a checkout that Git refuses to work in is an error.
    pub(crate) fn find(directory: &Path, environment: &Environment) -> Result<Option<Self>> {
        // Looking first saves starting a process where there is none.
        if !directory
            .ancestors()
            .any(|folder| folder.join(".git").exists())
        {
            return Ok(None);
        }
        let mut git = Self {
            root: directory.into(),
            environment: environment.clone(),
        };
        let top = match git.run(&["rev-parse", "--show-toplevel"]) {
            Ok(top) => String::from_utf8_lossy(&top).into_owned(),
            Err(Error::Git(reason)) if NO_CHECKOUT.iter().any(|words| reason.contains(words)) => {
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        let top = Path::new(top.trim_end_matches(['\r', '\n']));
        git.root = top.canonicalize().map_err(Error::path(top))?;
        Ok(Some(git))
    }

    /// Its top directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The commit that `revision` names.
    pub fn commit(&self, revision: &str) -> Option<String> {
        self.object_id(revision, "commit")
    }

    /// The parents of `commit`, even where a shallow clone lacks them.
    pub fn parents(&self, commit: &str) -> Vec<String> {
        let text = self
            .ask(&["cat-file", "commit", commit])
            .unwrap_or_default();
        let headers = text.lines().take_while(|line| !line.is_empty());
        headers
            .filter_map(|line| line.strip_prefix("parent "))
            .map(str::to_owned)
            .collect()
    }

    /// `revision` and its first parents, newest first: at most `count`, and those that this clone has.
    #[doc(hidden)]
    pub fn lineage(&self, revision: &str, count: usize) -> Vec<String> {
        let limit = format!("--max-count={count}");
        let listed = self.ask(&[
            "rev-list",
            "--first-parent",
            &limit,
            "--end-of-options",
            revision,
            "--",
        ]);
        listed
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }
    /// The newest commit that both commits descend from.
    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.ask(&["merge-base", one, other])
    }

    /// The branch that others are merged into.
    pub fn default_branch(&self) -> Option<String> {
        let mut candidates = Vec::new();
        for name in ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"] {
            if let Some(target) = self.environment.variable(name) {
                candidates.push(format!("origin/{target}"));
            }
        }
        candidates.extend(USUAL_DEFAULT_BRANCHES.map(str::to_owned));
        candidates
            .into_iter()
            .find(|branch| self.commit(branch).is_some())
    }

    /// Whether history was cut off when it was cloned.
    pub fn is_shallow(&self) -> bool {
        let answer = self.ask(&["rev-parse", "--is-shallow-repository"]);
        answer.as_deref() == Some("true")
    }

    /// The file `path` at `commit`.
    pub fn read(&self, commit: &str, path: &str) -> Option<Vec<u8>> {
        self.run(&["cat-file", "blob", &format!("{commit}:{path}")])
            .ok()
    }

    /// The paths of the files at `commit` or, without one, of those on disk that are not ignored.
    pub fn files_at(&self, commit: Option<&str>) -> Result<Vec<String>> {
        let paths = match commit {
            Some(commit) => self.list_paths(&["ls-tree", "-r", "-z", "--name-only", commit])?,
            None => [self.tracked()?, self.untracked()?].concat(),
        };
        Ok(paths.iter().map(|path| name_of(path, &self.root)).collect())
    }

    /// Each file that differs between two commits or, without a `head`, the disk, by its path at `base` and at `head`.
    pub fn changes(
        &self,
        base: &str,
        head: Option<&str>,
    ) -> Result<Vec<(Option<String>, Option<String>)>> {
        let output = match head {
            Some(head) => {
                self.run(&["diff-tree", "-r", "-z", "--name-status", "-M", base, head])?
            }
            None => self.run(&["diff-index", "-r", "-z", "--name-status", "-M", base])?,
        };
        // Each change is a status and a path. A rename has its new path too.
        let mut fields =
            nul_separated(&output).map(|field| String::from_utf8_lossy(field).into_owned());
        let mut changes = Vec::new();
        while let Some(status) = fields.next() {
            let path = fields.next();
            changes.push(match status.chars().next() {
                Some('A') => (None, path),
                Some('D') => (path, None),
                Some('R') => (path, fields.next()),
                _ => (path.clone(), path),
            });
        }
        Ok(changes)
    }

    /// The files at `commit` that end in `extension` and have any of `words`.
    #[doc(hidden)]
    pub fn files_with_words(&self, commit: &str, extension: &str, words: &[&str]) -> Vec<String> {
        let mut arguments = vec![
            "grep",
            "-z",
            "--files-with-matches",
            "--fixed-strings",
            "--word-regexp",
        ];
        for word in words {
            arguments.extend(["-e", word]);
        }
        let files = format!("*.{extension}");
        arguments.extend([commit, "--", &files]);
        // It fails where it finds nothing.
        let output = self.run(&arguments).unwrap_or_default();
        let names = nul_separated(&output).map(String::from_utf8_lossy);
        names
            .filter_map(|name| Some(name.split_once(':')?.1.to_owned()))
            .collect()
    }

    pub(crate) fn tracked(&self) -> Result<Vec<PathBuf>> {
        self.list_paths(&["ls-files", "-z", "--cached"])
    }

    /// Files that are neither tracked nor ignored.
    pub(crate) fn untracked(&self) -> Result<Vec<PathBuf>> {
        self.list_paths(&["ls-files", "-z", "--others", "--exclude-standard"])
    }

    /// The id of the commit or tree, as `kind` says, that `revision` leads to.
    fn object_id(&self, revision: &str, kind: &str) -> Option<String> {
        let peeled = format!("{revision}^{{{kind}}}");
        self.ask(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &peeled,
        ])
    }

    fn list_paths(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        let output = self.run(arguments)?;
        Ok(nul_separated(&output)
            .map(|path| self.full_path(path))
            .collect())
    }

    /// Where a path that Git printed lies.
    fn full_path(&self, printed: &[u8]) -> PathBuf {
        #[cfg(unix)]
        let relative = OsStr::from_bytes(printed);
        #[cfg(not(unix))]
        let text = String::from_utf8_lossy(printed);
        #[cfg(not(unix))]
        let relative = OsStr::new(&*text);
        self.root.join(relative)
    }

    /// The name that commits are made under here.
    #[doc(hidden)]
    pub fn user_name(&self) -> Option<String> {
        let identity = self.ask(&["var", "GIT_AUTHOR_IDENT"])?;
        Some(identity.split_once(" <")?.0.to_owned())
    }
    /// What `git` prints, as text without its last line break. `None` if it fails or prints nothing.
    fn ask(&self, arguments: &[&str]) -> Option<String> {
        let output = self.run(arguments).ok()?;
        let text = String::from_utf8_lossy(&output);
        match text.trim_end_matches(['\r', '\n']) {
            "" => None,
            answer => Some(answer.to_owned()),
        }
    }

    /// Runs `git`, and returns what it prints.
    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let mut command = Command::new("git");
        command
            .args(arguments)
            .current_dir(&self.root)
            .env("GIT_OPTIONAL_LOCKS", "0")
            // Its errors are told apart by their words.
            .env("LC_ALL", "C")
            // A copy takes large files from the checkout, and downloads none.
            .env("GIT_LFS_SKIP_SMUDGE", "1")
            .stdin(Stdio::null());
        for name in REDIRECTING_VARIABLES {
            command.env_remove(name);
        }
        let started = Instant::now();
        let output = command
            .output()
            .map_err(|error| Error::Git(format!("cannot run `git`: {error}")))?;
        tracing::debug!(?arguments, exit_code = output.status.code(), elapsed = ?started.elapsed(), "ran git");
        if !output.status.success() {
            let subcommand = arguments[0];
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(Error::Git(format!(
                "`git {subcommand}` failed: {}",
                complaint.trim()
            )));
        }
        Ok(output.stdout)
    }
}

/// Whether `text` is a whole commit id, of SHA-1 or SHA-256.
pub fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The fields of what Git prints when it is given `-z`.
fn nul_separated(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|byte| *byte == 0)
        .filter(|field| !field.is_empty())
}
