//! What Git knows of a checkout. Nothing here writes in it, or in `.git`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, collect};

/// What a hook or an outer Git command sets, and which would point ours at another repository.
const REDIRECTING: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];

/// The checkout that a run tested.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GitFacts {
    /// The branch.
    pub branch: Option<String>,
    /// The commit: the one that was declared, or else the one that was observed.
    pub commit: Option<String>,
    /// Whether the checkout differed from its commit.
    pub dirty: bool,
    /// The commit that was checked out, if a checkout was seen.
    pub observed_commit: Option<String>,
    /// The head of the pull request, when the commit is the merge that CI made of it.
    pub pull_request_head: Option<String>,
    /// The repository, as `owner/name`.
    pub repository: Option<String>,
    /// The commit's tree.
    pub tree: Option<String>,
}

/// A Git checkout.
#[derive(Clone, Debug)]
pub struct Git {
    root: PathBuf,
}

impl Git {
    /// The checkout that holds `directory`, if there is one and `git` is installed.
    pub fn discover(directory: &Path) -> Option<Self> {
        // Looking first saves starting a process where there is none.
        directory
            .ancestors()
            .find(|folder| folder.join(".git").exists())?;
        let root = Self {
            root: directory.into(),
        }
        .line(&["rev-parse", "--show-toplevel"])?;
        Some(Self {
            root: Path::new(&root).canonicalize().ok()?,
        })
    }

