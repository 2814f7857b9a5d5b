//! `verify`.

use std::path::PathBuf;

use exhibit_cas::Digest;
use exhibit_evidence::text::counted;
use exhibit_export::{Expectations, PublicKey, Recomputed, Signature};
use exhibit_review::Gate;
use serde_json::json;

use super::compare::read_document;
use super::output::{BOLD, DIM, RED, Reply, Text};
use crate::failure::{Failure, Result};

/// Check a bundle or a pack, with no store and no network
#[derive(clap::Args)]
#[command(after_help = "Examples:
  exhibit verify review/
  exhibit verify review/ --key ci.key.pub --expect-head $SHA --fail-on new-failures")]
pub(super) struct Verify {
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
    /// Fail on `new-failures`, `failures`, `changes` or `gaps`. Repeatable
    #[arg(long, value_name = "G")]
    fail_on: Vec<Gate>,
}

impl Verify {
    pub(super) fn run(self) -> Result<Reply> {
        let mut expected = Expectations::default();
        expected.key = self
            .key
            .as_deref()
            .map(read_document)
            .transpose()?
            .map(|pem| PublicKey::from_pem(&pem))
            .transpose()?;
        (expected.head, expected.selection, expected.ready) =
            (self.expect_head, self.expect_selection, self.require_ready);
        (expected.checks, expected.gates) = (self.require_check, self.fail_on);
        let found = exhibit_export::verify(&self.path, &expected)?;

        let mut text = Text::default();
        text.styled(
            BOLD,
            format!(
                "{} {}",
                if found.ok {
                    "Verified"
                } else {
                    "Not verified:"
                },
                self.path.display()
            ),
        );
        found
            .problems
            .iter()
            .for_each(|problem| text.item(RED, "problem", &problem.message));
        found
            .headline
            .iter()
            .for_each(|headline| text.item(DIM, "review", headline));
        found
            .selection_hash
            .iter()
            .for_each(|hash| text.item(DIM, "selection", hash));
        text.item(
            DIM,
            "signature",
            match found.signature {
                Signature::Verified => "verified with the given key",
                Signature::Unchecked => {
                    "present, and the signer was not checked; pass `--key` for that"
                }
                Signature::Absent => "absent, so the signer was not checked",
                _ => "invalid",
            },
        );
        text.item(
            DIM,
            "recomputed",
            match found.recomputed {
                Recomputed::All => "all, from the originals",
                Recomputed::Manifests => {
                    "from the manifests; pixel and text details were checked by hash alone"
                }
                _ => "nothing",
            },
        );
        let is_sound = found
            .problems
            .iter()
            .all(|problem| ["gate_closed", "not_ready", "missing_check"].contains(&problem.code));
        let code = if is_sound {
            "gate_closed"
        } else {
            "verification_failed"
        };
        let denial = (!found.ok).then(|| {
            Failure::new(
                code,
                format!(
                    "verification found {}",
                    counted(found.problems.len(), "problem")
                ),
            )
        });
        Ok(Reply {
            denial,
            ..Reply::new(json!(found), text)
        })
    }
}
