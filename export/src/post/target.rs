//! Which pull request to post on: the one at an address, or the one that CI is running for.

use exhibit_cas::http::private_url;
use serde_json::Value;
use url::Url;

use super::{Error, Result, Variables};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    GitHub,
    GitLab,
    /// Forgejo too.
    Gitea,
}

#[derive(Debug, PartialEq)]
pub(super) struct Target {
    pub kind: Kind,
    /// The forge's address, with no slash at the end.
    pub root: String,
    /// As `owner/name`, with any groups before it.
    pub repository: String,
    pub request: Request,
}

#[derive(Debug, PartialEq)]
pub(super) enum Request {
    Number(u64),
    /// The one that an earlier workflow ran for. GitHub's event has no number for that of a fork.
    OfRun {
        /// As `owner:branch`.
        source: String,
        commit: String,
        is_from_fork: bool,
    },
}

impl Kind {
    /// What comes between the repository and the number, in a pull request's address.
    fn infix(self) -> &'static str {
        match self {
            Self::GitHub => "pull",
            Self::GitLab => "-/merge_requests",
            Self::Gitea => "pulls",
        }
    }
}

impl Target {
    pub(super) fn find(given: Option<&str>, variables: &Variables) -> Result<Option<Self>> {
        if let Some(address) = given {
            return Self::at(address, variables).map(Some);
        }
        if let (Some(project), Some(number)) = (
            variables.get("CI_MERGE_REQUEST_PROJECT_URL"),
            variables.get("CI_MERGE_REQUEST_IID"),
        ) {
            return Self::at(&format!("{project}/-/merge_requests/{number}"), variables).map(Some);
        }
        Self::of_actions(variables)
    }

    fn at(address: &str, variables: &Variables) -> Result<Self> {
        let url = checked(address)?;
        let parts: Vec<&str> = url.path().split('/').skip(1).collect();
        let Some((kind, before, number)) = split_at_number(&parts) else {
            return Err(Error::invalid(
                "a pull request's address ends in `/pull/N` on GitHub, `/-/merge_requests/N` on GitLab, or `/pulls/N` on Gitea and Forgejo",
            ));
        };

        // A forge may live in a folder of its host. GitLab's groups nest, so there only a variable can tell.
        let origin = url.origin().ascii_serialization();
        let whole = format!("{origin}/{}", before.join("/"));
        let repository_parts = match kind {
            Kind::GitLab => gitlab_repository_parts(&whole, variables).min(before.len()),
            Kind::GitHub | Kind::Gitea => 2,
        };
        let (folder, repository) = before.split_at(before.len() - repository_parts);
        Ok(Self {
            kind,
            root: [&[origin.as_str()], folder].concat().join("/"),
            repository: repository.join("/"),
            request: Request::Number(number),
        })
    }

    /// Gitea and Forgejo set GitHub's variables too.
    fn of_actions(variables: &Variables) -> Result<Option<Self>> {
        let names = [
            "GITHUB_SERVER_URL",
            "GITHUB_REPOSITORY",
            "GITHUB_EVENT_PATH",
        ];
        let [Some(root), Some(repository), Some(path)] = names.map(|name| variables.get(name))
        else {
            return Ok(None);
        };
        let unreadable = |reason: String| {
            Error::invalid(format!("CI's event, `{path}`, cannot be read: {reason}"))
        };
        let bytes = std::fs::read(path).map_err(|error| unreadable(error.to_string()))?;
        let event: Value =
            serde_json::from_slice(&bytes).map_err(|error| unreadable(error.to_string()))?;
        let is_gitea = variables
            .get("GITEA_ACTIONS")
            .or(variables.get("FORGEJO_ACTIONS"))
            .is_some();

        let request = match event["pull_request"]["number"].as_u64() {
            Some(number) => Some(Request::Number(number)),
            None if is_gitea => None,
            None => request_of_run(&event["workflow_run"], repository),
        };
        checked(root)?;
        Ok(request.map(|request| Self {
            kind: if is_gitea { Kind::Gitea } else { Kind::GitHub },
            root: root.trim_end_matches('/').into(),
            repository: repository.into(),
            request,
        }))
    }

    pub(super) fn is_from_fork(&self) -> bool {
        matches!(
            self.request,
            Request::OfRun {
                is_from_fork: true,
                ..
            }
        )
    }

