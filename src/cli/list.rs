//! `runs`, `reviews` and `ls`.

use exhibit_capture::{RunFilter, Shard, Status};
use exhibit_review::Subject;
use serde_json::{Value, json};

use super::context::Context;
use super::output::{Reply, Text};
use crate::failure::Result;
use crate::views::{self, merged};

/// Which page of a list to give.
#[derive(clap::Args)]
pub(super) struct Paging {
    /// How many to list
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// How many to pass over
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: u32,
}

impl Paging {
    pub(super) fn offset(&self) -> usize {
        self.offset as usize
    }

    pub(super) fn limit(&self, default: usize) -> usize {
        self.limit.map_or(default, |limit| limit as usize)
    }

    /// Replies with a page of `items`, which has one more than `limit` if the list goes on.
    pub(super) fn reply<T: serde::Serialize, const N: usize>(
        &self,
        name: &str,
        mut items: Vec<T>,
        limit: usize,
        row: impl Fn(&T) -> [String; N],
    ) -> Reply {
        let next = (items.len() > limit).then(|| self.offset() + limit);
        items.truncate(limit);
        let mut reply = Reply::new(json!({name: items, "nextOffset": next}), Text::default());
        reply.text.table(items.iter().map(row));
        match next {
            Some(next) => reply.aside.line(format!(
                "there are more {name}; go on with `--offset {next}`"
            )),
            None if items.is_empty() => reply.aside.line(format!("no {name}")),
            None => {}
        }
        reply
    }
}

pub(super) fn short_commit(commit: Option<&str>) -> String {
    commit.map_or("-".into(), |commit| commit.chars().take(10).collect())
}

/// List runs, newest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit runs --failed --check e2e --commit HEAD")]
pub(super) struct Runs {
    /// Only those that failed or timed out
    #[arg(long)]
    failed: bool,
    /// Only those with this status
    #[arg(long, value_name = "S")]
    status: Option<Status>,
    /// Only those of this check
    #[arg(long, value_name = "NAME")]
    check: Option<String>,
    /// Only those of this Git revision
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
    /// List publications instead, with those that were pulled or unpacked
    #[arg(long)]
    published: bool,
    #[command(flatten)]
    paging: Paging,
}

impl Runs {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let (workspace, limit, mut filter) = (
            context.workspace()?,
            self.paging.limit(50),
            RunFilter::default(),
        );
        (filter.failed, filter.status, filter.check) = (self.failed, self.status, self.check);
        let runs = views::runs(
            &workspace,
            filter,
            self.commit.as_deref(),
            self.published,
            (self.paging.offset(), limit + 1),
        )?;
        Ok(self.paging.reply("runs", runs, limit, |run| {
            let commit =
                short_commit(run.commit.as_deref()) + if run.dirty { " (dirty)" } else { "" };
            let gaps = if run.gap_count > 0 {
                format!(
                    ", {}",
                    exhibit_evidence::text::counted(run.gap_count, "gap")
                )
            } else {
                String::new()
            };
            [
                run.run_id.short(),
                run.started_at.to_string(),
                Shard::key(&run.check, run.shard),
                commit,
                run.status.to_string(),
                format!("{}{gaps}", run.counts),
            ]
        }))
    }
}

/// List reviews, newest first
#[derive(clap::Args)]
pub(super) struct Reviews {
    #[command(flatten)]
    paging: Paging,
}

impl Reviews {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let limit = self.paging.limit(50);
        Ok(self.paging.reply(
            "reviews",
            context
                .workspace()?
                .reviews(self.paging.offset(), limit + 1)?,
            limit,
            |review| {
                let commits = format!(
                    "{} → {}",
                    short_commit(review.base_commit.as_deref()),
                    short_commit(review.head_commit.as_deref())
                );
                [
                    review.id.short(),
                    review.created_at.to_string(),
                    commits,
                    review.title.clone(),
                ]
            },
        ))
    }
}

/// List a run's originals
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit ls 1f0c9a2e --all")]
pub(super) struct Ls {
    /// A run or a publication
    run: String,
    /// List every one, and not the first 200
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    #[command(flatten)]
    paging: Paging,
}

impl Ls {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let workspace = context.workspace()?;
        let found = workspace.resolve(&self.run, &[Subject::Run])?;
        let publication = workspace.publication(found.id)?;
        let (run, limit) = (
            publication.manifest(),
            if self.all {
                u32::MAX as usize - 1
            } else {
                self.paging.limit(200)
            },
        );
        let originals = run
            .originals
            .iter()
            .skip(self.paging.offset())
            .take(limit + 1)
            .collect();
        let mut reply = self
            .paging
            .reply("originals", originals, limit, |original| {
                [
                    original.blob_id.clone(),
                    original.role.to_string(),
                    bytesize::ByteSize(original.bytes).to_string(),
                    original.path.clone(),
                ]
            });
        run.privacy
            .withheld
            .iter()
            .for_each(|item| reply.aside.line(format!("withheld: {}", item.path)));
        let more: Value = json!({"runId": found.id, "total": run.originals.len(), "withheld": run.privacy.withheld});
        Ok(Reply {
            json: reply
                .json
                .take()
                .map(|json| views::resolved(merged(json, more), &found)),
            ..reply
        })
    }
}
