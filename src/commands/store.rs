//! `store`.

use std::time::Duration;

use bytesize::ByteSize;
use exhibit_evidence::text::counted;
use exhibit_service::Result;
use exhibit_service::operations::{CheckStore, CollectGarbage, Forget, Reindex, StoreStatus};

use crate::context::Context;
use crate::output::Reply;
use crate::text::RED;

/// Look after the store
#[derive(clap::Subcommand)]
pub(crate) enum Store {
    /// Show how much of its budgets is used
    Status,
    /// Hash every object, and check that every record has what it holds
    Check,
    /// Delete the objects that no record holds
    Gc {
        /// Only say what would be deleted
        #[arg(long)]
        dry_run: bool,
    },
    /// Drop records by id or age. What a review still holds stays; `store gc` then frees the room
    #[command(after_help = "Example:\n  exhibit store forget --older-than 30d --dry-run")]
    Forget {
        /// Runs, publications, reviews or knowledge revisions
        #[arg(value_name = "ID", required_unless_present = "older_than")]
        ids: Vec<String>,
        /// All that the store received longer ago than this, such as `30d`
        #[arg(long, value_name = "T", value_parser = humantime::parse_duration)]
        older_than: Option<Duration>,
        /// Only say what would be dropped
        #[arg(long)]
        dry_run: bool,
    },
    /// Throw away the index of which record is of which project. The next list builds it again
    Reindex,
}

impl Store {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Status => status(context),
            Self::Check => check(context),
            Self::Gc { dry_run } => collect_garbage(context, CollectGarbage { dry_run }),
            Self::Forget {
                ids,
                older_than,
                dry_run,
            } => forget(
                context,
                Forget {
                    ids,
                    older_than,
                    dry_run,
                },
            ),
            Self::Reindex => reindex(context),
        }
    }
}

fn status(context: &Context) -> Result<Reply> {
    let usage = context.call(StoreStatus)?;
    let originals = &usage.budgets.originals;
    let cache = &usage.budgets.cache;
    let mut reply = Reply::of(&usage);
    reply.text.line(format!("store      {}", usage.path));
    reply.text.line(format!(
        "originals  {} of {}",
        ByteSize(originals.bytes),
        ByteSize(originals.limit_bytes)
    ));
    reply.text.line(format!(
        "cache      {} of {}, {} of {} copies",
        ByteSize(cache.bytes),
        ByteSize(cache.limit_bytes),
        cache.files,
        cache.limit_files
    ));
    Ok(reply)
}

fn check(context: &Context) -> Result<Reply> {
    let checked = context.call(CheckStore)?;
    let report = &checked.report;
    let mut reply = Reply::of(&checked);
    reply.text.line(format!(
        "Checked {} and {}",
        counted(report.records, "record"),
        counted(report.objects, "object")
    ));
    for problem in &report.problems {
        reply.text.item(RED, problem.code, &problem.message);
        for key in &problem.records {
            reply.text.item(RED, "", format!("held by {key}"));
        }
    }
    reply.denial = checked.denial();
    Ok(reply)
}

fn collect_garbage(context: &Context, request: CollectGarbage) -> Result<Reply> {
    let verb = if request.dry_run {
        "Would delete"
    } else {
        "Deleted"
    };
    let collected = context.call(request)?;
    let objects = counted(collected.objects, "object");
    let mut reply = Reply::of(&collected);
    reply
        .text
        .line(format!("{verb} {objects}, {}", ByteSize(collected.bytes)));
    Ok(reply)
}

fn forget(context: &Context, request: Forget) -> Result<Reply> {
    let verb = if request.dry_run {
        "Would forget"
    } else {
        "Forgot"
    };
    let outcome = context.call(request)?;
    let mut reply = Reply::of(&outcome);
    reply.text.line(format!(
        "{verb} {}",
        counted(outcome.forgotten.len(), "record")
    ));
    for key in &outcome.forgotten {
        reply.text.line(format!("  {key}"));
    }
    for kept in &outcome.kept {
        reply.text.line(format!(
            "Kept {}, which {} holds",
            kept.record, kept.held_by
        ));
    }
    Ok(reply)
}

fn reindex(context: &Context) -> Result<Reply> {
    let mut reply = Reply::of(&context.call(Reindex)?);
    reply
        .text
        .line("Dropped the index of projects; the next list builds it again");
    Ok(reply)
}
