//! Keeps how each write ended, so that a retry under its id ends the same way, and a refusal stays on record.

use std::time::Duration;

use exhibit_capture::RecordKind;
use exhibit_cas::{Draft, ErrorCode, canonical};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::KnowledgeBase;
use crate::{Error, Result};

const SUBJECT_LABEL: &str = "subject";
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_ID_BYTES: usize = 200;

/// Why a write was refused.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rejection {
    pub code: String,
    pub message: String,
}

/// A write, under its caller's ids.
pub(super) struct Operation<'a, R> {
    /// The upload, draft or choice of a root that it is about, after the word for that.
    pub subject: [&'a str; 2],
    pub id: &'a str,
    /// What a retry must repeat.
    pub request: R,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Ended<T> {
    pub operation_id: String,
    pub outcome: Result<T, Rejection>,
}

impl From<Rejection> for Error {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(
            rejection.code.parse().unwrap_or(ErrorCode::InvalidArgument),
            rejection.message,
        )
    }
}

impl KnowledgeBase<'_> {
    /// Does `work` unless this operation has ended. A failure of the store or the remote does not end it.
    pub(super) fn once<T: Serialize + DeserializeOwned>(
        &self,
        operation: Operation<impl Serialize>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let [what, subject] = operation.subject;
        if [operation.id, subject]
            .iter()
            .any(|id| id.is_empty() || id.len() > MAX_ID_BYTES)
        {
            return Err(Error::Invalid(format!(
                "an id must have 1 to {MAX_ID_BYTES} bytes"
            )));
        }
        let key = RecordKind::Operation.key(self.id_of(what, operation.id));
        let request = canonical::digest(&(subject, operation.request));
        let _turn = self.store().lease(
            &key.to_string(),
            "another process with this operation",
            PATIENCE,
        )?;
        if let Some(first) = self.store().find(&key)? {
            if first.request != request {
                return Err(Error::Conflict(format!(
                    "the operation `{}` was another request",
                    operation.id
                )));
            }
            let ended: Ended<T> = first.parse_manifest(self.store())?;
            return Ok(ended.outcome?);
        }

        let outcome = match work() {
            Ok(done) => Ok(done),
            Err(error) if is_final(error.kind()) => Err(Rejection {
                code: error.kind().to_string(),
                message: error.to_string(),
            }),
            Err(error) => return Err(error),
        };
        let ended = Ended {
            operation_id: operation.id.to_owned(),
            outcome,
        };
        let draft = Draft::new(key, canonical::to_vec(&ended)).requested_by(request);
        self.store()
            .commit(draft.labelled(SUBJECT_LABEL, [self.id_of(what, subject)]))?;
        Ok(ended.outcome?)
    }

    /// How the operations on a subject ended, the newest first.
    pub(super) fn operations_on(
        &self,
        [what, subject]: [&str; 2],
    ) -> Result<Vec<Ended<serde_json::Value>>> {
        let query = RecordKind::Operation
            .query()
            .labelled(SUBJECT_LABEL, self.id_of(what, subject));
        let mut ended = Vec::new();
        for record in self.store().list(&query)? {
            ended.push(record.parse_manifest(self.store())?);
        }
        Ok(ended)
    }
}

fn is_final(code: ErrorCode) -> bool {
    matches!(
        code,
        ErrorCode::Conflict | ErrorCode::InvalidArgument | ErrorCode::LimitExceeded
    )
}
