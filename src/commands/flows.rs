//! `flows`.

use std::path::{Path, PathBuf};

use exhibit_cas::{Digest, Id};
use exhibit_evidence::text::decode;
use exhibit_review::collections::Storage;
use exhibit_review::flows::{FlowEdit, FlowSummary};
use exhibit_service::operations::{CreateFlow, ListFlows, MoveFlow, ReadFlow, SaveFlow, TrustFlow};
use exhibit_service::{Result, read_document};

use super::options::end_list;
use crate::context::Context;
use crate::output::Reply;

/// Keep checks that need no commit, and run the same on the base and the head
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  exhibit flows create 'Fee probe' probe.toml")]
pub(crate) enum Flows {
    /// Create a flow from a file with a check's keys, and an optional `[files]` table
    #[command(after_help = "Example:\n  exhibit flows create 'Fee probe' probe.toml")]
    Create {
        /// What to call it
        name: String,
        /// Its source
        file: PathBuf,
        /// Any id, which makes the command safe to repeat
        #[arg(long, value_name = "ID")]
        request_id: Option<String>,
    },
    /// List the project's flows
    #[command(after_help = "Example:\n  exhibit flows list")]
    List,
    /// Print a flow's source
    #[command(after_help = "Example:\n  exhibit flows read fee-probe")]
    Read(Version),
    /// Save a flow's next version
    #[command(after_help = "Example:\n  exhibit flows save fee-probe probe.toml --base-version 1")]
    Save(Save),
    /// Let one version of a flow run on this machine. Read it first: it is code
    #[command(after_help = "Example:\n  exhibit flows trust fee-probe --version 2")]
    Trust(Version),
    #[command(subcommand)]
    Move(Move),
}

#[derive(clap::Args)]
pub(crate) struct Version {
    /// Its slug or id
    flow: String,
    /// The version [default: the newest]
    #[arg(long, value_name = "N")]
    version: Option<u64>,
}

#[derive(clap::Args)]
pub(crate) struct Save {
    /// Its slug or id
    flow: String,
    /// Its new source
    file: Option<PathBuf>,
    /// The version that you edited
    #[arg(long, value_name = "N")]
    base_version: Option<u64>,
    /// Instead, for one in the repository: the hash of the source that you edited
    #[arg(long, value_name = "HASH")]
    base_hash: Option<Digest>,
    /// A new name. The slug stays
    #[arg(long)]
    name: Option<String>,
    /// Whether it stays out of plans
    #[arg(long, value_name = "BOOL")]
    retired: Option<bool>,
}

/// Move a flow between the knowledge base and the repository
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  exhibit flows move preview fee-probe repository")]
pub(crate) enum Move {
    /// Say what a move would do, and print its id
    #[command(after_help = "Example:\n  exhibit flows move preview fee-probe repository")]
    Preview {
        /// Its slug or id
        flow: String,
        /// `repository` or `knowledge_base`
        to: Storage,
    },
    /// Put the copy in its new place. The old one still rules
    #[command(
        after_help = "Example:\n  exhibit flows move stage 6d2f8a41-0c3b-4e57-9a16-b8e04c7d5f23"
    )]
    Stage(Transfer),
    /// Let the copy rule. One in the repository must be committed to Git first
    #[command(
        after_help = "Example:\n  exhibit flows move commit 6d2f8a41-0c3b-4e57-9a16-b8e04c7d5f23"
    )]
    Commit(Transfer),
    /// Say how a move stands, and what comes next
    #[command(
        after_help = "Example:\n  exhibit flows move inspect 6d2f8a41-0c3b-4e57-9a16-b8e04c7d5f23"
    )]
    Inspect(Transfer),
    /// Give a move up, and take its staged file away
    #[command(
        after_help = "Example:\n  exhibit flows move cancel 6d2f8a41-0c3b-4e57-9a16-b8e04c7d5f23"
    )]
    Cancel(Transfer),
}

#[derive(clap::Args)]
pub(crate) struct Transfer {
    /// The move's id
    id: Id,
}

impl Flows {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Create {
                name,
                file,
                request_id,
            } => {
                let source = read_source(&file)?;
                Ok(summary(&context.call(CreateFlow {
                    name,
                    source,
                    request_id,
                })?))
            }
            Self::List => {
                let listed = context.call(ListFlows)?;
                let mut reply = Reply::of(&listed);
                reply.text.table(listed.flows.iter().map(row));
                end_list(&mut reply, "flows", listed.flows.len(), None);
                Ok(reply)
            }
            Self::Read(Version { flow, version }) => {
                let read = context.call(ReadFlow { flow, version })?;
                let mut reply = Reply::of(&read);
                reply.text.lines(&read.source);
                reply.aside.table([row(&read.flow)]);
                Ok(reply)
            }
            Self::Save(save) => save.run(context),
            Self::Trust(Version { flow, version }) => {
                let trusted = context.call(TrustFlow { flow, version })?;
                let mut reply = Reply::of(&trusted);
                reply.text.lines(&trusted.source);
                reply.text.table([row(&trusted.flow)]);
                Ok(reply)
            }
            Self::Move(step) => step.run(context),
        }
    }
}

impl Save {
    fn run(self, context: &Context) -> Result<Reply> {
        let mut edit = FlowEdit {
            source: None,
            name: self.name,
            retired: self.retired,
            base_version: self.base_version,
            base_hash: self.base_hash,
        };
        if let Some(file) = &self.file {
            edit.source = Some(read_source(file)?);
        }
        Ok(summary(&context.call(SaveFlow {
            flow: self.flow,
            edit,
        })?))
    }
}

impl Move {
    fn run(self, context: &Context) -> Result<Reply> {
        let transfer = context.call(match self {
            Self::Preview { flow, to } => MoveFlow::Preview { flow, to },
            Self::Stage(transfer) => MoveFlow::Stage(transfer.id),
            Self::Commit(transfer) => MoveFlow::Commit(transfer.id),
            Self::Inspect(transfer) => MoveFlow::Inspect(transfer.id),
            Self::Cancel(transfer) => MoveFlow::Cancel(transfer.id),
        })?;
        let mut reply = Reply::saying(
            &transfer,
            format!("The move {} is {}", transfer.transfer_id, transfer.state),
        );
        reply.text.line(format!("Its file is {}", transfer.path));
        reply.text.line(format!("Next: {}", transfer.next));
        Ok(reply)
    }
}

fn read_source(file: &Path) -> Result<String> {
    Ok(decode(&read_document(file)?).into_owned())
}

fn summary(flow: &FlowSummary) -> Reply {
    let mut reply = Reply::of(flow);
    reply.text.table([row(flow)]);
    reply
}

fn row(flow: &FlowSummary) -> [String; 6] {
    let version = match flow.version {
        Some(version) => format!("version {version}"),
        None => "edited by hand".to_owned(),
    };
    let standing = match (flow.retired, flow.trusted) {
        (true, _) => "retired",
        (false, true) => "trusted",
        (false, false) => "not trusted",
    };
    [
        flow.flow_id.short(),
        flow.slug.clone(),
        version,
        standing.to_owned(),
        flow.path.clone().unwrap_or("knowledge base".to_owned()),
        flow.name.clone(),
    ]
}
