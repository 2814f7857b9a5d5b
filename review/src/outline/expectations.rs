//! What the cross-runs showed, in the outline.

use std::collections::HashSet;

use exhibit_evidence::text::clip;

use super::entry::{Detail, Entry, Tone, group_by};
use super::topic::{Material, Mention, Place, Prominence, Topic};
use super::wording::Phrase;
use crate::ExpectationChange::{self, Dropped, PassesBefore, Proves, Rewritten, Unverified};
use crate::{Expectation, Findings};

const MAX_GIST_BYTES: usize = 160;

pub(super) const REWRITTEN: Topic = Topic {
    title: Phrase::TitleRewritten,
    family: Phrase::FamilyTests,
    prominence: Prominence::Open,
    mentions: &[
        Mention {
            place: Place::Leading(22),
            phrase: Phrase::CountRewritten,
            count: |findings| told(findings, Rewritten).len(),
        },
        Mention {
            place: Place::Leading(24),
            phrase: Phrase::CountDropped,
            count: |findings| told(findings, Dropped).len(),
        },
    ],
    entries: |material| {
        let mut all = entries(material, Rewritten);
        all.extend(entries(material, Dropped));
        all
    },
};

pub(super) const UNVERIFIED: Topic = Topic {
    title: Phrase::TitleUnverified,
    family: Phrase::FamilyTests,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Leading(26),
        phrase: Phrase::CountUnverified,
        count: |findings| told(findings, Unverified).len(),
    }],
    entries: unverified_files,
};

pub(super) const PROVES: Topic = Topic {
    title: Phrase::TitleProves,
    family: Phrase::FamilyTests,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Lesser(5),
        phrase: Phrase::CountProves,
        count: |findings| told(findings, Proves).len(),
    }],
    entries: |material| entries(material, Proves),
};

pub(super) const PASSES_BEFORE: Topic = Topic {
    title: Phrase::TitlePassesBefore,
    family: Phrase::FamilyTests,
    prominence: Prominence::Folded,
    mentions: &[],
    entries: |material| entries(material, PassesBefore),
};

/// Those with `change`. That a rewritten test fails on the old code is the same news again, and is left out.
fn told(findings: &Findings, change: ExpectationChange) -> Vec<&Expectation> {
    let with = |change| {
        findings
            .expectations
            .iter()
            .filter(move |expectation| expectation.change == change)
    };
    let mut rewritten = HashSet::new();
    if change == Proves {
        rewritten.extend(with(Rewritten).map(test_of));
    }
    with(change)
        .filter(|expectation| !rewritten.contains(&test_of(expectation)))
        .collect()
}

fn test_of(expectation: &Expectation) -> impl Eq + std::hash::Hash {
    (&expectation.check, &expectation.name, &expectation.project)
}

fn entries(material: Material<'_>, change: ExpectationChange) -> Vec<Entry<'_>> {
    let words = material.words;
    let (tone, label, sentence) = match change {
        Rewritten => (
            Tone::Warning,
            Phrase::LabelRewritten,
            Some(Phrase::OldVersionFails),
        ),
        Dropped => (
            Tone::Warning,
            Phrase::LabelDropped,
            Some(Phrase::DroppedFails),
        ),
        Unverified => (Tone::Warning, Phrase::LabelUnverified, None),
        Proves => (Tone::Good, Phrase::LabelProves, Some(Phrase::FailsBefore)),
        PassesBefore => (Tone::Plain, Phrase::LabelPassesBefore, None),
    };
    let mut entries = Vec::new();
    let all = told(material.findings, change).into_iter();
    for group in group_by(all, |one| {
        (&one.check, &one.name, &one.file, gist(&one.message))
    }) {
        let first = group[0];
        let text = match (sentence, gist(&first.message)) {
            (None, _) => String::new(),
            (Some(sentence), gist) if gist.is_empty() => words.say(sentence).to_owned(),
            (Some(sentence), gist) => words.fill(
                Phrase::WithReason,
                &[("sentence", words.say(sentence)), ("reason", &gist)],
            ),
        };
        entries.push(Entry {
            tone,
            label: words.say(label),
            name: Some(&first.name),
            check: Some(&first.check),
            projects: group
                .iter()
                .filter_map(|one| one.project.as_deref())
                .collect(),
            text,
            detail: Detail::Expectations(group),
        });
    }
    entries
}

fn unverified_files(material: Material<'_>) -> Vec<Entry<'_>> {
    let words = material.words;
    let mut entries = Vec::new();
    let all = told(material.findings, Unverified).into_iter();
    for group in group_by(all, |one| (&one.check, &one.file)) {
        let first = group[0];
        let text = words.count(Phrase::CouldNotCross, group.len() as u64);
        let mut entry = Entry::new(
            Tone::Warning,
            words.say(Phrase::LabelUnverified),
            text,
            Detail::Expectations(group),
        );
        entry.name = first.file.as_deref();
        entry.check = Some(&first.check);
        entries.push(entry);
    }
    entries
}

/// The heart of a failure's message, on one line: what was expected and received, or else its first line.
fn gist(message: &str) -> String {
    let mut lines = message
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let labelled = |label: &str| {
        lines
            .clone()
            .find(|line| line.starts_with(label) && line.contains(": "))
    };
    let gist = match (labelled("Expected"), labelled("Received")) {
        (Some(expected), Some(received)) => format!("{expected}, {received}"),
        _ => lines.next().unwrap_or_default().to_owned(),
    };
    // It goes between backticks.
    clip(&gist, MAX_GIST_BYTES).replace('`', "'")
}
