//! `mcp`.

use std::path::PathBuf;

use exhibit_server::Manual;
use exhibit_service::{Caller, Failure, Result, Role};

use crate::context::Context;
use crate::output::Reply;

macro_rules! pages {
    ($($topic:literal),+) => {
        &[$(($topic, include_str!(concat!("../../docs/", $topic, ".md")))),+]
    };
}

pub(super) const MANUAL: Manual = pages![
    "agents",
    "tutorial",
    "authors",
    "reviewing",
    "approvals",
    "flakes",
    "measures",
    "knowledge",
    "flows",
    "ci",
    "posting",
    "server",
    "runners",
    "base",
    "change",
    "evidence",
    "findings",
    "tools",
    "commands",
    "configuration",
    "errors",
    "limits",
    "formats",
    "architecture"
];

/// Serve the review tools to an agent, over MCP on stdio
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude mcp add exhibit -- exhibit mcp")]
pub(crate) struct Mcp {
    /// A directory of the project
    #[arg(long, value_name = "DIR", default_value = ".")]
    path: PathBuf,
    /// What the agent may do
    #[arg(long, value_enum, default_value_t = Profile::Author)]
    profile: Profile,
    /// Let an author run the checks that `exhibit.toml` declares
    #[arg(long)]
    allow_exec: bool,
    /// Trust the flows that this server saves. With `--allow-exec`, the agent can then run any command
    #[arg(long)]
    allow_flows: bool,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Profile {
    /// Also record, publish and export
    Author,
    /// Only read and annotate
    Reviewer,
    /// Only read, and keep the knowledge pages current
    KnowledgeMaintainer,
}

impl Mcp {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        let role = match self.profile {
            Profile::Author if self.allow_exec => Role::Executor,
            Profile::Author => Role::Author,
            _ if self.allow_exec || self.allow_flows => {
                return Err(Failure::invalid(
                    "only an author runs anything, so `--allow-exec` and `--allow-flows` need `--profile author`",
                ));
            }
            Profile::Reviewer => Role::Reviewer,
            Profile::KnowledgeMaintainer => Role::KnowledgeMaintainer,
        };
        let mut caller = Caller::new(role);
        caller.trusts_flows = self.allow_flows;
        context.progress.silence();
        exhibit_server::serve_stdio(context.service(&self.path), caller, MANUAL)?;
        Ok(Reply::written())
    }
}
