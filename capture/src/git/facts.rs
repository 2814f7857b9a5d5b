//! What a run records of the checkout that it tested, from Git and from CI's variables.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Git, is_commit_id, nul_separated};
use crate::threads::side_by_side;
use crate::{Collection, Result};

/// How many clones of local clones are followed in search of a repository's name.
const MAX_LOCAL_ORIGINS: usize = 8;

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

impl Git {
    /// Its repository as `owner/name`: what CI says, or else the end of the URL of `origin`.
    pub fn repository(&self) -> Option<String> {
        if let Some(repository) = self.repository_named_by_ci() {
            return Some(repository);
        }
        repository_of(&self.origin_url()?)
    }

    fn repository_named_by_ci(&self) -> Option<String> {
        self.environment
            .variable("GITHUB_REPOSITORY")
            .map(str::to_owned)
    }

    fn origin_url(&self) -> Option<String> {
        self.ask(&["config", "--get", "remote.origin.url"])
    }

    /// Its project: its repository or, where it has no remote, its first commit.
    #[doc(hidden)]
    pub fn collection(&self) -> Option<Collection> {
        if let Some(repository) = self.repository_through_local_origins() {
            return repository.parse().ok();
        }
        // Merging an unrelated history adds a root, so only first parents are followed.
        let root = self.ask(&["rev-list", "--max-parents=0", "--first-parent", "HEAD"])?;
        Some(Collection::of_root_commit(&root))
    }

    /// A clone of a folder on this machine is of that folder's repository.
    fn repository_through_local_origins(&self) -> Option<String> {
        if let Some(repository) = self.repository_named_by_ci() {
            return Some(repository);
        }
        let mut git = self.clone();
        for _ in 0..MAX_LOCAL_ORIGINS {
            let url = git.origin_url()?;
            if let Some(repository) = repository_of(&url) {
                return Some(repository);
            }
            git.root = git.root.join(url.strip_prefix("file://").unwrap_or(&url));
        }
        None
    }

    /// The head that CI merged into the target branch to make `commit`, if that is what `commit` is.
    pub fn pull_request_head(&self, commit: &str) -> Option<String> {
        if !self.may_be_merge_by_ci(commit) {
            return None;
        }
        let head = match self.head_in_github_event() {
            Some(head) => head,
            None => self.parents(commit).into_iter().nth(1)?,
        };
        if head == commit { None } else { Some(head) }
    }

    /// The facts of the checkout now. An untracked file for which `is_output` holds does not make it dirty.
    pub(crate) fn facts(&self, is_output: &(dyn Fn(&Path) -> bool + Sync)) -> Result<GitFacts> {
        let Some(commit) = self.commit("HEAD") else {
            return Ok(GitFacts {
                dirty: true,
                ..GitFacts::default()
            });
        };
        let (dirty, mut facts) = side_by_side(
            || self.is_dirty(is_output),
            || GitFacts {
                branch: self.branch(),
                ..self.facts_of(&commit)
            },
        );
        facts.dirty = dirty?;
        facts.observed_commit = Some(commit);
        Ok(facts)
    }

    /// What can be said of a commit that may not be the one checked out.
    pub(crate) fn facts_of(&self, commit: &str) -> GitFacts {
        GitFacts {
            commit: Some(commit.to_owned()),
            pull_request_head: self.pull_request_head(commit),
            repository: self.repository(),
            tree: self.object_id(commit, "tree"),
            ..GitFacts::default()
        }
    }

    fn is_dirty(&self, is_output: &dyn Fn(&Path) -> bool) -> Result<bool> {
        let status = self.run(&[
            "status",
            "--porcelain",
            "-z",
            "--untracked-files=all",
            "--no-renames",
        ])?;
        for entry in nul_separated(&status) {
            if entry.get("XY ".len()..) == Some(crate::APPROVALS_NAME.as_bytes()) {
                continue;
            }
            let Some(untracked) = entry.strip_prefix(b"?? ") else {
                return Ok(true);
            };
            if !is_output(&self.full_path(untracked)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn branch(&self) -> Option<String> {
        match self.environment.variable("GITHUB_HEAD_REF") {
            Some(branch) => Some(branch.to_owned()),
            None => self.ask(&["symbolic-ref", "--quiet", "--short", "HEAD"]),
        }
    }

    /// Whether CI is testing the merge of a pull request, and names no other commit as that merge.
    fn may_be_merge_by_ci(&self, commit: &str) -> bool {
        let variable = |name| self.environment.variable(name);
        let is_merge_run = variable("GITHUB_EVENT_NAME") == Some("pull_request")
            || variable("GITHUB_REF").is_some_and(|name| name.starts_with("refs/pull/"))
            || variable("CI_MERGE_REQUEST_EVENT_TYPE") == Some("merged_result");
        is_merge_run && variable("GITHUB_SHA").is_none_or(|merge| merge == commit)
    }

    fn head_in_github_event(&self) -> Option<String> {
        let path = self.environment.variable("GITHUB_EVENT_PATH")?;
        let bytes = std::fs::read(path).ok()?;
        let event: serde_json::Value = serde_json::from_slice(&bytes).ok()?;
        let head = event.pointer("/pull_request/head/sha")?.as_str()?;
        if is_commit_id(head) {
            Some(head.to_owned())
        } else {
            None
        }
    }
}

/// The path of a remote's URL, without its host or credentials. A directory names no repository.
fn repository_of(url: &str) -> Option<String> {
    // A password may hold any character, so all up to the last `@` goes first.
    let after_credentials = url.rsplit('@').next()?;
    let path = match url.split_once("://") {
        Some(("file", _)) => return None,
        Some(_) => {
            let after_scheme = after_credentials.rsplit("://").next()?;
            let (_host, path) = after_scheme.split_once('/')?;
            path
        }
        None => {
            // This is `host:path`, unless it is a Windows drive or a directory with a colon in it.
            let (host, path) = after_credentials.split_once(':')?;
            if host.len() <= 1 || host.contains('/') {
                return None;
            }
            path
        }
    };
    let without_query = path.split(['?', '#']).next()?;
    match without_query.trim_matches('/').trim_end_matches(".git") {
        "" => None,
        repository => Some(repository.to_owned()),
    }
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
