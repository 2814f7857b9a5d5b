//! The comment's sections, each with more than will perhaps fit.

use exhibit_evidence::text::grouped;
use exhibit_review::outline::{self, Entry, Phrase, Prominence};
use exhibit_review::{Annotation, Basis, Findings, Verdict};

use super::gallery::Featured;
use super::{Telling, approvals, entries};
use crate::budget::{MAX_LISTED, Section};
use crate::markdown::{authored, code, prose};

/// How many entries of a section may have something under their line.
const MAX_DETAILED: usize = 8;
/// How many lines a section has that is never folded.
const MAX_IN_THE_OPEN: usize = 60;

// What is cut last has the lowest priority. The outline's open sections count up from 0.
const DISCLOSURE_PRIORITY: u8 = 2;
const PEOPLE_PRIORITY: u8 = 100;
const FOLDED_PRIORITY: u8 = 200;

pub(super) fn all(telling: &Telling) -> Vec<Section> {
    let mut sections = Vec::new();
    let outlined = &telling.outline.sections;
    let has_open_content = outlined.iter().any(|section| {
        matches!(
            section.prominence,
            Prominence::Open | Prominence::NeverFolded
        )
    });
    for (position, source) in (0..).zip(outlined) {
        if source.prominence == Prominence::Background {
            continue;
        }
        let mut section = of_outline(telling, source, position);
        section.is_folded &= has_open_content;
        if section.is_folded {
            section.title = format!("{}: {}", section.title, grouped(source.count as u64));
        }
        sections.push(section);
    }
    sections.extend([authors_words(telling), annotations(telling), scope(telling)]);
    sections.extend(approvals::sections(telling));
    sections.sort_by_key(|section| section.is_folded);
    sections
}

fn of_outline(telling: &Telling, source: &outline::Section, position: u8) -> Section {
    let mut section = Section {
        title: source.title.clone(),
        priority: match source.prominence {
            Prominence::Open | Prominence::NeverFolded => position,
            Prominence::Disclosure => DISCLOSURE_PRIORITY,
            Prominence::Folded | Prominence::Background => FOLDED_PRIORITY,
        },
        is_folded: source.prominence == Prominence::Folded,
        is_never_folded: source.prominence == Prominence::NeverFolded,
        ..Section::default()
    };

    let featured = &telling.gallery.featured;
    for image in featured {
        let Some(entry) = source.entries.iter().find(|entry| has_image(entry, image)) else {
            continue;
        };
        let line = entries::featured_line(telling, entry, image);
        section
            .details
            .push(format!("{line}\n\n{}", entries::picture(telling, image)));
        section.lines.push(line);
        if image.caption.is_some() {
            // What the author chose to show is not folded away.
            section.is_folded = false;
            section.priority = position;
        }
    }

    section.total = section.lines.len();
    let max_lines = if section.is_never_folded {
        MAX_IN_THE_OPEN
    } else {
        MAX_LISTED
    };
    for entry in source
        .entries
        .iter()
        .filter(|entry| !is_shown_by(entry, featured))
    {
        section.total += 1;
        if section.lines.len() >= max_lines {
            continue;
        }
        let line = entries::line(telling, entry);
        // Details stand for a section's first lines, so they end with the first line that has none.
        let may_have_details =
            section.details.len() == section.lines.len() && section.details.len() < MAX_DETAILED;
        if may_have_details && let Some(more) = entries::details(telling, entry) {
            section
                .details
                .push(format!("{line}\n\n{more}").trim_end().to_owned());
        }
        section.lines.push(line);
    }
    section
}

fn has_image(entry: &Entry, image: &Featured) -> bool {
    entry.files().iter().any(|file| file.key == image.file.key)
}

/// Whether the `featured` images already stand for every file of `entry`.
fn is_shown_by(entry: &Entry, featured: &[Featured]) -> bool {
    let own: Vec<&Featured> = featured
        .iter()
        .filter(|image| has_image(entry, image))
        .collect();
    let stands_for_group = own.iter().any(|image| image.caption.is_none());
    stands_for_group || own.len() == entry.count()
}

fn authors_words(telling: &Telling) -> Section {
    let said = &telling.contents.review.selection().authored;
    let mut blocks = authored::blocks(&said.intent);
    blocks.extend(authored::blocks(&said.summary));
    Section {
        title: telling.words.say(Phrase::TitleAuthor).to_owned(),
        priority: PEOPLE_PRIORITY,
        total: blocks.len(),
        details: blocks,
        ..Section::default()
    }
}

fn annotations(telling: &Telling) -> Section {
    let notes = telling.contents.annotations;
    Section {
        title: telling.words.say(Phrase::TitleAnnotations).to_owned(),
        priority: PEOPLE_PRIORITY,
        lines: notes
            .iter()
            .take(MAX_LISTED)
            .map(|note| annotation(telling, note))
            .collect(),
        total: notes.len(),
        ..Section::default()
    }
}

fn annotation(telling: &Telling, note: &Annotation) -> String {
    let words = telling.words;
    let who = if note.content.basis == Basis::Author {
        Phrase::TheAuthor
    } else {
        Phrase::AReviewer
    };
    let mut line = format!("**{}**", words.say(who));
    if let Some(key) = &note.key
        && let Some(name) = name_of(telling.contents.findings, key)
    {
        line.push(' ');
        line.push_str(&words.fill(Phrase::OnSubject, &[("subject", &code(name))]));
    }
    if note.content.verdict == Verdict::Lgtm {
        format!("{line}: {}", words.say(Phrase::Lgtm))
    } else {
        format!("{line}: {}", prose(&note.content.comment))
    }
}

pub(super) fn name_of<'a>(findings: &'a Findings, key: &str) -> Option<&'a str> {
    if let Some(case) = findings.cases.iter().find(|case| case.id == key) {
        return Some(&case.name);
    }
    if let Some(expectation) = findings
        .expectations
        .iter()
        .find(|expectation| expectation.key == key)
    {
        return Some(&expectation.name);
    }
    let file = findings.files.iter().find(|file| file.key == key)?;
    Some(&file.name)
}

fn scope(telling: &Telling) -> Section {
    let mut section = Section {
        title: telling.words.say(Phrase::TitleScope).to_owned(),
        priority: PEOPLE_PRIORITY,
        ..Section::default()
    };
    if let Some(label) = telling.contents.review.chosen_scope() {
        section.lines.push(
            telling
                .words
                .fill(Phrase::Covers, &[("scope", &prose(label))]),
        );
        section.total = 1;
    }
    section
}
