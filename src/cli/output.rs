//! Replies, for programs and for people. Data goes to stdout, and all else to stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use exhibit_evidence::text::visible;
use serde_json::{Value, json};

use crate::failure::{Exit, Failure, Result};
use crate::views::merged;

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const RED: Style = AnsiColor::Red.on_default();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();

/// Lines for a terminal. Whatever goes in is made safe to show first.
#[derive(Default)]
pub(super) struct Text(String);

impl Text {
    pub(super) fn of(line: impl Display) -> Self {
        let mut text = Self::default();
        text.line(line);
        text
    }

    pub(super) fn line(&mut self, line: impl Display) {
        self.styled(Style::new(), line);
    }

    pub(super) fn styled(&mut self, style: Style, line: impl Display) {
        self.0 += &format!("{style}{}{style:#}\n", visible(&line.to_string(), false));
    }

    /// An indented line that starts with a word in its own column.
    pub(super) fn item(&mut self, style: Style, label: impl Display, rest: impl Display) {
        self.0 += &format!(
            "  {style}{:<14}{style:#} {}\n",
            visible(&label.to_string(), false),
            visible(&rest.to_string(), false)
        );
    }

    /// Rows in columns that line up.
    pub(super) fn table<const N: usize>(&mut self, rows: impl Iterator<Item = [String; N]>) {
        let rows: Vec<[String; N]> = rows
            .map(|row| row.map(|cell| visible(&cell, false)))
            .collect();
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or(0)
                .min(60)
        });
        for row in rows {
            self.line(
                row.iter()
                    .zip(widths)
                    .map(|(cell, width)| format!("{cell:<width$}"))
                    .collect::<Vec<_>>()
                    .join("  ")
                    .trim_end(),
            );
        }
    }
}

/// What a command has to say when it is done.
#[derive(Default)]
pub(super) struct Reply {
    /// `None` if the command has written its data itself.
    pub json: Option<Value>,
    pub text: Text,
    /// What to tell a person that is not data, such as how to get the next page.
    pub aside: Text,
    /// Why the answer is no, though the command did its work.
    pub denial: Option<Failure>,
    /// The exit code of a command that was run.
    pub exit_code: u8,
}

impl Reply {
    pub(super) fn new(json: Value, text: Text) -> Self {
        Self {
            json: Some(json),
            text,
            ..Self::default()
        }
    }

    pub(super) fn written() -> Self {
        Self::default()
    }
}

/// A reader that has gone away wants no more, and no message about it.
pub(super) fn written(result: io::Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => Ok(result.map_err(exhibit_cas::Error::io("write", "stdout".as_ref()))?),
    }
}

pub(super) fn finish(reply: Result<Reply>, as_json: bool) -> ExitCode {
    let mut reply = reply.unwrap_or_else(|failure| Reply {
        denial: Some(failure),
        ..Reply::default()
    });
    let printed = match (as_json, reply.json, &reply.denial) {
        (true, None, None) => Ok(()),
        (true, json, denial) => {
            let json = merged(
                json.unwrap_or_else(|| json!({})),
                denial
                    .as_ref()
                    .map_or_else(|| json!({"ok": true}), Failure::to_json),
            );
            writeln!(io::stdout(), "{json}")
        }
        (false, ..) => write!(anstream::stdout(), "{}", reply.text.0),
    };
    let unprinted = written(printed).err();
    // Where stderr is closed too, there is nobody left to tell.
    let _ = write!(
        anstream::stderr(),
        "{}",
        if as_json { "" } else { &reply.aside.0 }
    );
    if let Some(failure) = unprinted
        .as_ref()
        .or(reply.denial.as_ref().filter(|_| !as_json))
    {
        let error = RED.bold();
        let _ = writeln!(
            anstream::stderr(),
            "{error}error:{error:#} {}\n{BOLD}hint:{BOLD:#} {}",
            visible(&failure.message, true),
            failure.hint()
        );
    }
    let exit = reply
        .denial
        .take()
        .or(unprinted)
        .map_or(Exit::Done, |failure| failure.exit());
    ExitCode::from(if exit == Exit::Done {
        reply.exit_code
    } else {
        exit as u8
    })
}
