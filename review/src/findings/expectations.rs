//! What the cross-runs show: which tests were changed to fit the code, and which show that the code changed.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use exhibit_capture::{CaseStatus, SourceKind};
use exhibit_evidence::Runner;
use exhibit_evidence::text::{counted, file_name};
use regex::Regex;

use super::check::Check;
use super::cross_run::CrossRun;
use super::key::stable_key;
use super::model::{Expectation, ExpectationChange, Findings, Note};
use super::outcomes::Outcome;
use super::pairing::{CasePair, PairedCases};
use crate::review::Review;
use crate::sides::Side;
use crate::source::{Place, SourceDocument};

/// How a test fails that calls something which does not exist. A compiler would have refused it.
static MISSING_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let openings = [
        "ImportError|ModuleNotFoundError|AttributeError: module ",
        "TypeError: .* (?:got an unexpected keyword argument|takes .* positional arguments? but)",
        "TypeError: .* is not a (?:function|constructor)",
        "(?:Error: )?Cannot find (?:module|package) ",
    ];
    Regex::new(&format!("^(?:{})", openings.join("|"))).expect("the pattern is valid")
});

/// The changed test file that holds a test on one side.
fn test_file<'a>(pair: &CasePair<'a>, side: Side) -> Option<&'a str> {
    let file = (*pair.files.get(side))?;
    (file.kind == SourceKind::Test).then(|| file.path_at(side))
}

/// What became of the base's version of a test.
fn of_old_test<'a>(
    pair: &CasePair,
    outcome: Option<&'a Outcome>,
    cross: &'a CrossRun,
) -> Option<(ExpectationChange, &'a str)> {
    let head = pair.status(Side::Head);
    let is_reported_already =
        pair.is_unrun || matches!(head, Some(CaseStatus::Failed | CaseStatus::Flaky));
    if pair.status(Side::Base) != Some(CaseStatus::Passed) || is_reported_already {
        return None;
    }
    let is_kept = head == Some(CaseStatus::Passed);
    match outcome.map(|outcome| (outcome.status, outcome.message())) {
        Some((CaseStatus::Failed, message)) if is_kept => {
            Some((ExpectationChange::Rewritten, message))
        }
        Some((CaseStatus::Failed, message)) => Some((ExpectationChange::Dropped, message)),
        Some((CaseStatus::Passed | CaseStatus::Flaky, _)) => None,
        // The code itself took it away, as when it lists a test's parameters.
        _ if cross.is_complete() && !is_kept => None,
        _ => Some((ExpectationChange::Unverified, cross.excuse())),
    }
}

/// What the head's version of a test shows of the change.
enum Showing<'a> {
    Finding(ExpectationChange, &'a str),
    /// It cannot be tried on the base's code.
    Untried,
    Nothing,
}

fn of_new_test<'a>(pair: &CasePair, outcome: Option<&'a Outcome>, cross: &CrossRun) -> Showing<'a> {
    let base = pair.status(Side::Base);
    if pair.status(Side::Head) != Some(CaseStatus::Passed)
        || matches!(base, Some(CaseStatus::Failed | CaseStatus::Flaky))
    {
        return Showing::Nothing;
    }
    match outcome.map(|outcome| (outcome.status, outcome.message())) {
        Some((CaseStatus::Failed, message)) if MISSING_NAME.is_match(message) => Showing::Untried,
        Some((CaseStatus::Failed, message)) => Showing::Finding(ExpectationChange::Proves, message),
        Some((CaseStatus::Passed, _)) if base.is_none() => {
            Showing::Finding(ExpectationChange::PassesBefore, "")
        }
        None if base.is_none() && !cross.is_complete() => Showing::Untried,
        _ => Showing::Nothing,
    }
}

/// The changed test files that hold no test, and that the tests of one check may use.
struct Helpers<'a> {
    have_changed: bool,
    /// The first that is code and lost lines. An expectation may have been weakened there.
    edited_code: Option<&'a str>,
}

impl<'a> Helpers<'a> {
    fn of(check: &Check, source: &'a SourceDocument) -> Self {
        let runner = check.runs.base.iter().find_map(|run| run.runner());
        let mut helpers = Self {
            have_changed: false,
            edited_code: None,
        };
        for file in source.test_files() {
            if source.has_titles(file)
                || !file.may_serve(runner)
                || source.is_of_other_check(check.name, &file.path)
            {
                continue;
            }
            helpers.have_changed = true;
            // A file whose tests are all inherited or made from tables spells no title, and is still no helper.
            let name = file_name(&file.path);
            let is_named_as_test =
                name.starts_with("test_") || name.contains(".test.") || name.contains(".spec.");
            let is_code_that_lost_lines =
                file.removed > 0 && source.titles_of(file, Side::Base).is_some();
            if is_code_that_lost_lines && (runner.is_none() || !is_named_as_test) {
                helpers.edited_code.get_or_insert(file.path_at(Side::Base));
            }
        }
        helpers
    }
}

