//! What repeats, history and quarantine add to a finding's words, and the topics of noise and slower tests.

use exhibit_capture::CaseStatus;
use exhibit_diff::Silencer;
use exhibit_evidence::text::{clip, grouped};

use super::entry::{Detail, Entry, Tone};
use super::topic::{Material, Mention, Place, Prominence, Topic};
use super::wording::{Phrase, Wording};
use crate::findings::notes::short_commit;
use crate::{CaseFinding, FileFinding, Sides, TestRecord, Tries, Versions};

const MAX_SILENCERS: usize = 3;
const MAX_REASON_BYTES: usize = 200;

pub(super) const SLOWER: Topic = Topic {
    title: Phrase::TitleSlower,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Trailing,
        phrase: Phrase::CountSlower,
        count: |findings| findings.durations.len(),
    }],
    entries: slower_tests,
};

fn slower_tests(material: Material<'_>) -> Vec<Entry<'_>> {
    let words = material.words;
    let mut entries = Vec::new();
    for test in &material.findings.durations {
        let values = [
            ("base", &*grouped(test.base_ms)),
            ("head", &*grouped(test.head_ms)),
        ];
        let detail = Detail::Plain {
            kind: "duration",
            key: &test.key,
        };
        let mut entry = Entry::new(
            Tone::Plain,
            words.say(Phrase::LabelSlower),
            words.fill(Phrase::TookLonger, &values),
            detail,
        );
        entry.name = Some(&test.name);
        entry.check = Some(&test.check);
        entry.projects.extend(test.project.as_deref());
        entries.push(entry);
    }
    entries
}

/// What a test's other runs, its history and its quarantine say of it.
pub(super) fn remarks_on_case(case: &CaseFinding, words: &Wording) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(tries) = case.tries {
        remarks.extend(of_tries(tries, words));
        if case.head == Some(CaseStatus::Failed) && tries.head.failed < tries.head.runs {
            remarks.push(words.say(Phrase::HadPassed).to_owned());
        }
    }
    if case.passed_alone {
        remarks.push(words.say(Phrase::PassedAlone).to_owned());
    }
    if let Some(record) = &case.history {
        remarks.extend(of_history(case, record, words));
    }
    if let Some(since) = &case.failing_since {
        let phrase = if since.or_earlier {
            Phrase::SinceOrEarlier
        } else {
            Phrase::Since
        };
        remarks.push(words.fill(phrase, &[("commit", &short_commit(&since.commit))]));
    }
    if let Some(quarantine) = &case.quarantine {
        let reason = clip(&quarantine.reason, MAX_REASON_BYTES).replace(['`', '\n'], " ");
        remarks.push(words.fill(
            Phrase::InQuarantine,
            &[("until", &quarantine.until), ("reason", &reason)],
        ));
    }
    remarks
}

fn of_tries(tries: Sides<Tries>, words: &Wording) -> Vec<String> {
    let mut remarks = Vec::new();
    for (side, place) in [(tries.head, Phrase::Here), (tries.base, Phrase::There)] {
        let (phrase, count) = match side.failed {
            0 => (Phrase::PassedOf, side.runs),
            failed => (Phrase::FailedOf, failed),
        };
        if side.runs > 0 {
            let values = [
                ("runs", &*side.runs.to_string()),
                ("place", words.say(place)),
            ];
            remarks.push(words.count_and_fill(phrase, count.into(), &values));
        }
    }
    remarks
}

fn of_history(case: &CaseFinding, record: &TestRecord, words: &Wording) -> Option<String> {
    let window = words.count(Phrase::InLastCommits, record.commits);
    if record.flakes == 0 {
        return case
            .is_new_flake()
            .then(|| words.fill(Phrase::NeverFlaked, &[("window", &window)]));
    }
    let flaked = words.count_and_fill(Phrase::Flaked, record.flakes, &[("window", &window)]);
    if case.known_flake || record.flakes == 1 {
        return Some(flaked);
    }
    Some(words.fill(Phrase::ButNotSo, &[("flaked", &flaked)]))
}

/// What a changed file's other runs say of it.
pub(super) fn remarks_on_files(group: &[&FileFinding], words: &Wording) -> Vec<String> {
    let file = group[0];
    let mut remarks = Vec::new();
    if !file.silencers.is_empty() {
        let phrase = if file.noise {
            Phrase::ToSilence
        } else {
            Phrase::BesideNoise
        };
        remarks.push(words.fill(
            phrase,
            &[("silencers", &silencers(group.iter().copied(), words))],
        ));
    } else if let Some(versions) = file.versions {
        let sides = [
            (versions.head, Phrase::Here),
            (versions.base, Phrase::There),
        ];
        let told: Vec<String> = sides
            .iter()
            .filter_map(|(seen, place)| of_versions(*seen, *place, words))
            .collect();
        remarks.push(told.join(", "));
    }
    remarks
}

fn of_versions(seen: Versions, place: Phrase, words: &Wording) -> Option<String> {
    if seen.runs < 2 {
        return None;
    }
    let values = [
        ("runs", &*seen.runs.to_string()),
        ("place", words.say(place)),
    ];
    Some(words.count_and_fill(Phrase::VersionsIn, seen.distinct.into(), &values))
}

/// The first masks and rules that would overlook the noise of `files`.
pub(super) fn silencers<'a>(
    files: impl Iterator<Item = &'a FileFinding>,
    words: &Wording,
) -> String {
    let mut parts = Vec::new();
    for silencer in files.flat_map(|file| &file.silencers) {
        let (phrase, value) = match silencer {
            Silencer::Mask(mask) => (Phrase::TheMask, mask),
            Silencer::Rule(name) => (Phrase::TheRule, name),
            Silencer::Pattern(pattern) => (Phrase::ThePattern, pattern),
            Silencer::Pointer(pointer) => (Phrase::ThePointer, pointer),
            _ => continue,
        };
        let part = words.fill(
            phrase,
            &[(
                "value",
                &clip(value, MAX_REASON_BYTES).replace('`', r"\x60"),
            )],
        );
        if parts.contains(&part) {
            continue;
        }
        if parts.len() == MAX_SILENCERS {
            parts.push(words.say(Phrase::AndMore).to_owned());
            break;
        }
        parts.push(part);
    }
    parts.join(", ")
}
