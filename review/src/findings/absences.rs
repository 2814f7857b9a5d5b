//! Tells a test that was removed from one that did not run, where the head's reports do not say.

use std::collections::{BTreeMap, HashMap, HashSet};

use exhibit_capture::{Case, CaseStatus, Gap};
use exhibit_evidence::GapCode;
use exhibit_evidence::text::counted;

use super::check::Check;
use super::pairing::CasePair;
use crate::review::Review;
use crate::sides::Side;

/// How many reports a gap names.
const NAMED_REPORTS: usize = 3;

/// Marks the tests of the base that may only not have run at the head, and says why that may be.
pub(super) fn mark_unrun(pairs: &mut [CasePair], check: &Check, review: &Review) -> Vec<Gap> {
    let absent: Vec<usize> = (0..pairs.len())
        .filter(|position| pairs[*position].is_only_at(Side::Base))
        .collect();
    if check.is_head_incomplete {
        for position in absent {
            pairs[position].is_unrun = true;
        }
        return Vec::new();
    }
    if absent.is_empty() || check.trusts_absences() {
        return Vec::new();
    }

    let absences = Absences {
        pairs,
        check,
        absent,
        departed: DepartedFiles::of(review),
    };
    let mut doubts = Vec::new();
    if !review.selection().compare.single_file {
        doubts.extend(absences.in_vanished_reports());
    }
    doubts.extend(absences.in_unloaded_files());
    doubts.extend(absences.after_last_failure());

    let mut gaps = Vec::new();
    for doubt in doubts {
        if doubt
            .tests
            .iter()
            .any(|position| !pairs[*position].is_unrun)
        {
            gaps.push(doubt.gap);
        }
        for position in doubt.tests {
            pairs[position].is_unrun = true;
        }
    }
    gaps
}

/// Tests that may not have run, by their positions among the pairs.
struct Doubt {
    tests: Vec<usize>,
    gap: Gap,
}

impl Doubt {
    fn about(tests: Vec<usize>, code: GapCode, message: String) -> Option<Self> {
        if tests.is_empty() {
            return None;
        }
        Some(Self {
            tests,
            gap: Gap::of(code, message),
        })
    }
}

struct Absences<'p, 'a> {
    pairs: &'p [CasePair<'a>],
    check: &'p Check<'p>,
    /// The positions of the tests that only the base has.
    absent: Vec<usize>,
    departed: DepartedFiles,
}

impl Absences<'_, '_> {
    fn is_explained_by_git(&self, position: usize) -> bool {
        let pair = &self.pairs[position];
        let report = pair.reports.base.map_or("", |report| &report.path);
        self.departed.held(pair.case, report)
    }

    /// The tests of each report that is gone with all its tests.
    fn in_vanished_reports(&self) -> Option<Doubt> {
        let mut vanished: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for report in self.check.reports(Side::Base) {
            vanished.insert(&report.path, Vec::new());
        }
        for report in self.check.reports(Side::Head) {
            vanished.remove(report.path.as_str());
        }
        let mut of_no_report = Vec::new();
        for (position, pair) in self.pairs.iter().enumerate() {
            match pair.reports.base {
                Some(report) if pair.sides.head.is_some() => {
                    vanished.remove(report.path.as_str());
                }
                Some(report) => {
                    if let Some(tests) = vanished.get_mut(report.path.as_str()) {
                        tests.push(position);
                    }
                }
                None if pair.is_only_at(Side::Base) => of_no_report.push(position),
                None => {}
            }
        }
        // The first readers did not say which report a test came from, so it may be any that is gone.
        if let Some(tests) = vanished.values_mut().find(|tests| tests.is_empty()) {
            *tests = of_no_report;
        }
        vanished.retain(|_, tests| {
            !tests
                .iter()
                .all(|position| self.is_explained_by_git(*position))
        });

        let mut names: Vec<String> = vanished
            .keys()
            .take(NAMED_REPORTS)
            .map(|path| format!("`{path}`"))
            .collect();
        if vanished.len() > NAMED_REPORTS {
            names.push(counted(vanished.len() - NAMED_REPORTS, "other report"));
        }
        let message = format!(
            "the head lacks {} and every test there; neither an exit code of 0 nor a deleted test file explains that",
            names.join(", ")
        );
        Doubt::about(
            vanished.into_values().flatten().collect(),
            GapCode::MissingReport,
            message,
        )
    }

