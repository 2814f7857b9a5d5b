//! The command line. Each command parses its arguments, calls the libraries, and returns a [`Reply`].

mod annotate;
mod checks;
mod compare;
mod context;
mod export;
mod generate;
mod grep;
mod knowledge;
mod list;
mod output;
mod read;
mod record;
mod share;
mod show;
mod store;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::failure::{Failure, Result};
use context::Context;
use output::Reply;

/// Shows what a pull request changed in behaviour, and proves it.
#[derive(Parser)]
#[command(
    name = "exhibit",
    version,
    after_help = "Examples:
  exhibit compare results/base results/head --export review/
  exhibit verify review/
  exhibit review"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    Review(compare::ReviewBranch),
    Compare(compare::Compare),
    Export(export::Export),
    Verify(verify::Verify),
    Record(record::Record),
    Run(record::RunCommand),
    Runs(list::Runs),
    Reviews(list::Reviews),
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
    Mcp(crate::mcp::Settings),
    Completions(generate::Completions),
    Man(generate::Man),
    #[command(hide = true)]
    Reference(generate::Reference),
}

impl Command {
    fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Review(command) => command.run(context),
            Self::Compare(command) => command.run(context),
            Self::Export(command) => command.run(context),
            Self::Verify(command) => command.run(),
            Self::Record(command) => command.run(context),
            Self::Run(command) => command.run(context),
            Self::Runs(command) => command.run(context),
            Self::Reviews(command) => command.run(context),
            Self::Show(command) => command.run(context),
            Self::Ls(command) => command.run(context),
            Self::Cat(command) => command.run(context),
            Self::Page(command) => command.run(context),
            Self::Diff(command) => command.run(context),
            Self::Grep(command) => command.run(context),
            Self::Publish(command) => command.run(context),
            Self::Annotate(command) => command.run(context),
            Self::Init(command) => command.run(),
            Self::Plan(command) => command.run(context),
            Self::Apply(command) => command.run(context),
            Self::Taint(command) => command.run(context),
            Self::Pack(command) => command.run(context),
            Self::Unpack(command) => command.run(context),
            Self::Push(command) => command.run(context),
            Self::Pull(command) => command.run(context),
            Self::Key(command) => command.run(),
            Self::Store(command) => command.run(context),
            Self::Knowledge(command) => command.run(context),
            Self::Mcp(settings) => {
                context.progress.silence();
                crate::mcp::serve(context.workspace_in(&settings.path)?, settings)
                    .map(|()| Reply::written())
            }
            Self::Completions(command) => command.run(),
            Self::Man(command) => command.run(),
            Self::Reference(command) => command.run(),
        }
    }
}

pub(crate) fn main() -> ExitCode {
    let Cli { command, context } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error)
            if error.use_stderr()
                && std::env::args_os()
                    .take_while(|word| word != "--")
                    .any(|word| word == "--json") =>
        {
            let text = error.render().to_string();
            let message = text
                .split("\n\n")
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            return output::finish(Err(Failure::invalid(message)), true);
        }
        Err(error) => error.exit(),
    };
    let reply = command.run(&context);
    context.progress.silence();
    output::finish(reply, context.json)
}
