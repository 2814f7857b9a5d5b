//! Options that several commands take.

use std::path::PathBuf;

use exhibit_service::operations::{BundleOptions, CheckChoice};

use crate::output::Reply;

#[derive(clap::Args)]
pub(super) struct Applying {
    /// Only this check, and those that it needs. Repeatable
    #[arg(long, value_name = "NAME")]
    check: Vec<String>,
    /// How many checks run side by side
    #[arg(long, short, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    jobs: u16,
}

impl From<Applying> for CheckChoice {
    fn from(options: Applying) -> Self {
        Self {
            checks: options.check,
            jobs: options.jobs.into(),
        }
    }
}

#[derive(clap::Args)]
pub(super) struct Exporting {
    /// Add a pack of the originals, so that `verify` can compute every finding again
    #[arg(long)]
    originals: bool,
    /// Sign the receipt with this private key [default: the PEM text in $EXHIBIT_SIGNING_KEY]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Where the bundle will be served from, which makes the comment's image links absolute
    #[arg(long, value_name = "URL")]
    media_url: Option<String>,
    /// Put the images into `report.html` itself, up to 30 MB of them, for a CI system that shows one file
    #[arg(long)]
    single_file: bool,
    /// Compress the manifests, which are most of a large suite's bundle
    #[arg(long)]
    compact: bool,
    /// The most characters that the comment may have [default: 65536]
    #[arg(long, value_name = "N")]
    max_comment_chars: Option<usize>,
}

impl From<Exporting> for BundleOptions {
    fn from(options: Exporting) -> Self {
        Self {
            originals: options.originals,
            key: options.key,
            single_file: options.single_file,
            compact: options.compact,
            media_url: options.media_url,
            max_comment_chars: options.max_comment_chars,
        }
    }
}

#[derive(clap::Args)]
pub(super) struct Trusting {
    /// Count only the decisions that one of the PEM public keys in this file signed
    #[arg(long, value_name = "FILE")]
    pub approvers: Option<PathBuf>,
}
#[derive(clap::Args)]
pub(super) struct Secrets {
    /// Replace this variable's value before anything is stored. Repeatable
    #[arg(long, value_name = "VAR")]
    redact_env: Vec<String>,
    /// Leave out the files and attachments whose names match. Repeatable
    #[arg(long, value_name = "GLOB")]
    withhold: Vec<String>,
}

impl From<Secrets> for exhibit_service::Secrets {
    fn from(options: Secrets) -> Self {
        Self {
            redact_env: options.redact_env,
            withhold: options.withhold,
        }
    }
}

/// Which page of a list to give.
#[derive(clap::Args)]
pub(crate) struct Paging {
    /// How many to list
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// How many to pass over
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: u32,
}

impl Paging {
    pub(super) fn or_limit(&self, default: usize) -> exhibit_service::Paging {
        exhibit_service::Paging {
            offset: self.offset as usize,
            limit: self.limit.map_or(default, |limit| limit as usize),
        }
    }
}

/// Says how a list of `things` goes on after a page of `count`, or that it is empty.
pub(super) fn end_list(reply: &mut Reply, things: &str, count: usize, next_offset: Option<usize>) {
    if let Some(next) = next_offset {
        reply.aside.line(format!(
            "there are more {things}; go on with `--offset {next}`"
        ));
    } else if count == 0 {
        reply.aside.line(format!("no {things}"));
    }
}
