//! Tests in the outline.

use exhibit_capture::CaseStatus;
use exhibit_evidence::text::clip;

use super::entry::{Detail, Entry, Tone, distinct, group_by};
use super::topic::{Material, Mention, Place, Prominence, Topic};
use super::wording::{Phrase, Wording};
use super::{case_causes, chance};
use crate::{CaseChange, CaseFinding, Findings};

const MAX_REASON_BYTES: usize = 200;

pub(super) const NEW_FAILURES: Topic = Topic {
    title: Phrase::TitleNewFailures,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Leading(10),
        phrase: Phrase::CountNewFailures,
        count: |findings| count(findings, Outcome::NewFailure),
    }],
    entries: |material| entries(material, Outcome::NewFailure),
};

pub(super) const OTHER_REASON: Topic = Topic {
    title: Phrase::TitleOtherReason,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Leading(20),
        phrase: Phrase::CountOtherReason,
        count: |findings| count(findings, Outcome::OtherReason),
    }],
    entries: |material| entries(material, Outcome::OtherReason),
};

pub(super) const STILL_FAILING: Topic = Topic {
    title: Phrase::TitleStillFailing,
    prominence: Prominence::Folded,
    mentions: &[Mention {
        place: Place::Trailing,
        phrase: Phrase::CountStillFailing,
        count: |findings| count(findings, Outcome::StillFailing),
    }],
    entries: |material| entries(material, Outcome::StillFailing),
};

pub(super) const FLAKY: Topic = Topic {
    title: Phrase::TitleFlaky,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Leading(70),
        phrase: Phrase::CountFlaky,
        count: |findings| count(findings, Outcome::Flaky),
    }],
    entries: |material| entries(material, Outcome::Flaky),
};

pub(super) const EXCUSED: Topic = Topic {
    title: Phrase::TitleExcused,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Leading(75),
        phrase: Phrase::CountExcused,
        count: |findings| count(findings, Outcome::Excused),
    }],
    entries: |material| entries(material, Outcome::Excused),
};

pub(super) const KNOWN_FLAKES: Topic = Topic {
    title: Phrase::TitleKnownFlakes,
    prominence: Prominence::Folded,
    mentions: &[Mention {
        place: Place::Trailing,
        phrase: Phrase::CountKnownFlakes,
        count: |findings| count(findings, Outcome::KnownFlake),
    }],
    entries: |material| entries(material, Outcome::KnownFlake),
};
pub(super) const NOT_RUN: Topic = Topic {
    title: Phrase::TitleNotRun,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Lesser(20),
        phrase: Phrase::CountNotRun,
        count: |findings| count(findings, Outcome::NotRun),
    }],
    entries: |material| entries(material, Outcome::NotRun),
};

pub(super) const NEWLY_SKIPPED: Topic = Topic {
    title: Phrase::TitleNewlySkipped,
    prominence: Prominence::NeverFolded,
    mentions: &[Mention {
        place: Place::Leading(42),
        phrase: Phrase::CountNewlySkipped,
        count: |findings| count(findings, Outcome::NewlySkipped),
    }],
    entries: |material| entries(material, Outcome::NewlySkipped),
};

pub(super) const REMOVED: Topic = Topic {
    title: Phrase::TitleRemoved,
    prominence: Prominence::NeverFolded,
    mentions: &[Mention {
        place: Place::Removal(28, Phrase::CountAdded),
        phrase: Phrase::CountRemoved,
        count: |findings| count(findings, Outcome::Removed),
    }],
    entries: |material| entries(material, Outcome::Removed),
};

pub(super) const FIXED: Topic = Topic {
    title: Phrase::TitleFixed,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Leading(80),
        phrase: Phrase::CountFixed,
        count: |findings| count(findings, Outcome::Fixed),
    }],
    entries: |material| entries(material, Outcome::Fixed),
};

pub(super) const UNSKIPPED: Topic = Topic {
    title: Phrase::TitleUnskipped,
    prominence: Prominence::Folded,
    mentions: &[Mention {
        place: Place::Lesser(30),
        phrase: Phrase::CountUnskipped,
        count: |findings| count(findings, Outcome::Unskipped),
    }],
    entries: |material| entries(material, Outcome::Unskipped),
};

pub(super) const ADDED: Topic = Topic {
    title: Phrase::TitleAdded,
    prominence: Prominence::Folded,
    mentions: &[Mention {
        place: Place::Lesser(10),
        phrase: Phrase::CountAdded,
        count: |findings| count(findings, Outcome::Added),
    }],
    entries: |material| entries(material, Outcome::Added),
};

pub(super) const MOVED: Topic = Topic {
    title: Phrase::TitleMoved,
    prominence: Prominence::Folded,
    mentions: &[Mention {
        place: Place::Beside,
        phrase: Phrase::CountMoved,
        count: |findings| count(findings, Outcome::Moved),
    }],
    entries: |material| entries(material, Outcome::Moved),
};

/// What became of a test, as a reviewer sorts it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Outcome {
    NewFailure,
    OtherReason,
    StillFailing,
    Excused,
    Flaky,
    KnownFlake,
    NotRun,
    NewlySkipped,
    Removed,
    Fixed,
    Unskipped,
    Added,
    Moved,
}

