//! Shows a person the findings one at a time, and records each answer as it is given.

use std::io::{self, Write};
use std::path::Path;

use exhibit_review::FileFinding;
use exhibit_review::approval::{Ruling, Standing};
use exhibit_review::outline::{Detail, Entry, Outline};
use exhibit_service::operations::{Approve, Approved, CopyOriginal, GetApprovals};
use exhibit_service::{OriginalRef, Result, ReviewRef};

use crate::context::Context;
use crate::text::{BOLD, DIM, Text};

const MAX_LINES: usize = 30;
const CHOICES: &str = "[a]pprove, [r]eject, [s]kip, approve [A]ll the rest, or [q]uit? ";

/// Asks about each finding that `request` would decide on.
pub(super) fn through(context: &Context, request: &Approve) -> Result<Approved> {
    let opened = context.call(GetApprovals {
        review: ReviewRef::new(request.review.clone()),
    })?;
    let outline = Outline::of(&opened.review, &opened.findings);
    let open: Vec<&Standing> = opened
        .approvals
        .iter()
        .filter(|standing| request.all || standing.decision.is_none())
        .collect();

    let mut done = Approved {
        awaiting: opened
            .approvals
            .iter()
            .filter(|standing| standing.decision.is_none())
            .count(),
        passed_over: opened.approvals.len() - open.len(),
        ..Approved::default()
    };
    for (position, standing) in open.iter().enumerate() {
        let mut text = Text::default();
        text.line("");
        text.styled(
            BOLD,
            format!("{} of {}: {}", position + 1, open.len(), standing.name),
        );
        for entry in outline.entries() {
            describe(context, &request.review, entry, &standing.key, &mut text)?;
        }
        if let (Some(decision), Some(person)) = (standing.decision, &standing.by) {
            text.item(
                DIM,
                decision,
                format!(
                    "by {person} {}",
                    standing.comment.as_deref().unwrap_or_default()
                ),
            );
        }

        let mut decided = request.clone();
        decided.keys = vec![standing.key.clone()];
        let choice = choose(&text);
        match choice {
            'a' => {}
            'A' => {
                decided.keys = open[position..]
                    .iter()
                    .map(|standing| standing.key.clone())
                    .collect();
            }
            'r' => {
                decided.ruling = Ruling::Rejected;
                decided.comment = ask("Why? ");
                if decided.comment.is_none() {
                    break;
                }
            }
            's' => continue,
            _ => break,
        }
        let recorded = context.call(decided)?;
        done.approvals.extend(recorded.approvals);
        done.awaiting = recorded.awaiting;
        if choice == 'A' {
            break;
        }
    }
    Ok(done)
}

fn choose(finding: &Text) -> char {
    // With stderr closed the question is not seen, and its answer still counts.
    let _ = write!(anstream::stderr(), "{finding}");
    while let Some(answer) = ask(CHOICES) {
        if let Ok(choice @ ('a' | 'A' | 'r' | 's' | 'q')) = answer.parse() {
            return choice;
        }
    }
    'q'
}

/// The first answer that is not empty, unless the input ends.
fn ask(question: &str) -> Option<String> {
    loop {
        let _ = write!(io::stderr(), "{question}");
        let answer = io::stdin().lines().next()?.ok()?;
        if !answer.trim().is_empty() {
            return Some(answer.trim().to_owned());
        }
    }
}

/// Adds what `entry` says of the finding `key`, if it has that.
fn describe(
    context: &Context,
    review: &str,
    entry: &Entry,
    key: &str,
    text: &mut Text,
) -> Result<()> {
    let lines = match &entry.detail {
        Detail::Cases(group) => group.iter().find(|case| case.id == key).map(|case| {
            case.failure
                .as_ref()
                .map(|failure| failure.message.clone())
                .unwrap_or_default()
        }),
        Detail::Expectations(group) => group
            .iter()
            .find(|one| one.key == key)
            .map(|one| one.message.clone()),
        Detail::Lints(group) => group
            .iter()
            .find(|lint| lint.key == key)
            .map(|lint| lint.place()),
        Detail::Metric(metric) => (metric.key == key).then(String::new),
        Detail::Files(group) => match group.iter().find(|file| file.key == key) {
            Some(file) => Some(changes_in(context, review, file)?),
            None => None,
        },
        _ => None,
    };
    if let Some(lines) = lines {
        text.item(DIM, entry.label, &entry.text);
        for line in lines.lines().take(MAX_LINES) {
            text.item(DIM, "", line);
        }
    }
    Ok(())
}

/// What changed in `file` or, where a terminal cannot show that, what to open.
fn changes_in(context: &Context, review: &str, file: &FileFinding) -> Result<String> {
    if let Some(text) = &file.text {
        return Ok(text.preview.clone());
    }
    let mut lines = Vec::new();
    if let Some(changes) = &file.json {
        for change in changes {
            let [base, head] =
                [&change.base, &change.head].map(|value| value.as_deref().unwrap_or("absent"));
            lines.push(format!("{}: {base} → {head}", file.place_of(change)));
        }
    } else if Path::new(review).is_dir() {
        lines.push(format!(
            "see {}",
            Path::new(review).join("report.html").display()
        ));
    } else {
        for (side, blob) in [("base", &file.base), ("head", &file.head)] {
            if let Some(blob) = blob {
                let original = OriginalRef::Stored {
                    id: blob.source_id.to_string(),
                    name: blob.blob_id.clone(),
                };
                lines.push(format!(
                    "{side}: {}",
                    context.call(CopyOriginal { original })?.path
                ));
            }
        }
    }
    Ok(lines.join("\n"))
}
