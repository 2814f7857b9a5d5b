//! The data of `report.html`: an item for each finding of the outline, in its order.

use exhibit_evidence::text::visible;
use exhibit_review::approval::Ruling;
use exhibit_review::outline::{self, Detail, Entry, Phrase};
use exhibit_review::{CaseFinding, FileFinding, Verdict};

use super::{Telling, approvals};
use crate::media::View;
use crate::shell::{Block, Images, Item, Page, Tone, ValueChange};

pub(super) fn render(telling: &Telling) -> String {
    let mut items = Vec::new();
    for section in &telling.outline.sections {
        let family = telling.words.say(section.family);
        for entry in &section.entries {
            add_entry(telling, family, entry, &mut items);
        }
    }
    add_approvals(telling, &mut items);
    add_peoples_words(telling, &mut items);

    let page = Page {
        title: visible(&telling.contents.review.selection().title, false),
        headline: telling.outline.headline.clone(),
        facts: facts(telling),
        items,
    };
    page.into_html()
}

fn facts(telling: &Telling) -> Vec<String> {
    let mut facts = Vec::new();
    for (side, counts) in telling.contents.findings.counts.each() {
        let commit = telling.revision(side, |commit| visible(commit, false));
        let values = [
            ("side", &*side.to_string()),
            ("commit", &commit),
            ("counts", &counts.to_string()),
        ];
        facts.push(telling.words.fill(Phrase::SideFacts, &values));
    }
    let hash = telling.contents.review.hash().to_string();
    facts.push(
        telling
            .words
            .fill(Phrase::SelectionFact, &[("selection", &hash)]),
    );
    facts
}

fn item<'a>(
    family: &'static str,
    tone: Tone,
    name: &str,
    context: &[Option<&str>],
    label: &str,
) -> Item<'a> {
    let context: Vec<&str> = context.iter().flatten().copied().collect();
    Item {
        group: family,
        tone,
        name: visible(name, false),
        context: visible(&context.join(" · "), false),
        label: visible(label, false),
        blocks: Vec::new(),
        diff: None,
        values: Vec::new(),
        images: None,
    }
}

fn labelled(entry: &Entry) -> String {
    match entry.text.as_str() {
        "" => entry.label.to_owned(),
        remarks => format!("{}: {remarks}", entry.label),
    }
}
fn tone_of(entry: &Entry) -> Tone {
    match entry.tone {
        outline::Tone::Bad => Tone::Bad,
        outline::Tone::Warning => Tone::Warn,
        outline::Tone::Good => Tone::Good,
        outline::Tone::Change => Tone::Info,
        outline::Tone::Plain => Tone::Plain,
    }
}
fn add_entry<'a>(
    telling: &'a Telling,
    family: &'static str,
    entry: &Entry<'a>,
    items: &mut Vec<Item<'a>>,
) {
    let tone = tone_of(entry);
    let label = if entry.text.is_empty() {
        entry.label
    } else {
        &entry.text
    };

    match (&entry.detail, entry.name) {
        (Detail::Cases(group), _) => {
            let labelled = labelled(entry);
            for case in group {
                let context = [case.project.as_deref(), entry.check];
                let mut item = item(family, tone, &case.name, &context, &labelled);
                item.blocks = case_blocks(telling, case);
                items.push(item);
            }
        }
        (Detail::Expectations(group), _) => {
            for expectation in group {
                let context = [
                    expectation.project.as_deref(),
                    expectation.file.as_deref(),
                    entry.check,
                ];
                let mut item = item(family, tone, &expectation.name, &context, entry.label);
                if !expectation.message.is_empty() {
                    item.blocks
                        .push(block(telling, Phrase::Message, &expectation.message));
                }
                items.push(item);
            }
        }
        (Detail::Files(group), _) => {
            for file in group {
                let context = [
                    file.project.as_deref(),
                    file.case.as_deref().or(entry.check),
                ];
                let own_label = file.describe_in(telling.words);
                let label = if file.from.is_some() || !file.snapshots.is_empty() {
                    label
                } else {
                    &own_label
                };
                let item = item(family, tone, &file.name, &context, label);
                items.push(with_file(telling, item, file));
            }
        }
        (Detail::Lints(group), Some(rule)) => {
            for lint in group {
                let label = format!("{}: {}", entry.label, lint.message);
                items.push(item(
                    family,
                    tone,
                    &lint.place(),
                    &[Some(rule), entry.check],
                    &label,
                ));
            }
        }
        (_, Some(name)) => items.push(item(family, tone, name, &[entry.check], label)),
        (_, None) => {
            let mut item = item(family, tone, &entry.text, &[entry.check], entry.label);
            if let Some(quotation) = entry.quotation() {
                item.blocks.push(block(telling, Phrase::Message, quotation));
            }
            items.push(item);
        }
    }
}

