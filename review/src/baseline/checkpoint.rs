//! A run, held against its baseline as that stood then.

use std::collections::{BTreeMap, HashMap};

use exhibit_capture::RecordKind;
use exhibit_cas::{Draft, Id, Store, Timestamp, canonical};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use super::version::{Baseline, Held, checkpoints_of};
use crate::Result;
use crate::findings::{FileFinding, Findings};
use crate::publication::Manifest;

/// The label by which a run's results are found from its id.
pub(crate) const RUN_LABEL: &str = "run";

/// What holding a run against its baseline showed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoints {
    /// The baseline's version, if there was one.
    pub baseline_version: Option<u64>,
    pub checked_at: Timestamp,
    /// Those that do not match come first.
    pub checkpoints: Vec<Checkpoint>,
    /// How many gaps the run has. With any, it does not pass.
    pub gap_count: usize,
    /// The review that keeps the actual files, the baseline's and their differences.
    pub review_id: Option<Id>,
    pub run_id: Id,
}

/// A file or attachment of a run, or of its baseline.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Checkpoint {
    /// The run's original, unless it is missing.
    pub blob_id: Option<String>,
    /// The test that attached it.
    pub case: Option<String>,
    /// The key of its finding in the review, if it has one.
    pub finding: Option<String>,
    /// Names it in every run of its check.
    pub key: String,
    pub name: String,
    pub project: Option<String>,
    pub status: CheckpointStatus,
    /// How it changed, in a few words.
    pub summary: Option<String>,
}

#[derive(
    Clone, Copy, Debug, Display, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CheckpointStatus {
    Changed,
    /// The baseline lacks it.
    New,
    /// The run lacks it, and is complete.
    Missing,
    Matched,
}

/// The checkpoints of `run`. `findings` are those of its review against `baseline`.
pub(super) fn hold(run: &Manifest, against: Option<(&Baseline, &Findings)>) -> Vec<Checkpoint> {
    let mut approved = BTreeMap::new();
    let mut differing = HashMap::new();
    if let Some((baseline, findings)) = against {
        approved = checkpoints_of(&baseline.run);
        for file in &findings.files {
            differing.extend(file.head.as_ref().map(|blob| (&blob.blob_id, file)));
        }
    }

    let mut checkpoints = Vec::new();
    for (key, held) in checkpoints_of(run) {
        let finding = differing.get(&held.original.blob_id).copied();
        let status = match approved.remove(&key) {
            None => CheckpointStatus::New,
            Some(before)
                if before.original.content_hash != held.original.content_hash
                    && finding.is_some() =>
            {
                CheckpointStatus::Changed
            }
            Some(_) => CheckpointStatus::Matched,
        };
        checkpoints.push(Checkpoint::new(key, held, status, finding));
    }
    if run.is_whole() {
        for (key, held) in approved {
            checkpoints.push(Checkpoint::new(key, held, CheckpointStatus::Missing, None));
        }
    }
    checkpoints.sort_by(|a, b| {
        (a.status, &a.case, &a.name, &a.project).cmp(&(b.status, &b.case, &b.name, &b.project))
    });
    checkpoints
}

impl Checkpoint {
    fn new(
        key: String,
        held: Held,
        status: CheckpointStatus,
        finding: Option<&FileFinding>,
    ) -> Self {
        Self {
            blob_id: (status != CheckpointStatus::Missing).then(|| held.original.blob_id.clone()),
            case: held.case.map(|case| case.full_name()),
            finding: finding.map(|file| file.key.clone()),
            key,
            name: held.name().to_owned(),
            project: held.case.and_then(|case| case.project.clone()),
            status,
            summary: finding
                .filter(|_| status == CheckpointStatus::Changed)
                .map(FileFinding::describe),
        }
    }
}

impl Checkpoints {
    /// The newest result for the run `id`.
    pub(crate) fn newest(store: &Store, id: Id) -> Result<Option<Self>> {
        let query = RecordKind::Checkpoints.query().labelled(RUN_LABEL, id);
        match store.list(&query.page(0, 1))?.first() {
            Some(record) => Ok(Some(record.parse_manifest(store)?)),
            None => Ok(None),
        }
    }

    /// Its record, under an `id` that follows from the run, the baseline and the settings.
    pub(super) fn draft(&self, id: Id) -> Draft {
        Draft::new(RecordKind::Checkpoints.key(id), canonical::to_vec(self))
            .requested_by(canonical::digest(&id))
            .needing(self.review_id.map(|review| RecordKind::Review.key(review)))
            .labelled(RUN_LABEL, [self.run_id])
    }

    pub fn count(&self, status: CheckpointStatus) -> usize {
        self.checkpoints
            .iter()
            .filter(|checkpoint| checkpoint.status == status)
            .count()
    }
}