impl Outcome {
    fn of(case: &CaseFinding) -> Self {
        match case.change {
            _ if case.is_new_failure() => Self::NewFailure,
            CaseChange::NewlyFailing => Self::Excused,
            CaseChange::Added | CaseChange::StillFailing if case.fails_anew() => Self::Excused,
            CaseChange::Added if case.tries.is_some() && case.head == Some(CaseStatus::Flaky) => {
                Self::Flaky
            }
            CaseChange::Added => Self::Added,
            CaseChange::StillFailing if case.reason_changed == Some(true) => Self::OtherReason,
            CaseChange::StillFailing => Self::StillFailing,
            CaseChange::Flaky if case.is_new_flake() => Self::Flaky,
            CaseChange::Flaky => Self::KnownFlake,
            CaseChange::NotRun => Self::NotRun,
            CaseChange::NewlySkipped => Self::NewlySkipped,
            CaseChange::Removed => Self::Removed,
            CaseChange::Fixed => Self::Fixed,
            CaseChange::Unskipped => Self::Unskipped,
            CaseChange::Moved => Self::Moved,
        }
    }

    fn tone(self) -> Tone {
        match self {
            Self::NewFailure | Self::OtherReason => Tone::Bad,
            Self::StillFailing
            | Self::Flaky
            | Self::Excused
            | Self::NotRun
            | Self::NewlySkipped
            | Self::Removed => Tone::Warning,
            Self::Fixed | Self::Unskipped | Self::Added => Tone::Good,
            Self::Moved | Self::KnownFlake => Tone::Plain,
        }
    }

    fn label(self) -> Phrase {
        match self {
            Self::NewFailure => Phrase::LabelNewFailure,
            Self::OtherReason | Self::StillFailing => Phrase::StillFailing,
            Self::Flaky => Phrase::Flaky,
            Self::Excused => Phrase::LabelExcused,
            Self::KnownFlake => Phrase::LabelKnownFlake,
            Self::NotRun => Phrase::NotRun,
            Self::NewlySkipped => Phrase::NewlySkipped,
            Self::Removed => Phrase::Removed,
            Self::Fixed => Phrase::Fixed,
            Self::Unskipped => Phrase::Unskipped,
            Self::Added => Phrase::Added,
            Self::Moved => Phrase::Moved,
        }
    }
}

fn with_outcome(findings: &Findings, outcome: Outcome) -> impl Iterator<Item = &CaseFinding> {
    findings
        .cases
        .iter()
        .filter(move |case| Outcome::of(case) == outcome)
}

fn count(findings: &Findings, outcome: Outcome) -> usize {
    with_outcome(findings, outcome).count()
}

pub(super) fn groups<'a>(
    cases: impl Iterator<Item = &'a CaseFinding>,
) -> Vec<Vec<&'a CaseFinding>> {
    group_by(cases, |case| {
        let first_line = case
            .failure
            .as_ref()
            .and_then(|failure| failure.message.lines().next());
        (
            &case.check,
            &case.name,
            &case.file,
            &case.reason,
            case.repeat,
            case.change,
            Outcome::of(case),
            case.head,
            (
                case.tries,
                case.history.as_ref().map(|record| record.flakes),
            ),
            first_line,
        )
    })
}

fn entries(material: Material<'_>, outcome: Outcome) -> Vec<Entry<'_>> {
    let words = material.words;
    let mut entries = Vec::new();
    let groups = groups(with_outcome(material.findings, outcome));
    for cause in case_causes::of(groups, |case| remarks(case, words).join(", ")) {
        let case = cause.members[0];
        let mut told = remarks(case, words);
        told.extend(case_causes::remark(&cause, words));
        entries.push(Entry {
            tone: outcome.tone(),
            label: words.say(outcome.label()),
            name: Some(case_causes::name_of(&cause)),
            check: Some(&case.check),
            projects: distinct(
                cause
                    .members
                    .iter()
                    .filter_map(|case| case.project.as_deref()),
            ),
            text: told.join(", "),
            detail: Detail::Cases(cause.members),
        });
    }
    entries
}

/// What the label leaves unsaid.
pub(super) fn remarks(case: &CaseFinding, words: &Wording) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(phrase) = qualifier(case) {
        remarks.push(words.say(phrase).to_owned());
    }
    if let Some(file) = &case.file {
        remarks.push(words.fill(Phrase::InFile, &[("file", file)]));
    }
    if case.expected_failure {
        remarks.push(words.say(Phrase::ExpectedToFail).to_owned());
    }
    if let Some(reason) = &case.reason {
        let reason = clip(reason.lines().next().unwrap_or_default(), MAX_REASON_BYTES);
        remarks.push(words.fill(Phrase::SkipReason, &[("reason", &reason)]));
    }
    if let Some(name) = &case.from {
        remarks.push(words.fill(Phrase::WasNamed, &[("name", name)]));
    } else if let Some(file) = &case.from_file {
        remarks.push(words.fill(Phrase::WasInFile, &[("file", file)]));
    }
    remarks.extend(chance::remarks_on_case(case, words));
    remarks
}

fn qualifier(case: &CaseFinding) -> Option<Phrase> {
    if case.may_be_new {
        return Some(Phrase::MayBeNew);
    }
    if case.change == CaseChange::Added && case.fails_anew() {
        return Some(Phrase::NewAndFailing);
    }
    if case.more_failed_subtests > 0 {
        return Some(Phrase::MoreSubtests);
    }
    if Outcome::of(case) == Outcome::OtherReason {
        return Some(Phrase::OtherReason);
    }
    None
}

pub(super) fn describe<'a>(case: &CaseFinding, words: &'a Wording) -> &'a str {
    if case.change == CaseChange::NewlyFailing {
        return words.say(Phrase::NewlyFailing);
    }
    words.say(qualifier(case).unwrap_or(Outcome::of(case).label()))
}
