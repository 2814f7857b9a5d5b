//! Approvals. Anyone may read them, and only a person gives one.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use exhibit_cas::{ErrorCode, Id};
use exhibit_export::{SigningKey, approvers_from_pem, open_bundle};
use exhibit_review::approval::{
    Approvals, Approvers, Deciding, Decision, Decisions, Person, Ruling, Standing, file,
};
use exhibit_review::{Findings, Review, Workspace};
use schemars::JsonSchema;
use serde::Serialize;

use crate::paths::read_document;
use crate::{Access, Call, Failure, Operation, Result, ReviewRef, memory};

const FILE_PATIENCE: Duration = Duration::from_secs(60);

/// How many of the findings that need approval stand where.
#[derive(Serialize, JsonSchema)]
pub struct ApprovalCounts {
    pub approved: usize,
    pub awaiting: usize,
    pub rejected: usize,
}

impl ApprovalCounts {
    pub(super) fn of(approvals: &Approvals) -> Self {
        Self {
            approved: approvals.with(Some(Ruling::Approved)).len(),
            awaiting: approvals.with(None).len(),
            rejected: approvals.with(Some(Ruling::Rejected)).len(),
        }
    }
}

pub(super) fn read_approvers(path: Option<&Path>) -> Result<Option<Approvers>> {
    match path {
        Some(path) => Ok(Some(approvers_from_pem(&read_document(path)?)?)),
        None => Ok(None),
    }
}

pub(super) fn approvals_of(
    workspace: &Workspace,
    review: &Review,
    approvers: Option<Approvers>,
) -> Result<Approvals> {
    let findings = workspace.findings(review)?;
    let mut given = workspace.decisions(review, &findings)?;
    given.approvers = approvers;
    Ok(Approvals::new(review, &findings, given))
}

/// Whoever is at the shell. The key that signs receipts is CI's, so it signs no decision unless it is named.
pub(super) fn person(call: &Call, key: Option<&Path>) -> Result<Person> {
    let name = call.project()?.git().and_then(|git| git.user_name());
    let name = name
        .or(call.caller.name.clone())
        .unwrap_or("unknown".into());
    match key {
        Some(path) => Ok(SigningKey::from_pem(&read_document(path)?)?.held_by(name)),
        None => Ok(Person { name, key: None }),
    }
}

/// A review's findings, with where each stands that needs approval.
#[derive(Serialize, JsonSchema)]
pub struct ReviewApprovals {
    pub id: Id,
    pub approvals: Vec<Standing>,
    #[serde(skip)]
    pub review: Arc<Review>,
    #[serde(skip)]
    pub findings: Arc<Findings>,
    #[serde(skip)]
    given: Decisions,
}

impl ReviewApprovals {
    /// `named` is the review's id or, from a person, its bundle. What the file `output` has counts too.
    fn open(call: &Call, named: &ReviewRef, output: Option<&Path>) -> Result<Self> {
        let workspace = call.workspace()?;
        let path = Path::new(&named.id);
        let mut given = Decisions::default();
        let (review, findings) = if call.caller.is_person() && path.is_dir() {
            let bundle = open_bundle(path).map_err(|problem| {
                Failure::new(
                    ErrorCode::VerificationFailed,
                    format!("`{}` does not verify: {problem}", named.id),
                )
            })?;
            given = bundle.approvals.given;
            (Arc::new(bundle.review), Arc::new(bundle.findings))
        } else {
            let (review, _) = named.open(&workspace)?;
            (review.clone(), workspace.findings(&review)?)
        };

        let found = workspace.decisions(&review, &findings)?;
        given.decisions.extend(found.decisions);
        given.from_branch.extend(found.from_branch);
        if let Some(path) = output {
            given.decisions.extend(file::read(path)?);
        }
        let Approvals { given, standings } = Approvals::new(&review, &findings, given);
        Ok(Self {
            id: review.selection().id,
            approvals: standings,
            review,
            findings,
            given,
        })
    }
}

/// Says where each finding stands that needs approval. It approves nothing.
#[derive(JsonSchema)]
pub struct GetApprovals {
    pub review: ReviewRef,
}

impl Operation for GetApprovals {
    const NAME: &str = "get_approvals";
    const ACCESS: Access = Access::Read;
    type Reply = ReviewApprovals;

    fn perform(self, call: &Call) -> Result<ReviewApprovals> {
        ReviewApprovals::open(call, &self.review, None)
    }
}

/// Records a person's decision on some findings.
#[derive(Clone, JsonSchema)]
pub struct Approve {
    /// A review's id, or its bundle.
    pub review: String,
    /// Without any, those that await a decision.
    pub keys: Vec<String>,
    /// Whether those that have a decision are taken too.
    pub all: bool,
    pub ruling: Ruling,
    pub comment: Option<String>,
    /// The file with the private key to sign with.
    pub key: Option<PathBuf>,
    /// A file to add the decisions to.
    pub output: Option<PathBuf>,
    /// Decide nothing, and take out of `output` what is not about the review as it is.
    pub prune: bool,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Approved {
    /// How many of the findings that need a decision were not taken.
    pub passed_over: usize,
    pub approvals: Vec<Decision>,
    /// How many findings still await a decision.
    pub awaiting: usize,
    /// How many lines were taken out of the file.
    pub pruned: usize,
}

impl Operation for Approve {
    const NAME: &str = "approve";
    const ACCESS: Access = Access::Decide;
    const WORKING_BYTES: u64 = memory::COMPARING_BYTES;
    type Reply = Approved;

    fn perform(mut self, call: &Call) -> Result<Approved> {
        let workspace = call.workspace()?;
        let _turn =
            workspace
                .store()
                .lease("approve", "another `exhibit approve`", FILE_PATIENCE)?;
        let person = person(call, self.key.as_deref())?;
        let opened =
            ReviewApprovals::open(call, &ReviewRef::new(self.review), self.output.as_deref())?;
        if let Some(comment) = &mut self.comment {
            call.project()?.secrets(&[])?.redact(comment);
        }
        if self.keys.is_empty() && !self.prune {
            let open = opened
                .approvals
                .iter()
                .filter(|standing| self.all || standing.decision.is_none());
            self.keys = open.map(|standing| standing.key.clone()).collect();
            let is_in_vain = self.keys.is_empty() && self.ruling == Ruling::Rejected;
            if is_in_vain
                && opened
                    .approvals
                    .iter()
                    .any(|standing| standing.decision == Some(Ruling::Approved))
            {
                return Err(Failure::invalid(
                    "no finding awaits a decision; to reject one that is approved, give its key or `--all`",
                ));
            }
        }

        let asked = Deciding {
            keys: &self.keys,
            ruling: self.ruling,
            comment: self.comment.as_deref(),
            person: &person,
        };
        let mut given = opened.given;
        let decisions = given.decide(&opened.review, &opened.findings, &asked)?;
        workspace.keep_decisions(&decisions)?;

        given.decisions.extend(decisions.iter().cloned());
        let mut pruned = 0;
        if let Some(path) = &self.output {
            let mut lines = file::read(path)?;
            if self.prune {
                pruned = lines
                    .extract_if(.., |line| !given.decisions.contains(line))
                    .count();
            }
            // Those made earlier go in too, since whoever reads the file may have no other way to them.
            lines.extend(given.decisions.iter().cloned());
            file::write(path, lines)?;
        }
        Ok(Approved {
            passed_over: opened.approvals.len() - decisions.len(),
            approvals: decisions,
            awaiting: Approvals::new(&opened.review, &opened.findings, given)
                .with(None)
                .len(),
            pruned,
        })
    }
}
