//! Reading runs.

use std::sync::Arc;

use exhibit_capture::{Origin, Original, RunFilter, RunSummary, Status, Withheld};
use exhibit_cas::Id;
use exhibit_review::baseline::Checkpoints;
use exhibit_review::{Descriptor, Publication};
use schemars::JsonSchema;
use serde::Serialize;

use crate::references::open_run;
use crate::{Access, Call, Failure, Operation, Paging, ResolvedFrom, Result};

/// Lists runs, newest first.
#[derive(Default, JsonSchema)]
pub struct ListRuns {
    /// Only those that failed or timed out.
    pub failed: bool,
    pub status: Option<Status>,
    pub check: Option<String>,
    /// Only those of this Git revision.
    pub commit: Option<String>,
    pub origin: Option<Origin>,
    /// Only those that have coverage.
    pub covered: bool,
    /// List publications instead, with those that came from other machines.
    pub published: bool,
    pub paging: Paging,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunList {
    pub runs: Vec<RunSummary>,
    pub next_offset: Option<usize>,
}

impl Operation for ListRuns {
    const NAME: &str = "list_runs";
    const ACCESS: Access = Access::Read;
    type Reply = RunList;

    fn perform(self, call: &Call) -> Result<RunList> {
        let workspace = call.workspace()?;
        let mut filter = RunFilter::default();
        filter.failed = self.failed;
        filter.status = self.status;
        filter.check = self.check;
        filter.origin = self.origin;
        filter.covered = self.covered;
        if let Some(revision) = &self.commit {
            let Some(commit) = workspace.commit_of(revision)? else {
                return Err(Failure::invalid(format!(
                    "`commit`: `{revision}` is neither a whole commit id nor a revision of this repository"
                )));
            };
            filter.commit = Some(commit);
        }
        if self.published && filter != RunFilter::default() {
            return Err(Failure::invalid("`published` takes no other filter"));
        }

        filter.collection = call.listed_collection()?;
        let paging = self.paging;
        let mut runs = if call.is_hosted() {
            call.service.catch_up()?;
            workspace
                .host()?
                .runs(&filter, paging.offset, paging.fetched())?
        } else if self.published {
            let publications = workspace.publications_in(
                filter.collection.as_ref(),
                paging.offset,
                paging.fetched(),
            )?;
            publications
                .iter()
                .map(|publication| publication.manifest().summary())
                .collect()
        } else {
            filter.list(workspace.store(), paging.offset, paging.fetched())?
        };
        let next_offset = paging.cut(&mut runs);
        Ok(RunList { runs, next_offset })
    }
}

/// Opens a run or a publication.
#[derive(JsonSchema)]
pub struct GetRun {
    /// Its id, or the start of it.
    pub id: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpenedRun {
    run_id: Id,
    pub descriptor: Descriptor,
    commit: Option<String>,
    dirty: bool,
    /// Its page on the team server, where one is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(flatten)]
    pub resolved: ResolvedFrom,
    #[serde(skip)]
    pub publication: Arc<Publication>,
    /// What its last check against its baseline showed.
    #[serde(skip)]
    pub checkpoints: Option<Checkpoints>,
}

impl Operation for GetRun {
    const NAME: &str = "get_run";
    const ACCESS: Access = Access::Read;
    type Reply = OpenedRun;

    fn perform(self, call: &Call) -> Result<OpenedRun> {
        let workspace = call.workspace()?;
        let (publication, resolved) = open_run(&workspace, &self.id)?;
        let run = publication.manifest();
        Ok(OpenedRun {
            run_id: run.id,
            descriptor: publication.descriptor(),
            checkpoints: workspace.checkpoints(run.id)?,
            commit: run.app_context.revision.commit.clone(),
            dirty: run.observed.dirty,
            url: call.run_url(run.id)?,
            resolved,
            publication,
        })
    }
}

/// Lists a run's originals.
#[derive(JsonSchema)]
pub struct ListOriginals {
    pub run: String,
    pub paging: Paging,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OriginalList {
    run_id: Id,
    pub originals: Vec<Original>,
    pub next_offset: Option<usize>,
    /// How many there are on all pages.
    total: usize,
    pub withheld: Vec<Withheld>,
    #[serde(flatten)]
    resolved: ResolvedFrom,
}

impl Operation for ListOriginals {
    const NAME: &str = "list_originals";
    const ACCESS: Access = Access::Read;
    type Reply = OriginalList;

    fn perform(self, call: &Call) -> Result<OriginalList> {
        let workspace = call.workspace()?;
        let (publication, resolved) = open_run(&workspace, &self.run)?;
        let run = publication.manifest();
        let from_offset = run.originals.iter().skip(self.paging.offset);
        let mut originals = from_offset.take(self.paging.fetched()).cloned().collect();
        let next_offset = self.paging.cut(&mut originals);
        Ok(OriginalList {
            run_id: run.id,
            originals,
            next_offset,
            total: run.originals.len(),
            withheld: run.privacy.withheld.clone(),
            resolved,
        })
    }
}
