//! What the cross-runs showed, in the outline.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use exhibit_evidence::text::clip;
use regex::Regex;

use super::entry::{Detail, Entry, Tone, group_by};
use super::topic::{Material, Mention, Place, Prominence, Topic};
use super::wording::Phrase;
use crate::ExpectationChange::{self, Dropped, PassesBefore, Proves, Rewritten, Unverified};
use crate::source::titles::without_parameters;
use crate::{Expectation, Findings};

const MAX_GIST_BYTES: usize = 160;

/// What Go and Rust put before a message.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:\S+\.go:\d+:|thread '.* panicked at \S+:)").expect("the pattern is valid")
});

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

/// A test's full name, without its parameters or its subtest.
fn function_of(name: &str) -> &str {
    let own = name.rsplit(" › ").next().unwrap_or(name);
    &name[..name.len() - own.len() + without_parameters(own).len()]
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

/// The heart of a failure's message, on one line: what was expected and received, or else how it starts.
fn gist(message: &str) -> String {
    let message = PLACE.replace(message, "");
    let mut lines = message
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let labelled = |label: &str| {
        lines
            .clone()
            .find(|line| line.starts_with(label) && line.contains(": "))
    };
    let contrast = |one, other| Some(format!("{}, {}", labelled(one)?, labelled(other)?));
    let contrast = contrast("Expected", "Received").or_else(|| contrast("left", "right"));
    let gist = match (contrast, lines.next()) {
        (Some(contrast), _) => contrast,
        (_, Some(first)) if first.contains(' ') && !first.ends_with(':') => first.to_owned(),
        // That line only leads up to the rest.
        _ => message.split_whitespace().collect::<Vec<_>>().join(" "),
    };
    // It goes between backticks.
    clip(&gist, MAX_GIST_BYTES).replace('`', "'")
}

#[cfg(test)]
mod tests {
    use super::gist;

    #[test]
    fn the_gist_of_a_message_is_what_differs() {
        let messages = [
            (
                "assert 590 == 490\n +  where 590 = fee()",
                "assert 590 == 490",
            ),
            (
                "Error: expect(a).toBe(b)\n\nExpected: 490\nReceived: 590",
                "Expected: 490, Received: 590",
            ),
            ("fee_test.go:5: got `590`", "got '590'"),
            ("fee_test.go:5:\n  Got:\n  590", "Got: 590"),
            (
                "thread 'fee' (7) panicked at tests/a.rs:5:1:\nassertion failed\n  left: 590\n right: 490",
                "left: 590, right: 490",
            ),
        ];
        for (message, expected) in messages {
            assert_eq!(gist(message), expected);
        }
    }
}
