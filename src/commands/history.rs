//! `history`.

use exhibit_evidence::text::{clip, counted, grouped};
use exhibit_review::{CommitOutcomes, HistoryQuery, TestHistory};
use exhibit_service::Result;
use exhibit_service::operations::QueryHistory;

use super::list::short_commit;
use super::options::{Paging, end_list};
use crate::context::Context;
use crate::output::Reply;
use crate::text::{BOLD, DIM, GREEN, RED, Text, YELLOW};

/// With more tests than this, each gets only its row.
const MAX_DETAILED: usize = 5;
const MAX_COMMITS: usize = 20;
const MAX_NAME_BYTES: usize = 200;

/// Show this project's tests over time, with those that fail or flake most first
#[derive(clap::Args)]
#[command(after_help = "Examples:
  exhibit history --flaky
  exhibit history test_fee --check unit")]
pub(crate) struct History {
    /// A part of a test's name. Adds its outcomes by commit
    test: Option<String>,
    /// Only the tests of this check
    #[arg(long, value_name = "NAME")]
    check: Option<String>,
    /// Only those that have flaked, the flakiest first
    #[arg(long)]
    flaky: bool,
    /// The slowest first
    #[arg(long)]
    slow: bool,
    #[command(flatten)]
    paging: Paging,
}

impl History {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let list = context.call(QueryHistory {
            query: HistoryQuery {
                test: self.test,
                check: self.check,
                flaky: self.flaky,
                slow: self.slow,
            },
            paging: self.paging.or_limit(50),
        })?;
        let mut reply = Reply::of(&list);
        if !list.tests.is_empty() {
            let heading =
                ["runs", "failures", "flakes", "usual time", "check", "test"].map(str::to_owned);
            reply
                .text
                .table([heading].into_iter().chain(list.tests.iter().map(row)));
        }
        if list.tests.len() <= MAX_DETAILED {
            for test in &list.tests {
                details(&mut reply.text, test);
            }
        }
        end_list(&mut reply, "tests", list.tests.len(), list.next_offset);
        Ok(reply)
    }
}

fn row(test: &TestHistory) -> [String; 6] {
    let mut name = label(test);
    if let Some(commit) = &test.failing_since {
        name.push_str(&format!(", failing since {}", short_commit(Some(commit))));
    }
    [
        grouped(test.runs),
        grouped(test.failures),
        grouped(test.flakes),
        time(test.duration_ms),
        test.check.clone(),
        name,
    ]
}

fn label(test: &TestHistory) -> String {
    let name = clip(&test.name, MAX_NAME_BYTES);
    match &test.project {
        Some(project) => format!("{name} [{project}]"),
        None => name.into_owned(),
    }
}

fn time(duration_ms: Option<u64>) -> String {
    match duration_ms {
        Some(milliseconds) => format!("{} ms", grouped(milliseconds)),
        None => "-".into(),
    }
}

fn details(text: &mut Text, test: &TestHistory) {
    if test.commits.is_empty() && test.flake_failures.is_empty() {
        return;
    }
    text.line("");
    text.styled(BOLD, label(test));
    for outcomes in test.commits.iter().take(MAX_COMMITS) {
        commit(text, outcomes);
    }
    if test.commits.len() > MAX_COMMITS {
        let rest = counted(test.commits.len() - MAX_COMMITS, "earlier commit");
        text.item(DIM, "", format!("`--json` has {rest}"));
    }
    for failure in &test.flake_failures {
        let message = failure.message.as_deref().unwrap_or_default();
        let first_line = message.lines().next().unwrap_or_default();
        let place = short_commit(failure.commit.as_deref());
        text.item(
            YELLOW,
            "flake",
            format!("{place}  run {}  {first_line}", failure.run_id.short()),
        );
    }
}

fn commit(text: &mut Text, outcomes: &CommitOutcomes) {
    let passes = outcomes.passed + outcomes.flaky;
    let (style, verdict) = match (passes, outcomes.failed + outcomes.flaky) {
        (0, _) => (RED, "failed"),
        (_, 0) => (GREEN, "passed"),
        _ => (YELLOW, "flaky"),
    };
    let place = short_commit(outcomes.commit.as_deref());
    let runs = counted(passes + outcomes.failed, "run");
    text.item(
        style,
        verdict,
        format!(
            "{place}  {}  {runs}  {}",
            outcomes.started_at,
            time(outcomes.duration_ms)
        ),
    );
}
