//! What the comment says of one thing: its line, and the details that may go under it.

use std::collections::BTreeSet;

use exhibit_diff::JsonChange;
use exhibit_evidence::text::counted;
use exhibit_review::{
    Annotation, Basis, CaseChange, CaseFinding, FileFinding, Findings, Note, Review, ReviewGap,
    Verdict,
};

use super::featured::Featured;
use super::groups::{CaseGroup, FileGroup};
use super::media::{Media, View};
use super::wording::{describe_case, describe_file, failure_place};
use crate::contents::{Contents, Layout};
use crate::markdown::{block, code, code_within, prose};

const MESSAGE_LINES: usize = 12;
const BASE_MESSAGE_LINES: usize = 6;
const DIFF_LINES: usize = 16;
const MAX_JSON_CHANGES: usize = 8;
const MAX_VALUE_BYTES: usize = 120;
const MAX_PROJECTS: usize = 4;

/// The most that is shown of the name of a check or a project.
const MAX_LABEL_BYTES: usize = 60;

/// Writes the lines of cases and files.
///
/// A line that starts with a long run of backticks could be taken for a fence, so each starts in bold.
pub(super) struct Lines {
    /// A review of one check need not name it.
    names_check: bool,
}

impl Lines {
    pub(super) fn new(review: &Review) -> Self {
        let checks: BTreeSet<&String> = review
            .publications()
            .map(|(_, publication)| &publication.manifest().check)
            .collect();
        Self {
            names_check: checks.len() > 1,
        }
    }

    /// A test in a section whose title says what became of it. No title says that a test is new.
    pub(super) fn case(&self, group: &CaseGroup) -> String {
        if group.first().change == CaseChange::Added {
            self.case_with_change(group)
        } else {
            self.case_and_place(group)
        }
    }

    pub(super) fn case_with_change(&self, group: &CaseGroup) -> String {
        format!(
            "{}: {}",
            self.case_and_place(group),
            describe_case(group.first())
        )
    }

    fn case_and_place(&self, group: &CaseGroup) -> String {
        let case = group.first();
        let projects = group
            .members()
            .iter()
            .filter_map(|case| case.project.as_deref());
        let name = code(&case.name);
        let context = self.context(&case.check, projects);
        let place = mention("at", failure_place(case).as_deref());
        format!("**{name}**{context}{place}")
    }

    pub(super) fn file(&self, group: &FileGroup) -> String {
        let file = group.first();
        let projects = group
            .members()
            .iter()
            .filter_map(|file| file.project.as_deref());
        let name = code(&file.name);
        let owner = mention("in", file.case.as_deref());
        let context = self.context(&file.check, projects);
        let origin = mention("from", file.from.as_deref());

        let mut change = describe_file(file);
        // The words are those of the first project, so it is named where the others differ.
        let is_uniform = group
            .members()
            .iter()
            .all(|other| describe_file(other) == change);
        if !is_uniform && let Some(project) = &file.project {
            change = format!("{change} on {}", code_within(project, MAX_LABEL_BYTES));
        }
        format!("**{name}**{owner}{context}: {change}{origin}")
    }

    /// The check and the projects in brackets after a space, or nothing.
    fn context<'a>(&self, check: &str, mut projects: impl Iterator<Item = &'a str>) -> String {
        let mut labels = Vec::new();
        if self.names_check {
            labels.push(code_within(check, MAX_LABEL_BYTES));
        }
        for project in projects.by_ref().take(MAX_PROJECTS) {
            labels.push(code_within(project, MAX_LABEL_BYTES));
        }
        let unnamed = projects.count();
        if unnamed > 0 {
            labels.push(format!("{unnamed} more"));
        }
        if labels.is_empty() {
            String::new()
        } else {
            format!(" ({})", labels.join(", "))
        }
    }
}

/// As in `` at `cart.js:7` `` after a space, or nothing.
fn mention(preposition: &str, name: Option<&str>) -> String {
    match name {
        Some(name) => format!(" {preposition} {}", code(name)),
        None => String::new(),
    }
}

/// Why a test fails, and why it did at the base.
pub(super) fn failure(case: &CaseFinding) -> String {
    let mut parts = Vec::new();
    if let Some(step) = &case.step {
        parts.push(format!("In the step {}:\n\n", code(step)));
    }
    if let Some(failure) = &case.failure
        && !failure.message.is_empty()
    {
        parts.push(block("text", &failure.message, MESSAGE_LINES));
    }
    if let Some(message) = &case.base_message {
        parts.push("\n\nAt the base:\n\n".into());
        parts.push(block("text", message, BASE_MESSAGE_LINES));
    }
    parts.concat()
}

