//! `report.html`: one page that needs no network. Evidence reaches it only as JSON, and its script sets
//! that only as text.

use base64::Engine;
use exhibit_evidence::text::visible;
use exhibit_review::{CaseChange, CaseFinding, FileFinding, Side, Verdict};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::bundle::Contents;
use crate::media::View;

const PAGE: &str = include_str!("report.html");
const STYLE: &str = include_str!("report.css");
const SCRIPT: &str = include_str!("report.js");

/// One row of the report's list. `report.js` has the same type.
#[derive(Default, Serialize)]
struct Item {
    group: &'static str,
    tone: &'static str,
    name: String,
    context: String,
    label: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    blocks: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    values: Vec<[Option<String>; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    images: Option<serde_json::Value>,
}

fn item(
    group: &'static str,
    tone: &'static str,
    name: &str,
    context: &[Option<&str>],
    label: &str,
) -> Item {
    let context = visible(
        &context
            .iter()
            .flatten()
            .copied()
            .collect::<Vec<_>>()
            .join(" · "),
        false,
    );
    Item {
        group,
        tone,
        name: visible(name, false),
        context,
        label: visible(label, false),
        ..Item::default()
    }
}

fn of_case(case: &CaseFinding) -> Item {
    let (group, tone) = match case.change {
        _ if case.is_new_failure() || case.reason_changed == Some(true) => ("Failures", "bad"),
        CaseChange::StillFailing => ("Failures", "warn"),
        CaseChange::Fixed | CaseChange::Added | CaseChange::Unskipped => ("Tests", "good"),
        _ => ("Tests", "warn"),
    };
    let place = case
        .failure
        .as_ref()
        .and_then(|failure| failure.location.as_ref())
        .map(ToString::to_string);
    let blocks = [
        ("Place", place.as_ref()),
        ("Step", case.step.as_ref()),
        (
            "Message",
            case.failure.as_ref().map(|failure| &failure.message),
        ),
        ("At the base", case.base_message.as_ref()),
    ];
    let blocks = blocks
        .into_iter()
        .filter_map(|(title, text)| Some((title.to_owned(), visible(text?, true))))
        .collect();
    Item {
        blocks,
        ..item(
            group,
            tone,
            &case.name,
            &[case.project.as_deref(), Some(&case.check)],
            case.describe(),
        )
    }
}

fn of_file(contents: &Contents, file: &FileFinding) -> Item {
    let [base, head, diff] =
        [View::Base, View::Head, View::Diff].map(|view| contents.media.path(&file.key, view));
    let images = base.or(head).map(|_| serde_json::json!({"base": base, "head": head, "diff": diff, "regions": file.image.as_ref().map_or(&[][..], |image| &image.regions)}));
    let group = if images.is_some() {
        "Images"
    } else if file.json.is_some() || file.text.is_some() {
        "Values"
    } else {
        "Files"
    };
    let shown = |text: Option<&String>| text.map(|text| visible(text, false));
    let originals = [("Base", &file.base), ("Head", &file.head)]
        .into_iter()
        .filter_map(|(side, blob)| Some((side, blob.as_ref()?)));
    let commands = originals.map(|(side, blob)| {
        (
            format!("{side} original"),
            visible(
                &format!("exhibit cat {} {}", blob.source_id.short(), blob.blob_id),
                false,
            ),
        )
    });
    Item {
        blocks: file
            .from
            .iter()
            .map(|from| ("Moved from".into(), visible(from, false)))
            .chain(commands)
            .collect(),
        diff: file.text.as_ref().map(|text| visible(&text.preview, true)),
        values: file
            .json
            .iter()
            .flatten()
            .map(|change| {
                [
                    Some(&change.pointer),
                    change.base.as_ref(),
                    change.head.as_ref(),
                ]
                .map(shown)
            })
            .collect(),
        images,
        ..item(
            group,
            "info",
            &file.name,
            &[
                file.project.as_deref(),
                file.case.as_deref().or(Some(&file.check)),
            ],
            &file.describe(),
        )
    }
}

fn items(contents: &Contents) -> Vec<Item> {
    let (findings, selection) = (contents.findings, contents.review.selection());
    let (urgent, other_cases): (Vec<Item>, Vec<Item>) = findings
        .cases
        .iter()
        .map(of_case)
        .partition(|item| item.tone == "bad");
    let mut items: Vec<Item> = findings
        .gaps
        .iter()
        .map(|gap| {
            item(
                "Gaps",
                "warn",
                &gap.message,
                &[Some(&gap.side.to_string()), gap.check.as_deref()],
                &gap.code,
            )
        })
        .collect();
    items.extend(
        urgent
            .into_iter()
            .chain(findings.files.iter().map(|file| of_file(contents, file)))
            .chain(other_cases),
    );
    items.extend(
        findings
            .coverage
            .iter()
            .map(|file| item("Coverage", "warn", &file.path, &[], &file.describe())),
    );
    items.extend(findings.knowledge.iter().map(|page| {
        item(
            "Knowledge",
            "info",
            &page.path,
            &[],
            &page.change.to_string(),
        )
    }));
    let note = |name: &str, label: &str| item("Notes", "plain", name, &[], label);
    for (title, text) in [
        ("Intent", &selection.authored.intent),
        ("Summary", &selection.authored.summary),
    ]
    .into_iter()
    .filter(|(_, text)| !text.is_empty())
    {
        items.push(Item {
            blocks: vec![(title.into(), visible(text, true))],
            ..note(title, "from the author")
        });
    }
    items.extend(
        findings
            .notes
            .iter()
            .map(|own| note(&own.message, "note"))
            .chain(
                selection
                    .scope
                    .exclusions
                    .iter()
                    .map(|text| note(text, "excluded")),
            ),
    );
    items.extend(findings.masks.iter().map(|mask| {
        note(
            &mask.mask,
            &format!("mask, which hid {} differing pixels", mask.hidden_pixels),
        )
    }));
    items.extend(
        selection
            .compare
            .rules
            .iter()
            .map(|rule| note(&rule.to_string(), "rule"))
            .chain(
                selection
                    .compare
                    .threshold
                    .map(|value| note(&value.to_string(), "threshold")),
            ),
    );
    items.extend(
        findings
            .equivalent
            .iter()
            .map(|same| note(&same.name, "other bytes, the same compared content")),
    );
    let advice = contents.annotations.iter().map(|own| &own.content);
    items.extend(advice.map(|said| {
        note(
            if said.verdict == Verdict::Lgtm {
                "Looks good to me"
            } else {
                &said.comment
            },
            &format!("advisory, {}", said.basis),
        )
    }));
    items
}

pub(crate) fn render(contents: &Contents) -> String {
    let (review, findings) = (contents.review, contents.findings);
    let side = |side: Side, counts| {
        let commit: String = review
            .selection()
            .side(side)
            .revision
            .commit
            .as_deref()
            .map_or("unknown commit".into(), |commit| {
                commit.chars().take(12).collect()
            });
        visible(
            &format!(
                "{side} {commit}{}: {counts}",
                if review.is_dirty(side) {
                    " (dirty)"
                } else {
                    ""
                }
            ),
            false,
        )
    };
    let facts = [
        side(Side::Base, findings.counts.base),
        side(Side::Head, findings.counts.head),
        format!("selection {}", review.hash()),
    ];
    let data = serde_json::to_string(&(
        visible(&review.selection().title, false),
        findings.headline(),
        facts,
        items(contents),
    ))
    .expect("the report is plain data");
    // A checkout on Windows may have given the sources other line endings.
    let [page, style, script] = [PAGE, STYLE, SCRIPT].map(|source| source.replace("\r\n", "\n"));
    let hash =
        |source: &str| base64::engine::general_purpose::STANDARD.encode(Sha256::digest(source));
    let policy = format!(
        "default-src 'none'; img-src 'self' file:; style-src 'sha256-{}'; script-src 'sha256-{}'; base-uri 'none'; form-action 'none'",
        hash(&style),
        hash(&script)
    );
    // The data goes in last, so that nothing in it is taken for a placeholder.
    page.replace("{{policy}}", &policy)
        .replace("/*{{style}}*/", &style)
        .replace("/*{{script}}*/", &script)
        .replace("{{data}}", &data.replace('<', "\\u003c"))
}
