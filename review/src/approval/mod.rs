//! Which findings a person has accepted. A decision changes no finding, and covers no gap.

mod decision;
pub mod file;
mod keeper;
mod need;
mod seal;

use std::collections::BTreeSet;

use exhibit_cas::{Id, Timestamp};
use exhibit_evidence::text::{clip, counted};
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use decision::{Decision, Ruling};
pub(crate) use keeper::{Keeper, index_entry};
pub use seal::{Approvers, Person, Seal};

use crate::findings::Findings;
use crate::review::Review;
use crate::selection::is_default;
use crate::{Error, Result};
use need::Need;

const MAX_NAME_BYTES: usize = 200;
const MAX_COMMENT_BYTES: usize = 2000;

/// All that decides which findings are approved. A bundle has it as `approvals.json`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Decisions {
    /// The keys whose decisions count. Without them, all do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approvers: Option<Approvers>,
    pub decisions: Vec<Decision>,
    /// The ids of those that the branch has in its `exhibit.approved.jsonl`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub from_branch: BTreeSet<Id>,
    /// Whether the remote could not be read, so that a rejection may be missing.
    #[serde(skip_serializing_if = "is_default")]
    pub lacks_remote: bool,
}

/// Where one finding that needs approval stands.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub key: String,
    pub name: String,
    /// Null while it awaits one.
    pub decision: Option<Ruling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
    /// Whether the branch itself brought the decision.
    #[serde(skip_serializing_if = "is_default")]
    pub from_branch: bool,
}

/// Where each of a review's findings stands that needs approval.
#[derive(Clone, Debug, Default)]
pub struct Approvals {
    /// Only those decisions that are about this project, and about what its findings have now.
    pub given: Decisions,
    pub standings: Vec<Standing>,
}

/// What a person says of some findings.
pub struct Deciding<'a> {
    pub keys: &'a [String],
    pub ruling: Ruling,
    pub comment: Option<&'a str>,
    pub person: &'a Person,
}

impl Approvals {
    pub fn new(review: &Review, findings: &Findings, given: Decisions) -> Self {
        Self::in_project(review.project_name(), findings, given)
    }

    pub(crate) fn undecided(findings: &Findings) -> Self {
        Self::in_project("", findings, Decisions::default())
    }

    fn in_project(project: &str, findings: &Findings, mut given: Decisions) -> Self {
        let mut by_key = HashMap::<String, Vec<Decision>>::default();
        for decision in given.decisions.drain(..) {
            if decision.project == project {
                by_key
                    .entry(decision.key.clone())
                    .or_default()
                    .push(decision);
            }
        }

        let mut standings = Vec::new();
        for need in Need::all(findings) {
            let applying = need.applying(by_key.remove(need.key()).unwrap_or_default());
            let deciding = deciding_one(&applying, given.approvers.as_ref());
            standings.push(Standing {
                key: need.key().to_owned(),
                name: need.name(),
                decision: deciding.map(|one| one.decision),
                by: deciding.map(|one| one.by.clone()),
                comment: deciding.and_then(|one| one.comment.clone()),
                from_branch: deciding.is_some_and(|one| given.from_branch.contains(&one.id())),
            });
            given.decisions.extend(applying);
        }
        let kept: BTreeSet<Id> = given.decisions.iter().map(Decision::id).collect();
        given.from_branch.retain(|id| kept.contains(id));
        Self { given, standings }
    }

    /// The findings on which this is the `decision`. With `None`, those that await one.
    pub fn with(&self, decision: Option<Ruling>) -> Vec<&Standing> {
        self.standings
            .iter()
            .filter(|standing| standing.decision == decision)
            .collect()
    }

    /// In words, what is not approved, if anything is.
    pub(crate) fn shortfall(&self) -> Option<String> {
        let mut parts = Vec::new();
        for (decision, state) in [
            (Some(Ruling::Rejected), "rejected"),
            (None, "awaiting approval"),
        ] {
            let count = self.with(decision).len();
            if count > 0 {
                parts.push(format!("{} {state}", counted(count, "finding")));
            }
        }
        if self.given.lacks_remote {
            parts.push("the remote, which may have a rejection, could not be read".into());
        }
        (!parts.is_empty()).then(|| parts.join(", and "))
    }
}

impl Decisions {
    /// The decisions that say what is `asked`, after these, which all apply. One that has been made already is given again.
    pub fn decide(
        &self,
        review: &Review,
        findings: &Findings,
        asked: &Deciding,
    ) -> Result<Vec<Decision>> {
        let comment = asked
            .comment
            .map(str::trim)
            .filter(|comment| !comment.is_empty());
        if asked.ruling == Ruling::Rejected && comment.is_none() {
            return Err(Error::Invalid(
                "a rejection needs a `--comment` that says why".into(),
            ));
        }
        if comment.is_some_and(|comment| comment.len() > MAX_COMMENT_BYTES) {
            return Err(Error::Invalid(format!(
                "a comment may have at most {MAX_COMMENT_BYTES} bytes"
            )));
        }

        let needs: HashMap<&str, Need> = Need::all(findings)
            .into_iter()
            .map(|need| (need.key(), need))
            .collect();
        let mut earlier_by_key = HashMap::<&str, Vec<&Decision>>::default();
        for decision in &self.decisions {
            earlier_by_key
                .entry(&decision.key)
                .or_default()
                .push(decision);
        }

        let mut decisions = Vec::new();
        for key in asked.keys.iter().collect::<BTreeSet<_>>() {
            let Some(need) = needs.get(key.as_str()) else {
                return Err(if findings.has_key(key) {
                    Error::Invalid(format!("the finding `{key}` needs no approval"))
                } else {
                    Error::NotFound(format!(
                        "the review has no finding with the key `{key}`; `exhibit show REVIEW` lists the keys"
                    ))
                });
            };
            let earlier = earlier_by_key.remove(key.as_str()).unwrap_or_default();
            let rejections = earlier
                .iter()
                .filter(|one| one.decision == Ruling::Rejected && asked.ruling == Ruling::Approved);
            let decision = Decision {
                decision: asked.ruling,
                name: clip(&need.name(), MAX_NAME_BYTES).into_owned(),
                by: clip(&asked.person.name, MAX_NAME_BYTES).into_owned(),
                comment: comment.map(str::to_owned),
                created_at: Timestamp::now(),
                project: review.project_name().to_owned(),
                key: key.clone(),
                content: need.content(),
                extent: need.extent(),
                supersedes: rejections.map(|one| one.id()).collect(),
                format_version: 1,
                seal: None,
            }
            .signed_by(asked.person);

            let ended: BTreeSet<&Id> = earlier.iter().flat_map(|one| &one.supersedes).collect();
            let same = earlier
                .iter()
                .find(|one| decision.repeats(one) && !ended.contains(&one.id()));
            decisions.push(same.map_or(decision, |same| (*same).clone()));
        }
        Ok(decisions)
    }
}

/// The rejection that stands, or else an approval. Which came later by the clock decides nothing.
fn deciding_one<'a>(
    applying: &'a [Decision],
    approvers: Option<&Approvers>,
) -> Option<&'a Decision> {
    let counts = |decision: &&Decision| {
        approvers.is_none_or(|approvers| approvers.made(decision.seal.as_ref()))
    };
    let counted = applying.iter().filter(counts);
    let ended: BTreeSet<&Id> = counted
        .clone()
        .flat_map(|decision| &decision.supersedes)
        .collect();
    let standing = counted.filter(|decision| !ended.contains(&decision.id()));
    standing.max_by_key(|decision| decision.decision == Ruling::Rejected)
}
