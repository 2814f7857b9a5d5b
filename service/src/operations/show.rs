//! Whatever an id names, in short or in full.

use exhibit_capture::{Case, CaseStatus, Counts, Gap, Privacy, Shard, Status};
use exhibit_cas::{Digest, Id, Timestamp};
use exhibit_review::{AppContext, Findings, KnowledgeManifest, Manifest, Observed, Subject};
use schemars::JsonSchema;
use serde::Serialize;

use super::reviews::{GetReview, ReviewDetails};
use super::runs::{GetRun, OpenedRun};
use crate::{Access, Call, Operation, ResolvedFrom, Result, ReviewRef};

/// How many failures a run has in short.
const MAX_FAILURES: usize = 12;

/// Shows a run, publication, review or knowledge revision.
#[derive(JsonSchema)]
pub struct Show {
    pub id: String,
    /// Whether to leave nothing out.
    pub full: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Shown {
    Review(Box<ShownReview>),
    Run(Box<ShownRun>),
    Knowledge(ShownKnowledge),
}

#[derive(Serialize, JsonSchema)]
pub struct ShownReview {
    #[serde(flatten)]
    pub details: ReviewDetails,
    /// In full, the selection exactly as it was hashed.
    #[serde(skip_serializing_if = "Option::is_none")]
    selection: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<Findings>,
    /// In short, how to get the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    more: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
pub struct ShownRun {
    #[serde(flatten)]
    pub run: OpenedRun,
    #[serde(flatten)]
    contents: RunContents,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum RunContents {
    Full(Box<Manifest>),
    Short(Box<ShortRun>),
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ShortRun {
    id: Id,
    check: String,
    shard: Option<Shard>,
    status: Status,
    counts: Counts,
    gaps: Vec<Gap>,
    started_at: Timestamp,
    app_context: AppContext,
    observed: Observed,
    exit_code: Option<i32>,
    privacy: Privacy,
    /// The first tests that failed or were flaky.
    failures: Vec<Case>,
    original_count: usize,
    more: &'static str,
}

impl ShortRun {
    fn of(run: &Manifest) -> Self {
        let failures = run
            .cases
            .iter()
            .filter(|case| matches!(case.status, CaseStatus::Failed | CaseStatus::Flaky));
        Self {
            id: run.id,
            check: run.check.clone(),
            shard: run.shard,
            status: run.status,
            counts: run.counts,
            gaps: run.gaps.clone(),
            started_at: run.started_at,
            app_context: run.app_context.clone(),
            observed: run.observed.clone(),
            exit_code: run.exit_code,
            privacy: run.privacy.clone(),
            failures: failures.take(MAX_FAILURES).cloned().collect(),
            original_count: run.originals.len(),
            more: "`--full` adds every case and original",
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ShownKnowledge {
    #[serde(flatten)]
    pub manifest: KnowledgeManifest,
    manifest_hash: Digest,
    #[serde(flatten)]
    resolved: ResolvedFrom,
}

impl Operation for Show {
    const NAME: &str = "show";
    const ACCESS: Access = Access::Read;
    type Reply = Shown;

    fn perform(self, call: &Call) -> Result<Shown> {
        let workspace = call.workspace()?;
        let found = workspace.resolve(
            &self.id,
            &[Subject::Review, Subject::Run, Subject::Knowledge],
        )?;
        match found.subject {
            Subject::Review => self.review(call),
            Subject::Knowledge => {
                let revision = workspace.knowledge(Some(&self.id))?;
                Ok(Shown::Knowledge(ShownKnowledge {
                    manifest_hash: revision.reference().manifest_hash,
                    manifest: revision.manifest,
                    resolved: found.into(),
                }))
            }
            _ => self.run(call),
        }
    }
}

impl Show {
    fn review(self, call: &Call) -> Result<Shown> {
        let details = GetReview {
            review: ReviewRef::new(self.id),
        }
        .perform(call)?;
        let mut shown = ShownReview {
            details,
            selection: None,
            findings: None,
            more: None,
        };
        if self.full {
            let verdict = &shown.details.verdict;
            shown.selection = serde_json::from_slice(verdict.review.selection_text()).ok();
            shown.findings = Some(Findings::clone(&verdict.findings));
        } else {
            shown.more = Some("`--full` adds the selection and the findings");
        }
        Ok(Shown::Review(Box::new(shown)))
    }

    fn run(self, call: &Call) -> Result<Shown> {
        let run = GetRun { id: self.id }.perform(call)?;
        let manifest = run.publication.manifest();
        let contents = if self.full {
            RunContents::Full(Box::new(manifest.clone()))
        } else {
            RunContents::Short(Box::new(ShortRun::of(manifest)))
        };
        Ok(Shown::Run(Box::new(ShownRun { run, contents })))
    }
}
