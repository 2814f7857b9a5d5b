//! `show`, and the summaries that other commands print too.

use exhibit_capture::{CaseStatus, Counts, Gap, Status};
use exhibit_cas::Id;
use exhibit_evidence::text::{clip, counted};
use exhibit_review::{CaseChange, Findings, Publication, Review, Subject};
use serde_json::{Value, json};

use super::context::Context;
use super::output::{BOLD, DIM, GREEN, RED, Reply, Text, YELLOW};
use crate::failure::Result;
use crate::views::{self, merged};

/// How many lines of each list a compact summary has.
const COMPACT: usize = 12;

/// Show a run, publication, review or knowledge revision
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit show 1f0c9a2e --full --json")]
pub(super) struct Show {
    /// Its id, or the first 8 characters or more
    id: String,
    /// Leave nothing out
    #[arg(long)]
    full: bool,
}

impl Show {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let workspace = context.workspace()?;
        let found = workspace.resolve(
            &self.id,
            &[Subject::Review, Subject::Run, Subject::Knowledge],
        )?;
        let most = if self.full { usize::MAX } else { COMPACT };
        let (json, text) = match found.subject {
            Subject::Review => {
                let review = workspace.review(found.id)?;
                let (findings, annotations) = (
                    workspace.findings(&review)?,
                    workspace.annotations(found.id)?,
                );
                let mut text = review_text(&review, &findings, most);
                annotations.iter().for_each(|note| {
                    text.item(
                        DIM,
                        format!("{} note", note.content.verdict),
                        &note.content.comment,
                    )
                });
                let sources: Vec<Value> = views::sources(&review).collect();
                let more = json!({"title": review.selection().title, "sources": sources, "annotations": annotations});
                let selection: Option<Value> = serde_json::from_slice(review.selection_text()).ok();
                let whole = if self.full {
                    json!({"selection": selection, "findings": *findings})
                } else {
                    json!({"more": "`--full` adds the selection and the findings"})
                };
                (
                    merged(merged(review_json(&review, &findings), more), whole),
                    text,
                )
            }
            Subject::Knowledge => {
                let (revision, mut text) = (workspace.knowledge(Some(&self.id))?, Text::default());
                text.table(
                    revision
                        .manifest
                        .pages
                        .iter()
                        .map(|page| [page.path.clone(), page.title.clone()]),
                );
                (
                    merged(json!(revision.manifest), json!(revision.reference())),
                    text,
                )
            }
            _ => run(&*workspace.publication(found.id)?, most),
        };
        Ok(Reply::new(views::resolved(json, &found), text))
    }
}

pub(super) fn run_heading(
    text: &mut Text,
    id: Id,
    key: &str,
    status: Status,
    counts: Counts,
    originals: usize,
) {
    text.styled(
        BOLD,
        format!(
            "Run {} of {key} {status}: {counts}, {}",
            id.short(),
            counted(originals, "original")
        ),
    );
}

pub(super) fn gaps(text: &mut Text, gaps: &[Gap]) {
    listed(text, gaps, COMPACT, "gap", |text, gap| {
        text.item(YELLOW, "gap", &gap.message)
    });
}

fn listed<T>(text: &mut Text, items: &[T], most: usize, noun: &str, each: impl Fn(&mut Text, &T)) {
    items.iter().take(most).for_each(|item| each(text, item));
    if items.len() > most {
        text.item(
            DIM,
            "",
            format!(
                "and {}; `exhibit show --full` lists all",
                counted(items.len() - most, &format!("more {noun}"))
            ),
        );
    }
}

fn run(publication: &Publication, most: usize) -> (Value, Text) {
    let (run, descriptor, mut text) = (
        publication.manifest(),
        publication.descriptor(),
        Text::default(),
    );
    run_heading(
        &mut text,
        run.id,
        &descriptor.check.key,
        run.status,
        run.counts,
        run.originals.len(),
    );
    text.item(DIM, "started", run.started_at);
    run.app_context.revision.commit.iter().for_each(|commit| {
        text.item(
            DIM,
            "commit",
            format!(
                "{commit}{}",
                if run.observed.dirty { " (dirty)" } else { "" }
            ),
        )
    });
    run.test_source
        .command
        .iter()
        .for_each(|command| text.item(DIM, "command", command.join(" ")));
    listed(&mut text, &run.gaps, most, "gap", |text, gap| {
        text.item(YELLOW, "gap", &gap.message)
    });
    let is_full = most == usize::MAX;
    let cases: Vec<_> = run
        .cases
        .iter()
        .filter(|case| is_full || matches!(case.status, CaseStatus::Failed | CaseStatus::Flaky))
        .collect();
    listed(&mut text, &cases, most, "test", |text, case| {
        text.item(
            if case.status == CaseStatus::Failed {
                RED
            } else {
                DIM
            },
            case.status,
            case.label(),
        );
        if let Some(failure) = &case.failure {
            failure
                .location
                .iter()
                .for_each(|place| text.item(DIM, "", place));
            failure
                .message
                .lines()
                .filter(|line| !line.is_empty())
                .take(if is_full { most } else { 3 })
                .for_each(|line| text.item(DIM, "", line));
        }
    });
    let identity = json!({"runId": run.id, "descriptor": descriptor, "commit": run.app_context.revision.commit, "dirty": run.observed.dirty});
    let compact = || {
        let failures = &cases[..cases.len().min(most)];
        json!({
            "id": run.id, "check": run.check, "shard": run.shard, "status": run.status, "counts": run.counts, "gaps": run.gaps, "startedAt": run.started_at,
            "appContext": run.app_context, "observed": run.observed, "exitCode": run.exit_code, "privacy": run.privacy, "failures": failures,
            "originalCount": run.originals.len(), "more": "`--full` adds every case and original",
        })
    };
    (
        merged(if is_full { json!(run) } else { compact() }, identity),
        text,
    )
}

