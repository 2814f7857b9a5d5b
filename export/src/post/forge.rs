//! One pull request and its comments, on any of the forges.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::{Value, json};

use super::api::{Api, Need, Payload};
use super::target::{Kind, Request, Target};
use super::{Result, Variables, github, token};

pub(super) struct Forge<'a> {
    pub target: &'a Target,
    pub api: Api,
    /// Where the routes of the repository start.
    pub repository: String,
    number: u64,
    /// The name that the token's comments have as their author's.
    author: String,
}

pub(super) struct Comment {
    pub id: u64,
    pub body: String,
}

impl<'a> Forge<'a> {
    pub(super) fn connect(target: &'a Target, variables: &Variables) -> Result<Self> {
        let api = Api::new(target, token::find(target, variables)?)?;
        let repository = match target.kind {
            Kind::GitLab => format!(
                "{}/projects/{}",
                api.root,
                utf8_percent_encode(&target.repository, NON_ALPHANUMERIC)
            ),
            Kind::GitHub | Kind::Gitea => format!("{}/repos/{}", api.root, target.repository),
        };
        let author = match (
            target.kind,
            api.get(Need::Identify, &format!("{}/user", api.root)),
        ) {
            (Kind::GitHub, Err(error)) if error.status == Some(403) => github::name_of_app(&api)?,
            (Kind::GitLab, user) => api.text(&user?, "/username")?,
            (_, user) => api.text(&user?, "/login")?,
        };
        let number = match &target.request {
            Request::Number(number) => *number,
            Request::OfRun { source, commit, .. } => {
                github::number_of(&api, &repository, source, commit)?
            }
        };
        Ok(Self {
            target,
            api,
            repository,
            number,
            author,
        })
    }

    /// The commit that the pull request has now.
    pub(super) fn head(&self) -> Result<String> {
        let (route, pointer) = match self.target.kind {
            Kind::GitLab => ("merge_requests", "/sha"),
            Kind::GitHub | Kind::Gitea => ("pulls", "/head/sha"),
        };
        let request = self.api.get(
            Need::Read,
            &format!("{}/{route}/{}", self.repository, self.number),
        )?;
        self.api.text(&request, pointer)
    }

    /// The token's comments that end in `marker`, oldest first. Anybody can paste a marker, and evidence can quote one.
    pub(super) fn own_comments(&self, marker: &str) -> Result<Vec<Comment>> {
        let author = match self.target.kind {
            Kind::GitLab => "/author/username",
            Kind::GitHub | Kind::Gitea => "/user/login",
        };
        let mut own = Vec::new();
        for listed in self.api.list(Need::Read, &self.comments())? {
            let is_marked = listed["body"]
                .as_str()
                .is_some_and(|body| body.trim_end().ends_with(marker));
            if is_marked
                && listed
                    .pointer(author)
                    .is_some_and(|name| *name == self.author)
            {
                own.push(self.comment_in(&listed)?);
            }
        }
        own.sort_by_key(|comment| comment.id);
        Ok(own)
    }

    pub(super) fn delete(&self, comment: &Comment) -> Result<()> {
        match self.api.send(
            Need::Comment,
            Method::DELETE,
            &self.route_of(comment),
            &Payload::Nothing,
        ) {
            Err(error) if error.status != Some(404) => Err(error),
            _ => Ok(()),
        }
    }

    pub(super) fn create(&self, body: &str) -> Result<Comment> {
        let payload = Payload::Json(json!({"body": body}));
        self.comment_in(&self.api.send(
            Need::NewComment,
            Method::POST,
            &self.comments(),
            &payload,
        )?)
    }

    pub(super) fn update(&self, comment: Comment, body: &str) -> Result<Comment> {
        if comment.body.trim_end() == body.trim_end() {
            return Ok(comment);
        }
        let method = match self.target.kind {
            Kind::GitLab => Method::PUT,
            Kind::GitHub | Kind::Gitea => Method::PATCH,
        };
        self.api.send(
            Need::Comment,
            method,
            &self.route_of(&comment),
            &Payload::Json(json!({"body": body})),
        )?;
        Ok(Comment {
            id: comment.id,
            body: body.into(),
        })
    }

    pub(super) fn route_of(&self, comment: &Comment) -> String {
        match self.target.kind {
            Kind::GitLab => format!("{}/{}", self.comments(), comment.id),
            Kind::GitHub | Kind::Gitea => {
                format!("{}/issues/comments/{}", self.repository, comment.id)
            }
        }
    }

    /// Where a browser finds it.
    pub(super) fn address_of(&self, comment: &Comment) -> String {
        let anchor = match self.target.kind {
            Kind::GitLab => "note_",
            Kind::GitHub | Kind::Gitea => "issuecomment-",
        };
        format!(
            "{}#{anchor}{}",
            self.target.address_of(self.number),
            comment.id
        )
    }

    fn comments(&self) -> String {
        match self.target.kind {
            Kind::GitLab => format!("{}/merge_requests/{}/notes", self.repository, self.number),
            Kind::GitHub | Kind::Gitea => {
                format!("{}/issues/{}/comments", self.repository, self.number)
            }
        }
    }

    fn comment_in(&self, reply: &Value) -> Result<Comment> {
        Ok(Comment {
            id: reply["id"]
                .as_u64()
                .ok_or_else(|| self.api.strange("a comment's id"))?,
            body: self.api.text(reply, "/body")?,
        })
    }
}
