//! `store`.

use std::collections::BTreeSet;
use std::time::Duration;

use bytesize::ByteSize;
use exhibit_capture::RecordKind;
use exhibit_cas::{Id, RecordKey};
use exhibit_evidence::text::counted;
use exhibit_service::Result;
use exhibit_service::operations::{CheckStore, CollectGarbage, Forget, Reindex, StoreStatus};

use crate::context::Context;
use crate::output::Reply;
use crate::text::RED;

/// Look after the store
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  exhibit store status")]
pub(crate) enum Store {
    /// Show how much of its budgets is used
    #[command(after_help = "Example:\n  exhibit store status")]
    Status,
    /// Hash every object, and check that every record has what it holds
    #[command(after_help = "Example:\n  exhibit store check")]
    Check,
    /// Delete the objects that no record holds
    #[command(after_help = "Example:\n  exhibit store gc --dry-run")]
    Gc {
        /// Only say what would be deleted
        #[arg(long)]
        dry_run: bool,
    },
    /// Drop runs and reviews, by id or age. What a review still holds stays; `store gc` then frees the room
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
    /// Throw away the indexes of projects, history and inputs. Each is built again when it is next needed
    #[command(after_help = "Example:\n  exhibit store reindex")]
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
    let is_dry_run = request.dry_run;
    let verb = if is_dry_run { "Would forget" } else { "Forgot" };
    let outcome = context.call(request)?;
    let mut reply = Reply::of(&outcome);
    let forgotten: BTreeSet<&RecordKey> = outcome.forgotten.iter().collect();
    let mut names = Vec::new();
    for key in &forgotten {
        let is_part_of_a_run = RecordKind::of(key) == Some(RecordKind::Publication)
            && forgotten.contains(&RecordKind::Run.key(&key.id));
        if !is_part_of_a_run {
            names.extend(as_users_know_it(key));
        }
    }
    if names.is_empty() {
        reply.text.line(format!("{verb} no run or review"));
    }
    for name in names {
        reply.text.line(format!("{verb} {name}"));
    }

    for kept in &outcome.kept {
        let name = as_users_know_it(&kept.record).unwrap_or(kept.record.to_string());
        let holder = as_users_know_it(&kept.held_by).unwrap_or(kept.held_by.to_string());
        reply.text.line(format!(
            "The {name} stays with its files, since {holder} needs it"
        ));
    }
    if !outcome.kept.is_empty() {
        reply.text.line(
            "To remove what stays, name both it and what needs it in one `exhibit store forget`",
        );
    }
    if !is_dry_run && !forgotten.is_empty() {
        reply.text.line("Free the room with `exhibit store gc`");
    }
    Ok(reply)
}

/// What a record is to a person. Most kinds are only bookkeeping, and have no such name.
fn as_users_know_it(key: &RecordKey) -> Option<String> {
    let noun = match RecordKind::of(key)? {
        RecordKind::Run => "run",
        RecordKind::Publication => "published run",
        RecordKind::Review => "review",
        RecordKind::Knowledge => "knowledge revision",
        _ => return None,
    };
    let id: Id = key.id.parse().ok()?;
    Some(format!("{noun} {}", id.short()))
}

fn reindex(context: &Context) -> Result<Reply> {
    let mut reply = Reply::of(&context.call(Reindex)?);
    reply
        .text
        .line("Dropped the indexes; each is built again when it is next needed");
    Ok(reply)
}
