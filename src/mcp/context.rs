//! `get_context`.

use std::sync::Arc;

use exhibit_capture::{Error, RunFilter, Status};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, json};

use super::reply::{Reply, fit, pruned};
use super::tools::Call;
use super::{Profile, Server};
use crate::failure::Result;
use crate::views;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetContext {}

impl Call for GetContext {
    const NAME: &str = "get_context";
    const ABOUT: &str = "The team, repository and declared checks, every configuration error and warning, runs per status, and the store's budgets.";

    fn call(self, server: &Arc<Server>) -> Result<Reply> {
        let (workspace, project) = (&server.workspace, server.workspace.project()?);
        let (config, errors) = match project.config() {
            Ok(config) => (config, Vec::new()),
            Err(Error::Config(problems)) => (Default::default(), problems),
            Err(error) => return Err(error.into()),
        };
        let mut runs = Map::new();
        for status in [
            Status::Passed,
            Status::Failed,
            Status::Cancelled,
            Status::TimedOut,
            Status::Skipped,
            Status::Running,
            Status::Interrupted,
        ] {
            let mut filter = RunFilter::default();
            filter.status = Some(status);
            runs.insert(status.to_string(), filter.count(workspace.store())?.into());
        }
        let checks = config.checks.iter().map(|(name, check)| {
            pruned(
                json!({"name": name, "command": check.command, "needs": check.needs}),
                120,
            )
        });
        let (checks, more_checks) = fit(checks, 4000);
        let problems = |problems: &[exhibit_capture::Problem], max_bytes| {
            fit(
                problems.iter().map(|problem| pruned(json!(problem), 300)),
                max_bytes,
            )
        };
        let ((errors, more_errors), (warnings, more_warnings)) =
            (problems(&errors, 7000), problems(&config.warnings, 3000));
        let git = project.git();
        Ok(Reply::untrusted(json!({
            "teamId": workspace.team(),
            "root": project.root().to_string_lossy(),
            "repository": git.and_then(|git| git.repository()),
            "head": git.and_then(|git| git.commit("HEAD")),
            "defaultBranch": git.and_then(|git| git.default_branch()),
            "profile": if server.settings.profile == Profile::Author { "author" } else { "reviewer" },
            "allowExec": server.settings.allow_exec,
            "remote": workspace.remote().map(|remote| remote.name()),
            "checks": checks,
            "errors": errors,
            "warnings": warnings,
            "more": (more_checks || more_errors || more_warnings).then_some("these lists are cut; `exhibit plan` prints them whole"),
            "runs": runs,
            "budgets": views::budgets(&workspace.store().usage()?),
        })))
    }
}
