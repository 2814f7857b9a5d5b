//! A plan, as it is shown and as it is stored once it is applied.

use exhibit_cas::{Digest, Id, Store};
use exhibit_evidence::{NameError, unknown_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::{RecordKind, Result};

/// What applying would do now.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Plan {
    /// Changes whenever any check's inputs or decision does.
    pub fingerprint: Digest,
    /// The checks, each after those that it needs.
    pub checks: Vec<PlannedCheck>,
}

impl Plan {
    /// The kind of the record that a taint leaves.
    pub const TAINT_KIND: &str = RecordKind::Taint.into_str();
}

/// What is to be done about one check.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlannedCheck {
    /// Its name.
    pub check: String,
    /// What is to be done.
    pub decision: Decision,
    /// Why.
    pub reason: String,
    /// The digest of its declaration, its inputs and what it needs.
    pub fingerprint: Digest,
    /// The run that is reused or, once the plan is applied, the one that was made.
    pub run_id: Option<Id>,
}

/// What is to be done about a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Decision {
    /// It has no evidence that can be reused.
    Run,
    /// Complete, passing evidence exists.
    Reuse,
    /// It cannot run.
    Blocked,
}

/// A plan that was taken on, with the id of each check's run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Application {
    /// The request's id.
    pub request_id: Id,
    /// The plan.
    #[serde(flatten)]
    pub plan: Plan,
}

impl Application {
    /// The kind of its record.
    pub const KIND: &str = RecordKind::Apply.into_str();

    /// Reads what the request `id` took on.
    pub fn load(store: &Store, id: Id) -> Result<Self> {
        let record = store.record(&RecordKind::Apply.key(id))?;
        Ok(record.parse_manifest(store)?)
    }
}
