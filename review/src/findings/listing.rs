//! A run's cases as they are compared, which is as this release would have recorded them.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use exhibit_capture::{Case, CaseStatus, ReportSource, StepStatus};
use exhibit_evidence::{Runner, fold_repeats, text};

use crate::publication::Manifest;

/// The cases of one run.
pub(super) struct CaseListing<'a> {
    pub cases: Cow<'a, [Case]>,
    /// The report that each came from, where that is known.
    pub reports: Vec<Option<&'a ReportSource>>,
    /// For each of the manifest's cases, the one here that has its attachments.
    pub positions: Vec<Option<usize>>,
}

impl<'a> CaseListing<'a> {
    /// The cases as the manifest has them.
    pub(super) fn of(run: &'a Manifest) -> Self {
        Self {
            cases: Cow::Borrowed(&run.cases),
            reports: reports_of_cases(run),
            positions: (0..run.cases.len()).map(Some).collect(),
        }
    }

    /// Makes attempts of the repeats of each test that `is_retried`.
    pub(super) fn fold(&mut self, is_retried: impl Fn(&Case) -> bool) {
        if !self
            .cases
            .iter()
            .any(|case| case.repeat > 0 && is_retried(case))
        {
            return;
        }
        let folded = fold_repeats(self.cases.to_vec(), is_retried);
        let mut reports = vec![None; folded.cases.len()];
        for (origin, report) in folded.origins.iter().zip(&self.reports) {
            reports[origin.position] = reports[origin.position].or(*report);
        }
        for position in &mut self.positions {
            let origin = position.map(|position| folded.origins[position]);
            let last_attempt = origin.filter(|origin| origin.earlier_attempt.is_none());
            *position = last_attempt.map(|origin| origin.position);
        }
        self.reports = reports;
        self.cases = folded.cases.into();
    }

    /// Brings a base that the first readers recorded into line with the `head`, which later ones did.
    pub(super) fn modernise(&mut self, head: &[&Manifest]) {
        let mut reports = head.iter().flat_map(|run| &run.test_source.reports);
        let runner = reports.clone().find_map(ReportSource::known_runner);
        if reports.any(|report| report.format == "trx") {
            self.expand_rows();
        }
        for case in self.cases.to_mut() {
            let is_aborted = runner == Some(Runner::Pytest) && case.name.is_empty();
            case.placeholder = is_aborted || case.stands_for_unrun_tests(runner);
        }
        // These two show their retries, which were then kept as repeats.
        if matches!(runner, Some(Runner::Pytest | Runner::Go)) {
            let head_cases = head.iter().flat_map(|run| &run.cases);
            let repeated: HashSet<String> = head_cases
                .filter(|case| case.repeat > 0)
                .map(Case::full_name)
                .collect();
            self.fold(|case| !repeated.contains(&case.full_name()));
        }
    }

    /// The rows of a data-driven .NET test were then its steps.
    fn expand_rows(&mut self) {
        let mut cases = Vec::new();
        let mut reports = Vec::new();
        for (position, case) in self.cases.iter().enumerate() {
            self.positions[position] = Some(cases.len());
            let report = self.reports[position];
            if case.steps.is_empty() || report.is_some_and(|report| report.format != "trx") {
                cases.push(case.clone());
            } else {
                cases.extend(rows_of(case));
            }
            reports.resize(cases.len(), report);
        }
        self.cases = cases.into();
        self.reports = reports;
    }
}

fn rows_of(test: &Case) -> Vec<Case> {
    let class = test.suite.first().map_or("", String::as_str);
    let mut rows = Vec::new();
    for step in &test.steps {
        let mut row = Case::default();
        row.suite.clone_from(&test.suite);
        row.name = text::without_class(&step.title, class).to_owned();
        row.status = match step.status {
            StepStatus::Passed => CaseStatus::Passed,
            StepStatus::Failed => CaseStatus::Failed,
            _ => CaseStatus::Skipped,
        };
        rows.push(row);
    }
    // Only the last failure's message was kept.
    if let Some(last) = rows
        .iter_mut()
        .rfind(|row| row.status == CaseStatus::Failed)
    {
        last.failure.clone_from(&test.failure);
    }
    rows
}

fn reports_of_cases(run: &Manifest) -> Vec<Option<&ReportSource>> {
    let reports = &run.test_source.reports;
    let total = run.cases.len();
    if let [only] = &reports[..] {
        return vec![Some(only); total];
    }
    let mut of_cases = Vec::with_capacity(total);
    for report in reports {
        let Some(count) = report.cases else {
            return reports_by_class(run);
        };
        of_cases.resize(
            of_cases.len().saturating_add(count).min(total),
            Some(report),
        );
    }
    of_cases.resize(total, None);
    of_cases
}

/// The first readers did not count each report's cases. Gradle and Maven name a report after its class.
fn reports_by_class(run: &Manifest) -> Vec<Option<&ReportSource>> {
    let mut by_class = HashMap::new();
    for report in &run.test_source.reports {
        if let Some((_, name)) = report.path.rsplit_once("TEST-") {
            by_class.insert(name.trim_end_matches(".xml"), report);
        }
    }
    let report_of = |case: &Case| by_class.get(case.suite.first()?.as_str()).copied();
    run.cases.iter().map(report_of).collect()
}
