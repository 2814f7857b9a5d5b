//! A project's tests over time, as a person or an agent asks for them.

use std::cmp::Reverse;

use exhibit_cas::{Id, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::ledger::TestName;
use super::numbers::Numbers;
use super::reading::Reading;

/// How many of a test's newest durations its usual one is the median of.
const RECENT_DURATIONS: usize = 15;
const MAX_COMMITS: usize = 100;
const MAX_FLAKES: usize = 10;

/// Which tests to give.
#[derive(Clone, Debug, Default, JsonSchema)]
pub struct HistoryQuery {
    /// Only those with this in their names, in any case. Each then has its outcomes by commit.
    pub test: Option<String>,
    /// Only those of this check.
    pub check: Option<String>,
    /// Only those that have flaked, the flakiest first.
    pub flaky: bool,
    /// Only those with a duration, the slowest first.
    pub slow: bool,
}

/// One test over time.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "the other names say it all")]
pub struct TestHistory {
    pub name: String,
    pub check: String,
    pub project: Option<String>,
    pub file: Option<String>,
    /// How many runs had it, and did not skip it.
    pub runs: u64,
    /// How many of those it failed in.
    pub failures: u64,
    /// On how many inputs it both passed and failed.
    pub flakes: u64,
    /// The median of its recent passes.
    pub duration_ms: Option<u64>,
    /// If it fails now, the earliest commit from which it always has.
    pub failing_since: Option<String>,
    /// The failure behind each of its last 10 flakes, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flake_failures: Vec<FlakeFailure>,
    /// Its outcomes in its last 100 commits, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<CommitOutcomes>,
}

/// The failure behind a flake.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "the other names say it all")]
pub struct FlakeFailure {
    pub commit: Option<String>,
    /// The run that has all of it.
    pub run_id: Id,
    /// The start of its message.
    pub message: Option<String>,
}

/// How a test did in the runs of one commit.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "the other names say it all")]
pub struct CommitOutcomes {
    pub commit: Option<String>,
    /// When the first of them started.
    pub started_at: Timestamp,
    pub passed: u64,
    pub failed: u64,
    /// How many it passed only when its runner tried it again.
    pub flaky: u64,
    pub duration_ms: Option<u64>,
}

/// A test that the query selects, with what it is ranked by.
struct Row<'a> {
    check: &'a str,
    reading: &'a Reading<'a>,
    test: u32,
    name: &'a TestName,
    runs: u64,
    failures: u64,
    flakes: u64,
    /// Known only where it is what ranks them.
    duration_ms: Option<u64>,
}

impl HistoryQuery {
    /// At most `limit` tests after the first `offset`. `lineage` is the checkout's, newest first.
    pub(super) fn answer(
        &self,
        readings: &[(&str, Reading)],
        lineage: &[String],
        offset: usize,
        limit: usize,
    ) -> Vec<TestHistory> {
        let mut rows = Vec::new();
        for (check, reading) in readings {
            rows.extend(self.rows_of(check, reading));
        }
        let order = |a: &_, b: &_| self.rank(a).cmp(&self.rank(b));
        // Only those up to the end of the page need be in order.
        let end = offset.saturating_add(limit);
        if end < rows.len() {
            rows.select_nth_unstable_by(end, order);
            rows.truncate(end);
        }
        rows.sort_unstable_by(order);
        let page = rows.iter().skip(offset).take(limit);
        page.map(|row| row.history(self.test.is_some(), lineage))
            .collect()
    }

    /// The most troubled come first.
    fn rank<'a>(&self, row: &Row<'a>) -> impl Ord + use<'a> {
        let flakes = if self.flaky { row.flakes } else { 0 };
        let trouble = (row.duration_ms, flakes, row.failures + row.flakes);
        (Reverse(trouble), row.check, row.name)
    }
    fn rows_of<'a>(&self, check: &'a str, reading: &'a Reading) -> Vec<Row<'a>> {
        let names = &reading.ledger.tests;
        let runs = count_in(reading.runs.iter().map(|run| &run.ran), names.len());
        let failures = count_in(reading.runs.iter().map(|run| &run.failed), names.len());
        let part = self.test.as_deref().map(str::to_lowercase);
        let mut rows = Vec::new();
        for (test, name) in (0..).zip(names) {
            let mut row = Row {
                check,
                reading,
                test,
                name,
                runs: runs[test as usize],
                failures: failures[test as usize],
                flakes: reading.flakes(test).len() as u64,
                duration_ms: None,
            };
            if self.slow {
                row.duration_ms = row.usual_duration();
            }
            let is_named = part
                .as_ref()
                .is_none_or(|part| name.0.to_lowercase().contains(part));
            let is_of_kind =
                (!self.flaky || row.flakes > 0) && (!self.slow || row.duration_ms.is_some());
            if row.runs > 0 && is_named && is_of_kind {
                rows.push(row);
            }
        }
        rows
    }
}

