//! `cross`.

use exhibit_service::{Result, operations};

use super::echo;
use super::options::Applying;
use crate::context::Context;
use crate::output::Reply;

/// Make only the cross-runs of this checkout and its base, for `compare` to find
#[derive(clap::Args)]
#[command(
    after_help = "`exhibit review` makes them by itself. This is for a job of their own in CI.

Example:
  exhibit cross origin/main --push"
)]
pub(crate) struct Cross {
    /// The branch or commit that this one left [default: the default branch]
    base: Option<String>,
    /// Send them to the remote
    #[arg(long)]
    push: bool,
    #[command(flatten)]
    applying: Applying,
}

impl Cross {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let request = operations::Cross {
            base: self.base,
            choice: self.applying.into(),
            push: self.push,
        };
        let crossed = context.call_with_output(request, echo::labelled())?;
        let mut reply = Reply::of(&crossed);
        for run in &crossed.runs {
            reply.text.line(format!(
                "Run {} of {}: {}",
                run.run_id.short(),
                run.check,
                run.counts
            ));
        }
        if crossed.runs.is_empty() {
            reply.text.line("Nothing to cross-run: no check with `cross = true` has tests that changed along with other files");
        }
        Ok(reply)
    }
}
