//! The outline, as an agent reads it: an item for each finding, a few kilobytes at a time.

use exhibit_capture::{CaseStatus, Kind};
use exhibit_cas::Id;
use exhibit_diff::{JsonChange, Region, Shift, Silencer};
use exhibit_review::outline::{Detail, Entry, Outline, Tone};
use exhibit_review::{
    BlobRef, CaseChange, CaseFinding, Excuse, FileChange, FileFinding, Reason, Review, Side,
};
use exhibit_service::ResolvedFrom;
use exhibit_service::operations::ReviewDetails;
use serde::Serialize;

use crate::mcp::brief::{Brief, fit};
use crate::mcp::reply::Reply;

const PAGE_BYTES: usize = 9000;
/// What the messages of all the urgent failures share, so that the first page names as many as it can.
const URGENT_MESSAGES_BYTES: usize = 3000;
const MAX_JSON_CHANGES: usize = 5;

/// The packet keeps its released order, in which each of these kinds comes after another that the outline puts later.
const KEPT_AFTER: [(&str, &str); 4] = [
    ("newly_skipped", "not_run"),
    ("removed", "not_run"),
    ("added_files", "fixed_lints"),
    ("removed_files", "fixed_lints"),
];

fn place_of(kind: &str) -> (Option<usize>, Option<usize>) {
    let moved = KEPT_AFTER.iter().position(|(own, _)| *own == kind);
    let anchor = moved.map_or(kind, |position| KEPT_AFTER[position].1);
    (
        Outline::kinds().iter().position(|known| *known == anchor),
        moved,
    )
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Packet<'a> {
    headline: &'a str,
    ready: bool,
    next_offset: Option<usize>,
    items: Vec<Item<'a>>,
    #[serde(flatten)]
    resolved: &'a ResolvedFrom,
}

#[derive(Serialize)]
struct Item<'a> {
    r#type: &'static str,
    #[serde(flatten)]
    facts: Brief,
    /// Longer text, which is cut to a measure of its own.
    #[serde(flatten)]
    text: Option<Brief>,
    #[serde(flatten)]
    originals: Option<Originals<'a>>,
}

/// One finding: the one at `position` in its entry's group.
#[derive(Clone, Copy)]
struct Slot<'a> {
    entry: &'a Entry<'a>,
    position: usize,
}

pub(super) fn page(details: &ReviewDetails, offset: usize) -> Reply {
    let review = &details.verdict.review;
    let mut outline = Outline::of(review, &details.verdict.findings);
    outline
        .sections
        .sort_by_cached_key(|section| place_of(section.kind));
    let mut slots = Vec::new();
    for entry in outline.entries() {
        for position in 0..item_count(entry) {
            slots.push(Slot { entry, position });
        }
    }

    let urgent = slots
        .iter()
        .filter(|slot| slot.entry.tone == Tone::Bad)
        .count();
    let message_bytes = (URGENT_MESSAGES_BYTES / urgent.max(1)).clamp(60, 400);
    let items = slots
        .iter()
        .skip(offset)
        .map(|slot| item(review, *slot, message_bytes));
    let fitted = fit(items, PAGE_BYTES);
    Reply::untrusted(Packet {
        headline: &outline.headline,
        ready: details.verdict.findings.ready,
        next_offset: fitted.is_cut.then_some(offset + fitted.items.len()),
        items: fitted.items,
        resolved: &details.resolved,
    })
}

fn item_count(entry: &Entry) -> usize {
    match &entry.detail {
        // They are no change, and `findings.json` lists them.
        Detail::Equivalent => 0,
        _ => entry.count(),
    }
}

/// An item that has only some of these fields.
#[derive(Default, Serialize)]
struct Facts<'a> {
    key: Option<&'a str>,
    name: Option<&'a str>,
    path: Option<&'a str>,
    summary: Option<&'a str>,
    change: Option<FileChange>,
    rule: Option<String>,
    threshold: Option<f64>,
    text: Option<&'a str>,
}

fn item<'a>(review: &Review, slot: Slot<'a>, urgent_message_bytes: usize) -> Item<'a> {
    let entry = slot.entry;
    let none = Facts::default();
    match &entry.detail {
        Detail::Cases(group) => {
            let message_bytes = if entry.tone == Tone::Bad {
                urgent_message_bytes
            } else {
                120
            };
            case_item(review, group[slot.position], &entry.text, message_bytes)
        }
        Detail::Files(group) => file_item(group[slot.position]),
        Detail::Expectations(group) => Item::new("expectation", group[slot.position], 400),
        Detail::Metric(metric) => Item::new("metric", metric, 200),
        Detail::Lints(group) => Item::new("lint", group[slot.position], 300),
        Detail::Reach => {
            let summary = Some(entry.text.as_str());
            Item::new("reach", &Facts { summary, ..none }, 400)
        }
        Detail::Gap(gap) => Item::new("gap", gap, 400),
        Detail::Flow(flow) => Item::new("flow", flow, 1000),
        Detail::Note(note) => Item::new("note", note, 400),
        Detail::Mask(mask) => Item::new("mask", mask, 200),
        Detail::Coverage(file) => {
            let facts = Facts {
                key: Some(&file.key),
                path: Some(&file.path),
                summary: Some(&entry.text),
                ..none
            };
            Item::new("coverage", &facts, 400)
        }
        Detail::Page(page) => {
            let facts = Facts {
                key: Some(&page.key),
                path: Some(&page.path),
                change: Some(page.change),
                ..none
            };
            let mut item = Item::new("knowledge", &facts, 200);
            item.originals = Some(Originals::of(&page.base, &page.head));
            item
        }
        Detail::Rule(rule) => {
            let rule = Some(rule.to_string());
            Item::new("rule", &Facts { rule, ..none }, 200)
        }
        Detail::Threshold(threshold) => {
            let threshold = Some(*threshold);
            Item::new("threshold", &Facts { threshold, ..none }, 200)
        }
        Detail::Exclusion(text) => {
            let text = Some(*text);
            Item::new("exclusion", &Facts { text, ..none }, 400)
        }
        Detail::Equivalent => {
            let summary = Some(entry.text.as_str());
            Item::new("equivalent", &Facts { summary, ..none }, 400)
        }
        Detail::Plain { kind, key } => {
            let facts = Facts {
                key: Some(key),
                name: entry.name,
                summary: Some(&entry.text),
                ..none
            };
            Item::new(kind, &facts, 400)
        }
    }
}