    /// Its top directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    fn output(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>> {
        let mut command = Command::new("git");
        command
            .args(arguments)
            .current_dir(&self.root)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .stdin(Stdio::null());
        let output = REDIRECTING
            .iter()
            .fold(&mut command, Command::env_remove)
            .output();
        match output.map_err(|error| Error::Git(format!("cannot run `git`: {error}")))? {
            output if output.status.success() => Ok(output.stdout),
            output => Err(Error::Git(format!(
                "`git {}` failed: {}",
                arguments[0].as_ref().display(),
                String::from_utf8_lossy(&output.stderr).trim()
            ))),
        }
    }

    fn line(&self, arguments: &[&str]) -> Option<String> {
        Some(
            String::from_utf8_lossy(&self.output(arguments).ok()?)
                .trim_end_matches(['\r', '\n'])
                .to_owned(),
        )
        .filter(|line| !line.is_empty())
    }

    fn object(&self, revision: &str, kind: &str) -> Option<String> {
        self.line(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{{kind}}}"),
        ])
    }

    /// The commit that `revision` names.
    pub fn commit(&self, revision: &str) -> Option<String> {
        self.object(revision, "commit")
    }

    /// The parents of `commit`, even where a shallow clone lacks them.
    pub fn parents(&self, commit: &str) -> Vec<String> {
        let text = self
            .line(&["cat-file", "commit", commit])
            .unwrap_or_default();
        text.lines()
            .take_while(|line| !line.is_empty())
            .filter_map(|line| line.strip_prefix("parent "))
            .map(str::to_owned)
            .collect()
    }

    /// The newest commit that both commits descend from.
    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.line(&["merge-base", one, other])
    }

    /// The branch that others are merged into.
    pub fn default_branch(&self) -> Option<String> {
        let target = variable("GITHUB_BASE_REF").map(|branch| format!("origin/{branch}"));
        let usual = [
            "origin/HEAD",
            "origin/main",
            "origin/master",
            "main",
            "master",
            "trunk",
        ]
        .map(str::to_owned);
        target
            .into_iter()
            .chain(usual)
            .find(|branch| self.commit(branch).is_some())
    }

    /// Whether history was cut off when it was cloned.
    pub fn is_shallow(&self) -> bool {
        self.line(&["rev-parse", "--is-shallow-repository"])
            .as_deref()
            == Some("true")
    }

    /// The file `path` at `commit`.
    pub fn read(&self, commit: &str, path: &str) -> Option<Vec<u8>> {
        self.output(&["cat-file", "blob", &format!("{commit}:{path}")])
            .ok()
    }

    /// The paths of the files at `commit` or, without one, of those on disk that are not ignored.
    pub fn files_at(&self, commit: Option<&str>) -> Result<Vec<String>> {
        let paths = match commit {
            Some(commit) => self.list(&["ls-tree", "-r", "-z", "--name-only", commit])?,
            None => [self.tracked()?, self.untracked()?].concat(),
        };
        Ok(paths
            .iter()
            .map(|path| collect::name_of(path, &self.root))
            .collect())
    }

    /// Each file that differs between two commits or, without a `head`, the disk, by its path at `base` and at `head`.
    pub fn changes(
        &self,
        base: &str,
        head: Option<&str>,
    ) -> Result<Vec<(Option<String>, Option<String>)>> {
        let command = [
            if head.is_some() {
                "diff-tree"
            } else {
                "diff-index"
            },
            "-r",
            "-z",
            "--name-status",
            "-M",
            base,
        ];
        let output = self.output(&[&command, head.as_slice()].concat())?;
        let mut fields = output
            .split(|byte| *byte == 0)
            .map(|field| String::from_utf8_lossy(field).into_owned());
        let mut next = || {
            let (status, path) = (fields.next()?, fields.next());
            Some(match status.chars().next()? {
                'A' => (None, path),
                'D' => (path, None),
                'R' => (path, fields.next()),
                _ => (path.clone(), path),
            })
        };
        Ok(std::iter::from_fn(&mut next).collect())
    }

    fn list(&self, arguments: &[&str]) -> Result<Vec<PathBuf>> {
        Ok(self
            .output(arguments)?
            .split(|byte| *byte == 0)
            .filter(|path| !path.is_empty())
            .map(|path| self.root.join(path_of(path)))
            .collect())
    }

    pub(crate) fn tracked(&self) -> Result<Vec<PathBuf>> {
        self.list(&["ls-files", "-z", "--cached"])
    }

    /// Files that are neither tracked nor ignored.
    pub(crate) fn untracked(&self) -> Result<Vec<PathBuf>> {
        self.list(&["ls-files", "-z", "--others", "--exclude-standard"])
    }

    /// Its repository as `owner/name`: what CI says, or else the end of the URL of `origin`.
    pub fn repository(&self) -> Option<String> {
        variable("GITHUB_REPOSITORY")
            .or_else(|| repository_of(&self.line(&["config", "--get", "remote.origin.url"])?))
    }

    /// The facts of the checkout now. An untracked file for which `is_output` holds does not make it dirty.
    pub(crate) fn facts(&self, is_output: &(dyn Fn(&Path) -> bool + Sync)) -> Result<GitFacts> {
        let Some(commit) = self.commit("HEAD") else {
            return Ok(GitFacts {
                dirty: true,
                ..GitFacts::default()
            });
        };
        let is_dirty = || -> Result<bool> {
            let status = self.output(&[
                "status",
                "--porcelain",
                "-z",
                "--untracked-files=all",
                "--no-renames",
            ])?;
            let mut entries = status
                .split(|byte| *byte == 0)
                .filter(|entry| !entry.is_empty());
            Ok(entries.any(|entry| {
                !entry
                    .strip_prefix(b"?? ")
                    .is_some_and(|path| is_output(&self.root.join(path_of(path))))
            }))
        };
        let branch = || {
            variable("GITHUB_HEAD_REF")
                .or_else(|| self.line(&["symbolic-ref", "--quiet", "--short", "HEAD"]))
        };
        let (dirty, facts) = rayon::join(is_dirty, || GitFacts {
            branch: branch(),
            ..self.facts_of(&commit)
        });
        Ok(GitFacts {
            dirty: dirty?,
            observed_commit: Some(commit),
            ..facts
        })
    }

    /// What can be said of a commit that may not be the one checked out.
    pub(crate) fn facts_of(&self, commit: &str) -> GitFacts {
        GitFacts {
            commit: Some(commit.to_owned()),
            pull_request_head: self.pull_request_head(commit),
            repository: self.repository(),
            tree: self.object(commit, "tree"),
            ..GitFacts::default()
        }
    }

    /// The head that CI merged into the target branch to make `commit`, if that is what `commit` is.
    pub fn pull_request_head(&self, commit: &str) -> Option<String> {
        let is_merge_run = variable("GITHUB_EVENT_NAME").as_deref() == Some("pull_request")
            || variable("GITHUB_REF").is_some_and(|name| name.starts_with("refs/pull/"))
            || variable("CI_MERGE_REQUEST_EVENT_TYPE").as_deref() == Some("merged_result");
        if !is_merge_run || variable("GITHUB_SHA").is_some_and(|merge| merge != commit) {
            return None;
        }
        let from_event = || {
            let event: serde_json::Value =
                serde_json::from_slice(&std::fs::read(variable("GITHUB_EVENT_PATH")?).ok()?)
                    .ok()?;
            Some(
                event
                    .pointer("/pull_request/head/sha")?
                    .as_str()?
                    .to_owned(),
            )
            .filter(|head| is_commit_id(head))
        };
        from_event()
            .or_else(|| self.parents(commit).into_iter().nth(1))
            .filter(|head| head != commit)
    }

    /// Checks `commit` out in the empty `directory`, as a repository that borrows this one's objects.
    pub(crate) fn copy(&self, commit: &str, directory: &Path) -> Result<Self> {
        let ask = |arguments: &[&str]| {
            self.line(arguments)
                .ok_or_else(|| Error::Git("cannot find the repository's objects".into()))
        };
        let common = Path::new(&ask(&[
            "rev-parse",
            "--path-format=absolute",
            "--git-common-dir",
        ])?)
        .to_owned();
        let copy = Self {
            root: directory.canonicalize().map_err(Error::path(directory))?,
        };
        copy.output(&[
            "init",
            "--quiet",
            &format!(
                "--object-format={}",
                ask(&["rev-parse", "--show-object-format"])?
            ),
        ])?;
        let alternates = copy.root.join(".git/objects/info/alternates");
        std::fs::write(
            &alternates,
            common.join("objects").as_os_str().as_encoded_bytes(),
        )
        .map_err(Error::path(&alternates))?;
        // Most repositories have neither.
        for name in ["shallow", "info/exclude"] {
            let _ = std::fs::copy(common.join(name), copy.root.join(".git").join(name));
        }
        copy.output(&["checkout", "--quiet", "--detach", commit])
            .map(|_| copy)
    }
}

/// Whether `text` is a whole commit id, of SHA-1 or SHA-256.
pub fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn path_of(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// The path of a remote's URL, without its host or credentials. A directory names no repository.
fn repository_of(url: &str) -> Option<String> {
    let rest = url.rsplit('@').next()?;
    let path = match url.split_once("://") {
        Some(("file", _)) => return None,
        Some(_) => rest.rsplit("://").next()?.split_once('/')?.1,
        None => {
            rest.split_once(':')
                .filter(|(host, _)| host.len() > 1 && !host.contains('/'))?
                .1
        }
    };
    Some(
        path.split(['?', '#'])
            .next()?
            .trim_matches('/')
            .trim_end_matches(".git")
            .to_owned(),
    )
    .filter(|path| !path.is_empty())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_repository_is_named_without_host_or_credentials() {
        for url in [
            "https://me:p/w@d@example.com/acme/shop.git",
            "git@example.com:acme/shop",
            "ssh://example.com:22/acme/shop/?token=1",
        ] {
            assert_eq!(
                super::repository_of(url).as_deref(),
                Some("acme/shop"),
                "{url}"
            );
        }
        assert_eq!(super::repository_of("/srv/git/shop"), None);
    }
}
