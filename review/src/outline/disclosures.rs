//! What qualifies the findings: gaps, notes, and all that was overlooked or left out on purpose.

use super::entry::{Detail, Entry, Tone};
use super::topic::{Material, Prominence, Topic};
use super::wording::Phrase;
use super::{causes, chance};
use crate::{CaseChange, ConfigChangeKind, Note, Side};

pub(super) const GAPS: Topic = Topic {
    title: Phrase::TitleGaps,
    prominence: Prominence::Open,
    mentions: &[],
    entries: gaps,
};

pub(super) const OWN_REVIEW: Topic = Topic {
    title: Phrase::TitleOwnReview,
    prominence: Prominence::Disclosure,
    mentions: &[],
    entries: |material| notes(material, Tone::Warning, is_about_configuration),
};

pub(super) const NOTES: Topic = Topic {
    title: Phrase::TitleNotes,
    prominence: Prominence::Disclosure,
    mentions: &[],
    entries: |material| {
        notes(material, Tone::Warning, |note| {
            !is_about_configuration(note) && !is_background(material, note)
        })
    },
};

pub(super) const OVERLOOKED: Topic = Topic {
    title: Phrase::TitleOverlooked,
    prominence: Prominence::Disclosure,
    mentions: &[],
    entries: overlooked,
};

pub(super) const FLOWS: Topic = Topic {
    title: Phrase::TitleFlows,
    prominence: Prominence::Disclosure,
    mentions: &[],
    entries: flows,
};

pub(super) const EXCLUSIONS: Topic = Topic {
    title: Phrase::TitleExclusions,
    prominence: Prominence::Disclosure,
    mentions: &[],
    entries: exclusions,
};

pub(super) const FORMAT_NOTES: Topic = Topic {
    title: Phrase::TitleFormatNotes,
    prominence: Prominence::Background,
    mentions: &[],
    entries: |material| notes(material, Tone::Plain, |note| is_background(material, note)),
};

fn gaps(material: Material<'_>) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    for gap in &material.findings.gaps {
        let label = match gap.side {
            Side::Base => material.words.say(Phrase::LabelGapAtBase),
            Side::Head => material.words.say(Phrase::LabelGapAtHead),
        };
        let sentence = gap.message.lines().next().unwrap_or_default();
        let mut entry = Entry::new(Tone::Warning, label, sentence.to_owned(), Detail::Gap(gap));
        entry.check = gap.check.as_deref();
        entries.push(entry);
    }
    entries
}

fn is_about_configuration(note: &Note) -> bool {
    note.code.parse::<ConfigChangeKind>().is_ok()
}

/// What a format cannot show matters only where a finding may be wrong for it.
fn is_background(material: Material<'_>, note: &Note) -> bool {
    let mut cases = material.findings.cases.iter();
    note.is_about_format()
        && !(note.doubts_removals() && cases.any(|case| case.change == CaseChange::Removed))
}

fn notes(material: Material<'_>, tone: Tone, is_wanted: impl Fn(&Note) -> bool) -> Vec<Entry<'_>> {
    let label = material.words.say(Phrase::LabelNote);
    let wanted = material
        .findings
        .notes
        .iter()
        .filter(|note| is_wanted(note));
    wanted
        .map(|note| Entry::new(tone, label, note.message.clone(), Detail::Note(note)))
        .collect()
}

fn overlooked(material: Material<'_>) -> Vec<Entry<'_>> {
    let Material {
        selection,
        findings,
        words,
    } = material;
    let mut entries = Vec::new();
    let mut add =
        |label, text, detail| entries.push(Entry::new(Tone::Plain, words.say(label), text, detail));

    for mask in &findings.masks {
        let images = words.count(Phrase::InImages, mask.images);
        let values = [("mask", mask.mask.as_str()), ("images", &images)];
        let text = words.count_and_fill(Phrase::MaskHid, mask.hidden_pixels, &values);
        add(Phrase::LabelMask, text, Detail::Mask(mask));
    }
    for rule in &selection.compare.rules {
        let text = words.fill(Phrase::RuleQuiets, &[("rule", &rule.to_string())]);
        add(Phrase::LabelRule, text, Detail::Rule(rule));
    }
    if let Some(threshold) = selection.compare.threshold {
        let text = words.fill(Phrase::Threshold, &[("threshold", &threshold.to_string())]);
        add(Phrase::LabelThreshold, text, Detail::Threshold(threshold));
    }
    let noisy = findings.files.iter().filter(|file| file.noise);
    let noisy_count = noisy.clone().count() as u64;
    if noisy_count > 0 {
        let silencers = chance::silencers(noisy, words);
        let text =
            words.count_and_fill(Phrase::OnlyNoise, noisy_count, &[("silencers", &silencers)]);
        add(Phrase::LabelNoise, text, Detail::Equivalent);
    }
    if !findings.equivalent.is_empty() {
        let count = findings.equivalent.len();
        let names = causes::some_names(
            findings.equivalent.iter().map(|file| file.name.as_str()),
            count,
            words,
        );
        let text = words.count_and_fill(Phrase::Equivalent, count as u64, &[("names", &names)]);
        add(Phrase::LabelEquivalent, text, Detail::Equivalent);
    }
    entries
}

fn flows(material: Material<'_>) -> Vec<Entry<'_>> {
    let words = material.words;
    let mut entries = Vec::new();
    for flow in &material.selection.compare.flows {
        let text = match flow.version {
            Some(version) => words.fill(
                Phrase::FlowVersion,
                &[("name", &flow.name), ("version", &version.to_string())],
            ),
            None => words.fill(Phrase::FlowEdited, &[("name", &flow.name)]),
        };
        let mut entry = Entry::new(
            Tone::Plain,
            words.say(Phrase::LabelFlow),
            text,
            Detail::Flow(flow),
        );
        entry.check = Some(&flow.check);
        entries.push(entry);
    }
    entries
}

fn exclusions(material: Material<'_>) -> Vec<Entry<'_>> {
    let label = material.words.say(Phrase::LabelExcluded);
    let exclusions = material.selection.scope.exclusions.iter();
    exclusions
        .map(|text| Entry::new(Tone::Warning, label, text.clone(), Detail::Exclusion(text)))
        .collect()
}
