//! `init --agents`, `stop-hook` and `job`: what an agent's host and its server call.

use exhibit_cas::Id;
use exhibit_review::Gate;
use exhibit_service::Result;
use exhibit_service::operations::{CheckReadiness, InitAgents, PerformJob, Readiness};
use serde::Serialize;

use crate::context::Context;
use crate::output::Reply;
use crate::text::BOLD;

const HOW_TO_REVIEW: &str =
    "call `review_changes` with the action `review`, or run `exhibit review`";

pub(super) fn init(context: &Context, write: bool) -> Result<Reply> {
    let given = context.call(InitAgents { write })?;
    let mut reply = Reply::of(&given);
    for file in given.files {
        if write && file.written {
            reply.text.line(format!("Wrote {}", file.path));
            continue;
        }
        if write {
            reply.text.styled(
                BOLD,
                format!(
                    "{} exists, and was left as it is. Add this to it:",
                    file.path
                ),
            );
        } else {
            reply.text.styled(BOLD, format!("{}:", file.path));
        }
        for line in file.content.split('\n') {
            reply.text.line(line);
        }
    }
    if !write {
        reply.aside.line("add `--write` to write them");
    }
    Ok(reply)
}

/// Keep a coding agent from stopping while the working tree has no review, or a gate fails. It runs nothing
#[derive(clap::Args)]
#[command(
    after_help = "It prints the JSON that a Stop hook answers with, and exits 0. `exhibit init --agents` sets it up.

Example:
  exhibit stop-hook --fail-on new-failures --fail-on lost-tests"
)]
pub(crate) struct StopHook {
    /// A gate, as `review` takes it. Repeatable
    #[arg(long, value_name = "G", default_value = "new-failures")]
    fail_on: Vec<Gate>,
}

/// It is empty if the agent may stop.
#[derive(Serialize)]
struct HookAnswer {
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl StopHook {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        // A host lets the agent stop when its hook fails, so a failure is an answer too.
        let reason = match context.call(CheckReadiness {
            fail_on: self.fail_on,
        }) {
            Ok(Readiness::NothingToReview) => None,
            Ok(Readiness::Reviewed { objections, .. }) if objections.is_empty() => None,
            Ok(Readiness::Reviewed { id, objections }) => Some(format!(
                "The review {} of your change fails: {}. Mend that, and then {HOW_TO_REVIEW}.",
                id.short(),
                objections.join("; ")
            )),
            Ok(Readiness::Stale) => Some(format!(
                "No review is of the working tree as it is now: {HOW_TO_REVIEW}."
            )),
            Err(failure) => Some(format!(
                "It is not known whether your change is reviewed: {failure}."
            )),
        };
        let answer = HookAnswer {
            decision: reason.as_ref().map(|_| "block"),
            reason,
        };
        let mut reply = Reply::of(&answer);
        reply
            .text
            .line(serde_json::to_string(&answer).expect("an answer is plain data"));
        Ok(reply)
    }
}

/// Perform a job that an MCP server detached
#[derive(clap::Args)]
pub(crate) struct Job {
    id: Id,
}

impl Job {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        context.call_with_output(
            PerformJob { id: self.id },
            std::sync::Arc::new(|_, _, _| {}),
        )?;
        Ok(Reply::written())
    }
}
