//! Lints in the outline.

use exhibit_evidence::text::clip;

use super::entry::{Detail, Entry, Tone, group_by};
use super::topic::{Material, Mention, Place, Prominence, Topic};
use super::wording::{Phrase, Wording};
use crate::{LintChange, LintFinding};

const MAX_PLACES: usize = 4;
const MAX_TEXT_BYTES: usize = 200;

pub(super) const NEW: Topic = Topic {
    title: Phrase::TitleNewLints,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Leading(37),
        phrase: Phrase::CountNewLints,
        count: |findings| findings.count_lints(LintChange::New),
    }],
    entries: |material| entries(material, LintChange::New),
};

pub(super) const SUPPRESSED: Topic = Topic {
    title: Phrase::TitleSuppressedLints,
    prominence: Prominence::Open,
    mentions: &[Mention {
        place: Place::Leading(38),
        phrase: Phrase::CountSuppressedLints,
        count: |findings| findings.count_lints(LintChange::Suppressed),
    }],
    entries: |material| entries(material, LintChange::Suppressed),
};

pub(super) const FIXED: Topic = Topic {
    title: Phrase::TitleFixedLints,
    prominence: Prominence::Folded,
    mentions: &[Mention {
        place: Place::Lesser(45),
        phrase: Phrase::CountFixedLints,
        count: |findings| findings.count_lints(LintChange::Fixed),
    }],
    entries: |material| entries(material, LintChange::Fixed),
};

/// An entry for each rule and message, with its places.
fn entries(material: Material<'_>, change: LintChange) -> Vec<Entry<'_>> {
    let words = material.words;
    let (tone, label) = match change {
        LintChange::New => (Tone::Bad, Phrase::LabelNewLint),
        LintChange::Suppressed => (Tone::Warning, Phrase::LabelSuppressed),
        LintChange::Fixed => (Tone::Good, Phrase::LabelFixedLint),
    };
    let lints = material
        .findings
        .lints
        .iter()
        .filter(|lint| lint.change == change);
    let mut entries = Vec::new();
    for group in group_by(lints, |lint| {
        (&lint.check, &lint.tool, &lint.rule, &lint.message)
    }) {
        let lint = group[0];
        let mut entry = Entry::new(
            tone,
            words.say(label),
            describe(&group, words),
            Detail::Lints(group),
        );
        entry.name = Some(if lint.rule.is_empty() {
            &lint.tool
        } else {
            &lint.rule
        });
        entry.check = Some(&lint.check);
        entries.push(entry);
    }
    entries
}

fn describe(group: &[&LintFinding], words: &Wording) -> String {
    let mut places: Vec<String> = group
        .iter()
        .take(MAX_PLACES)
        .map(|lint| as_name(&lint.place()))
        .collect();
    if group.len() > MAX_PLACES {
        places.push(words.count(Phrase::MorePlaces, (group.len() - MAX_PLACES) as u64));
    }
    let sentence = group[0].message.lines().next().unwrap_or_default();
    format!(
        "{} {}",
        as_name(sentence),
        words.fill(Phrase::AtPlace, &[("place", &places.join(", "))])
    )
}

fn as_name(text: &str) -> String {
    format!("`{}`", clip(text, MAX_TEXT_BYTES).replace('`', "'"))
}

impl LintFinding {
    /// Its file and line, as `src/fee.py:12`.
    pub fn place(&self) -> String {
        match self.line {
            Some(line) => format!("{}:{line}", self.path),
            None if self.path.is_empty() => self.tool.clone(),
            None => self.path.clone(),
        }
    }
}
