//! `query_code_coverage`.

use std::sync::Arc;

use exhibit_capture::{FileCoverage, RunFilter};
use exhibit_review::Manifest;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Reply, Window, brief, pruned, required};
use super::tools::{Access, Action, Call};
use super::{Server, runs};
use crate::failure::{Failure, Result};
use crate::views::{self, merged};

/// A file with more ranges than this is given in several items.
const RANGES_PER_ITEM: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct QueryCodeCoverage {
    action: String,
    /// A run. Its coverage reports together are one document.
    run_id: Option<String>,
    /// Only source files whose paths hold this.
    path: Option<String>,
    /// A run's id or a Git revision.
    base: Option<String>,
    /// The head, named as `base` is.
    head: Option<String>,
    /// How many to list: 20 by default, 50 at most.
    limit: Option<u32>,
    /// Where to go on, from `next_offset`.
    offset: Option<u32>,
}

fn lines(ranges: &[(u32, u32)]) -> u64 {
    ranges
        .iter()
        .map(|(first, last)| u64::from(last.saturating_sub(*first)) + 1)
        .sum()
}

fn document(run: &Manifest) -> Value {
    let sum = |part: fn(&FileCoverage) -> &[(u32, u32)]| {
        run.coverage
            .iter()
            .map(|file| lines(part(file)))
            .sum::<u64>()
    };
    let (covered, uncovered) = (sum(|file| &file.covered), sum(|file| &file.uncovered));
    pruned(
        json!({"run_id": run.id, "check": run.check, "commit": run.app_context.revision.commit, "files": run.coverage.len(), "covered": covered, "total": covered + uncovered}),
        100,
    )
}

impl Call for QueryCodeCoverage {
    const NAME: &str = "query_code_coverage";
    const ABOUT: &str = "Line coverage of recorded runs, by action.";
    const ACTIONS: &[Action] = &[
        (
            "list",
            Access::Read,
            "the runs that have coverage, or only `run_id`, with their totals",
        ),
        (
            "gaps",
            Access::Read,
            "the ranges of lines that did not run in `run_id`",
        ),
        (
            "compare",
            Access::Read,
            "the lines that lost coverage between `base` and `head`, and new lines without any",
        ),
    ];

    fn call(self, server: &Arc<Server>) -> Result<Reply> {
        let (workspace, window) = (&server.workspace, Window::new(self.offset, self.limit)?);
        let is_wanted = |path: &str| self.path.as_ref().is_none_or(|part| path.contains(part));
        Ok(Reply::untrusted(
            match (self.action.as_str(), &self.run_id) {
                ("list", Some(id)) => {
                    json!({"documents": [document(runs::open(server, id)?.1.manifest())], "next_offset": null})
                }
                ("list", None) => {
                    let mut filter = RunFilter::default();
                    filter.covered = true;
                    let runs = filter.list(workspace.store(), window.offset, window.limit + 1)?;
                    let (documents, next) = window.fill(
                        runs.iter()
                            .map(|run| Ok(document(workspace.publication(run.run_id)?.manifest())))
                            .collect::<Result<Vec<_>>>()?,
                    );
                    json!({"documents": documents, "next_offset": next})
                }
                ("gaps", id) => {
                    let (found, publication) =
                        runs::open(server, required(id.as_deref(), "run_id")?)?;
                    let run = publication.manifest();
                    if run.coverage.is_empty() {
                        return Err(Failure::new(
                            "not_found",
                            format!(
                                "the run `{}` has no coverage, which does not mean that all is covered",
                                run.id
                            ),
                        ));
                    }
                    let parts = run
                        .coverage
                        .iter()
                        .filter(|file| is_wanted(&file.path))
                        .flat_map(|file| {
                            file.uncovered
                                .chunks(RANGES_PER_ITEM)
                                .map(move |ranges| (file, ranges))
                        });
                    let (files, next) = window.of(parts, |(file, ranges)| json!({"path": brief(&file.path, 300), "uncovered": ranges, "covered": lines(&file.covered)}));
                    views::resolved(
                        merged(document(run), json!({"gaps": files, "next_offset": next})),
                        &found,
                    )
                }
                _ => {
                    let side = |given: &Option<String>, name| {
                        Ok::<_, Failure>(
                            workspace.recorded_side(required(given.as_deref(), name)?)?,
                        )
                    };
                    let changes = workspace
                        .compare_coverage(side(&self.base, "base")?, side(&self.head, "head")?)?;
                    let (files, next) = window.of(changes.iter().filter(|file| is_wanted(&file.path)), |file| {
                    let first = |lines: &[u32]| json!(lines[..lines.len().min(RANGES_PER_ITEM)]);
                    let counts = json!({"lostCount": file.lost.len(), "newUncoveredCount": file.new_uncovered.len(), "summary": file.describe()});
                    merged(counts, json!({"path": brief(&file.path, 300), "lost": first(&file.lost), "newUncovered": first(&file.new_uncovered), "mapped": file.mapped}))
                });
                    json!({"coverage": files, "next_offset": next})
                }
            },
        ))
    }
}