impl Findings {
    /// Adds what the cross-runs of `check` show, or a note of what they cannot.
    pub(super) fn add_expectations(
        &mut self,
        check: &Check,
        paired: &PairedCases,
        review: &Review,
    ) {
        let Some(source) = &review.source else {
            return;
        };
        let crossed_checks = &review.selection().compare.crossed_checks;
        if !crossed_checks.iter().any(|name| name == check.name) {
            self.note_once(not_crossed(paired, source));
            return;
        }
        self.note_once(inline_tests(check, source));
        if source.test_files().next().is_none() || check.runs.base.is_empty() {
            return;
        }

        let old_tests = CrossRun::of(check, paired, review, source, Side::Base);
        let new_tests = CrossRun::of(check, paired, review, source, Side::Head);
        let helpers = Helpers::of(check, source);
        let mut users_of_edits = HashMap::new();
        let mut untried = Vec::new();
        for (position, pair) in paired.pairs.iter().enumerate() {
            // Any other test is the same in both runs on one side's code, and can differ only by chance.
            let is_in_edited_file = test_file(pair, Side::Base)
                .or(test_file(pair, Side::Head))
                .is_some();
            let may_use_edits = users_of_edits
                .entry(Place::of(pair.case))
                .or_insert_with_key(|place| {
                    helpers.have_changed || source.may_use_edited_tests(*place)
                });
            if !is_in_edited_file && !*may_use_edits {
                continue;
            }
            if let Some((change, message)) =
                of_old_test(pair, old_tests.outcomes[position].as_ref(), &old_tests)
            {
                let mut found = expectation(check, pair, change, message);
                if change == ExpectationChange::Unverified
                    && found.file.is_none()
                    && !old_tests.is_complete()
                {
                    found.file = helpers.edited_code.map(str::to_owned);
                }
                if change != ExpectationChange::Unverified || found.file.is_some() {
                    self.expectations.push(found);
                }
            }
            // A test inside a source file is of the code that it is run on.
            if pair
                .files
                .head
                .is_some_and(|file| file.kind != SourceKind::Test)
            {
                continue;
            }
            match of_new_test(pair, new_tests.outcomes[position].as_ref(), &new_tests) {
                Showing::Finding(change, message) => self
                    .expectations
                    .push(expectation(check, pair, change, message)),
                Showing::Untried => untried.extend(test_file(pair, Side::Head)),
                Showing::Nothing => {}
            }
        }
        self.notes.extend(of_untried(&untried, &new_tests));
    }

    fn note_once(&mut self, note: Option<Note>) {
        if let Some(note) = note
            && self.notes.iter().all(|known| known.code != note.code)
        {
            self.notes.push(note);
        }
    }
}

fn expectation(
    check: &Check,
    pair: &CasePair,
    change: ExpectationChange,
    message: &str,
) -> Expectation {
    let side = match change {
        ExpectationChange::Dropped | ExpectationChange::Unverified => Side::Base,
        _ => Side::Head,
    };
    Expectation {
        change,
        check: check.name.into(),
        file: test_file(pair, side).map(str::to_owned),
        key: stable_key(&("expectation", pair.id(check.name), change)),
        message: message.into(),
        name: pair.case.full_name(),
        project: pair.case.project.clone(),
    }
}

fn not_crossed(paired: &PairedCases, source: &SourceDocument) -> Option<Note> {
    let is_edited = |pair: &&CasePair| {
        pair.files
            .base
            .is_some_and(|file| file.kind == SourceKind::Test && file.removed > 0)
    };
    paired.pairs.iter().find(is_edited)?;
    if source.has_only_tests() {
        return None;
    }
    Some(Note {
        code: "not_crossed".into(),
        message: "tests were edited along with the code and not cross-run, so one that was rewritten to fit would not show; \
                  review with `--cross`, or set `cross = true` for the check"
            .into(),
    })
}

fn inline_tests(check: &Check, source: &SourceDocument) -> Option<Note> {
    let is_rust = check
        .runs
        .head
        .iter()
        .any(|run| matches!(run.runner(), Some(Runner::Cargo | Runner::Nextest)));
    let has_inline_tests = source
        .files
        .iter()
        .any(|file| file.kind == SourceKind::Source && source.has_titles(file));
    (is_rust && has_inline_tests).then(|| Note {
        code: "inline_tests".into(),
        message: "tests inside source files cannot be cross-run, so one of those that was rewritten would not show".into(),
    })
}

/// `files` has an entry for each test that could not be tried on the base's code.
fn of_untried(files: &[&str], cross: &CrossRun) -> Option<Note> {
    let distinct: BTreeSet<&str> = files.iter().copied().collect();
    let mut place = format!("`{}`", distinct.first()?);
    if distinct.len() > 1 {
        place = format!("{place} and {}", counted(distinct.len() - 1, "other file"));
    }
    let tests = counted(files.len(), "test");
    if !cross.was_run() {
        let reason = cross.excuse().lines().next().unwrap_or_default();
        let message = format!("{tests} in {place} could not be tried on the base's code: {reason}");
        return Some(Note::new("cross_not_run", message));
    }
    let message = format!(
        "{tests} in {place} did not compile or load on the base's code, as when a test uses something new; that proves nothing"
    );
    Some(Note::new("cross_not_loaded", message))
}
