//! `approve`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use exhibit_evidence::text::counted;
use exhibit_review::approval::Ruling;
use exhibit_service::{Result, operations};

use super::walk;
use crate::context::Context;
use crate::output::Reply;
use crate::text::{GREEN, RED};

/// Accept or reject findings. A decision holds for as long as their content stays the same
#[derive(clap::Args)]
#[command(
    after_help = "Without keys it takes the findings that await a decision: one at a time in a terminal, and otherwise all.

Examples:
  exhibit approve 7b41d0c3
  exhibit approve 7b41d0c3 3f9a1c0e7d52b846 --reject --comment 'The price is cut off'
  exhibit approve downloaded-review/ --key me.key --output exhibit.approved.jsonl"
)]
pub(crate) struct Approve {
    /// A review's id, or its bundle
    review: String,
    /// The keys of findings
    #[arg(value_name = "KEY")]
    keys: Vec<String>,
    /// Take those that already have a decision too
    #[arg(long, conflicts_with = "keys")]
    all: bool,
    /// Reject them. That stands until a later approval ends it
    #[arg(long, requires = "comment")]
    reject: bool,
    /// Why
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    comment: Option<String>,
    /// Sign with this private key
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Add the decisions to this file too. At the Git root, `exhibit.approved.jsonl` is read by every review
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Decide nothing, and take the lines out of that file which this review has no use for
    #[arg(long, requires = "output", conflicts_with_all = ["keys", "all", "reject", "comment", "key"])]
    prune: bool,
}

impl Approve {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let is_attended = io::stdin().is_terminal() && io::stderr().is_terminal() && !context.json;
        let walks = is_attended && self.keys.is_empty() && !self.reject && !self.prune;
        let request = operations::Approve {
            review: self.review,
            keys: self.keys,
            all: self.all,
            ruling: if self.reject {
                Ruling::Rejected
            } else {
                Ruling::Approved
            },
            comment: self.comment,
            key: self.key,
            output: self.output,
            prune: self.prune,
        };
        let approved = if walks {
            walk::through(context, &request)?
        } else {
            context.call(request)?
        };

        let mut reply = Reply::of(&approved);
        for decision in &approved.approvals {
            let style = if decision.decision == Ruling::Approved {
                GREEN
            } else {
                RED
            };
            reply.text.item(
                style,
                decision.decision,
                format!("{} ({})", decision.name, decision.key),
            );
        }
        if self.prune {
            reply
                .text
                .line(format!("Took out {}", counted(approved.pruned, "line")));
        } else if approved.approvals.is_empty()
            && approved.awaiting == 0
            && approved.passed_over > 0
        {
            reply.text.line(
                "Each finding has a decision already. To decide again, or to sign, add `--all`",
            );
        } else {
            let recorded = counted(approved.approvals.len(), "decision");
            reply.text.line(format!(
                "Recorded {recorded}; {} awaiting one",
                counted(approved.awaiting, "finding")
            ));
        }
        Ok(reply)
    }
}
