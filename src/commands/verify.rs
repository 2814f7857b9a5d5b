//! `verify`.

use std::path::PathBuf;

use exhibit_cas::Digest;
use exhibit_export::{Recomputed, Signature, Verification};
use exhibit_review::Gate;
use exhibit_service::{Result, operations};

use super::options::Trusting;
use crate::context::Context;
use crate::output::Reply;
use crate::text::{BOLD, DIM, RED, Text};

/// Check a bundle or a pack, with no store and no network
#[derive(clap::Args)]
#[command(after_help = "Examples:
  exhibit verify review/
  exhibit verify review/ --key ci.key.pub --expect-head $SHA --fail-on new-failures")]
pub(crate) struct Verify {
    /// A bundle's directory, or a pack
    path: PathBuf,
    /// The public key that must have signed it
    #[arg(long, value_name = "PUB")]
    key: Option<PathBuf>,
    /// The commit that its head must be, with no uncommitted changes
    #[arg(long, value_name = "SHA")]
    expect_head: Option<String>,
    /// The hash that its selection must have
    #[arg(long, value_name = "HASH")]
    expect_selection: Option<Digest>,
    /// Fail if any evidence is missing
    #[arg(long)]
    require_ready: bool,
    /// A check that the head must have complete evidence of. Repeatable
    #[arg(long, value_name = "NAME")]
    require_check: Vec<String>,
    /// Fail unless its findings are of this method, or of a newer one
    #[arg(long, value_name = "N")]
    require_method: Option<u64>,
    /// Fail on `unapproved`, `new-failures`, `failures`, `lost-tests`, `rewritten-tests`, `regressions`, `new-lints`, `changes` or `gaps`. Repeatable
    #[arg(long, value_name = "G")]
    fail_on: Vec<Gate>,
    #[command(flatten)]
    trusting: Trusting,
}

impl Verify {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let verified = context.call(operations::Verify {
            path: self.path.clone(),
            key: self.key,
            expect_head: self.expect_head,
            expect_selection: self.expect_selection,
            require_ready: self.require_ready,
            require_checks: self.require_check,
            require_method: self.require_method,
            fail_on: self.fail_on,
            approvers: self.trusting.approvers,
        })?;
        let found = &verified.verification;
        let verdict = if found.ok {
            "Verified"
        } else {
            "Not verified:"
        };
        let mut reply = Reply::of(&verified);
        reply
            .text
            .styled(BOLD, format!("{verdict} {}", self.path.display()));
        describe(&mut reply.text, found);
        reply.denial = verified.denial();
        Ok(reply)
    }
}

fn describe(text: &mut Text, found: &Verification) {
    for problem in &found.problems {
        text.item(RED, "problem", &problem.message);
    }
    if let Some(headline) = &found.headline {
        text.item(DIM, "review", headline);
    }
    if let Some(hash) = &found.selection_hash {
        text.item(
            DIM,
            "selection",
            format!("{hash}, the hash that pins what was compared"),
        );
    }
    if let Some(method) = found.method {
        text.item(
            DIM,
            "method",
            format!("{method}, the edition of the rules that made the findings"),
        );
    }

    let signature = match found.signature {
        Signature::Verified => "verified with the given key",
        Signature::Unchecked => "present, and the signer was not checked; pass `--key` for that",
        Signature::Absent => "absent, so the signer was not checked",
        _ => "invalid",
    };
    text.item(DIM, "signature", signature);

    let recomputed = match found.recomputed {
        Recomputed::All => "every finding, from the original files",
        Recomputed::Manifests => {
            "the findings, from each run's list of results and hashes; the original files are not included"
        }
        _ => "nothing",
    };
    text.item(DIM, "recomputed", recomputed);
    for claim in &found.taken_on_trust {
        text.item(DIM, "on trust", claim);
    }
}
