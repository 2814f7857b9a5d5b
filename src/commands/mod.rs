//! The table of commands.

mod agents;
mod annotate;
mod approve;
mod baseline;
mod checks;
mod collections;
mod compare;
mod cross;
mod draft;
mod echo;
mod export;
mod flows;
mod generate;
mod grep;
mod history;
mod knowledge;
mod list;
mod mcp;
mod open;
mod options;
mod post;
mod read;
mod record;
mod serve;
mod share;
mod show;
mod store;
mod token;
mod upload;
mod verify;
mod walk;

use exhibit_service::Result;

use crate::context::Context;
use crate::output::Reply;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Review(compare::ReviewBranch),
    Compare(compare::Compare),
    Export(export::Export),
    Verify(verify::Verify),
    Post(post::Post),
    Open(open::Open),
    Approve(approve::Approve),
    #[command(subcommand)]
    Baseline(baseline::Baseline),
    Record(record::Record),
    Run(record::RunCommand),
    Runs(list::Runs),
    Reviews(list::Reviews),
    History(history::History),
    Show(show::Show),
    Ls(list::Ls),
    Cat(read::Cat),
    Page(read::Page),
    Diff(read::Diff),
    Grep(grep::Grep),
    Publish(compare::Publish),
    Annotate(annotate::Annotate),
    Init(checks::Init),
    Plan(checks::Plan),
    Apply(checks::Apply),
    Cross(cross::Cross),
    Taint(checks::Taint),
    Pack(share::Pack),
    Unpack(share::Unpack),
    Push(share::Push),
    Pull(share::Pull),
    #[command(subcommand)]
    Key(export::Key),
    #[command(subcommand)]
    Store(store::Store),
    #[command(subcommand)]
    Knowledge(knowledge::Knowledge),
    #[command(subcommand)]
    Flows(flows::Flows),
    #[command(subcommand)]
    Collections(collections::Collections),
    Mcp(mcp::Mcp),
    Serve(serve::Serve),
    Token(token::Token),
    StopHook(agents::StopHook),
    #[command(hide = true)]
    Job(agents::Job),
    Completions(generate::Completions),
    Man(generate::Man),
    #[command(hide = true)]
    Reference(generate::Reference),
}

impl Command {
    /// `cli` describes the whole command line, for the commands that document it.
    pub(crate) fn run(self, context: &Context, cli: fn() -> clap::Command) -> Result<Reply> {
        match self {
            Self::Review(command) => command.run(context),
            Self::Compare(command) => command.run(context),
            Self::Export(command) => command.run(context),
            Self::Verify(command) => command.run(context),
            Self::Post(command) => command.run(context),
            Self::Open(command) => command.run(context),
            Self::Approve(command) => command.run(context),
            Self::Baseline(command) => command.run(context),
            Self::Record(command) => command.run(context),
            Self::Run(command) => command.run(context),
            Self::Runs(command) => command.run(context),
            Self::Reviews(command) => command.run(context),
            Self::History(command) => command.run(context),
            Self::Show(command) => command.run(context),
            Self::Ls(command) => command.run(context),
            Self::Cat(command) => command.run(context),
            Self::Page(command) => command.run(context),
            Self::Diff(command) => command.run(context),
            Self::Grep(command) => command.run(context),
            Self::Publish(command) => command.run(context),
            Self::Annotate(command) => command.run(context),
            Self::Init(command) => command.run(context),
            Self::Plan(command) => command.run(context),
            Self::Apply(command) => command.run(context),
            Self::Cross(command) => command.run(context),
            Self::Taint(command) => command.run(context),
            Self::Pack(command) => command.run(context),
            Self::Unpack(command) => command.run(context),
            Self::Push(command) => command.run(context),
            Self::Pull(command) => command.run(context),
            Self::Key(command) => command.run(context),
            Self::Store(command) => command.run(context),
            Self::Knowledge(command) => command.run(context),
            Self::Flows(command) => command.run(context),
            Self::Collections(command) => command.run(context),
            Self::Mcp(command) => command.run(context),
            Self::Serve(command) => command.run(context),
            Self::Token(command) => command.run(context),
            Self::StopHook(command) => command.run(context),
            Self::Job(command) => command.run(context),
            Self::Completions(command) => command.run(cli()),
            Self::Man(command) => command.run(cli()),
            Self::Reference(command) => command.run(&cli()),
        }
    }
}
