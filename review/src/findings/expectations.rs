//! What the cross-runs show: which tests were changed to fit the code, and which show that the code changed.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use exhibit_capture::{CaseStatus, SourceKind};
use exhibit_evidence::Runner;
use exhibit_evidence::text::{counted, file_name};
use regex::Regex;

use super::cases::failure_message;
use super::check::Check;
use super::key::stable_key;
use super::leftovers;
use super::model::{Expectation, ExpectationChange, Findings, Note};
use super::pairing::{CasePair, PairedCases};
use crate::publication::Manifest;
use crate::review::Review;
use crate::sides::{Side, Sides};
use crate::source::{Place, SourceDocument};

/// How a test fails that calls something which does not exist. A compiler would have refused it.
static MISSING_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"^(?:ImportError|ModuleNotFoundError|AttributeError: module |TypeError: .* (?:is not a function|is not a constructor|got an unexpected keyword argument|takes .* positional arguments? but)|(?:Error: )?Cannot find (?:module|package) )";
    Regex::new(pattern).expect("the pattern is valid")
});

const NOT_RECORDED: &str =
    "no cross-run of these commits was recorded; `exhibit review` and `exhibit cross` make one";

/// How one test did on the other side's code.
#[derive(Clone)]
struct Outcome {
    status: CaseStatus,
    message: String,
}

/// One side's tests on the other side's code.
struct CrossRun<'a> {
    run: Option<&'a Manifest>,
    /// For each of the check's pairs.
    outcomes: Vec<Option<Outcome>>,
}

impl<'a> CrossRun<'a> {
    fn of(
        check: &Check,
        paired: &PairedCases,
        review: &'a Review,
        source: &SourceDocument,
        tests: Side,
    ) -> Self {
        let run = review.supplements.cross_run(check.name, tests);
        let mut outcomes = vec![None; paired.pairs.len()];
        if source.has_only_tests() {
            for (outcome, pair) in outcomes.iter_mut().zip(&paired.pairs) {
                *outcome = Outcome::at(pair, tests);
            }
        } else if let Some(run) = run.filter(|run| is_sound(run)) {
            // It has the very tests of one side, so it is paired with that side's runs.
            let runs = Sides {
                base: check.runs.get(tests).clone(),
                head: vec![run],
            };
            let crossed = Check::new(check.name, check.method, runs, review);
            let mut with_cross = PairedCases::exactly(&crossed);
            leftovers::pair(&mut with_cross, &crossed);
            let own_positions = paired.positions.get(tests).iter().flatten();
            for (own, theirs) in own_positions.zip(with_cross.positions.base.iter().flatten()) {
                if let (Some(own), Some(theirs)) = (own, theirs) {
                    outcomes[*own] = Outcome::at(&with_cross.pairs[*theirs], Side::Head);
                }
            }
        }
        Self { run, outcomes }
    }

    fn is_complete(&self) -> bool {
        self.run.is_some_and(|run| run.gaps.is_empty())
    }

    /// Why it has no outcome of a test.
    fn excuse(&self) -> &str {
        let Some(run) = self.run else {
            return NOT_RECORDED;
        };
        // A gap that quotes a compiler or a runner says the most.
        let mut messages = run.gaps.iter().map(|gap| gap.message.as_str());
        let quoting = messages.clone().find(|message| message.contains('\n'));
        quoting
            .or(messages.next())
            .unwrap_or("it is skipped or absent there")
    }
}

impl Outcome {
    fn at(pair: &CasePair, side: Side) -> Option<Self> {
        let case = (*pair.sides.get(side))?;
        Some(Self {
            status: case.status,
            message: failure_message(Some(case)).to_owned(),
        })
    }
}

/// Whether a cross-run's command was run, on the very files that it was given.
fn is_sound(run: &Manifest) -> bool {
    run.exit_code.is_some() && !run.is_of_doubtful_copy() && !run.has_changed_inputs()
}

fn status(pair: &CasePair, side: Side) -> Option<CaseStatus> {
    pair.sides.get(side).map(|case| case.status)
}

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
    let head = status(pair, Side::Head);
    let is_reported_already =
        pair.is_unrun || matches!(head, Some(CaseStatus::Failed | CaseStatus::Flaky));
    if status(pair, Side::Base) != Some(CaseStatus::Passed) || is_reported_already {
        return None;
    }
    let is_kept = head == Some(CaseStatus::Passed);
    match outcome.map(|outcome| (outcome.status, outcome.message.as_str())) {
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
    let base = status(pair, Side::Base);
    if status(pair, Side::Head) != Some(CaseStatus::Passed)
        || matches!(base, Some(CaseStatus::Failed | CaseStatus::Flaky))
    {
        return Showing::Nothing;
    }
    match outcome.map(|outcome| (outcome.status, outcome.message.as_str())) {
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
            if !is_named_as_test && file.removed > 0 && source.titles_of(file, Side::Base).is_some()
            {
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
            let may_differ = helpers.have_changed
                || test_file(pair, Side::Base)
                    .or(test_file(pair, Side::Head))
                    .is_some()
                || *users_of_edits
                    .entry(Place::of(pair.case))
                    .or_insert_with_key(|place| source.may_use_edited_tests(*place));
            if !may_differ {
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
        if new_tests.run.is_some_and(is_sound) {
            self.notes.extend(not_loaded(&untried));
        }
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
fn not_loaded(files: &[&str]) -> Option<Note> {
    let distinct: BTreeSet<&str> = files.iter().copied().collect();
    let mut place = format!("`{}`", distinct.first()?);
    if distinct.len() > 1 {
        place = format!("{place} and {}", counted(distinct.len() - 1, "other file"));
    }
    Some(Note {
        code: "cross_not_loaded".into(),
        message: format!(
            "{} in {place} did not compile or load on the base's code, as when a test uses something new; that proves nothing",
            counted(files.len(), "test")
        ),
    })
}
