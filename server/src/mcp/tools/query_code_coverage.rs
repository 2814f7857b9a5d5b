//! `query_code_coverage`.

use exhibit_cas::{ErrorCode, Id};
use exhibit_review::{CoverageFinding, Manifest};
use exhibit_service::operations::{CompareCoverage, GetRun, ListRuns};
use exhibit_service::{Access, Failure, Operation, ResolvedFrom, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoStaticStr};

use crate::mcp::brief::{Brief, brief};
use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Action, Offers, Tool, required};
use crate::mcp::window::Window;

/// A file with more ranges than this is given in several items.
const RANGES_PER_ITEM: usize = 100;
const MAX_LINES_PER_ITEM: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct QueryCodeCoverage {
    #[schemars(with = "String")]
    action: CoverageAction,
    /// A run. Its reports count as one.
    run_id: Option<String>,
    /// Only source files whose paths hold this.
    path: Option<String>,
    /// A run's id or a Git revision.
    base: Option<String>,
    /// The head, named as `base` is.
    head: Option<String>,
    /// Up to 50; default 20.
    limit: Option<u32>,
    /// From `next_offset`.
    offset: Option<u32>,
}

#[derive(Clone, Copy, Deserialize, EnumIter, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum CoverageAction {
    List,
    Gaps,
    Compare,
}

impl Action for CoverageAction {
    fn arguments(self) -> &'static str {
        match self {
            Self::List => "run_id limit offset",
            Self::Gaps => "run_id path limit offset",
            Self::Compare => "base head path limit offset",
        }
    }

    fn describe(self) -> (Access, &'static str) {
        match self {
            Self::List => (
                ListRuns::ACCESS,
                "the runs that have coverage, or only `run_id`, with their totals",
            ),
            Self::Gaps => (
                GetRun::ACCESS,
                "the ranges of lines that did not run in `run_id`",
            ),
            Self::Compare => (
                CompareCoverage::ACCESS,
                "the lines that lost coverage between `base` and `head`, and new lines without any",
            ),
        }
    }
}

impl Tool for QueryCodeCoverage {
    const NAME: &str = "query_code_coverage";
    const ABOUT: &str = "Line coverage of recorded runs, by action.";

    fn offers() -> Offers {
        CoverageAction::offers()
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let window = Window::new(self.offset, self.limit)?;
        match self.action {
            CoverageAction::List => self.list(session, window),
            CoverageAction::Gaps => self.gaps(session, window),
            CoverageAction::Compare => self.compare(session, window),
        }
    }
}

impl QueryCodeCoverage {
    fn is_wanted(&self, path: &str) -> bool {
        self.path.as_ref().is_none_or(|part| path.contains(part))
    }

    fn list(self, session: &Session, window: Window) -> Result<Reply> {
        let document_of = |id: String| -> Result<Brief> {
            Ok(document(
                session.call(GetRun { id })?.publication.manifest(),
            ))
        };
        if let Some(id) = self.run_id {
            return Ok(Reply::untrusted(Documents {
                documents: vec![document_of(id)?],
                next_offset: None,
            }));
        }

        let request = ListRuns {
            covered: true,
            paging: window.paging(),
            ..ListRuns::default()
        };
        let mut documents = Vec::new();
        for run in session.call(request)?.runs {
            documents.push(document_of(run.run_id.to_string())?);
        }
        let page = window.fill(documents);
        Ok(Reply::untrusted(Documents {
            documents: page.items,
            next_offset: page.next_offset,
        }))
    }

