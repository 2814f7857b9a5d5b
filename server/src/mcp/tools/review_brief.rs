//! The `brief` action: all of a review that an agent must know, in one small result.

use exhibit_capture::CaseStatus;
use exhibit_cas::{Digest, Id};
use exhibit_diff::contrast;
use exhibit_evidence::text::{clip_middle, grouped};
use exhibit_review::approval::{Approvals, Ruling, Standing};
use exhibit_review::outline::{Detail, Entry, Outline, Prominence, Section, Verdict, gist};
use exhibit_review::{Annotation, FileFinding, TextChange};
use exhibit_service::operations::{GetApprovals, GetReview};
use exhibit_service::{Failure, Result, ReviewRef};
use serde::Serialize;

use crate::mcp::brief::{Brief, brief, fit, fit_briefly, json_bytes};
use crate::mcp::session::Session;

/// With the fields that a result puts around it, a brief stays under 6,000 bytes.
const BRIEF_BYTES: usize = 5600;
const MAX_SUMMARY_BYTES: usize = 600;
const MAX_NAME_BYTES: usize = 140;
const MAX_KEYS: usize = 3;
/// How many of a section's entries may each be a group, where there is room.
const MAX_OWN_GROUPS: usize = 12;
const MAX_CHANGES: usize = 4;
const GAPS: &str = "gaps";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ReviewBrief {
    id: Id,
    selection_hash: Digest,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    verdict: Verdict,
    headline: String,
    intent: String,
    ready: bool,
    gaps: Vec<String>,
    groups: Vec<Group>,
    awaiting_approval: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rejected: Vec<Brief>,
    notes: Vec<Brief>,
    #[serde(skip_serializing_if = "Option::is_none")]
    more: Option<&'static str>,
    next_offset: Option<usize>,
}

/// Findings with one cause, or the rest of a kind.
#[derive(Serialize)]
struct Group {
    kind: &'static str,
    count: usize,
    summary: String,
    /// Those of the first few.
    keys: Vec<String>,
}

#[derive(Serialize)]
struct NoteView<'a> {
    key: Option<&'a str>,
    #[serde(flatten)]
    content: &'a exhibit_review::AnnotationContent,
}

/// With `kinds`, every group of those and no other, a page at a time.
pub(super) fn of(
    session: &Session,
    review: ReviewRef,
    kinds: &[String],
    offset: usize,
) -> Result<ReviewBrief> {
    let details = session.call(GetReview {
        review: review.clone(),
    })?;
    let approvals = Approvals {
        standings: session.call(GetApprovals { review })?.approvals,
        ..Approvals::default()
    };
    let (review, findings) = (&details.verdict.review, &details.verdict.findings);
    let outline = Outline::of(review, findings);
    let rejected: Vec<&Standing> = approvals.with(Some(Ruling::Rejected));
    let rejections = fit_briefly(&rejected, 150, 600);
    let newest_notes: Vec<NoteView> = details.annotations.iter().rev().map(note_view).collect();
    let notes = fit_briefly(&newest_notes, 260, 700);

    let mut result = ReviewBrief {
        id: review.selection().id,
        selection_hash: review.hash(),
        url: details.verdict.heading.url.clone(),
        verdict: Verdict::of(&outline, findings, &approvals),
        headline: outline.headline.clone(),
        intent: brief(&review.selection().authored.intent, 500),
        ready: findings.ready,
        gaps: gaps_of(&outline),
        groups: Vec::new(),
        awaiting_approval: approvals.with(None).len(),
        more: (notes.is_cut || rejections.is_cut)
            .then_some("`get` has every note, and `approvals` every decision"),
        rejected: rejections.items,
        notes: notes.items,
        next_offset: None,
    };
    let room = BRIEF_BYTES.saturating_sub(json_bytes(&result));
    let page = if kinds.is_empty() {
        fit(overview(&outline, room).into_iter().skip(offset), room)
    } else {
        let sections = sections_of_kinds(&outline, kinds)?;
        let entries = sections
            .iter()
            .flat_map(|section| section.entries.iter().map(|entry| (section.kind, entry)));
        fit(
            entries
                .skip(offset)
                .map(|(kind, entry)| Group::of(kind, entry, 4 * MAX_KEYS)),
            room,
        )
    };
    result.next_offset = page.is_cut.then_some(offset + page.items.len());
    result.groups = page.items;
    Ok(result)
}

fn note_view(note: &Annotation) -> NoteView<'_> {
    NoteView {
        key: note.key.as_deref(),
        content: &note.content,
    }
}

fn gaps_of(outline: &Outline) -> Vec<String> {
    let Some(section) = outline.sections.iter().find(|section| section.kind == GAPS) else {
        return Vec::new();
    };
    let mut gaps = fit(section.entries.iter().map(summary_of), 1200).items;
    if gaps.len() < section.count {
        gaps.push(format!(
            "and {} more: `kinds: [\"{GAPS}\"]` lists them",
            section.count - gaps.len()
        ));
    }
    gaps
}

fn sections_of_kinds<'a>(
    outline: &'a Outline<'a>,
    kinds: &[String],
) -> Result<Vec<&'a Section<'a>>> {
    let known = Outline::kinds();
    if let Some(unknown) = kinds.iter().find(|kind| !known.contains(&kind.as_str())) {
        let present: Vec<&str> = outline
            .sections
            .iter()
            .map(|section| section.kind)
            .collect();
        let message = format!(
            "`kinds`: there is no kind `{}`; this review has {}",
            brief(unknown, 60),
            present.join(", ")
        );
        return Err(Failure::invalid(message));
    }
    Ok(outline
        .sections
        .iter()
        .filter(|section| kinds.iter().any(|kind| kind == section.kind))
        .collect())
}

