//! `store`.

use std::time::Duration;

use bytesize::ByteSize;
use exhibit_cas::Timestamp;
use exhibit_evidence::text::counted;
use serde_json::json;

use super::context::Context;
use super::output::{RED, Reply, Text};
use crate::failure::{Failure, Result};

/// Look after the store
#[derive(clap::Subcommand)]
pub(super) enum Store {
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
}

impl Store {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let workspace = context.workspace()?;
        let (store, mut text) = (workspace.store(), Text::default());
        let json = match self {
            Self::Status => {
                let usage = store.usage()?;
                let cache = usage.cache;
                text.line(format!("store      {}", store.path().display()));
                text.line(format!(
                    "originals  {} of {}",
                    ByteSize(usage.bytes),
                    ByteSize(usage.limit_bytes)
                ));
                text.line(format!(
                    "cache      {} of {}, {} of {} copies",
                    ByteSize(cache.bytes),
                    ByteSize(cache.limit_bytes),
                    cache.files,
                    cache.limit_files
                ));
                crate::views::merged(
                    json!({"path": store.path().to_string_lossy()}),
                    crate::views::budgets(&usage),
                )
            }
            Self::Check => {
                let report = store.check()?;
                text.line(format!(
                    "Checked {} and {}",
                    counted(report.records, "record"),
                    counted(report.objects, "object")
                ));
                for problem in &report.problems {
                    text.item(RED, problem.code, &problem.message);
                    problem
                        .records
                        .iter()
                        .for_each(|key| text.item(RED, "", format!("held by {key}")));
                }
                let denial = (!report.problems.is_empty()).then(|| {
                    Failure::new(
                        "damage_found",
                        format!(
                            "the store has {}",
                            counted(report.problems.len(), "problem")
                        ),
                    )
                });
                return Ok(Reply {
                    denial,
                    ..Reply::new(json!(report), text)
                });
            }
            Self::Gc { dry_run } => {
                let collector = store.collector()?;
                let garbage = collector.garbage()?;
                let (objects, bytes) = (garbage.objects(), garbage.bytes());
                if !dry_run {
                    garbage.delete()?;
                }
                text.line(format!(
                    "{} {}, {}",
                    if dry_run { "Would delete" } else { "Deleted" },
                    counted(objects, "object"),
                    ByteSize(bytes)
                ));
                json!({"dryRun": dry_run, "objects": objects, "bytes": bytes})
            }
            Self::Forget {
                ids,
                older_than,
                dry_run,
            } => {
                let plan = workspace.forget(&ids, older_than.map(Timestamp::ago), dry_run)?;
                text.line(format!(
                    "{} {}",
                    if dry_run { "Would forget" } else { "Forgot" },
                    counted(plan.dropped.len(), "record")
                ));
                plan.dropped
                    .iter()
                    .for_each(|key| text.line(format!("  {key}")));
                plan.kept.iter().for_each(|(key, holder)| {
                    text.line(format!("Kept {key}, which {holder} holds"))
                });
                let kept: Vec<_> = plan
                    .kept
                    .iter()
                    .map(|(key, holder)| json!({"record": key, "heldBy": holder}))
                    .collect();
                json!({"dryRun": dry_run, "forgotten": plan.dropped, "kept": kept})
            }
        };
        Ok(Reply::new(json, text))
    }
}
