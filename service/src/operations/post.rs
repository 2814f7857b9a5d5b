//! Putting a bundle's comment on a pull request.

use std::path::PathBuf;

use exhibit_cas::Error;
use exhibit_export::PublicKey;
use exhibit_export::post::{Options, Posting, Variables};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Access, Call, Operation, Result, read_document};

/// The name that GitLab's own templates give the report.
const CODE_QUALITY_NAME: &str = "gl-code-quality-report.json";

/// Verifies a bundle, and writes or updates its one comment on a pull request.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Post {
    pub bundle: PathBuf,
    /// The pull request's address. CI's by default.
    pub to: Option<String>,
    pub name: Option<String>,
    /// The file with the public key that must have signed it.
    pub key: Option<PathBuf>,
    pub page_url: Option<String>,
    pub untrusted: bool,
    pub image_days: u32,
    /// Where to write GitLab's report.
    pub code_quality: Option<PathBuf>,
    /// Send nothing.
    pub dry_run: bool,
    #[schemars(skip)]
    pub variables: Variables,
    /// Is given each of GitHub's annotations before anything is sent, so that a refusal loses none.
    #[schemars(skip)]
    pub annotate: Box<dyn Fn(&str)>,
}

#[derive(Serialize, JsonSchema)]
pub struct Posted {
    pub state: PostState,
    /// The comment's address or, in a dry run, the pull request's.
    pub url: Option<String>,
    /// How many images the comment shows.
    pub images: usize,
    pub warnings: Vec<String>,
    /// What a dry run would have posted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub markdown: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PostState {
    Created,
    Updated,
    DryRun,
}

impl Operation for Post {
    const NAME: &str = "post";
    const ACCESS: Access = Access::Person;
    type Reply = Posted;

    fn perform(self, _: &Call) -> Result<Posted> {
        let mut options = Options {
            to: self.to,
            name: self.name,
            key: None,
            page_url: self.page_url,
            untrusted: self.untrusted,
            image_days: self.image_days,
            variables: self.variables,
        };
        if let Some(path) = &self.key {
            options.key = Some(PublicKey::from_pem(&read_document(path)?)?);
        }
        let posting = Posting::prepare(&self.bundle, &options)?;
        let preview = posting.preview()?;

        let inline = posting.inline();
        if options.variables.get("GITHUB_ACTIONS").is_some() && !posting.is_untrusted() {
            for command in inline.workflow_commands() {
                (self.annotate)(&command);
            }
        }
        let usual_report = options
            .variables
            .get("GITLAB_CI")
            .map(|_| CODE_QUALITY_NAME.into());
        if let Some(path) = self.code_quality.or(usual_report) {
            std::fs::write(&path, inline.code_quality().to_string())
                .map_err(Error::io("write", &path))?;
        }

        if self.dry_run {
            return Ok(Posted {
                state: PostState::DryRun,
                url: posting.pull_request(),
                images: 0,
                warnings: Vec::new(),
                markdown: Some(preview),
            });
        }
        let posted = posting.post()?;
        Ok(Posted {
            state: if posted.is_new {
                PostState::Created
            } else {
                PostState::Updated
            },
            url: Some(posted.url),
            images: posted.shown_images,
            warnings: posted.warnings,
            markdown: None,
        })
    }
}
