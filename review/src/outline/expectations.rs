//! What the cross-runs showed, in the outline.

use std::collections::{BTreeSet, HashSet};

use super::case_causes::function_of;
use super::entry::{Detail, Entry, Tone, group_by};
use super::messages::gist;
use super::topic::{Material, Mention, Place, Prominence, Topic};
use super::wording::Phrase;
use crate::ExpectationChange::{self, Dropped, PassesBefore, Proves, Rewritten, Unverified};
use crate::{Expectation, Findings};

pub(super) const REWRITTEN: Topic = Topic {
    title: Phrase::TitleRewritten,
    prominence: Prominence::NeverFolded,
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
    for group in group_by(all, |one| (&one.check, &one.file, function_of(&one.name))) {
        let first = group[0];
        let names: HashSet<&String> = group.iter().map(|one| &one.name).collect();
        // Go fails a test along with its subtests, and only those say why.
        let mut gists = group.iter().map(|one| gist(&one.message));
        let mut text = match (sentence, gists.find(|gist| !gist.is_empty())) {
            (None, _) => String::new(),
            (Some(sentence), None) => words.say(sentence).to_owned(),
            (Some(sentence), Some(gist)) => words.fill(
                Phrase::WithReason,
                &[("sentence", words.say(sentence)), ("reason", &gist)],
            ),
        };
        let mut name = first.name.as_str();
        if names.len() > 1 {
            name = function_of(name);
            let cases = words.count(Phrase::InCases, names.len() as u64);
            text = if text.is_empty() {
                cases
            } else {
                format!("{cases}, {text}")
            };
        }
        let projects: BTreeSet<&str> = group
            .iter()
            .filter_map(|one| one.project.as_deref())
            .collect();
        entries.push(Entry {
            tone,
            label: words.say(label),
            name: Some(name),
            check: Some(&first.check),
            projects: Vec::from_iter(projects),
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