pub(super) fn review_json(review: &Review, findings: &Findings) -> Value {
    merged(
        views::review(review, findings),
        json!({"gaps": findings.gaps, "notes": findings.notes, "masks": findings.masks}),
    )
}

pub(super) fn review_summary(review: &Review, findings: &Findings) -> Reply {
    Reply::new(
        review_json(review, findings),
        review_text(review, findings, COMPACT),
    )
}

fn review_text(review: &Review, findings: &Findings, most: usize) -> Text {
    let mut text = Text::default();
    let projects = |names: Vec<&Option<String>>| {
        names
            .into_iter()
            .flatten()
            .cloned()
            .reduce(|a, b| format!("{a}, {b}"))
            .map(|all| format!(" [{all}]"))
            .unwrap_or_default()
    };
    text.styled(BOLD, findings.headline());
    listed(&mut text, &findings.gaps, most, "gap", |text, gap| {
        text.item(
            YELLOW,
            format!("gap at {}", gap.side),
            format!(
                "{}{}",
                gap.check
                    .as_ref()
                    .map(|check| format!("{check}: "))
                    .unwrap_or_default(),
                gap.message
            ),
        );
    });
    listed(
        &mut text,
        &findings.case_groups(),
        most,
        "test",
        |text, group| {
            let case = group[0];
            let style = if case.head == Some(CaseStatus::Failed) {
                RED
            } else if case.change == CaseChange::Fixed {
                GREEN
            } else {
                DIM
            };
            let (label, why) = match case.reason_changed {
                Some(true) => ("still failing", ", for another reason"),
                _ if case.is_new_failure() => ("new failure", ""),
                _ => (case.describe(), ""),
            };
            text.item(
                style,
                label,
                format!(
                    "{}{}{why}",
                    clip(&case.name, 200),
                    projects(group.iter().map(|case| &case.project).collect())
                ),
            );
        },
    );
    listed(
        &mut text,
        &findings.file_groups(),
        most,
        "file",
        |text, group| {
            let file = group[0];
            let value = |value: &Option<String>| {
                clip(value.as_deref().unwrap_or("absent"), 40).into_owned()
            };
            let how = match file.json.as_deref() {
                Some([change]) => format!(
                    ": {} {} → {}",
                    change.pointer,
                    value(&change.base),
                    value(&change.head)
                ),
                _ => Some(file.describe())
                    .filter(|how| *how != file.change.to_string())
                    .map(|how| format!(": {how}"))
                    .unwrap_or_default(),
            };
            let key = if most == usize::MAX {
                format!(
                    " ({})",
                    group
                        .iter()
                        .map(|file| file.key.as_str())
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            } else {
                String::new()
            };
            text.item(
                DIM,
                format!("file {}", file.change),
                format!(
                    "{}{}{how}{key}",
                    clip(&file.name, 200),
                    projects(group.iter().map(|file| &file.project).collect())
                ),
            );
        },
    );
    listed(
        &mut text,
        &findings.coverage,
        most,
        "source file",
        |text, file| {
            text.item(
                DIM,
                "coverage",
                format!("{}: {}", file.path, file.describe()),
            )
        },
    );
    listed(
        &mut text,
        &findings.knowledge,
        most,
        "page",
        |text, page| text.item(DIM, format!("page {}", page.change), &page.path),
    );
    listed(&mut text, &findings.masks, most, "mask", |text, mask| {
        text.item(
            DIM,
            "mask",
            format!("{} hid {}", mask.mask, counted(mask.hidden_pixels, "pixel")),
        )
    });
    listed(&mut text, &findings.notes, most, "note", |text, note| {
        text.item(
            if note.is_about_format() { DIM } else { YELLOW },
            "note",
            &note.message,
        )
    });
    review
        .selection()
        .scope
        .exclusions
        .iter()
        .for_each(|exclusion| text.item(YELLOW, "excluded", exclusion));
    text.line(format!(
        "Review {} is {}",
        review.selection().id.short(),
        if findings.ready {
            "ready: no evidence is missing"
        } else {
            "not ready"
        }
    ));
    text
}
