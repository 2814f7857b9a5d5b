//! What `report.html` lists. Text from evidence passes through [`visible`] on its way to the page.

use exhibit_capture::Counts;
use exhibit_diff::JsonChange;
use exhibit_evidence::text::visible;
use exhibit_review::{
    BlobRef, CaseChange, CaseFinding, FileFinding, Review, ReviewGap, Side, Verdict,
};

use super::media::{Media, View};
use super::shell::{Block, Images, Item, Page, Tone, ValueChange};
use super::wording::{
    describe_case, describe_counts, describe_coverage, describe_file, dirty_mark,
    fails_for_another_reason, failure_place, short_commit,
};
use crate::contents::Contents;

pub(super) fn render(contents: &Contents, media: &Media) -> String {
    let Contents {
        review, findings, ..
    } = *contents;
    let page = Page {
        title: one_line(&review.selection().title),
        headline: findings.headline(),
        facts: vec![
            side_fact(review, Side::Base, findings.counts.base),
            side_fact(review, Side::Head, findings.counts.head),
            format!("selection {}", review.hash()),
        ],
        items: items(contents, media),
    };
    page.into_html()
}

fn side_fact(review: &Review, side: Side, counts: Counts) -> String {
    let commit = short_commit(review, side).unwrap_or_else(|| "unknown commit".into());
    let dirty = dirty_mark(review, side);
    let counts = describe_counts(counts);
    one_line(&format!("{side} {commit}{dirty}: {counts}"))
}

/// Every item, with what a reviewer needs first at the top.
fn items<'a>(contents: &Contents<'a>, media: &'a Media<'a>) -> Vec<Item<'a>> {
    let findings = contents.findings;
    let (urgent_cases, other_cases): (Vec<Item>, Vec<Item>) = findings
        .cases
        .iter()
        .map(case_item)
        .partition(|item| item.tone == Tone::Bad);

    let mut items: Vec<Item> = findings.gaps.iter().map(gap_item).collect();
    items.extend(urgent_cases);
    items.extend(findings.files.iter().map(|file| file_item(file, media)));
    items.extend(other_cases);
    for file in &findings.coverage {
        items.push(item(
            "Coverage",
            Tone::Warn,
            &file.path,
            &describe_coverage(file),
        ));
    }
    for page in &findings.knowledge {
        items.push(item(
            "Knowledge",
            Tone::Info,
            &page.path,
            &page.change.to_string(),
        ));
    }
    items.extend(note_items(contents));
    items
}

fn gap_item<'a>(gap: &ReviewGap) -> Item<'a> {
    Item {
        context: context(&[Some(&gap.side.to_string()), gap.check.as_deref()]),
        ..item("Gaps", Tone::Warn, &gap.message, &gap.code)
    }
}

fn case_item<'a>(case: &CaseFinding) -> Item<'a> {
    let (group, tone) = if case.is_new_failure() || fails_for_another_reason(case) {
        ("Failures", Tone::Bad)
    } else {
        match case.change {
            CaseChange::StillFailing => ("Failures", Tone::Warn),
            CaseChange::Fixed | CaseChange::Added | CaseChange::Unskipped => ("Tests", Tone::Good),
            _ => ("Tests", Tone::Warn),
        }
    };

    let mut blocks = Vec::new();
    if let Some(place) = failure_place(case) {
        blocks.push(block("Place", &place));
    }
    if let Some(step) = &case.step {
        blocks.push(block("Step", step));
    }
    if let Some(failure) = &case.failure {
        blocks.push(block("Message", &failure.message));
    }
    if let Some(message) = &case.base_message {
        blocks.push(block("At the base", message));
    }

    Item {
        context: context(&[case.project.as_deref(), Some(&case.check)]),
        blocks,
        ..item(group, tone, &case.name, describe_case(case))
    }
}

