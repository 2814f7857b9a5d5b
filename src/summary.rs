//! Runs, reviews and bundles in a few lines, as several commands print them.

use std::path::Path;

use anstyle::Style;
use exhibit_capture::{Case, CaseStatus, Gap, RunSummary, Shard};
use exhibit_cas::Id;
use exhibit_diff::contrast;
use exhibit_evidence::text::{clip, clip_middle, counted};
use exhibit_review::approval::{Ruling, Standing};
use exhibit_review::outline::{Detail, Entry, Outline, Prominence, Tone, gist};
use exhibit_review::{FileFinding, Manifest};
use exhibit_service::operations::{ApprovalCounts, ReviewVerdict, WrittenBundle};

use crate::text::{BOLD, DIM, GREEN, RED, Text, YELLOW};

/// How much of each list is printed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Length {
    Short,
    Full,
}

const SHORT_LIST_ITEMS: usize = 12;
const SHORT_MESSAGE_LINES: usize = 3;

impl Length {
    fn at_most(self, short: usize) -> usize {
        match self {
            Self::Short => short,
            Self::Full => usize::MAX,
        }
    }

    /// Prints as many `items` as this length has room for, and counts the rest.
    fn list<T>(self, text: &mut Text, items: &[T], print: impl Fn(&mut Text, &T)) {
        let most = self.at_most(SHORT_LIST_ITEMS);
        for item in items.iter().take(most) {
            print(text, item);
        }
        if items.len() > most {
            let rest = items.len() - most;
            text.item(
                DIM,
                "",
                format!("and {rest} more; `exhibit show --full` lists all"),
            );
        }
    }
}

/// A commit, followed by a word if the checkout differed from it.
pub(crate) fn commit_label(commit: &str, is_dirty: bool) -> String {
    if is_dirty {
        format!("{commit} (dirty)")
    } else {
        commit.to_owned()
    }
}

pub(crate) fn run_heading(text: &mut Text, run: &RunSummary, original_count: usize) {
    let id = run.run_id.short();
    let check = Shard::key(&run.check, run.shard);
    let originals = counted(original_count, "original");
    text.styled(
        BOLD,
        format!(
            "Run {id} of {check} {}: {}, {originals}",
            run.status, run.counts
        ),
    );
}

pub(crate) fn gaps(text: &mut Text, gaps: &[Gap], length: Length) {
    length.list(text, gaps, |text, gap| {
        let (sentence, rest) = gap.message.split_once('\n').unwrap_or((&gap.message, ""));
        text.item(YELLOW, "gap", sentence);
        quote(text, rest, length);
    });
}

pub(crate) fn run(text: &mut Text, run: &Manifest, length: Length) {
    run_heading(text, &run.summary(), run.originals.len());
    text.item(DIM, "started", run.started_at);
    if let Some(commit) = &run.app_context.revision.commit {
        text.item(DIM, "commit", commit_label(commit, run.observed.dirty));
    }
    if let Some(command) = &run.test_source.command {
        text.item(DIM, "command", command.join(" "));
    }
    gaps(text, &run.gaps, length);

    let is_shown = |case: &&Case| {
        length == Length::Full || matches!(case.status, CaseStatus::Failed | CaseStatus::Flaky)
    };
    let cases: Vec<&Case> = run.cases.iter().filter(is_shown).collect();
    length.list(text, &cases, |text, shown| case(text, shown, length));
}

fn case(text: &mut Text, case: &Case, length: Length) {
    let style = if case.status == CaseStatus::Failed {
        RED
    } else {
        DIM
    };
    text.item(style, case.status, case.label());
    let Some(failure) = &case.failure else {
        return;
    };
    if let Some(place) = &failure.location {
        text.item(DIM, "", place);
    }
    quote(text, &failure.message, length);
}

/// Prints the start of a runner's `message`.
fn quote(text: &mut Text, message: &str, length: Length) {
    let lines = message.lines().filter(|line| !line.is_empty());
    for line in lines.take(length.at_most(SHORT_MESSAGE_LINES)) {
        text.item(DIM, "", line);
    }
}

pub(crate) fn review(text: &mut Text, verdict: &ReviewVerdict, length: Length) {
    let outline = Outline::of(&verdict.review, &verdict.findings);
    text.styled(BOLD, &outline.headline);
    for section in &outline.sections {
        if section.prominence == Prominence::Background && length == Length::Short {
            continue;
        }
        length.list(text, &section.entries, |text, entry| {
            text.item(style_of(entry.tone), entry.label, entry_line(entry, length));
            quote(text, entry.quotation().unwrap_or_default(), length);
            quote(text, &reason_of_failure(entry), length);
            if length == Length::Full {
                members(text, entry);
            }
        });
    }
    let state = if verdict.findings.ready {
        "ready: no evidence is missing"
    } else {
        "not ready"
    };
    text.line(format!("Review {} is {state}", verdict.heading.id.short()));
}