/// A featured image, and its caption.
pub(super) fn picture(featured: &Featured, media: &Media, layout: &Layout) -> String {
    let file = featured.group.first();
    let mut parts = Vec::new();
    if let Some(path) = media.path(file, View::best_of(file)) {
        let description = if file.pictures.is_some() {
            "Before and after"
        } else {
            "The image"
        };
        let url = match &layout.media_url {
            Some(root) => format!("{}/{path}", root.trim_end_matches('/')),
            None => path.to_owned(),
        };
        parts.push(format!("![{description}]({url})"));
    }
    if let Some(caption) = featured.caption
        && !caption.is_empty()
    {
        parts.push(format!("\n\n**Caption:** {}", prose(caption)));
    }
    parts.concat()
}

/// How a JSON document or a text changed.
pub(super) fn changed_values(file: &FileFinding) -> String {
    if let Some(changes) = &file.json {
        return json_changes(changes, file.json_omitted);
    }
    match &file.text {
        Some(text) if !text.preview.is_empty() => block("diff", &text.preview, DIFF_LINES),
        _ => String::new(),
    }
}

fn json_changes(changes: &[JsonChange], omitted: u64) -> String {
    let mut lines: Vec<String> = changes
        .iter()
        .take(MAX_JSON_CHANGES)
        .map(json_change)
        .collect();
    let unlisted = omitted.saturating_add((changes.len() - lines.len()) as u64);
    if unlisted > 0 {
        lines.push(format!("- and {}", counted(unlisted, "more change")));
    }
    lines.concat()
}

fn json_change(change: &JsonChange) -> String {
    let pointer = match change.pointer.as_str() {
        "" => code("(root)"),
        pointer => code(pointer),
    };
    let base = json_value(change.base.as_deref());
    let head = json_value(change.head.as_deref());
    format!("- {pointer}: {base} → {head}\n")
}

fn json_value(value: Option<&str>) -> String {
    match value {
        Some(value) => code_within(value, MAX_VALUE_BYTES),
        None => "absent".into(),
    }
}

pub(super) fn gap(gap: &ReviewGap) -> String {
    let message = prose(&gap.message);
    match &gap.check {
        Some(check) => format!("**{}** {}: {message}", gap.side, code(check)),
        None => format!("**{}**: {message}", gap.side),
    }
}

pub(super) fn note(note: &Note) -> String {
    format!("Note: {}", prose(&note.message))
}

pub(super) fn exclusions(contents: &Contents) -> Vec<String> {
    let exclusions = &contents.review.selection().scope.exclusions;
    exclusions
        .iter()
        .map(|exclusion| format!("Excluded: {}", prose(exclusion)))
        .collect()
}

/// The masks, rules and threshold in force, and what they hid.
pub(super) fn overlooked(contents: &Contents) -> Vec<String> {
    let findings = contents.findings;
    let settings = &contents.review.selection().compare;

    let mut lines = Vec::new();
    for mask in &findings.masks {
        let pixels = counted(mask.hidden_pixels, "differing pixel");
        let images = counted(mask.images, "image");
        lines.push(format!(
            "The mask {} hid {pixels} in {images}",
            code(&mask.mask)
        ));
    }
    for rule in &settings.rules {
        lines.push(format!("The rule {} quiets text", code(&rule.to_string())));
    }
    if let Some(threshold) = settings.threshold {
        lines.push(format!(
            "Images are compared with the threshold {threshold}, and without anti-aliasing"
        ));
    }
    if !findings.equivalent.is_empty() {
        let files = counted(findings.equivalent.len(), "file");
        lines.push(format!(
            "Other bytes with the same compared content: {files}"
        ));
    }
    lines
}

pub(super) fn annotation(annotation: &Annotation, findings: &Findings) -> String {
    let content = &annotation.content;
    let who = if content.basis == Basis::Author {
        "The author"
    } else {
        "A reviewer"
    };
    let subject = annotation
        .key
        .as_ref()
        .and_then(|key| name_of(findings, key));
    let said = if content.verdict == Verdict::Lgtm {
        "looks good to me".into()
    } else {
        prose(&content.comment)
    };
    format!("**{who}**{}: {said}", mention("on", subject))
}

/// The name of the case or the file that has `key`.
fn name_of<'a>(findings: &'a Findings, key: &str) -> Option<&'a str> {
    if let Some(case) = findings.cases.iter().find(|case| case.id == key) {
        return Some(&case.name);
    }
    let file = findings.files.iter().find(|file| file.key == key)?;
    Some(&file.name)
}
