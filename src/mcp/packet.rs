//! A review, as an agent reads it: the most important first, a few kilobytes at a time.

use exhibit_review::{BlobRef, CaseFinding, FileChange, FileFinding, Findings, Review, Side};
use serde_json::{Value, json};

use super::reply::{LIST_BYTES, brief, fit, pruned};
use crate::views::{self, merged};

/// The verdict, with the first gaps and sources.
pub(super) fn overview(review: &Review, findings: &Findings) -> Value {
    let (gaps, more_gaps) = fit(
        findings.gaps.iter().map(|gap| pruned(json!(gap), 250)),
        1500,
    );
    let (sources, more_sources) = fit(
        views::sources(review).map(|source| pruned(source, 100)),
        2500,
    );
    let more = (more_gaps || more_sources).then_some(
        "these lists are cut; review_packet has every gap, and names each finding's sources",
    );
    merged(
        views::review(review, findings),
        json!({"gaps": gaps, "sources": sources, "more": more}),
    )
}

/// An item that is made only if its page is asked for.
type Item<'a> = Box<dyn FnOnce() -> Value + 'a>;

fn items<'a, T>(
    all: impl IntoIterator<Item = T> + 'a,
    kind: &'static str,
    view: impl Fn(T) -> Value + Copy + 'a,
) -> impl Iterator<Item = Item<'a>>
where
    T: 'a,
{
    all.into_iter()
        .map(move |one| Box::new(move || merged(view(one), json!({"type": kind}))) as Item)
}

pub(super) fn page(review: &Review, findings: &Findings, offset: usize) -> Value {
    let is_urgent =
        |case: &&CaseFinding| case.is_new_failure() || case.reason_changed == Some(true);
    let is_changed = |file: &&FileFinding| file.change == FileChange::Changed;
    // Many new failures get shorter messages, so that the first page names as many as it can.
    let message_bytes =
        (3000 / findings.cases.iter().filter(is_urgent).count().max(1)).clamp(60, 400);
    let all = items(&findings.gaps, "gap", |gap| pruned(json!(gap), 400))
        .chain(items(
            findings.cases.iter().filter(is_urgent),
            "case",
            |found| case(review, found, message_bytes),
        ))
        .chain(items(
            findings.notes.iter().filter(|note| !note.is_about_format()),
            "note",
            |note| pruned(json!(note), 400),
        ))
        .chain(items(
            findings.files.iter().filter(is_changed),
            "file",
            file,
        ))
        .chain(items(&findings.coverage, "coverage", |file| {
            pruned(
                json!({"key": file.key, "path": file.path, "summary": file.describe()}),
                400,
            )
        }))
        .chain(items(
            findings.cases.iter().filter(|case| !is_urgent(case)),
            "case",
            |found| case(review, found, 120),
        ))
        .chain(items(
            findings.files.iter().filter(|file| !is_changed(file)),
            "file",
            file,
        ))
        .chain(items(&findings.knowledge, "knowledge", |page| {
            merged(
                pruned(
                    json!({"key": page.key, "path": page.path, "change": page.change}),
                    200,
                ),
                sides(&page.base, &page.head),
            )
        }))
        .chain(items(&findings.masks, "mask", |mask| {
            pruned(json!(mask), 200)
        }))
        .chain(items(&review.selection().compare.rules, "rule", |rule| {
            pruned(json!({"rule": rule.to_string()}), 200)
        }))
        .chain(items(
            review.selection().compare.threshold,
            "threshold",
            |threshold| json!({"threshold": threshold}),
        ))
        .chain(items(
            &review.selection().scope.exclusions,
            "exclusion",
            |text| pruned(json!({"text": text}), 400),
        ))
        .chain(items(
            findings.notes.iter().filter(|note| note.is_about_format()),
            "note",
            |note| pruned(json!(note), 400),
        ));
    let (items, has_more) = fit(all.skip(offset).map(|item| item()), LIST_BYTES + 600);
    json!({"headline": findings.headline(), "ready": findings.ready, "nextOffset": has_more.then(|| offset + items.len()), "items": items})
}

fn case(review: &Review, case: &CaseFinding, message_bytes: usize) -> Value {
    let failure = case.failure.as_deref();
    let mut runs = review.publications().filter(|(side, publication)| {
        *side == Side::Head && publication.manifest().check == case.check
    });
    let source = runs
        .next()
        .filter(|_| runs.next().is_none() && failure.is_some())
        .map(|(_, publication)| publication.manifest().id);
    let json = json!({
        "key": case.id, "check": case.check, "name": case.name, "project": case.project, "change": case.change, "base": case.base, "head": case.head,
        "reasonChanged": case.reason_changed, "step": case.step, "sourceId": source,
        "at": failure.and_then(|failure| failure.location.as_ref()).map(ToString::to_string),
    });
    let messages = json!({"message": failure.map(|failure| &failure.message), "baseMessage": case.base_message});
    merged(pruned(json, 200), pruned(messages, message_bytes))
}

fn sides(base: &Option<BlobRef>, head: &Option<BlobRef>) -> Value {
    let side = |blob: &Option<BlobRef>| {
        blob.as_ref()
            .map(|blob| json!({"sourceId": blob.source_id, "blobId": blob.blob_id}))
    };
    json!({"base": side(base), "head": side(head)})
}

fn file(file: &FileFinding) -> Value {
    let image = file.image.as_ref().map(
        |image| json!({"differingPixels": image.differing_pixels, "regions": image.regions, "shifts": image.shifts}),
    );
    let json = json!({
        "key": file.key, "check": file.check, "name": file.name, "case": file.case, "project": file.project, "kind": file.kind, "change": file.change,
        "reason": file.reason, "from": file.from, "summary": (file.change == FileChange::Changed).then(|| file.describe()), "image": image,
        "json": file.json.as_ref().map(|changes| &changes[..changes.len().min(5)]),
    });
    let preview = file.text.as_ref().map_or(
        Value::Null,
        |text| json!({"preview": brief(&text.preview, 400)}),
    );
    merged(
        merged(pruned(json, 160), preview),
        sides(&file.base, &file.head),
    )
}
