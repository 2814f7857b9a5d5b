//! `init`, `plan`, `apply` and `taint`: the checks that `exhibit.toml` declares.

use exhibit_cas::Digest;
use exhibit_evidence::text::counted;
use exhibit_service::Result;
use exhibit_service::operations::{self, AppliedCheck, PlanChecks};

use super::echo;
use super::options::Applying;
use crate::context::Context;
use crate::output::Reply;

/// Write a first `exhibit.toml` for the test runners that this project uses
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  exhibit init\n  exhibit init --agents --write")]
pub(crate) struct Init {
    /// Print a skill file and a stop hook for coding agents instead
    #[arg(long)]
    agents: bool,

    /// Write those under `.claude/`. A file that exists is left as it is
    #[arg(long, requires = "agents")]
    write: bool,
}

impl Init {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        if self.agents {
            return super::agents::init(context, self.write);
        }
        let written = context.call(operations::Init)?;
        let found = if written.checks.is_empty() {
            "no runner was recognised, so add a check".to_owned()
        } else {
            format!("it declares {}", written.checks.join(", "))
        };
        let mut reply = Reply::of(&written);
        reply.text.line(format!("Wrote {}; {found}", written.path));
        reply
            .text
            .line("Look it over, and run `exhibit review` on a branch");
        Ok(reply)
    }
}

/// Say which checks would run, which would be reused, and why
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit plan")]
pub(crate) struct Plan {
    /// Only this check, and those that it needs. Repeatable
    #[arg(long, value_name = "NAME")]
    check: Vec<String>,
}

impl Plan {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let planned = context.call(PlanChecks { checks: self.check })?;
        let mut reply = Reply::of(&planned);
        let checks = planned.plan.checks.into_iter();
        reply
            .text
            .table(checks.map(|check| [check.check, check.decision.to_string(), check.reason]));
        let fingerprint = planned.plan.fingerprint;
        reply.text.line(format!(
            "To run this plan only if it has not changed, give `apply` its `--fingerprint {fingerprint}`"
        ));
        for note in planned.notes {
            reply.aside.line(format!("note: {note}"));
        }
        for warning in planned.warnings {
            reply.aside.line(format!("warning: {warning}"));
        }
        Ok(reply)
    }
}

/// Run the checks that have no evidence to reuse. Exit 1 unless all have passed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit apply --jobs 2")]
pub(crate) struct Apply {
    #[command(flatten)]
    applying: Applying,
    /// Refuse unless the plan still has this fingerprint
    #[arg(long, value_name = "HASH")]
    fingerprint: Option<Digest>,
    /// Any id. Repeating it never starts a second execution
    #[arg(long, value_name = "ID")]
    request_id: Option<String>,
}

impl Apply {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let request = operations::Apply {
            choice: self.applying.into(),
            fingerprint: self.fingerprint,
            storage_fingerprint: None,
            request_id: self.request_id,
            in_background: false,
        };
        let applied = context.call_with_output(request, echo::labelled())?;
        let mut reply = Reply::of(&applied);
        reply
            .text
            .table(applied.checks.iter().filter_map(applied_row));
        reply.denial = applied.denial();
        Ok(reply)
    }
}

fn applied_row(check: &AppliedCheck) -> Option<[String; 5]> {
    let run = check.run.as_ref()?;
    Some([
        check.planned.check.clone(),
        check.planned.decision.to_string(),
        check.planned.run_id?.short(),
        run.status.to_string(),
        format!("{}, {}", run.counts, counted(run.gap_count, "gap")),
    ])
}

/// Set a check's runs so far aside, so that it runs next time, at the base too
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit taint e2e")]
pub(crate) struct Taint {
    /// The check
    check: String,
}

impl Taint {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let tainted = context.call(operations::Taint {
            check: self.check,
            request_id: None,
        })?;
        let mut reply = Reply::of(&tainted);
        reply
            .text
            .line(format!("`{}` will run next time", tainted.check));
        Ok(reply)
    }
}