/// What the runner said of a test that this change broke, on one line.
fn reason_of_failure(entry: &Entry) -> String {
    if let Detail::Cases(cases) = &entry.detail
        && entry.tone == Tone::Bad
        && let Some(failure) = &cases[0].failure
    {
        return gist(&failure.message);
    }
    String::new()
}

/// Each finding of an entry that has several, with its key.
fn members(text: &mut Text, entry: &Entry) {
    let names: Vec<(&str, Option<&str>)> = match &entry.detail {
        Detail::Cases(group) => group
            .iter()
            .map(|case| (case.name.as_str(), case.project.as_deref()))
            .collect(),
        Detail::Files(group) => group
            .iter()
            .map(|file| (file.name.as_str(), file.project.as_deref()))
            .collect(),
        _ => return,
    };
    if names.iter().all(|(name, _)| *name == names[0].0) {
        return;
    }
    for ((name, project), key) in names.into_iter().zip(entry.keys()) {
        let project = project
            .map(|project| format!(" [{project}]"))
            .unwrap_or_default();
        text.item(
            DIM,
            "",
            format!("{}{project} ({key})", clip_middle(name, 200)),
        );
    }
}

pub(crate) fn approvals(text: &mut Text, counts: &ApprovalCounts, review: Id) {
    let states = [
        (counts.approved, "approved"),
        (counts.rejected, "rejected"),
        (counts.awaiting, "awaiting approval"),
    ];
    let parts: Vec<String> = states
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, state)| format!("{count} {state}"))
        .collect();
    if counts.awaiting > 0 {
        text.line(format!(
            "{}: exhibit approve {}",
            parts.join(", "),
            review.short()
        ));
    } else if !parts.is_empty() {
        text.line(parts.join(", "));
    }
}

/// Each finding that needs approval, with the key that `approve` takes.
pub(crate) fn standings(text: &mut Text, standings: &[Standing], length: Length) {
    length.list(text, standings, |text, standing| {
        let line = format!("{} ({})", clip(&standing.name, 200), standing.key);
        let (Some(decision), Some(person)) = (standing.decision, &standing.by) else {
            return text.item(YELLOW, "unapproved", line);
        };
        text.item(
            if decision == Ruling::Approved {
                GREEN
            } else {
                RED
            },
            decision,
            format!("{line} by {person}"),
        );
        quote(
            text,
            standing.comment.as_deref().unwrap_or_default(),
            length,
        );
    });
}

fn style_of(tone: Tone) -> Style {
    match tone {
        Tone::Bad => RED,
        Tone::Warning => YELLOW,
        Tone::Good => GREEN,
        Tone::Change | Tone::Plain => DIM,
    }
}

fn entry_line(entry: &Entry, length: Length) -> String {
    let mut line = match (entry.name, entry.check) {
        (Some(name), _) => clip_middle(name, 200).into_owned(),
        (None, Some(check)) => check.to_owned(),
        (None, None) => return entry.text.clone(),
    };
    if !entry.projects.is_empty() {
        line.push_str(&format!(" [{}]", entry.projects.join(", ")));
    }

    let files = entry.files();
    let is_one_file = files.iter().all(|file| file.name == files[0].name);
    if is_one_file && let Some(change) = files.first().and_then(|file| only_changed_value(file)) {
        line.push_str(&format!(": {change}"));
    } else if !entry.text.is_empty() {
        line.push_str(&format!(": {}", entry.text));
    }
    if length == Length::Full && is_one_file && !files.is_empty() {
        let keys: Vec<&str> = files.iter().map(|file| file.key.as_str()).collect();
        line.push_str(&format!(" ({})", keys.join(", ")));
    }
    line
}

/// Where one JSON value changed, the value fits on the line and says more than a count.
fn only_changed_value(file: &FileFinding) -> Option<String> {
    if file.noise || file.reordered {
        return None;
    }
    let [change] = file.json.as_deref()? else {
        return None;
    };
    let [base, head] =
        [&change.base, &change.head].map(|value| value.as_deref().unwrap_or("absent"));
    let [base, head] = contrast(base, head, 40);
    Some(format!("{} {base} → {head}", file.place_of(change)))
}

pub(crate) fn bundle(text: &mut Text, bundle: &WrittenBundle) {
    let mut line = format!("Wrote {}", counted(bundle.files.len(), "file"));
    if let Some(key_id) = &bundle.key_id {
        line.push_str(&format!(", signed by {key_id}"));
    }
    let comment = Path::new(&bundle.directory).join("comment.md");
    text.line(format!("{line}; start with {}", comment.display()));
}