    /// The tests of each suite that is gone whole from a report which would not list a file that did not load.
    fn in_unloaded_files(&self) -> Option<Doubt> {
        let report = self
            .check
            .reports(Side::Head)
            .find(|report| report.hides_load_errors)?;
        let mut new_titles = HashSet::new();
        for pair in self.pairs.iter().filter(|pair| pair.is_only_at(Side::Head)) {
            new_titles.insert(own_title(pair.case));
        }

        let mut unnamed_files = self.departed.count;
        let mut tests = Vec::new();
        for suite in self.suites_of_base() {
            let is_absent = |position: &usize| self.pairs[*position].is_only_at(Side::Base);
            let is_renamed =
                |position: &usize| new_titles.contains(own_title(self.pairs[*position].case));
            let is_of_report = self.pairs[suite[0]]
                .reports
                .base
                .is_none_or(|base| base.format == report.format);
            if !is_of_report || !suite.iter().all(is_absent) || suite.iter().any(is_renamed) {
                continue;
            }
            // The report seldom names files, so any deleted one may have been this suite's.
            if unnamed_files > 0 {
                unnamed_files -= 1;
            } else {
                tests.extend(suite);
            }
        }
        let message = format!(
            "`{}` lacks a whole suite, and would not list a file that did not load; \
             use `exhibit run`, or collect the report of `jest --json` too",
            report.path
        );
        Doubt::about(tests, GapCode::MissingReport, message)
    }

    /// The positions of the base's tests, in runs of neighbours that have one outermost suite.
    fn suites_of_base(&self) -> Vec<Vec<usize>> {
        let mut suites: Vec<Vec<usize>> = Vec::new();
        let mut previous = None;
        for (position, pair) in self.pairs.iter().enumerate() {
            let Some(case) = pair.sides.base else {
                break;
            };
            let place = Some((case.suite.first(), &case.file));
            match suites.last_mut() {
                Some(suite) if place == previous && !case.starts_file => suite.push(position),
                _ => suites.push(vec![position]),
            }
            previous = place;
        }
        suites
    }

    /// The tests that would have come after the failure with which a report ends.
    fn after_last_failure(&self) -> Option<Doubt> {
        let report = self
            .check
            .reports(Side::Head)
            .find(|report| report.ends_on_failure)?;
        let is_of_report =
            |pair: &CasePair| pair.reports.head.is_some_and(|head| head.ends_on_failure);

        // Go stops each package by itself, so each suite has a last test too.
        let mut last_of_all = None;
        let mut last_failures = HashMap::new();
        for (position, pair) in self.pairs.iter().enumerate() {
            let (Some(base), Some(head)) = (pair.sides.base, pair.sides.head) else {
                continue;
            };
            if !is_of_report(pair) {
                continue;
            }
            last_of_all = Some(position);
            if head.status == CaseStatus::Failed {
                last_failures.insert(base.suite.first(), position);
            } else if !head.name.contains('/') {
                last_failures.remove(&base.suite.first());
            }
        }

        let mut tests = Vec::new();
        for &position in &self.absent {
            let last_of_suite = last_failures.get(&self.pairs[position].case.suite.first());
            let is_after =
                Some(position) > last_of_all || last_of_suite.is_some_and(|last| position > *last);
            if is_after && !self.is_explained_by_git(position) {
                tests.push(position);
            }
        }
        let message = format!(
            "`{}` ends on a failure and lacks the tests after it, as if its runner stopped there",
            report.path
        );
        Doubt::about(tests, GapCode::StoppedEarly, message)
    }
}

/// A test's name without the group that jest-junit puts before it.
fn own_title(case: &Case) -> &str {
    let group = case.suite.first().map_or("", String::as_str);
    case.name.strip_prefix(group).unwrap_or(&case.name)
}

/// The test files that Git shows deleted or renamed.
struct DepartedFiles {
    count: usize,
    /// The words that a test of each would have in its suites, under the last of them.
    words: HashMap<String, Vec<Vec<String>>>,
}

impl DepartedFiles {
    fn of(review: &Review) -> Self {
        let mut departed = Self {
            count: 0,
            words: HashMap::new(),
        };
        for path in review
            .source
            .iter()
            .flat_map(|source| source.departed_tests())
        {
            departed.count += 1;
            let mut parts = path.rsplit('/');
            let file = parts.next().unwrap_or_default();
            // A Go test is known by its package, which is its folder.
            let name = match parts.next() {
                Some(folder) if file.ends_with("_test.go") => folder,
                _ => file.split('.').next().unwrap_or_default(),
            };
            let words: Vec<String> = words_of(name).map(str::to_owned).collect();
            if let Some(last) = words.last() {
                departed.words.entry(last.clone()).or_default().push(words);
            }
        }
        departed
    }

    /// Whether one of them held `case`, going by its suites, its file and the name of its `report`.
    fn held(&self, case: &Case, report: &str) -> bool {
        let report_name = report.rsplit('/').next().unwrap_or_default();
        let mut known: HashSet<&str> = words_of(report_name).collect();
        for part in case.suite.iter().chain(&case.file) {
            known.extend(words_of(part));
        }
        let mut candidates = known
            .iter()
            .filter_map(|word| self.words.get(*word))
            .flatten();
        candidates.any(|words| words.iter().all(|word| known.contains(word.as_str())))
    }
}

fn words_of(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}
