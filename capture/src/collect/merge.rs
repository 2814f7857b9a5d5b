//! Makes one list of cases from all of a run's reports.
//!
//! A poorer format's case gives way only to the one case of a richer format that it matches. Where
//! that is in doubt both stay, since counting a failure twice is better than losing it.

use std::collections::VecDeque;

use exhibit_evidence::formats::{Format, Reported};
use exhibit_evidence::{GapCode, Runner};
use foldhash::HashMap;

use super::inventory::NamedReport;
use crate::{Case, CaseStatus, Gap, ReportSource, Role};

/// Past this many cases that end in the same words, none is matched by its words.
const MAX_NAMESAKES: usize = 256;

#[derive(Default)]
pub(super) struct MergedReports {
    pub cases: Vec<Reported>,
    /// For each of `cases`, the position of the report that its attachments came from.
    pub attaching_reports: Vec<usize>,
    /// The reports that are more than a poorer copy of another.
    pub sources: Vec<ReportSource>,
}

/// Takes the cases out of `reports`, which are in order of format.
pub(super) fn merge(reports: &mut [NamedReport], gaps: &mut Vec<Gap>) -> MergedReports {
    let mut merged = MergedReports::default();
    let mut richer = RicherCases::default();
    let mut present_format = None;
    // Jest's JSON lists the files that did not load, which its JUnit XML leaves out.
    let lists_load_errors =
        |named: &NamedReport| named.report.is_by(Runner::Jest) && !named.report.hides_load_errors;
    if reports.iter().any(lists_load_errors) {
        for named in reports.iter_mut() {
            named.report.hides_load_errors = false;
        }
    }
    for (position, named) in reports.iter_mut().enumerate() {
        if named.format.role() != Role::Report {
            continue;
        }
        if present_format != Some(named.format) {
            present_format = Some(named.format);
            richer = RicherCases::index(&merged.cases);
        }
        merged.add_report(position, named, &mut richer, gaps);
    }
    merged
}

impl MergedReports {
    fn add_report(
        &mut self,
        position: usize,
        named: &mut NamedReport,
        richer: &mut RicherCases,
        gaps: &mut Vec<Gap>,
    ) {
        let mut cases = std::mem::take(&mut named.report.cases);
        let had_cases = !cases.is_empty();
        let count_before = self.cases.len();
        cases.retain_mut(|reported| {
            let Some(index) = richer.claim(&reported.case) else {
                return true;
            };
            if has_failed(&self.cases[index].case) != has_failed(&reported.case) {
                gaps.push(disagreement(&named.name, &reported.case));
            }
            self.complete(index, std::mem::take(reported), position);
            false
        });
        // A large report's cases are not held twice.
        if self.cases.is_empty() {
            self.cases = cases;
        } else {
            self.cases.extend(cases);
        }
        self.attaching_reports.resize(self.cases.len(), position);

        let is_poorer_copy = had_cases && self.cases.len() == count_before;
        if let Some(overclaim) = named.report.overclaim.take() {
            // A poorer copy may count tests that only the richer reports show.
            let is_accounted_for = is_poorer_copy && overclaim.tests <= count_before as u64;
            if !is_accounted_for {
                named.report.gaps.push(overclaim.gap);
            }
        }
        let is_read = named.format != Format::BROKEN && named.report.unread.is_none();
        if is_read && !is_poorer_copy {
            let cases = self.cases.len() - count_before;
            let source = named
                .format
                .source(&named.report, named.name.clone(), cases);
            self.sources.push(source);
        }
    }

    /// Gives the case at `index` what only its `copy` has, which is from the report at `position`.
    fn complete(&mut self, index: usize, copy: Reported, position: usize) {
        let known = &mut self.cases[index];
        if known.case.status == CaseStatus::Passed && copy.case.status == CaseStatus::Flaky {
            known.case.status = CaseStatus::Flaky;
            known.case.failure = copy.case.failure;
        }
        if known.attached.is_empty() {
            known.attached = copy.attached;
            self.attaching_reports[index] = position;
        }
    }
}