    pub(super) fn address(&self) -> Option<String> {
        match self.request {
            Request::Number(number) => Some(self.address_of(number)),
            Request::OfRun { .. } => None,
        }
    }

    pub(super) fn address_of(&self, number: u64) -> String {
        format!(
            "{}/{}/{}/{number}",
            self.root,
            self.repository,
            self.kind.infix()
        )
    }

    /// Where its REST routes start.
    pub(super) fn api_root(&self) -> String {
        let host = self.root.trim_start_matches("https://");
        match self.kind {
            Kind::GitHub if host == "github.com" || host.ends_with(".ghe.com") => {
                format!("https://api.{host}")
            }
            Kind::GitHub => format!("{}/api/v3", self.root),
            Kind::GitLab => format!("{}/api/v4", self.root),
            Kind::Gitea => format!("{}/api/v1", self.root),
        }
    }
}

/// The forge that the `parts` of a path look like, the parts before `pull` or its like, and the number after that.
fn split_at_number<'a>(parts: &'a [&'a str]) -> Option<(Kind, &'a [&'a str], u64)> {
    // What follows the number, such as `/files`, is a tab of its page.
    for (position, part) in parts.iter().enumerate().rev() {
        let Ok(number) = part.parse() else {
            continue;
        };
        let (kind, before) = match &parts[..position] {
            [before @ .., "-", "merge_requests"] if before.len() >= 2 => (Kind::GitLab, before),
            [before @ .., "pull"] if before.len() == 2 => (Kind::GitHub, before),
            [before @ .., "pulls"] if before.len() >= 2 => (Kind::Gitea, before),
            _ => continue,
        };
        return Some((kind, before, number));
    }
    None
}

/// How many parts of a project's `address` follow GitLab's own. If no variable names that, there is no bound.
fn gitlab_repository_parts(address: &str, variables: &Variables) -> usize {
    for name in ["CI_SERVER_URL", "GITLAB_HOST"] {
        if let Some(root) = variables.get(name)
            && let Some(rest) = address.strip_prefix(root.trim_end_matches('/'))
            && let Some(repository) = rest.strip_prefix('/')
        {
            return repository.split('/').count();
        }
    }
    usize::MAX
}

fn request_of_run(run: &Value, repository: &str) -> Option<Request> {
    let source_repository = run["head_repository"]["full_name"].as_str()?;
    let (owner, _) = source_repository.split_once('/')?;
    Some(Request::OfRun {
        source: format!("{owner}:{}", run["head_branch"].as_str()?),
        commit: run["head_sha"].as_str()?.into(),
        is_from_fork: source_repository != repository,
    })
}

fn checked(address: &str) -> Result<Url> {
    private_url(address).map_err(|reason| Error::invalid(format!("the forge's address: {reason}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_gives_its_forges_api_and_its_repository() {
        let variables =
            Variables([("CI_SERVER_URL".into(), "https://x.example/git".into())].into());
        for (address, api, repository) in [
            (
                "https://github.com/a/b/pull/7/files#top",
                "https://api.github.com",
                "a/b",
            ),
            (
                "https://acme.ghe.com/a/pull/pull/7",
                "https://api.acme.ghe.com",
                "a/pull",
            ),
            (
                "https://x.example/1/2/pull/7",
                "https://x.example/api/v3",
                "1/2",
            ),
            (
                "https://gitlab.com/a/b/c/-/merge_requests/7/diffs",
                "https://gitlab.com/api/v4",
                "a/b/c",
            ),
            (
                "https://x.example/git/a/b/-/merge_requests/7",
                "https://x.example/git/api/v4",
                "a/b",
            ),
            (
                "http://localhost:3000/git/a/b/pulls/7/",
                "http://localhost:3000/git/api/v1",
                "a/b",
            ),
        ] {
            let target = Target::at(address, &variables).unwrap();
            assert_eq!(
                (&*target.api_root(), &*target.repository),
                (api, repository)
            );
            assert_eq!(target.request, Request::Number(7));
        }
        for address in [
            "https://github.com/a/b/issues/7",
            "http://x.example/a/b/pull/7",
            "a/b#7",
        ] {
            assert!(Target::at(address, &variables).is_err(), "{address}");
        }
    }
}
