//! What the base's history and its `exhibit.toml` say of the head's failures.

use exhibit_capture::{Case, CaseStatus, NamePattern};
use exhibit_evidence::text::counted;
use foldhash::HashMap;

use super::model::{CaseChange, CaseFinding, Excuse, Note, TestRecord};
use super::notes::short_commit;
use crate::past::{TestKey, TestPast, key_of};
use crate::review::Review;
use crate::selection::{Fallback, Quarantined};
use crate::{Result, reason};

const MIN_KNOWN_FLAKES: u64 = 2;
/// A known flake has flaked in at least one in so many commits.
const MAX_COMMITS_PER_FLAKE: u64 = 100;
/// A test that failed in so many runs at the head, and passed in none, is not failing by chance.
const CONFIRMED_FAILURES: u32 = 3;
const DATE_BYTES: usize = "2000-01-01".len();

pub(super) struct Precedents<'a> {
    review: &'a Review,
    pasts: HashMap<TestKey, &'a TestPast>,
    quarantine: Vec<(&'a Quarantined, NamePattern)>,
    /// The day of the selection, in UTC.
    today: String,
}

impl<'a> Precedents<'a> {
    pub(super) fn of(review: &'a Review) -> Result<Self> {
        let selection = review.selection();
        let mut quarantine = Vec::new();
        for entry in &selection.compare.quarantine {
            quarantine.push((entry, entry.test.parse()?));
        }
        let tests = review.past.iter().flat_map(|past| &past.tests);
        Ok(Self {
            review,
            pasts: tests.map(|test| (test.key(), test)).collect(),
            quarantine,
            today: selection
                .created_at
                .to_string()
                .chars()
                .take(DATE_BYTES)
                .collect(),
        })
    }

    pub(super) fn past_of(&self, check: &str, case: &Case) -> Option<&'a TestPast> {
        self.pasts.get(&key_of(check, case)).copied()
    }

    /// Adds what they say of `case` to its `finding`. Returns a note if its quarantine has ended.
    pub(super) fn apply(&self, case: &Case, finding: &mut CaseFinding) -> Option<Note> {
        if !matches!(finding.head, Some(CaseStatus::Failed | CaseStatus::Flaky)) {
            return None;
        }
        let settings = &self.review.selection().compare;
        finding.may_be_new =
            finding.change == CaseChange::StillFailing && settings.fallback.is_some();
        if let Some(past) = self.past_of(&finding.check, case) {
            self.add_history(past, finding);
        }
        if finding.known_flake && settings.excuse_flaky {
            finding.excused = Some(Excuse::KnownFlaky);
        }

        let entry = self.quarantine_of(case, &finding.name)?;
        if self.today < entry.until {
            finding.excused = Some(Excuse::Quarantined);
            finding.quarantine = Some(Box::new(entry.clone()));
            return None;
        }
        Some(Note {
            code: "quarantine_ended".into(),
            message: format!(
                "the quarantine of `{}` ended on {}",
                entry.test, entry.until
            ),
        })
    }

    fn add_history(&self, past: &TestPast, finding: &mut CaseFinding) {
        let commits = self.review.past.as_ref().map_or(0, |past| past.commits);
        let flakes = past.flakes.len() as u64;
        finding.history = Some(Box::new(TestRecord {
            commits,
            flakes,
            runs: past.runs,
        }));

        let base = self.review.selection().base.revision.commit.as_ref();
        if let Some(since) = &past.failing_since
            && finding.change == CaseChange::StillFailing
            && !(since.or_earlier && base == Some(&since.commit))
        {
            finding.failing_since = Some(Box::new(since.clone()));
        }

        let reason = finding
            .failure
            .as_ref()
            .and_then(|failure| reason::of_flake(&failure.message));
        let is_seen = reason.is_some_and(|reason| {
            past.flakes
                .iter()
                .any(|flake| flake.reasons.contains(&reason))
        });
        let tries = finding.tries.unwrap_or_default().head;
        let is_confirmed = tries.failed >= CONFIRMED_FAILURES && tries.failed == tries.runs;
        let is_frequent = flakes >= MIN_KNOWN_FLAKES && flakes * MAX_COMMITS_PER_FLAKE >= commits;
        finding.known_flake =
            is_frequent && is_seen && !is_confirmed && finding.more_failed_subtests == 0;
    }

    /// Of those that match, the one that lasts longest. Brackets in a name may mean themselves.
    fn quarantine_of(&self, case: &Case, full_name: &str) -> Option<&'a Quarantined> {
        let names = [full_name, &case.name];
        let matching = self.quarantine.iter().filter(|(entry, pattern)| {
            names
                .iter()
                .any(|name| entry.test == *name || pattern.matches(name))
        });
        matching
            .map(|(entry, _)| *entry)
            .max_by_key(|entry| &entry.until)
    }

    /// What a reviewer should know of the base and its history, given the findings `cases`.
    pub(super) fn notes(&self, cases: &[CaseFinding]) -> Vec<Note> {
        let selection = self.review.selection();
        let mut notes = Vec::new();
        let mut add = |code: &str, message: String| {
            notes.push(Note {
                code: code.into(),
                message,
            });
        };
        if let Some(fallback) = &selection.compare.fallback {
            let used = selection
                .base
                .revision
                .commit
                .as_deref()
                .unwrap_or_default();
            add("base_fallback", describe(fallback, used));
        }
        let could_be_known = |case: &CaseFinding| case.is_new_failure() || case.is_new_flake();
        if let Some(past) = &self.review.past
            && cases.iter().any(could_be_known)
        {
            if past.is_shallow && selection.compare.excuse_flaky {
                let commits = counted(past.commits, "commit");
                add(
                    "short_history",
                    format!(
                        "the clone is shallow, so flakes are known from only {commits}; fetch more of its history"
                    ),
                );
            }
            if past.lacks_remote {
                add(
                    "short_history",
                    "the remote could not be read, so flakes are known only from this store".into(),
                );
            }
        }
        notes
    }
}

fn describe(fallback: &Fallback, used: &str) -> String {
    let paths: Vec<String> = fallback
        .paths
        .iter()
        .map(|path| format!("`{path}`"))
        .collect();
    let mut between = format!("{} changed in between", counted(fallback.files, "file"));
    if !paths.is_empty() {
        between = format!("{between}: {}", paths.join(", "));
    }
    if fallback.files > paths.len() as u64 {
        between.push_str(" and more");
    }
    format!(
        "the base `{}` has no runs, so this compares with `{}`, which is {} before it; {between}",
        short_commit(&fallback.base),
        short_commit(used),
        counted(fallback.commits, "commit")
    )
}