fn file_item<'a>(file: &'a FileFinding, media: &'a Media<'a>) -> Item<'a> {
    let images = images(file, media);
    let group = if images.is_some() {
        "Images"
    } else if file.json.is_some() || file.text.is_some() {
        "Values"
    } else {
        "Files"
    };

    let mut blocks = Vec::new();
    if let Some(from) = &file.from {
        blocks.push(one_line_block("Moved from", from));
    }
    if let Some(original) = &file.base {
        blocks.push(one_line_block("Base original", &cat_command(original)));
    }
    if let Some(original) = &file.head {
        blocks.push(one_line_block("Head original", &cat_command(original)));
    }

    let owner = file.case.as_deref().unwrap_or(&file.check);
    let json_changes = file.json.as_deref().unwrap_or_default();
    Item {
        context: context(&[file.project.as_deref(), Some(owner)]),
        blocks,
        diff: file.text.as_ref().map(|text| visible(&text.preview, true)),
        values: json_changes.iter().map(value_change).collect(),
        images,
        ..item(group, Tone::Info, &file.name, &describe_file(file))
    }
}

fn images<'a>(file: &'a FileFinding, media: &'a Media<'a>) -> Option<Images<'a>> {
    let base = media.path(file, View::Base);
    let head = media.path(file, View::Head);
    if base.is_none() && head.is_none() {
        return None;
    }
    Some(Images {
        base,
        diff: media.path(file, View::Diff),
        head,
        regions: match &file.image {
            Some(image) => &image.regions,
            None => &[],
        },
    })
}

/// The command that prints an original.
fn cat_command(original: &BlobRef) -> String {
    let source = original.source_id.short();
    format!("exhibit cat {source} {}", original.blob_id)
}

fn value_change(change: &JsonChange) -> ValueChange {
    ValueChange {
        pointer: one_line(&change.pointer),
        base: change.base.as_deref().map(one_line),
        head: change.head.as_deref().map(one_line),
    }
}

/// What the author says, what was not looked at, and the advisory notes.
fn note_items<'a>(contents: &Contents) -> Vec<Item<'a>> {
    let findings = contents.findings;
    let selection = contents.review.selection();
    let authored = &selection.authored;

    let mut items = Vec::new();
    for (title, text) in [("Intent", &authored.intent), ("Summary", &authored.summary)] {
        if !text.is_empty() {
            items.push(Item {
                blocks: vec![block(title, text)],
                ..note_item(title, "from the author")
            });
        }
    }
    for note in &findings.notes {
        items.push(note_item(&note.message, "note"));
    }
    for exclusion in &selection.scope.exclusions {
        items.push(note_item(exclusion, "excluded"));
    }
    for mask in &findings.masks {
        let label = format!("mask, which hid {} differing pixels", mask.hidden_pixels);
        items.push(note_item(&mask.mask, &label));
    }
    for rule in &selection.compare.rules {
        items.push(note_item(&rule.to_string(), "rule"));
    }
    if let Some(threshold) = selection.compare.threshold {
        items.push(note_item(&threshold.to_string(), "threshold"));
    }
    for file in &findings.equivalent {
        items.push(note_item(
            &file.name,
            "other bytes, the same compared content",
        ));
    }
    for annotation in contents.annotations {
        let content = &annotation.content;
        let said = if content.verdict == Verdict::Lgtm {
            "Looks good to me"
        } else {
            &content.comment
        };
        items.push(note_item(said, &format!("advisory, {}", content.basis)));
    }
    items
}

fn note_item<'a>(name: &str, label: &str) -> Item<'a> {
    item("Notes", Tone::Plain, name, label)
}

/// An item with no context and no details.
fn item<'a>(group: &'static str, tone: Tone, name: &str, label: &str) -> Item<'a> {
    Item {
        group,
        tone,
        name: one_line(name),
        context: String::new(),
        label: one_line(label),
        blocks: Vec::new(),
        diff: None,
        values: Vec::new(),
        images: None,
    }
}

/// Joins those of `parts` that are there.
fn context(parts: &[Option<&str>]) -> String {
    let present: Vec<&str> = parts.iter().flatten().copied().collect();
    one_line(&present.join(" · "))
}

fn block(title: &'static str, text: &str) -> Block {
    Block {
        title,
        text: visible(text, true),
    }
}

fn one_line_block(title: &'static str, text: &str) -> Block {
    Block {
        title,
        text: one_line(text),
    }
}

fn one_line(text: &str) -> String {
    visible(text, false)
}
