//! `post`.

use std::io::{self, Write};
use std::path::PathBuf;

use exhibit_evidence::text::counted;
use exhibit_export::post::Variables;
use exhibit_service::Result;
use exhibit_service::operations::{self, PostState};

use crate::context::{Context, variable};
use crate::output::Reply;

/// Verify a bundle, and write or update its one comment on a pull request
#[derive(clap::Args)]
#[command(
    after_help = "It posts to GitHub, GitLab, Gitea and Forgejo, with the token in $EXHIBIT_FORGE_TOKEN or the forge's usual variable.

Examples:
  exhibit post review/ --dry-run
  exhibit post review/ --to https://github.com/acme/shop/pull/7"
)]
pub(crate) struct Post {
    /// A bundle's directory
    bundle: PathBuf,
    /// The pull request's address [default: the one that CI is running for]
    #[arg(long, value_name = "URL")]
    to: Option<String>,
    /// Keep this comment apart from those that other jobs post
    #[arg(long, value_name = "N")]
    name: Option<String>,
    /// Send nothing, and print the comment
    #[arg(long)]
    dry_run: bool,
    /// The public key that must have signed the bundle
    #[arg(long, value_name = "PUB")]
    key: Option<PathBuf>,
    /// Where `report.html` can be opened, for the comment to link
    #[arg(long, value_name = "URL")]
    page_url: Option<String>,
    /// A stranger made the bundle: label the comment as unsigned, and use none of the bundle's addresses
    #[arg(long, conflicts_with = "key")]
    untrusted: bool,
    /// On GitHub, delete a month's branch of images this many days after the month
    #[arg(long, value_name = "N", default_value_t = 90)]
    image_days: u32,
    /// Write GitLab's Code Quality report here [default in GitLab CI: gl-code-quality-report.json]
    #[arg(long, value_name = "FILE")]
    code_quality: Option<PathBuf>,
}

impl Post {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let mut variables = Variables::default();
        for (name, value) in std::env::vars_os() {
            if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) {
                variables.0.insert(name, value);
            }
        }
        let as_json = context.json;
        let posted = context.call(operations::Post {
            bundle: self.bundle,
            to: self.to,
            name: self.name,
            key: self.key,
            page_url: self.page_url,
            untrusted: self.untrusted,
            image_days: self.image_days,
            code_quality: self.code_quality,
            dry_run: self.dry_run,
            variables,
            annotate: Box::new(move |command| print_annotation(command, as_json)),
        })?;

        let mut reply = Reply::of(&posted);
        let url = posted.url.as_deref().unwrap_or_default();
        let images = counted(posted.images, "image");
        match posted.state {
            PostState::Created => reply.text.line(format!("Posted {url}, with {images}")),
            PostState::Updated => reply.text.line(format!("Updated {url}, with {images}")),
            PostState::DryRun => reply.aside.line("The bundle verifies. Nothing was sent."),
        }
        // GitHub's runner would obey a line of evidence that looks like one of its commands.
        if variable("GITHUB_ACTIONS").is_none() {
            for line in posted.markdown.iter().flat_map(|markdown| markdown.lines()) {
                reply.text.line(line);
            }
        }
        for warning in &posted.warnings {
            reply.aside.line(format!("warning: {warning}"));
        }
        Ok(reply)
    }
}

/// The runner reads both streams, so JSON keeps stdout to itself.
fn print_annotation(command: &str, as_json: bool) {
    let _ = if as_json {
        writeln!(io::stderr(), "{command}")
    } else {
        writeln!(io::stdout(), "{command}")
    };
}
