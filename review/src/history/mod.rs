//! Each test's outcomes and durations over time, from the store's runs and the remote's.
//!
//! All of it follows from manifests. It is kept in indexes, so that reading it costs neither a
//! manifest nor a request for each run.

mod book;
mod duration;
mod ledger;
mod local;
mod numbers;
mod reading;
mod remote;
mod report;
mod window;

use std::sync::Arc;

use exhibit_capture::{Collection, Project, Taints};
use exhibit_cas::ErrorCode;
use foldhash::HashSet;

pub(crate) use local::drop_forgotten;
pub(crate) use remote::add as add_to_remote;
pub use report::{CommitOutcomes, FlakeFailure, HistoryQuery, TestHistory};
pub(crate) use window::Subjects;

use crate::Result;
use crate::past::Past;
use crate::publication::UNKNOWN;
use crate::revision::Revisions;
use book::Book;
use ledger::{Entry, Ledger};
use reading::Reading;

/// How far back commits with runs are looked for.
const MAX_ANCESTORS: usize = 2000;

/// Reads the history of one project.
#[derive(Debug)]
pub(crate) struct History {
    pub revisions: Arc<Revisions>,
}

impl History {
    /// At most `limit` of the tests that `query` selects, after the first `offset`.
    pub(crate) fn query(
        &self,
        query: &HistoryQuery,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<TestHistory>> {
        let project = self.revisions.project()?;
        let collection = project.collection();
        let (book, lineage) = rayon::join(
            || self.local(collection.as_ref()),
            || lineage(&project, "HEAD"),
        );
        let mut book = book?;
        let projects = match &collection {
            Some(collection) => vec![collection.as_str(), UNKNOWN],
            None => Vec::new(),
        };
        for other in self.remote(&projects, query.check.as_deref().as_slice())? {
            book.absorb(&other, |_| true);
        }

        let taints = project.taints(&self.revisions.store)?;
        let mut readings = Vec::new();
        for (check, ledger) in &book.ledgers {
            if query.check.as_ref().is_none_or(|wanted| wanted == check) {
                readings.push((check.as_str(), read(check, ledger, &taints, |_| true)?));
            }
        }
        Ok(query.answer(&readings, &lineage, offset, limit))
    }

    /// The past of `subjects` in `base` and the commits before it. `base_project` is the project that its runs name.
    pub(crate) fn window(
        &self,
        project: &Project,
        base: &str,
        base_project: &str,
        subjects: &Subjects,
    ) -> Result<Past> {
        let collection = project.collection();
        let (book, mut lineage) = rayon::join(
            || self.local(collection.as_ref()),
            || lineage(project, base),
        );
        let mut book = book?;
        if lineage.is_empty() {
            lineage.push(base.to_owned());
        }

        let mut projects = vec![base_project, UNKNOWN];
        projects.extend(collection.as_ref().map(Collection::as_str));
        let checks: Vec<&str> = subjects.0.keys().copied().collect();
        // Two runs that are both here can be compared without the remote. Less history only excuses less.
        let (others, lacks_remote) = match self.remote(&projects, &checks) {
            Ok(others) => (others, false),
            Err(error) if error.kind() == ErrorCode::Cancelled => return Err(error),
            Err(_) => (Vec::new(), true),
        };

        book.ledgers
            .retain(|check, _| checks.contains(&check.as_str()));
        let entries = others.iter().chain([&book]).flat_map(Book::entries);
        let with_runs = entries.filter_map(|run| run.commit.as_deref()).collect();
        let commits = window::commits(&lineage, &with_runs);
        let in_window: HashSet<&str> = commits.iter().copied().collect();
        let is_in_window = |run: &Entry| {
            run.commit
                .as_deref()
                .is_some_and(|commit| in_window.contains(commit))
        };
        for other in &others {
            book.absorb(other, is_in_window);
        }

        let taints = project.taints(&self.revisions.store)?;
        let mut tests = Vec::new();
        let mut metrics = Vec::new();
        for (check, names) in &subjects.0 {
            if let Some(ledger) = book.ledgers.get(*check) {
                let reading = read(check, ledger, &taints, is_in_window)?;
                tests.extend(window::pasts(check, &names.tests, &reading, &commits));
                metrics.extend(window::metric_pasts(
                    check,
                    &names.metrics,
                    &reading,
                    &commits,
                ));
            }
        }
        Ok(Past {
            commits: commits.len() as u64,
            format_version: 1,
            is_shallow: !window::is_full(&commits)
                && project.git().is_some_and(|git| git.is_shallow()),
            lacks_remote,
            metrics,
            tests,
        })
    }

    fn local(&self, collection: Option<&Collection>) -> Result<Book> {
        local::read(&self.revisions.store, &self.revisions.catalog, collection)
    }

    fn remote(&self, projects: &[&str], checks: &[&str]) -> Result<Vec<Book>> {
        match &self.revisions.fetcher {
            Some(fetcher) => remote::read(&fetcher.remote, projects, checks),
            None => Ok(Vec::new()),
        }
    }
}

fn lineage(project: &Project, revision: &str) -> Vec<String> {
    match project.git() {
        Some(git) => git.lineage(revision, MAX_ANCESTORS),
        None => Vec::new(),
    }
}

/// The wanted runs of `ledger`, but for those that a taint has set aside.
fn read<'a>(
    check: &str,
    ledger: &'a Ledger,
    taints: &Taints,
    is_wanted: impl Fn(&Entry) -> bool,
) -> Result<Reading<'a>> {
    let mut runs = Vec::new();
    for run in &ledger.runs {
        let commit = run.commit.as_deref().unwrap_or_default();
        if is_wanted(run) && !taints.cover(check, commit, run.started_at)? {
            runs.push(run);
        }
    }
    Ok(Reading::new(ledger, runs))
}
