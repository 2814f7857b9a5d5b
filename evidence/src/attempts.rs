//! Several tries of one test, made into one case.

use std::collections::HashMap;
use std::mem;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use crate::names::{NameError, unknown_name};
use crate::{Attempt, Case, CaseStatus};

/// What it means when a name comes twice, and the reports do not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case", parse_err_ty = NameError, parse_err_fn = unknown_name::<Self>)]
#[non_exhaustive]
pub enum Repeats {
    /// Each is a test of its own, so one that failed is a failure.
    #[default]
    Separate,
    /// They are attempts at one test, and the last decides.
    Retries,
}

impl Repeats {
    #[doc(hidden)]
    pub fn is_separate(&self) -> bool {
        *self == Self::Separate
    }
}

impl Case {
    /// How often it was tried.
    pub(crate) fn attempt_count(&self) -> usize {
        self.attempts.len().max(1)
    }

    /// Takes `retry` as its latest attempt.
    pub(crate) fn add_attempt(&mut self, mut retry: Self) {
        let mut attempts = self.take_attempts();
        attempts.append(&mut retry.take_attempts());
        let status = match (self.status, retry.status) {
            (CaseStatus::Failed | CaseStatus::Flaky, CaseStatus::Passed) => CaseStatus::Flaky,
            (earlier, CaseStatus::Skipped) => earlier,
            (_, latest) => latest,
        };
        *self = Self {
            attempts,
            status,
            failure: retry.failure.take().or(self.failure.take()),
            repeat: self.repeat,
            ..retry
        };
    }

    fn take_attempts(&mut self) -> Vec<Attempt> {
        if self.attempts.is_empty() {
            return vec![Attempt {
                failure: self.failure.clone(),
                status: self.status,
            }];
        }
        mem::take(&mut self.attempts)
    }
}

/// Cases whose repeats have become attempts.
pub struct Folded {
    /// One for each test.
    pub cases: Vec<Case>,
    /// What became of each case that was given.
    pub origins: Vec<Origin>,
}

/// Where a case went.
#[derive(Clone, Copy)]
pub struct Origin {
    /// The position of the case that it is part of.
    pub position: usize,
    /// Its index among that case's attempts, unless it is the last.
    pub earlier_attempt: Option<usize>,
}

/// Makes each case that `is_retried` an attempt at the first case of its name and file.
pub fn fold_repeats(given: Vec<Case>, is_retried: impl Fn(&Case) -> bool) -> Folded {
    let mut cases: Vec<Case> = Vec::with_capacity(given.len());
    let mut origins: Vec<Origin> = Vec::with_capacity(given.len());
    // For each test, where in `origins` its latest attempt is.
    let mut latest = HashMap::new();
    for case in given {
        let mut previous = None;
        if !case.placeholder && is_retried(&case) {
            let test = (case.project.clone(), case.full_name(), case.file.clone());
            previous = latest.insert(test, origins.len());
        }
        let mut position = cases.len();
        if let Some(previous) = previous {
            position = origins[previous].position;
            origins[previous].earlier_attempt = Some(cases[position].attempt_count() - 1);
            cases[position].add_attempt(case);
        } else {
            cases.push(case);
        }
        origins.push(Origin {
            position,
            earlier_attempt: None,
        });
    }
    Folded { cases, origins }
}
