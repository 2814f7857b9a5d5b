//! A file for each tool, and for the views that several share.

mod download;
mod execution_progress;
mod finding;
mod get_context;
mod get_guide;
mod get_run;
mod get_run_evidence;
mod knowledge;
mod list_runs;
mod load_skill;
mod manage_execution;
mod packet;
mod query_code_coverage;
mod query_history;
mod review_action;
mod review_brief;
mod review_changes;
mod review_job;
mod review_views;
mod run_views;

pub(super) use get_context::GetContext;
pub(super) use get_guide::GetGuide;
pub(super) use get_run::GetRun;
pub(super) use get_run_evidence::GetRunEvidence;
pub(super) use knowledge::{GetKbPage, SearchKb};
pub(super) use list_runs::ListRuns;
pub(super) use load_skill::LoadSkill;
pub(super) use manage_execution::ManageExecution;
pub(super) use query_code_coverage::QueryCodeCoverage;
pub(super) use query_history::QueryHistory;
pub(super) use review_changes::ReviewChanges;