fn has_failed(case: &Case) -> bool {
    case.status == CaseStatus::Failed
}

fn disagreement(report_name: &str, case: &Case) -> Gap {
    let name = case.full_name();
    let message =
        format!("`{report_name}` disagrees with a richer report on whether `{name}` passed");
    Gap::of(GapCode::ReportsDisagree, message)
}

/// The cases of richer formats, each of which one case of the present format may claim.
#[derive(Default)]
struct RicherCases {
    by_identity: HashMap<Identity, VecDeque<usize>>,
    by_last_word: HashMap<String, Vec<usize>>,
    /// One for each merged case, which is `None` once it is claimed.
    unclaimed: Vec<Option<LooseName>>,
}

impl RicherCases {
    fn index(merged: &[Reported]) -> Self {
        let mut richer = Self::default();
        for (index, known) in merged.iter().enumerate() {
            let case = &known.case;
            let name = LooseName::of(case);
            let last_word = name.words.last().cloned().unwrap_or_default();
            let identical = richer.by_identity.entry(Identity::of(case)).or_default();
            identical.push_back(index);
            let namesakes = richer.by_last_word.entry(last_word).or_default();
            namesakes.push(index);
            richer.unclaimed.push(Some(name));
        }
        richer
    }

    /// The position of the merged case that `case` repeats, which no other can claim after.
    fn claim(&mut self, case: &Case) -> Option<usize> {
        if self.unclaimed.is_empty() {
            return None;
        }
        let Some(identical) = self.by_identity.get_mut(&Identity::of(case)) else {
            return self.claim_by_words(case);
        };
        while let Some(index) = identical.pop_front() {
            if self.unclaimed[index].take().is_some() {
                return Some(index);
            }
        }
        None
    }

    fn claim_by_words(&mut self, case: &Case) -> Option<usize> {
        let words = words_of(case);
        let namesakes = self.by_last_word.get(words.last()?)?;
        if namesakes.len() > MAX_NAMESAKES {
            return None;
        }
        let mut only_fit = None;
        for &index in namesakes {
            if let Some(name) = &self.unclaimed[index]
                && name.fits(case.project.as_deref(), &words)
            {
                if only_fit.is_some() {
                    return None;
                }
                only_fit = Some(index);
            }
        }
        let index = only_fit?;
        self.unclaimed[index] = None;
        Some(index)
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Identity {
    project: Option<String>,
    full_name: String,
}

impl Identity {
    fn of(case: &Case) -> Self {
        Self {
            project: case.project.clone(),
            full_name: case.full_name(),
        }
    }
}

/// Formats split a test's name into suites differently, and agree on its words.
struct LooseName {
    project: Option<String>,
    words: Vec<String>,
}

impl LooseName {
    fn of(case: &Case) -> Self {
        Self {
            project: case.project.clone(),
            words: words_of(case),
        }
    }

    /// Either name may lack the project, or the outer suites.
    fn fits(&self, project: Option<&str>, words: &[String]) -> bool {
        if let (Some(ours), Some(theirs)) = (&self.project, project)
            && ours != theirs
        {
            return false;
        }
        self.words.ends_with(words) || words.ends_with(&self.words)
    }
}

fn words_of(case: &Case) -> Vec<String> {
    let name = match &case.suite[..] {
        // jest-junit's names start with their groups, and it calls a file's suite after the first of those.
        [group] if case.name.starts_with(' ') || case.name.starts_with(&format!("{group} ")) => {
            case.name.clone()
        }
        // So do mocha-junit-reporter's, and its class is the title again.
        [.., title] if case.name.ends_with(&format!(" {title}")) => case.name.clone(),
        // Node gives every case this class.
        [groups @ .., class] if class == "test" => format!("{} {}", groups.join(" "), case.name),
        _ => case.full_name(),
    };
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}