fn block(telling: &Telling, title: Phrase, text: &str) -> Block {
    Block {
        title: telling.words.say(title).trim_end_matches(':'),
        text: visible(text, true),
    }
}

fn case_blocks(telling: &Telling, case: &CaseFinding) -> Vec<Block> {
    let failure = case.failure.as_deref();
    let mut blocks = Vec::new();
    if let Some(place) = failure.and_then(|failure| failure.location.as_ref()) {
        blocks.push(block(telling, Phrase::Place, &place.to_string()));
    }
    if let Some(step) = &case.step {
        blocks.push(block(telling, Phrase::Step, step));
    }
    if let Some(failure) = failure {
        blocks.push(block(telling, Phrase::Message, &failure.message));
    }
    if let Some(message) = &case.base_message {
        blocks.push(block(telling, Phrase::AtBase, message));
    }
    blocks
}

/// Adds how a file changed, and the commands that print its originals.
fn with_file<'a>(telling: &'a Telling, mut item: Item<'a>, file: &'a FileFinding) -> Item<'a> {
    for (title, blob) in [
        (Phrase::BaseOriginal, &file.base),
        (Phrase::HeadOriginal, &file.head),
    ] {
        if let Some(blob) = blob {
            let command = format!("exhibit cat {} {}", blob.source_id.short(), blob.blob_id);
            item.blocks
                .push(block(telling, title, &visible(&command, false)));
        }
    }
    item.diff = file.text.as_ref().map(|text| visible(&text.preview, true));
    for change in file.json.as_deref().unwrap_or_default() {
        item.values.push(ValueChange {
            pointer: visible(&file.place_of(change), false),
            base: change.base.as_ref().map(|value| visible(value, false)),
            head: change.head.as_ref().map(|value| visible(value, false)),
        });
    }

    let media = &telling.gallery.media;
    let images = Images {
        base: media.path(file, View::Base),
        diff: media.path(file, View::Diff),
        head: media.path(file, View::Head),
        regions: file.image.as_ref().map_or(&[], |image| &image.regions),
    };
    if images.base.is_some() || images.head.is_some() {
        item.group = telling.words.say(Phrase::FamilyImages);
        item.images = Some(images);
    }
    item
}

fn add_approvals(telling: &Telling, items: &mut Vec<Item>) {
    let words = telling.words;
    let family = words.say(Phrase::FamilyApprovals);
    for line in approvals::summary(telling) {
        items.push(item(
            family,
            Tone::Plain,
            &line,
            &[],
            words.say(Phrase::LabelNote),
        ));
    }
    for standing in &telling.contents.approvals.standings {
        let (Some(decision), Some(person)) = (standing.decision, &standing.by) else {
            continue;
        };
        let tone = if decision == Ruling::Approved {
            Tone::Good
        } else {
            Tone::Bad
        };
        let label = format!(
            "{decision} {}",
            words.fill(Phrase::ByPerson, &[("person", person)])
        );
        let mut item = item(family, tone, &standing.name, &[Some(&standing.key)], &label);
        item.blocks.extend(
            standing
                .comment
                .iter()
                .map(|comment| block(telling, Phrase::Message, comment)),
        );
        items.push(item);
    }
}
/// The author's intent and summary, and the advisory notes.
fn add_peoples_words(telling: &Telling, items: &mut Vec<Item>) {
    let words = telling.words;
    let family = words.say(Phrase::FamilyNotes);
    let authored = &telling.contents.review.selection().authored;
    for (title, text) in [
        (Phrase::Intent, &authored.intent),
        (Phrase::Summary, &authored.summary),
    ] {
        if !text.is_empty() {
            let mut item = item(
                family,
                Tone::Plain,
                words.say(title),
                &[],
                words.say(Phrase::FromAuthor),
            );
            item.blocks.push(block(telling, title, text));
            items.push(item);
        }
    }
    for note in telling.contents.annotations {
        let content = &note.content;
        let said = if content.verdict == Verdict::Lgtm {
            words.say(Phrase::Lgtm)
        } else {
            &content.comment
        };
        let label = words.fill(Phrase::Advisory, &[("basis", &content.basis.to_string())]);
        items.push(item(family, Tone::Plain, said, &[], &label));
    }
}