    fn gaps(self, session: &Session, window: Window) -> Result<Reply> {
        let opened = session.call(GetRun {
            id: required(self.run_id.clone(), "run_id")?,
        })?;
        let run = opened.publication.manifest();
        if run.coverage.is_empty() {
            let message = format!(
                "the run `{}` has no coverage, which does not mean that all is covered",
                run.id
            );
            return Err(Failure::new(ErrorCode::NotFound, message));
        }

        let mut parts = Vec::new();
        for file in run
            .coverage
            .iter()
            .filter(|file| self.is_wanted(&file.path))
        {
            for ranges in file.uncovered.chunks(RANGES_PER_ITEM) {
                parts.push((file, ranges));
            }
        }
        let page = window.page_of(parts, |(file, ranges)| UncoveredLines {
            path: brief(&file.path, 300),
            uncovered: ranges,
            covered: count_lines(&file.covered),
        });
        Ok(Reply::untrusted(Gaps {
            document: document(run),
            gaps: page.items,
            next_offset: page.next_offset,
            resolved: &opened.resolved,
        }))
    }

    fn compare(self, session: &Session, window: Window) -> Result<Reply> {
        let changes = session.call(CompareCoverage {
            base: required(self.base.clone(), "base")?,
            head: required(self.head.clone(), "head")?,
        })?;
        let wanted = changes.iter().filter(|file| self.is_wanted(&file.path));
        let page = window.page_of(wanted, ChangedFile::of);
        Ok(Reply::untrusted(Changes {
            coverage: page.items,
            next_offset: page.next_offset,
        }))
    }
}

#[derive(Serialize)]
struct Documents {
    documents: Vec<Brief>,
    next_offset: Option<usize>,
}

#[derive(Serialize)]
struct Document<'a> {
    run_id: Id,
    check: &'a str,
    commit: Option<&'a str>,
    files: usize,
    covered: Option<u64>,
    total: Option<u64>,
}

fn count_lines(ranges: &[(u32, u32)]) -> u64 {
    ranges
        .iter()
        .map(|(first, last)| u64::from(last.saturating_sub(*first)) + 1)
        .sum()
}

fn document(run: &Manifest) -> Brief {
    let covered: u64 = run
        .coverage
        .iter()
        .map(|file| count_lines(&file.covered))
        .sum();
    let uncovered: u64 = run
        .coverage
        .iter()
        .map(|file| count_lines(&file.uncovered))
        .sum();
    let is_known = !run.coverage.is_empty();
    let document = Document {
        run_id: run.id,
        check: &run.check,
        commit: run.app_context.revision.commit.as_deref(),
        files: run.coverage.len(),
        covered: is_known.then_some(covered),
        total: is_known.then_some(covered + uncovered),
    };
    Brief::of(&document, 100)
}

#[derive(Serialize)]
struct Gaps<'a> {
    #[serde(flatten)]
    document: Brief,
    gaps: Vec<UncoveredLines<'a>>,
    next_offset: Option<usize>,
    #[serde(flatten)]
    resolved: &'a ResolvedFrom,
}

#[derive(Serialize)]
struct UncoveredLines<'a> {
    path: String,
    uncovered: &'a [(u32, u32)],
    covered: u64,
}

#[derive(Serialize)]
struct Changes<'a> {
    coverage: Vec<ChangedFile<'a>>,
    next_offset: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ChangedFile<'a> {
    path: String,
    summary: String,
    mapped: bool,
    lost: &'a [u32],
    /// Like the next count, it is null where the lines could not be followed.
    lost_count: Option<usize>,
    new_uncovered: &'a [u32],
    new_uncovered_count: Option<usize>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    lost_branches: &'a [u32],
}

impl<'a> ChangedFile<'a> {
    fn of(file: &'a CoverageFinding) -> Self {
        let first = |lines: &'a [u32]| &lines[..lines.len().min(MAX_LINES_PER_ITEM)];
        Self {
            path: brief(&file.path, 300),
            summary: file.describe(),
            mapped: file.mapped,
            lost: first(&file.lost),
            lost_count: file.mapped.then_some(file.lost.len()),
            new_uncovered: first(&file.new_uncovered),
            new_uncovered_count: file.mapped.then_some(file.new_uncovered.len()),
            lost_branches: first(&file.lost_branches),
        }
    }
}
