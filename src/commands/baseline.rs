//! `baseline`.

use std::path::PathBuf;

use exhibit_capture::Mask;
use exhibit_evidence::text::counted;
use exhibit_review::baseline::{BaselineVersion, Checkpoint, CheckpointStatus};
use exhibit_service::Result;
use exhibit_service::operations::{BaselineMove, CheckBaseline, ListBaselines, MoveBaseline};

use super::options::end_list;
use crate::context::Context;
use crate::output::Reply;
use crate::text::{BOLD, Text, YELLOW};

/// Hold runs against approved files, where there is no base to compare with
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  exhibit baseline approve 5e0a91c4")]
pub(crate) enum Baseline {
    /// Hold each file and attachment of a run against its check's baseline. Exit 1 unless all match
    #[command(after_help = "Example:\n  exhibit baseline check 5e0a91c4")]
    Check {
        /// The run
        run: String,
        /// Overlook a rectangle of the images whose names match. Repeatable
        #[arg(long, value_name = "GLOB:X,Y,W,H")]
        mask: Vec<Mask>,
        /// Compare images as the eye would, from 0 (strict) to 1 [default: as `exhibit.toml` says]
        #[arg(long, value_name = "T")]
        threshold: Option<f64>,
        /// Fail unless one of the PEM public keys in this file signed the baseline
        #[arg(long, value_name = "FILE")]
        approvers: Option<PathBuf>,
    },
    /// Take a run's new and changed checkpoints into the baseline
    #[command(after_help = "Example:\n  exhibit baseline approve 5e0a91c4")]
    Approve {
        /// The run
        run: String,
        /// Only these checkpoints. A missing one is retired
        #[arg(value_name = "KEY")]
        keys: Vec<String>,
        /// Retire the missing ones too
        #[arg(long, conflicts_with = "keys")]
        all: bool,
        #[command(flatten)]
        signing: Signing,
    },
    /// List the versions of the project's baselines
    #[command(after_help = "Example:\n  exhibit baseline log e2e")]
    Log {
        /// Only this check's
        check: Option<String>,
    },
    /// Make an earlier version's files current again
    #[command(after_help = "Example:\n  exhibit baseline restore e2e 3")]
    Restore {
        /// The check
        check: String,
        /// The version
        version: u64,
        #[command(flatten)]
        signing: Signing,
    },
    /// Take checkpoints out of a baseline. Its earlier versions keep them
    #[command(after_help = "Example:\n  exhibit baseline retire e2e")]
    Retire {
        /// The check
        check: String,
        /// Only these checkpoints [default: all]
        #[arg(value_name = "KEY")]
        keys: Vec<String>,
        #[command(flatten)]
        signing: Signing,
    },
}

#[derive(clap::Args)]
pub(crate) struct Signing {
    /// Sign the new version with this private key
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
}

impl Baseline {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Check {
                run,
                mask,
                threshold,
                approvers,
            } => check(
                context,
                CheckBaseline {
                    run,
                    masks: mask,
                    threshold,
                    approvers,
                },
            ),
            Self::Approve {
                run,
                keys,
                all,
                signing,
            } => advance(context, BaselineMove::Approve { run, keys, all }, signing),
            Self::Restore {
                check,
                version,
                signing,
            } => advance(context, BaselineMove::Restore { check, version }, signing),
            Self::Retire {
                check,
                keys,
                signing,
            } => advance(context, BaselineMove::Retire { check, keys }, signing),
            Self::Log { check } => log(context, check),
        }
    }
}

fn check(context: &Context, request: CheckBaseline) -> Result<Reply> {
    let checked = context.call(request)?;
    let result = &checked.result;
    let mut reply = Reply::of(&checked);
    let against = match result.baseline_version {
        Some(version) => format!("version {version} of its baseline"),
        None => "a baseline, since there is none yet".into(),
    };
    let matched = result.count(CheckpointStatus::Matched);
    let all = counted(result.checkpoints.len(), "checkpoint");
    reply
        .text
        .styled(BOLD, format!("{matched} of {all} match {against}"));

    let unmatched = &result.checkpoints[..result.checkpoints.len() - matched];
    list(&mut reply.text, unmatched);
    if !unmatched.is_empty() {
        if let Some(review) = result.review_id {
            reply.text.line(format!(
                "To see them: exhibit export {} DIR",
                review.short()
            ));
        }
        let flag = if result.count(CheckpointStatus::Missing) > 0 {
            " --all"
        } else {
            ""
        };
        reply.text.line(format!(
            "To accept them: exhibit baseline approve {}{flag}",
            result.run_id.short()
        ));
    }
    reply.denial = checked.denial();
    Ok(reply)
}

fn list(text: &mut Text, checkpoints: &[Checkpoint]) {
    for checkpoint in checkpoints {
        let mut line = checkpoint.name.clone();
        if let Some(case) = &checkpoint.case {
            line = format!("{line} in {case}");
        }
        if let Some(project) = &checkpoint.project {
            line = format!("{line} [{project}]");
        }
        if let Some(summary) = &checkpoint.summary {
            line = format!("{line}: {summary}");
        }
        text.item(
            YELLOW,
            checkpoint.status,
            format!("{line} ({})", checkpoint.key),
        );
    }
}

fn advance(context: &Context, to: BaselineMove, signing: Signing) -> Result<Reply> {
    let moved = context.call(MoveBaseline {
        to,
        key: signing.key,
    })?;
    let mut reply = Reply::of(&moved);
    list(&mut reply.text, &moved.checkpoints);
    match &moved.baseline {
        Some(BaselineVersion {
            check,
            version,
            checkpoints,
            ..
        }) => {
            let checkpoints = counted(*checkpoints, "checkpoint");
            reply.text.line(format!(
                "The baseline of {check} is at version {version}, with {checkpoints}"
            ));
        }
        None => reply
            .text
            .line("The run has no file or attachment to approve"),
    }
    Ok(reply)
}

fn log(context: &Context, check: Option<String>) -> Result<Reply> {
    let log = context.call(ListBaselines { check })?;
    let mut reply = Reply::of(&log);
    reply.text.table(log.versions.iter().map(|about| {
        [
            about.check.clone(),
            about.version.to_string(),
            about.created_at.to_string(),
            about.by.clone(),
            about.reason.clone(),
        ]
    }));
    end_list(&mut reply, "baselines", log.versions.len(), None);
    Ok(reply)
}