impl Item<'_> {
    fn new(kind: &'static str, facts: &impl Serialize, max_string_bytes: usize) -> Self {
        Self {
            r#type: kind,
            facts: Brief::of(facts, max_string_bytes),
            text: None,
            originals: None,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CaseFacts<'a> {
    key: &'a str,
    check: &'a str,
    name: &'a str,
    project: Option<&'a str>,
    change: CaseChange,
    base: Option<CaseStatus>,
    head: Option<CaseStatus>,
    reason_changed: Option<bool>,
    step: Option<&'a str>,
    excused: Option<Excuse>,
    /// What its other runs, its history and its quarantine say.
    summary: Option<&'a str>,
    source_id: Option<Id>,
    at: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Messages<'a> {
    message: Option<&'a str>,
    base_message: Option<&'a str>,
}

fn case_item<'a>(
    review: &Review,
    case: &CaseFinding,
    remarks: &str,
    message_bytes: usize,
) -> Item<'a> {
    let has_context = !remarks.is_empty()
        && (case.tries.is_some()
            || case.history.is_some()
            || case.excused.is_some()
            || case.may_be_new);
    let failure = case.failure.as_deref();
    let location = failure.and_then(|failure| failure.location.as_ref());
    let facts = CaseFacts {
        key: &case.id,
        check: &case.check,
        name: &case.name,
        project: case.project.as_deref(),
        change: case.change,
        base: case.base,
        head: case.head,
        reason_changed: case.reason_changed,
        step: case.step.as_deref(),
        excused: case.excused,
        summary: has_context.then_some(remarks),
        source_id: failure.and(only_head_run(review, &case.check)),
        at: location.map(ToString::to_string),
    };
    let messages = Messages {
        message: failure.map(|failure| failure.message.as_str()),
        base_message: case.base_message.as_deref(),
    };
    let mut item = Item::new("case", &facts, 200);
    item.text = Some(Brief::of(&messages, message_bytes));
    item
}

/// The head's run of `check`, unless it has several shards.
fn only_head_run(review: &Review, check: &str) -> Option<Id> {
    let mut ids = Vec::new();
    for (side, publication) in review.publications() {
        if side == Side::Head && publication.manifest().check == check {
            ids.push(publication.manifest().id);
        }
    }
    match ids[..] {
        [only] => Some(only),
        _ => None,
    }
}

#[derive(Serialize)]
struct FileFacts<'a> {
    key: &'a str,
    check: &'a str,
    name: &'a str,
    case: Option<&'a str>,
    project: Option<&'a str>,
    kind: Kind,
    change: FileChange,
    reason: Option<Reason>,
    from: Option<&'a str>,
    summary: Option<String>,
    image: Option<ImageFacts<'a>>,
    json: Option<&'a [JsonChange]>,
    noise: Option<bool>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    silencers: &'a [Silencer],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ImageFacts<'a> {
    differing_pixels: u64,
    regions: &'a [Region],
    shifts: &'a [Shift],
}

#[derive(Serialize)]
struct Preview<'a> {
    preview: &'a str,
}

fn file_item(file: &FileFinding) -> Item<'_> {
    let mut facts = FileFacts {
        key: &file.key,
        check: &file.check,
        name: &file.name,
        case: file.case.as_deref(),
        project: file.project.as_deref(),
        kind: file.kind,
        change: file.change,
        reason: file.reason,
        from: file.from.as_deref(),
        summary: None,
        image: None,
        json: None,
        noise: file.noise.then_some(true),
        silencers: &file.silencers,
    };
    if file.change == FileChange::Changed {
        facts.summary = Some(file.describe());
    }
    if let Some(image) = &file.image {
        facts.image = Some(ImageFacts {
            differing_pixels: image.differing_pixels,
            regions: &image.regions,
            shifts: &image.shifts,
        });
    }
    if let Some(changes) = &file.json {
        facts.json = Some(&changes[..changes.len().min(MAX_JSON_CHANGES)]);
    }

    let mut item = Item::new("file", &facts, 160);
    item.originals = Some(Originals::of(&file.base, &file.head));
    if let Some(text) = &file.text {
        item.text = Some(Brief::of(
            &Preview {
                preview: &text.preview,
            },
            400,
        ));
    }
    item
}

/// The arguments of `file` that open each side's original.
#[derive(Serialize)]
struct Originals<'a> {
    base: Option<Original<'a>>,
    head: Option<Original<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Original<'a> {
    source_id: Id,
    blob_id: &'a str,
}

impl<'a> Originals<'a> {
    fn of(base: &'a Option<BlobRef>, head: &'a Option<BlobRef>) -> Self {
        let original = |blob: &'a BlobRef| Original {
            source_id: blob.source_id,
            blob_id: &blob.blob_id,
        };
        Self {
            base: base.as_ref().map(original),
            head: head.as_ref().map(original),
        }
    }
}
