//! One entry of the outline in Markdown. Evidence goes only into code spans and fences.

use exhibit_capture::CaseStatus;
use exhibit_diff::{JsonChange, contrast};
use exhibit_evidence::text::clip_middle;
use exhibit_review::outline::{Detail, Entry, Phrase, Tone, Wording, gist};
use exhibit_review::{CaseChange, CaseFinding, Expectation, ExpectationChange, FileFinding};

use super::Telling;
use super::gallery::{Featured, postable_images};
use crate::markdown::{block, code, code_within, prose};
use crate::media::Image;

const MAX_PROJECTS: usize = 4;
const MAX_CONTEXT_BYTES: usize = 60;
const MAX_VALUE_BYTES: usize = 120;
const MAX_VALUES: usize = 8;
const MAX_NAME_BYTES: usize = 190;
const MAX_OTHER_MESSAGES: usize = 4;
const MESSAGE_LINES: usize = 12;
const DIFF_LINES: usize = 16;
const SOURCE_LINES: usize = 30;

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
        &file.remarks_in(telling.words),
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
    let mut parts = vec![format!("**{}**", code(&clip_middle(name, MAX_NAME_BYTES)))];
    if let Some(file) = entry.files().first() {
        parts.extend(test_of(file, words, |case| {
            code(&clip_middle(case, MAX_NAME_BYTES))
        }));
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

/// Which test attached `file`. A change that its test let pass is one that nothing asserts, so that is said.
pub(super) fn test_of(
    file: &FileFinding,
    words: &Wording,
    show: impl Fn(&str) -> String,
) -> Option<String> {
    let phrase = match file.case_status {
        Some(CaseStatus::Passed) if file.base.is_some() => Phrase::InPassingCase,
        Some(CaseStatus::Failed) => Phrase::InFailingCase,
        _ => Phrase::InCase,
    };
    Some(words.fill(phrase, &[("case", &show(file.case.as_ref()?))]))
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
            let blocks = [
                failure(telling, group[0]),
                other_messages(telling, entry),
                failure_pictures(telling, group),
            ];
            Some(Vec::from_iter(blocks.into_iter().filter(|block| !block.is_empty())).join("\n\n"))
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
        Detail::Page(page) => Some(block("diff", &page.text.as_ref()?.preview, DIFF_LINES)),
        Detail::Flow(flow) => Some(block("toml", &flow.source, SOURCE_LINES)),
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

/// A test's parameters may each fail in their own way.
fn other_messages(telling: &Telling, entry: &Entry) -> String {
    let others = entry.other_failures();
    let mut lines = Vec::new();
    for case in others.iter().take(MAX_OTHER_MESSAGES) {
        let message = case.failure.as_ref().map_or("", |failure| &failure.message);
        let name = code(&clip_middle(&case.name, MAX_NAME_BYTES));
        let values = [("name", name.as_str()), ("gist", &code(&gist(message)))];
        lines.push(format!(
            "- {}",
            telling.words.fill(Phrase::AlsoFails, &values)
        ));
    }
    if others.len() > lines.len() {
        let more = (others.len() - lines.len()) as u64;
        lines.push(format!(
            "- {}",
            telling.words.count(Phrase::MoreMessages, more)
        ));
    }
    lines.join("\n")
}

fn failure_pictures(telling: &Telling, group: &[&CaseFinding]) -> String {
    let mut shown = telling.gallery.failures.iter();
    let own = shown.find(|shown| group.iter().any(|case| case.id == shown.id));
    let Some(images) = own.and_then(|case| postable_images(case)) else {
        return String::new();
    };
    if let [(caption, screenshot)] = images[..] {
        return image_link(telling, caption, screenshot);
    }
    let mut rows = [String::new(), String::new(), String::new()];
    for (title, image) in images {
        rows[0].push_str(&format!("| {} ", telling.words.say(title)));
        rows[1].push_str("| --- ");
        rows[2].push_str(&format!("| {} ", image_link(telling, title, image)));
    }
    rows.map(|row| row + "|").join("\n")
}

fn image_link(telling: &Telling, description: Phrase, image: Image) -> String {
    let path = telling.gallery.media.path(image);
    let address = match &telling.contents.layout.media_url {
        Some(url) => format!("{}/{path}", url.trim_end_matches('/')),
        None => path.to_owned(),
    };
    format!("![{}]({address})", telling.words.say(description))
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
    let mut values = [change.base.clone(), change.head.clone()];
    if let [Some(base), Some(head)] = &values {
        values = contrast(base, head, MAX_VALUE_BYTES).map(Some);
    }
    let place = file.place_of(change);
    let pointer = if place.is_empty() {
        telling.words.say(Phrase::Root)
    } else {
        &place
    };
    format!(
        "- {}: {} → {}",
        code(pointer),
        value(&values[0]),
        value(&values[1])
    )
}

pub(super) fn picture(telling: &Telling, image: &Featured) -> String {
    let description = if image.file.pictures.is_some() {
        Phrase::BeforeAndAfter
    } else {
        Phrase::TheImage
    };
    let mut blocks = vec![image_link(telling, description, image.image)];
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