/// For each of `test_count` tests, how many of `sets` have it. It takes a step for each range, and not for each test in it.
fn count_in<'a>(sets: impl Iterator<Item = &'a Numbers>, test_count: usize) -> Vec<u64> {
    let mut steps = vec![0_i64; test_count + 1];
    for range in sets.flat_map(Numbers::ranges) {
        steps[range.start as usize] += 1;
        steps[range.end as usize] -= 1;
    }
    let mut level = 0;
    let mut counts = Vec::with_capacity(steps.len());
    for step in steps {
        level += step;
        counts.push(level as u64);
    }
    counts
}

impl Row<'_> {
    fn history(&self, with_commits: bool, lineage: &[String]) -> TestHistory {
        let TestName(name, project, file, _) = self.name.clone();
        let mut history = TestHistory {
            name,
            check: self.check.to_owned(),
            project,
            file,
            runs: self.runs,
            failures: self.failures,
            flakes: self.flakes,
            duration_ms: self.usual_duration(),
            failing_since: self.failing_since(lineage),
            flake_failures: self.flake_failures(),
            commits: Vec::new(),
        };
        if with_commits {
            history.commits = self.by_commit();
        }
        history
    }

    fn usual_duration(&self) -> Option<u64> {
        let newest_first = self.reading.runs.iter().rev();
        let durations = newest_first.filter_map(|run| run.duration_ms(self.test));
        let mut recent: Vec<u64> = durations.take(RECENT_DURATIONS).collect();
        recent.sort_unstable();
        recent.get(recent.len() / 2).copied()
    }

    /// Runs of other branches come in between, so it follows the checkout's commits if any of those has a run.
    fn failing_since(&self, lineage: &[String]) -> Option<String> {
        if self.failures == 0 {
            return None;
        }
        let by_time: Vec<&str> = self
            .reading
            .runs
            .iter()
            .rev()
            .filter_map(|run| run.commit.as_deref())
            .collect();
        let mut commits: Vec<&str> = lineage.iter().map(String::as_str).collect();
        if !commits.iter().any(|commit| by_time.contains(commit)) {
            commits = by_time;
        }
        Some(self.reading.onset(self.test, &commits)?.commit.to_owned())
    }

    fn flake_failures(&self) -> Vec<FlakeFailure> {
        let mut failures = Vec::new();
        for flake in self.reading.flakes(self.test).iter().rev().take(MAX_FLAKES) {
            let run = flake.failures[0];
            failures.push(FlakeFailure {
                commit: run.commit.clone(),
                run_id: run.id,
                message: self
                    .reading
                    .reason(run, self.test)
                    .map(|reason| reason.message.clone()),
            });
        }
        failures
    }

    fn by_commit(&self) -> Vec<CommitOutcomes> {
        let mut commits: Vec<CommitOutcomes> = Vec::new();
        let mut positions = foldhash::HashMap::default();
        for run in self.reading.runs_of(self.test) {
            let position = match &run.commit {
                Some(commit) => *positions.entry(commit).or_insert(commits.len()),
                None => commits.len(),
            };
            if position == commits.len() {
                commits.push(CommitOutcomes {
                    commit: run.commit.clone(),
                    started_at: run.started_at,
                    passed: 0,
                    failed: 0,
                    flaky: 0,
                    duration_ms: None,
                });
            }
            let outcomes = &mut commits[position];
            if run.failed.contains(self.test) {
                outcomes.failed += 1;
            } else if run.retried.contains(self.test) {
                outcomes.flaky += 1;
            } else {
                outcomes.passed += 1;
            }
            outcomes.duration_ms = run.duration_ms(self.test).or(outcomes.duration_ms);
        }
        commits.reverse();
        commits.truncate(MAX_COMMITS);
        commits
    }
}