/// Every section, with as many groups of its own as lets all fit in `room`.
fn overview(outline: &Outline, room: usize) -> Vec<Group> {
    let told =
        |section: &&Section| section.kind != GAPS && section.prominence != Prominence::Background;
    let mut own_groups = MAX_OWN_GROUPS;
    loop {
        let mut groups = Vec::new();
        for section in outline.sections.iter().filter(told) {
            let limit = if section.prominence == Prominence::Folded {
                own_groups.min(2)
            } else {
                own_groups
            };
            // One that is left over takes no more room as a group than as the rest.
            let count = if section.entries.len() <= limit + 1 {
                section.entries.len()
            } else {
                limit
            };
            let (first, rest) = section.entries.split_at(count);
            groups.extend(
                first
                    .iter()
                    .map(|entry| Group::of(section.kind, entry, MAX_KEYS)),
            );
            if !rest.is_empty() {
                groups.push(Group::of_rest(section.kind, rest));
            }
        }
        if json_bytes(&groups) <= room || own_groups == 0 {
            return groups;
        }
        own_groups -= 1;
    }
}

impl Group {
    fn of(kind: &'static str, entry: &Entry, max_keys: usize) -> Self {
        Self {
            kind,
            count: entry.count(),
            summary: summary_of(entry),
            keys: entry
                .keys()
                .into_iter()
                .take(max_keys)
                .map(str::to_owned)
                .collect(),
        }
    }

    fn of_rest(kind: &'static str, entries: &[Entry]) -> Self {
        let count: usize = entries.iter().map(Entry::count).sum();
        let first = &entries[..entries.len().min(MAX_KEYS)];
        let names: Vec<_> = first
            .iter()
            .map(|entry| clip_middle(entry.name.unwrap_or(&entry.text), 70))
            .collect();
        let summary = format!(
            "{} more, from {}. `kinds` lists them",
            grouped(count as u64),
            names.join("; ")
        );
        Self {
            kind,
            count,
            summary: brief(&summary, MAX_SUMMARY_BYTES),
            keys: first
                .iter()
                .filter_map(|entry| Some(entry.keys().first()?.to_string()))
                .collect(),
        }
    }
}

/// An entry on one line, with the heart of its evidence.
fn summary_of(entry: &Entry) -> String {
    let mut subject = match (entry.name, entry.check) {
        (Some(name), _) => clip_middle(name, MAX_NAME_BYTES).into_owned(),
        (None, Some(check)) => format!("{} in {check}", entry.label),
        (None, None) => entry.label.to_owned(),
    };
    if !entry.projects.is_empty() {
        subject = format!("{subject} [{}]", brief(&entry.projects.join(", "), 60));
    }
    let mut parts = Vec::new();
    match &entry.detail {
        Detail::Cases(group) => {
            let others = entry.other_failures();
            for failure in [group[0]]
                .iter()
                .chain(others.iter().take(1))
                .filter_map(|case| case.failure.as_ref())
            {
                let place = failure
                    .location
                    .as_ref()
                    .map(|place| format!(" at {place}"));
                parts.push(format!(
                    "{}{}",
                    gist(&failure.message),
                    place.unwrap_or_default()
                ));
            }
            parts.extend(
                group[0]
                    .base_message
                    .iter()
                    .map(|message| format!("was {}", gist(message))),
            );
        }
        Detail::Files(group) => parts.extend(changes_in(group[0])),
        Detail::Page(page) => parts.extend(page.text.iter().flat_map(changed_lines)),
        _ => parts.extend(entry.quotation().map(gist)),
    }
    parts.push(entry.text.clone());
    if let Some(file) = entry.files().first()
        && file.base.is_some()
        && file.case_status == Some(CaseStatus::Passed)
    {
        parts.push("its test passed".to_owned());
    }
    parts.retain(|part| !part.is_empty());
    if parts.is_empty() {
        return brief(&subject, MAX_SUMMARY_BYTES);
    }
    brief(
        &format!("{subject}: {}", parts.join("; ")),
        MAX_SUMMARY_BYTES,
    )
}

fn changes_in(file: &FileFinding) -> Vec<String> {
    let mut changes = Vec::new();
    for change in file.json.iter().flatten().take(MAX_CHANGES) {
        let [base, head] =
            [&change.base, &change.head].map(|value| value.as_deref().unwrap_or("absent"));
        let [base, head] = contrast(base, head, 50);
        changes.push(format!(
            "{} {base} → {head}",
            clip_middle(&file.place_of(change), 60)
        ));
    }
    changes.extend(file.text.iter().flat_map(changed_lines));
    changes
}

fn changed_lines(text: &TextChange) -> Vec<String> {
    let signed = |sign| {
        text.preview
            .lines()
            .filter(move |line| line.starts_with(sign))
    };
    let (mut removed, mut added) = (signed('-'), signed('+'));
    let mut lines = Vec::new();
    for _ in 0..MAX_CHANGES / 2 {
        let [old, new] = [removed.next(), added.next()].map(|line| line.map(|line| &line[1..]));
        let [old_part, new_part] = contrast(old.unwrap_or_default(), new.unwrap_or_default(), 80);
        lines.extend(old.map(|_| format!("-{old_part}")));
        lines.extend(new.map(|_| format!("+{new_part}")));
    }
    lines
}
