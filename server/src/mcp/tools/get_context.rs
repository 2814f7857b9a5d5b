//! `get_context`.

use exhibit_capture::CommandLine;
use exhibit_service::operations::{DescribeProject, ProjectFacts};
use exhibit_service::{Access, Operation, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::mcp::brief::{Brief, fit_briefly};
use crate::mcp::reply::Reply;
use crate::mcp::schema;
use crate::mcp::session::Session;
use crate::mcp::tool::{Offers, Tool};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct GetContext {}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Context {
    #[serde(flatten)]
    facts: ProjectFacts,
    profile: &'static str,
    allow_exec: bool,
    allow_flows: bool,
    checks: Vec<Brief>,
    errors: Vec<Brief>,
    warnings: Vec<Brief>,
    more: Option<&'static str>,
}

/// The fields of a [`Context`] that are always there, and that a program decides by.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only gives a schema")]
struct Promised {
    team_id: String,
    profile: String,
    allow_exec: bool,
    checks: Vec<Map<String, Value>>,
    errors: Vec<Map<String, Value>>,
}

#[derive(Serialize)]
struct CheckView {
    name: String,
    command: Option<CommandLine>,
    needs: Vec<String>,
}

impl Tool for GetContext {
    const NAME: &str = "get_context";
    const ABOUT: &str =
        "The team, repository, checks, configuration errors, runs per status and budgets.";

    fn offers() -> Offers {
        Offers::One(DescribeProject::ACCESS)
    }

    fn output_schema() -> Option<Map<String, Value>> {
        Some(schema::portable::<Promised>())
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let project = session.call(DescribeProject)?;
        let mut declared = Vec::new();
        for (name, check) in project.checks {
            declared.push(CheckView {
                name,
                command: check.command,
                needs: check.needs,
            });
        }
        let checks = fit_briefly(&declared, 120, 4000);
        let errors = fit_briefly(&project.errors, 300, 7000);
        let warnings = fit_briefly(&project.warnings, 300, 3000);
        let is_cut = checks.is_cut || errors.is_cut || warnings.is_cut;

        let role = session.caller.role;
        Ok(Reply::untrusted(Context {
            facts: project.facts,
            profile: if role.permits(Access::Publish) {
                "author"
            } else if role.permits(Access::Curate) {
                "knowledge-maintainer"
            } else {
                "reviewer"
            },
            allow_exec: role.permits(Access::Execute),
            allow_flows: session.caller.trusts_flows,
            checks: checks.items,
            errors: errors.items,
            warnings: warnings.items,
            more: is_cut
                .then_some("these lists are cut; `manage_execution` with `plan` pages the checks"),
        }))
    }
}
