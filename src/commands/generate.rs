//! What is made from the code itself: completions, man pages, the manual's reference and the schemas.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use exhibit_cas::{Error, ErrorCode};
use exhibit_service::{Result, exit_for, hint_for, operations};
use strum::IntoEnumIterator;

use crate::output::{Reply, check_written};

const GENERATED: &str = "<!-- Generated from the code by `cargo run -- reference .` -->\n\n";

const COMMANDS_OPENING: &str = "# Commands

Every command takes `--json`, `--store DIR`, `--remote URL`, `--collection NAME` and `--log-level LEVEL`; see
[configuration](configuration.md). What `--json` prints is in [one schema](../schemas/operations.schema.json).
An id may be cut to its first 8 characters, and the JSON reply then has `resolved_from`.
A list that goes on has `nextOffset`.
";

const ERRORS_OPENING: &str = "# Errors

With `--json`, and over MCP, a failure is `{\"ok\": false, \"code\", \"message\", \"hint\"}`. Codes are stable, and messages are not.

The exit code is 0 when done, 1 when a verification or gate said no, 2 for wrong usage or refused input, and 3 when
the store or a remote failed. `exhibit run` exits as its command did: 124 after a timeout, and 128 plus the signal's
number when stopped.

| Code | Exit | What to do |
| --- | --- | --- |
";

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  exhibit completions bash > ~/.local/share/bash-completion/completions/exhibit"
)]
pub(crate) struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub(super) fn run(self, mut cli: clap::Command) -> Result<Reply> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, "exhibit", &mut script);
        check_written(std::io::stdout().write_all(&script))?;
        Ok(Reply::written())
    }
}

/// Write a man page for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit man ~/.local/share/man/man1")]
pub(crate) struct Man {
    /// Where to write them
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

impl Man {
    pub(super) fn run(self, cli: clap::Command) -> Result<Reply> {
        let directory = &self.directory;
        fs::create_dir_all(directory).map_err(Error::io("write in", directory))?;
        clap_mangen::generate_to(cli, directory).map_err(Error::io("write in", directory))?;
        let mut reply = Reply::of(&());
        reply
            .text
            .line(format!("Wrote the man pages to {}", directory.display()));
        Ok(reply)
    }
}

/// Write the generated pages of `docs/` and all of `schemas/` under a checkout of this project
#[derive(clap::Args)]
pub(crate) struct Reference {
    directory: PathBuf,
}

impl Reference {
    pub(super) fn run(self, cli: &clap::Command) -> Result<Reply> {
        let mut commands = COMMANDS_OPENING.to_owned();
        describe_command(cli, "exhibit", &mut commands);
        let pages = [
            ("commands", commands),
            ("errors", errors_page()),
            ("tools", exhibit_server::reference()),
        ];
        for (name, page) in pages {
            write_in(
                &self.directory.join("docs"),
                &format!("{name}.md"),
                &format!("{GENERATED}{page}"),
            )?;
        }

        let mut schemas = vec![("operations", operations::schema())];
        schemas.extend(exhibit_capture::schemas());
        schemas.extend(exhibit_review::schemas());
        schemas.extend(exhibit_export::schemas());
        for (name, schema) in schemas {
            let text = format!("{:#}\n", schema.to_value());
            write_in(
                &self.directory.join("schemas"),
                &format!("{name}.schema.json"),
                &text,
            )?;
        }
        Ok(Reply::written())
    }
}

fn write_in(directory: &Path, name: &str, text: &str) -> Result<()> {
    let path = directory.join(name);
    fs::create_dir_all(directory).map_err(Error::io("write in", directory))?;
    fs::write(&path, text).map_err(Error::io("write", &path))?;
    Ok(())
}

/// Adds the help of `command`, or of each command under it, to `page`.
fn describe_command(command: &clap::Command, name: &str, page: &mut String) {
    if command.has_subcommands() {
        for inner in command
            .get_subcommands()
            .filter(|inner| !inner.is_hide_set())
        {
            describe_command(inner, &format!("{name} {}", inner.get_name()), page);
        }
        return;
    }
    let about = command
        .get_about()
        .map(ToString::to_string)
        .unwrap_or_default();
    let help = command
        .clone()
        .disable_help_flag(true)
        .bin_name(name)
        .help_template("{usage}\n\n{all-args}{after-help}")
        .render_help()
        .to_string();
    page.push_str(&format!(
        "\n## {name}\n\n{about}.\n\n```text\n{}\n```\n",
        help.trim()
    ));
}

fn errors_page() -> String {
    let mut page = ERRORS_OPENING.to_owned();
    for code in ErrorCode::iter() {
        page.push_str(&format!(
            "| `{code}` | {} | {} |\n",
            exit_for(code) as u8,
            hint_for(code)
        ));
    }
    page
}
