//! One entry of the outline in Markdown. Evidence goes only into code spans and fences.

use exhibit_diff::JsonChange;
use exhibit_review::outline::{Detail, Entry, Phrase, Tone};
use exhibit_review::{CaseChange, CaseFinding, Expectation, ExpectationChange, FileFinding};

use super::Telling;
use super::gallery::Featured;
use crate::markdown::{block, code, code_within, prose};
use crate::media::View;

const MAX_PROJECTS: usize = 4;
const MAX_CONTEXT_BYTES: usize = 60;
const MAX_VALUE_BYTES: usize = 120;
const MAX_VALUES: usize = 8;
const MESSAGE_LINES: usize = 12;
const DIFF_LINES: usize = 16;

pub(super) fn line(telling: &Telling, entry: &Entry) -> String {
    match entry.name {
        Some(name) => named_line(telling, entry, name, &entry.projects, &entry.text),
        None => labelled_line(entry),
    }
}

/// The line above a picture. One that the author chose is of its own file, and not of its group.
pub(super) fn featured_line(telling: &Telling, entry: &Entry, image: &Featured) -> String {
    if image.caption.is_none() {
        return line(telling, entry);
    }
    let file = image.file;
    named_line(
        telling,
        entry,
        &file.name,
        file.project.as_deref().as_slice(),
        &file.describe_in(telling.words),
    )
}

fn labelled_line(entry: &Entry) -> String {
    let mut letters = entry.label.chars();
    let initial: String = letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .collect();
    let label = format!("**{initial}{}**", letters.as_str());
    match entry.check {
        Some(check) => format!("{label} {}: {}", code(check), prose(&entry.text)),
        None => format!("{label}: {}", prose(&entry.text)),
    }
}

fn named_line(
    telling: &Telling,
    entry: &Entry,
    name: &str,
    projects: &[&str],
    text: &str,
) -> String {
    let words = telling.words;
    // A line that starts with a long run of backticks could be taken for a fence, so none does.
    let mut parts = vec![format!("**{}**", code(name))];
    if let Some(case) = entry.files().first().and_then(|file| file.case.as_ref()) {
        parts.push(words.fill(Phrase::InCase, &[("case", &code(case))]));
    }
    if let Some(context) = context(telling, entry.check, projects) {
        parts.push(context);
    }
    if let Detail::Cases(group) = &entry.detail
        && let Some(failure) = &group[0].failure
        && let Some(place) = &failure.location
    {
        parts.push(words.fill(Phrase::AtPlace, &[("place", &code(&place.to_string()))]));
    }

    let subject = parts.join(" ");
    if text.is_empty() {
        subject
    } else {
        format!("{subject}: {}", prose(text))
    }
}

/// The projects in brackets, after the check if the review has several.
fn context(telling: &Telling, check: Option<&str>, projects: &[&str]) -> Option<String> {
    let mut names = Vec::new();
    if let Some(check) = check {
        let mut runs = telling.contents.review.publications();
        if runs.any(|(_, publication)| publication.manifest().check != check) {
            names.push(code_within(check, MAX_CONTEXT_BYTES));
        }
    }
    for project in projects.iter().take(MAX_PROJECTS) {
        names.push(code_within(project, MAX_CONTEXT_BYTES));
    }
    if projects.len() > MAX_PROJECTS {
        names.push(
            telling
                .words
                .count(Phrase::MoreProjects, (projects.len() - MAX_PROJECTS) as u64),
        );
    }
    if names.is_empty() {
        None
    } else {
        Some(format!("({})", names.join(", ")))
    }
}

