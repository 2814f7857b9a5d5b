//! What is made from the code itself: completions, man pages, the manual's reference and the schemas.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use serde_json::json;

use super::Cli;
use super::output::{Reply, Text, written};
use crate::failure::{CODES, Result};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  exhibit completions bash > ~/.local/share/bash-completion/completions/exhibit"
)]
pub(super) struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<Reply> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "exhibit", &mut script);
        written(std::io::stdout().write_all(&script)).map(|()| Reply::written())
    }
}

/// Write a man page for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  exhibit man ~/.local/share/man/man1")]
pub(super) struct Man {
    /// Where to write them
    #[arg(value_name = "DIR")]
    directory: PathBuf,
}

impl Man {
    pub(super) fn run(self) -> Result<Reply> {
        let pages = std::fs::create_dir_all(&self.directory)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.directory));
        pages.map_err(exhibit_cas::Error::io("write in", &self.directory))?;
        Ok(Reply::new(
            json!({}),
            Text::of(format!(
                "Wrote the man pages to {}",
                self.directory.display()
            )),
        ))
    }
}

/// Write the generated pages of `docs/` and all of `schemas/` under a checkout of this project
#[derive(clap::Args)]
pub(super) struct Reference {
    directory: PathBuf,
}

const GENERATED: &str = "<!-- Generated from the code by `cargo run -- reference .` -->\n\n";

impl Reference {
    pub(super) fn run(self) -> Result<Reply> {
        let write = |name: &str, text: &str| {
            let path = self.directory.join(name);
            let written = std::fs::create_dir_all(path.parent().unwrap_or(Path::new(".")))
                .and_then(|()| std::fs::write(&path, text));
            written.map_err(exhibit_cas::Error::io("write", &path))
        };
        for (name, page) in [
            ("commands", commands()),
            ("errors", errors()),
            ("tools", crate::mcp::reference()),
        ] {
            write(&format!("docs/{name}.md"), &format!("{GENERATED}{page}"))?;
        }
        for (name, schema) in [
            exhibit_capture::schemas(),
            exhibit_review::schemas(),
            exhibit_export::schemas(),
        ]
        .concat()
        {
            write(
                &format!("schemas/{name}.schema.json"),
                &format!("{:#}\n", schema.to_value()),
            )?;
        }
        Ok(Reply::written())
    }
}

fn commands() -> String {
    fn describe(command: &clap::Command, name: &str, page: &mut String) {
        if !command.has_subcommands() {
            let help = command
                .clone()
                .disable_help_flag(true)
                .bin_name(name)
                .help_template("{usage}\n\n{all-args}{after-help}")
                .render_help();
            let about = command
                .get_about()
                .map(ToString::to_string)
                .unwrap_or_default();
            *page += &format!(
                "\n## {name}\n\n{about}.\n\n```text\n{}\n```\n",
                help.to_string().trim()
            );
        }
        command
            .get_subcommands()
            .filter(|inner| !inner.is_hide_set())
            .for_each(|inner| describe(inner, &format!("{name} {}", inner.get_name()), page));
    }
    let mut page = "# Commands

Every command takes `--json`, `--store DIR` and `--remote URL`; see [configuration](configuration.md).
An id may be cut to its first 8 characters, and the JSON reply then has `resolved_from`.
A list that goes on has `nextOffset`.
"
    .to_owned();
    describe(&Cli::command(), "exhibit", &mut page);
    page
}

fn errors() -> String {
    let rows = CODES
        .iter()
        .map(|(code, exit, hint)| format!("| `{code}` | {} | {hint} |\n", *exit as u8));
    let opening = "# Errors

With `--json`, and over MCP, a failure is `{\"ok\": false, \"code\", \"message\", \"hint\"}`. Codes are stable, and messages are not.

The exit code is 0 when done, 1 when a verification or gate said no, 2 for wrong usage or refused input, and 3 when
the store or a remote failed. `exhibit run` exits as its command did: 124 after a timeout, and 128 plus the signal's
number when stopped.

| Code | Exit | What to do |
| --- | --- | --- |
";
    [opening.to_owned()].into_iter().chain(rows).collect()
}
