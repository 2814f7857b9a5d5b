//! `runs`, `reviews` and `ls`.

use bytesize::ByteSize;
use exhibit_capture::{Original, RunSummary, Shard, Status};
use exhibit_evidence::text::counted;
use exhibit_review::ReviewSummary;
use exhibit_service::Result;
use exhibit_service::operations::{ListOriginals, ListReviews, ListRuns};

use super::options::{Paging, end_list};
use crate::context::Context;
use crate::output::Reply;
use crate::summary::commit_label;

pub(super) fn short_commit(commit: Option<&str>) -> String {
    commit.unwrap_or("-").chars().take(10).collect()
}

/// List runs, newest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit runs --failed --check e2e --commit HEAD")]
pub(crate) struct Runs {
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
        let list = context.call(ListRuns {
            failed: self.failed,
            status: self.status,
            check: self.check,
            commit: self.commit,
            published: self.published,
            paging: self.paging.or_limit(50),
            ..ListRuns::default()
        })?;
        let mut reply = Reply::of(&list);
        reply.text.table(list.runs.iter().map(run_row));
        end_list(&mut reply, "runs", list.runs.len(), list.next_offset);
        Ok(reply)
    }
}

fn run_row(run: &RunSummary) -> [String; 6] {
    let mut counts = run.counts.to_string();
    if run.rerun_of.is_some() {
        counts.push_str(", to confirm");
    }
    if run.gap_count > 0 {
        counts.push_str(&format!(", {}", counted(run.gap_count, "gap")));
    }
    [
        run.run_id.short(),
        run.started_at.to_string(),
        Shard::key(&run.check, run.shard),
        commit_label(&short_commit(run.commit.as_deref()), run.dirty),
        run.status.to_string(),
        counts,
    ]
}

/// List reviews, newest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit reviews --limit 5")]
pub(crate) struct Reviews {
    #[command(flatten)]
    paging: Paging,
}

impl Reviews {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let list = context.call(ListReviews {
            paging: self.paging.or_limit(50),
        })?;
        let mut reply = Reply::of(&list);
        reply.text.table(list.reviews.iter().map(review_row));
        end_list(&mut reply, "reviews", list.reviews.len(), list.next_offset);
        Ok(reply)
    }
}

fn review_row(review: &ReviewSummary) -> [String; 4] {
    let base = short_commit(review.base_commit.as_deref());
    let head = short_commit(review.head_commit.as_deref());
    [
        review.id.short(),
        review.created_at.to_string(),
        format!("{base} → {head}"),
        review.title.clone(),
    ]
}

/// List a run's originals
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit ls 1f0c9a2e --all")]
pub(crate) struct Ls {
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
        let default_limit = if self.all { usize::MAX } else { 200 };
        let list = context.call(ListOriginals {
            run: self.run,
            paging: self.paging.or_limit(default_limit),
        })?;
        let mut reply = Reply::of(&list);
        reply.text.table(list.originals.iter().map(original_row));
        end_list(
            &mut reply,
            "originals",
            list.originals.len(),
            list.next_offset,
        );
        for item in &list.withheld {
            reply.aside.line(format!("withheld: {}", item.path));
        }
        Ok(reply)
    }
}

fn original_row(original: &Original) -> [String; 4] {
    [
        original.blob_id.clone(),
        original.role.to_string(),
        ByteSize(original.bytes).to_string(),
        original.path.clone(),
    ]
}