/// What may go under an entry's line, if it is of a kind that has more to show.
pub(super) fn details(telling: &Telling, entry: &Entry) -> Option<String> {
    match &entry.detail {
        Detail::Cases(group) if entry.tone == Tone::Bad || is_by_chance(group[0]) => {
            Some(failure(telling, group[0]))
        }
        Detail::Expectations(group) if entry.tone == Tone::Warning => {
            let telling_one = group.iter().find(|one| !one.message.is_empty());
            Some(
                telling_one
                    .map(|one| cross_failure(one))
                    .unwrap_or_default(),
            )
        }
        Detail::Files(group) if !group[0].noise => changes(telling, group[0]),
        Detail::Gap(_) => match entry.quotation() {
            Some(quotation) => Some(block("text", quotation, MESSAGE_LINES)),
            None => Some(String::new()),
        },
        _ => None,
    }
}

/// Whether it is a new flake or an excused failure, whose message a reviewer must be able to judge.
fn is_by_chance(case: &CaseFinding) -> bool {
    match case.change {
        CaseChange::Flaky => !case.known_flake,
        CaseChange::StillFailing => false,
        _ => case.failure.is_some(),
    }
}
fn failure(telling: &Telling, case: &CaseFinding) -> String {
    let mut blocks = Vec::new();
    if let Some(step) = &case.step {
        blocks.push(telling.words.fill(Phrase::InStep, &[("step", &code(step))]));
    }
    if let Some(failure) = &case.failure
        && !failure.message.is_empty()
    {
        blocks.push(block("text", &failure.message, MESSAGE_LINES));
    }
    if let Some(message) = &case.base_message {
        blocks.push(telling.words.say(Phrase::AtBase).to_owned());
        blocks.push(block("text", message, MESSAGE_LINES / 2));
    }
    blocks.join("\n\n")
}

/// A message of one line is in its entry's own.
fn cross_failure(expectation: &Expectation) -> String {
    let message = expectation.message.trim();
    if expectation.change == ExpectationChange::Unverified || message.contains('\n') {
        return block("text", message, MESSAGE_LINES);
    }
    String::new()
}

fn changes(telling: &Telling, file: &FileFinding) -> Option<String> {
    if let Some(text) = &file.text {
        let has_diff = !text.preview.is_empty();
        return Some(if has_diff {
            block("diff", &text.preview, DIFF_LINES)
        } else {
            String::new()
        });
    }
    let listed = file.json.as_ref()?;
    let mut lines: Vec<String> = listed
        .iter()
        .take(MAX_VALUES)
        .map(|change| value_change(telling, file, change))
        .collect();
    let unlisted = file
        .json_omitted
        .saturating_add((listed.len() - lines.len()) as u64);
    if unlisted > 0 {
        lines.push(format!(
            "- {}",
            telling.words.count(Phrase::MoreChanges, unlisted)
        ));
    }
    Some(lines.join("\n"))
}

fn value_change(telling: &Telling, file: &FileFinding, change: &JsonChange) -> String {
    let value = |value: &Option<String>| match value {
        Some(text) => code_within(text, MAX_VALUE_BYTES),
        None => telling.words.say(Phrase::Absent).to_owned(),
    };
    let place = file.place_of(change);
    let pointer = if place.is_empty() {
        telling.words.say(Phrase::Root)
    } else {
        &place
    };
    format!(
        "- {}: {} → {}",
        code(pointer),
        value(&change.base),
        value(&change.head)
    )
}

pub(super) fn picture(telling: &Telling, image: &Featured) -> String {
    let file = image.file;
    let mut blocks = Vec::new();
    if let Some(path) = telling.gallery.media.path(file, View::best_of(file)) {
        let description = if file.pictures.is_some() {
            Phrase::BeforeAndAfter
        } else {
            Phrase::TheImage
        };
        let address = match &telling.contents.layout.media_url {
            Some(url) => format!("{}/{path}", url.trim_end_matches('/')),
            None => path.to_owned(),
        };
        blocks.push(format!("![{}]({address})", telling.words.say(description)));
    }
    if let Some(caption) = image.caption
        && !caption.is_empty()
    {
        blocks.push(
            telling
                .words
                .fill(Phrase::Caption, &[("caption", &prose(caption))]),
        );
    }
    blocks.join("\n\n")
}
