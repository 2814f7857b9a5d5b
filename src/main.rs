//! The `exhibit` command. Each command parses its arguments, calls `exhibit-service`, and prints the reply.

mod commands;
mod context;
mod credentials;
mod logging;
mod output;
mod progress;
mod summary;
mod text;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use exhibit_service::Failure;

use commands::Command;
use context::Context;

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

fn main() -> ExitCode {
    let Cli { command, context } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() && asks_for_json() => {
            return output::finish(Err(usage_failure(&error)), true);
        }
        Err(error) => error.exit(),
    };
    if let Err(failure) = logging::start(context.log_level, matches!(command, Command::Serve(_))) {
        return output::finish(Err(failure), context.json);
    }
    let reply = command.run(&context, Cli::command);
    context.progress.silence();
    output::finish(reply, context.json)
}

/// Whether `--json` is among arguments that did not parse.
fn asks_for_json() -> bool {
    let mut ours = std::env::args_os().take_while(|word| word != "--");
    ours.any(|word| word == "--json")
}

/// What clap would print, without the usage that follows it.
fn usage_failure(error: &clap::Error) -> Failure {
    let text = error.render().to_string();
    let first_paragraph = text.split("\n\n").next().unwrap_or_default();
    Failure::invalid(first_paragraph.trim_start_matches("error: "))
}
