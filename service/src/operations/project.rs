//! What a newcomer to a project needs to know of it.

use std::collections::BTreeMap;

use exhibit_capture::{Check, Config, Error, Git, Problem, RunFilter, Status};
use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantNames;

use super::store::Budgets;
use crate::{Access, Call, Operation, Result};

/// Describes the project, its checks and its runs.
#[derive(JsonSchema)]
pub struct DescribeProject;

#[derive(Serialize, JsonSchema)]
pub struct ProjectDescription {
    #[serde(flatten)]
    pub facts: ProjectFacts,
    pub checks: BTreeMap<String, Check>,
    /// What is wrong in `exhibit.toml`.
    pub errors: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProjectFacts {
    team_id: String,
    root: String,
    /// The project that lists are limited to.
    collection: Option<String>,
    repository: Option<String>,
    head: Option<String>,
    default_branch: Option<String>,
    remote: Option<String>,
    /// How many runs have each status.
    runs: BTreeMap<&'static str, u64>,
    budgets: Budgets,
}

impl Operation for DescribeProject {
    const NAME: &str = "describe_project";
    const ACCESS: Access = Access::Read;
    type Reply = ProjectDescription;

    fn perform(self, call: &Call) -> Result<ProjectDescription> {
        let workspace = call.workspace()?;
        let project = workspace.project()?;
        let (config, errors) = match project.config() {
            Ok(config) => (config, Vec::new()),
            Err(Error::Config(problems)) => (Config::default(), problems),
            Err(error) => return Err(error.into()),
        };

        let mut filter = RunFilter::default();
        filter.collection = call.listed_collection()?;
        let mut runs = BTreeMap::new();
        // A team server has publications, which cannot be counted by status without reading each.
        for name in Status::VARIANTS.iter().filter(|_| !call.is_hosted()) {
            filter.status = name.parse().ok();
            runs.insert(*name, filter.count(workspace.store())?);
        }

        let git = project.git();
        let mut facts = ProjectFacts {
            team_id: workspace.team().to_owned(),
            root: project.root().to_string_lossy().into_owned(),
            collection: filter.collection.map(|collection| collection.to_string()),
            repository: git.and_then(Git::repository),
            head: git.and_then(|git| git.commit("HEAD")),
            default_branch: git.and_then(Git::default_branch),
            remote: workspace.remote().map(|remote| remote.name().to_owned()),
            runs,
            budgets: Budgets::of(workspace.store())?,
        };
        if call.is_hosted() {
            facts.root.clear();
            facts.remote = call.server_url()?;
        }
        Ok(ProjectDescription {
            facts,
            checks: config.checks,
            errors,
            warnings: config.warnings,
        })
    }
}
