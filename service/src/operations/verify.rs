//! Checking a bundle or a pack, with no store and no network.

use std::path::PathBuf;

use exhibit_cas::{Digest, ErrorCode};
use exhibit_evidence::text::counted;
use exhibit_export::{Expectations, PublicKey, Verification};
use exhibit_review::Gate;
use schemars::JsonSchema;
use serde::Serialize;

use super::approve::read_approvers;
use crate::paths::read_document;
use crate::{Access, Call, Failure, Operation, Result};

/// Checks a bundle or a pack, and holds it to what is expected of it.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct Verify {
    pub path: PathBuf,
    /// The file with the public key that must have signed it.
    pub key: Option<PathBuf>,
    pub expect_head: Option<String>,
    pub expect_selection: Option<Digest>,
    pub require_ready: bool,
    pub require_checks: Vec<String>,
    /// The oldest method that its findings may be of.
    pub require_method: Option<u64>,
    pub fail_on: Vec<Gate>,
    /// The file with the public keys whose decisions count.
    pub approvers: Option<PathBuf>,
}

#[derive(Serialize, JsonSchema)]
pub struct Verified {
    #[serde(flatten)]
    pub verification: Verification,
}

impl Verified {
    /// Why the answer is no, if there is a problem.
    pub fn denial(&self) -> Option<Failure> {
        let problems = &self.verification.problems;
        if problems.is_empty() {
            return None;
        }
        let code = if problems.iter().all(|problem| problem.is_about_findings()) {
            ErrorCode::GateClosed
        } else {
            ErrorCode::VerificationFailed
        };
        let message = format!("verification found {}", counted(problems.len(), "problem"));
        Some(Failure::new(code, message))
    }
}

impl Operation for Verify {
    const NAME: &str = "verify";
    const ACCESS: Access = Access::Person;
    type Reply = Verified;

    fn perform(self, _: &Call) -> Result<Verified> {
        let mut expected = Expectations::default();
        if let Some(path) = &self.key {
            expected.key = Some(PublicKey::from_pem(&read_document(path)?)?);
        }
        expected.head = self.expect_head;
        expected.selection = self.expect_selection;
        expected.ready = self.require_ready;
        expected.checks = self.require_checks;
        expected.method = self.require_method;
        expected.gates = self.fail_on;
        expected.approvers = read_approvers(self.approvers.as_deref())?;
        Ok(Verified {
            verification: exhibit_export::verify(&self.path, &expected)?,
        })
    }
}
