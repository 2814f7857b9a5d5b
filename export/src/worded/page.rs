//! The data of `report.html`: the outline, as far as it fits.

use exhibit_evidence::text::{clip, visible};
use exhibit_review::outline::{self, Phrase, Prominence};
use exhibit_review::{Annotation, Basis, Verdict};
use serde::Serialize;

use super::page_items::Items;
use super::{Telling, approvals, sections};
use crate::page::{self, Heading, Note, Page, Section, SideFacts};

/// What the data may take, with room for the sentence that says what did not fit.
const MAX_DATA_BYTES: usize = 5_000_000 - 1000;
const MAX_AUTHORED_BYTES: usize = 20_000;
const MAX_NOTES: usize = 100;
const MAX_NOTE_BYTES: usize = 2000;

/// How many entries of each section, and items of each entry, go in before more of any.
const ROUNDS: [(usize, usize); 4] = [(3, 1), (50, 5), (500, 100), (usize::MAX, usize::MAX)];

pub(super) fn of<'a>(telling: &'a Telling) -> Page<'a> {
    let contents = telling.contents;
    let selection = contents.review.selection();
    let authored = |text: &str| visible(&clip(text, MAX_AUTHORED_BYTES), true);
    let mut page = Page {
        id: selection.id.to_string(),
        selection_hash: contents.review.hash().to_string(),
        title: visible(&clip(&selection.title, MAX_NOTE_BYTES), false),
        heading: heading(telling),
        sides: sides(telling),
        intent: authored(&selection.authored.intent),
        summary: authored(&selection.authored.summary),
        scope: authored(contents.review.chosen_scope().unwrap_or_default()),
        no_gaps: contents
            .findings
            .ready
            .then(|| telling.words.say(Phrase::NoGaps)),
        notes: contents
            .annotations
            .iter()
            .take(MAX_NOTES)
            .map(|note| note_of(telling, note))
            .collect(),
        sections: telling.outline.sections.iter().map(empty_section).collect(),
        left_out: None,
        live: None,
    };
    fill(&mut page, telling);

    let mut left_out = 0;
    for section in &page.sections {
        let shown = section.entries.iter().map(|entry| entry.items.len().max(1));
        left_out += section.count - shown.sum::<usize>();
    }
    if left_out > 0 {
        let values = [("review", &*selection.id.short())];
        page.left_out = Some(telling.words.count_and_fill(
            Phrase::FindingsLeftOut,
            left_out as u64,
            &values,
        ));
    }
    page
}

pub(super) fn heading(telling: &Telling) -> Heading {
    Heading {
        verdict: telling.verdict,
        sign: telling.verdict.sign(),
        headline: telling.headline(),
        approval: approvals::summary(telling),
    }
}

fn sides(telling: &Telling) -> Vec<SideFacts> {
    let mut sides = Vec::new();
    for ((side, counts), name) in telling
        .contents
        .findings
        .counts
        .each()
        .into_iter()
        .zip([Phrase::Base, Phrase::Head])
    {
        let has_commit = telling
            .contents
            .review
            .selection()
            .side(side)
            .revision
            .commit
            .is_some();
        sides.push(SideFacts {
            name: telling.words.say(name),
            commit: has_commit.then(|| telling.revision(side, |commit| visible(commit, false))),
            tests: (counts.total > 0).then(|| counts.to_string()),
        });
    }
    sides
}

fn note_of(telling: &Telling, note: &Annotation) -> Note {
    let words = telling.words;
    let content = &note.content;
    let said = if content.verdict == Verdict::Lgtm {
        words.say(Phrase::Lgtm)
    } else {
        &content.comment
    };
    let subject = note
        .key
        .as_ref()
        .and_then(|key| sections::name_of(telling.contents.findings, key));
    Note {
        who: words.say(if content.basis == Basis::Author {
            Phrase::TheAuthor
        } else {
            Phrase::AReviewer
        }),
        key: note.key.clone(),
        subject: subject.map(|name| visible(&clip(name, MAX_NOTE_BYTES), false)),
        text: visible(&clip(said, MAX_NOTE_BYTES), true),
    }
}

fn empty_section<'a>(source: &outline::Section) -> Section<'a> {
    Section {
        kind: source.kind,
        title: source.title.clone(),
        count: source.count,
        needs_look: matches!(
            source.prominence,
            Prominence::Open | Prominence::NeverFolded
        ),
        is_disclosure: source.prominence == Prominence::Disclosure,
        entries: Vec::new(),
    }
}

/// What is left of the page's budget.
struct Room(usize);

impl Room {
    /// Takes the room for `value`, if there is enough.
    fn take(&mut self, value: &impl Serialize) -> bool {
        let Some(left) = self.0.checked_sub(page::to_data(value).len() + ",".len()) else {
            return false;
        };
        self.0 = left;
        true
    }
}

fn fill<'a>(page: &mut Page<'a>, telling: &'a Telling) {
    let items = Items::new(telling);
    let mut room = Room(MAX_DATA_BYTES);
    room.take(page);
    for (max_entries, max_items) in ROUNDS {
        for (source, section) in telling.outline.sections.iter().zip(&mut page.sections) {
            for (position, entry) in source.entries.iter().enumerate().take(max_entries) {
                if position == section.entries.len() {
                    let opened = items.entry(entry);
                    if !room.take(&opened) {
                        break;
                    }
                    section.entries.push(opened);
                }
                let shown = &mut section.entries[position].items;
                while shown.len() < max_items
                    && let Some(item) = items.item(entry, shown.len())
                    && room.take(&item)
                {
                    shown.push(item);
                }
            }
        }
    }
}
