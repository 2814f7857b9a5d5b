//! Replies, for programs and for people. Data goes to stdout, and all else to stderr.

use std::io::{self, Write};
use std::process::ExitCode;

use exhibit_evidence::text::visible;
use exhibit_service::{Failure, Result, exit_for, hint_for};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::text::{BOLD, RED, Text};

/// What a command has to say when it is done.
#[derive(Default)]
pub(crate) struct Reply {
    /// What `--json` prints. `None` if the command has written its data itself.
    fields: Option<Map<String, Value>>,
    pub text: Text,
    /// What to tell a person that is not data, such as how to get the next page.
    pub aside: Text,
    /// Why the answer is no, though the command did its work.
    pub denial: Option<Failure>,
    /// The exit code of a command that was run.
    pub exit_code: u8,
}

impl Reply {
    pub(crate) fn of(data: &impl Serialize) -> Self {
        Self {
            fields: Some(fields_of(data)),
            ..Self::default()
        }
    }

    /// One that tells a person a single line.
    pub(crate) fn saying(data: &impl Serialize, line: impl std::fmt::Display) -> Self {
        let mut reply = Self::of(data);
        reply.text.line(line);
        reply
    }

    /// The reply of a command that has written its data itself.
    pub(crate) fn written() -> Self {
        Self::default()
    }

    fn print_json(&mut self) -> io::Result<()> {
        if self.fields.is_none() && self.denial.is_none() {
            return Ok(());
        }
        let mut fields = self.fields.take().unwrap_or_default();
        fields.insert("ok".to_owned(), true.into());
        if let Some(failure) = &self.denial {
            fields.extend(fields_of(&failure.reply()));
        }
        writeln!(io::stdout(), "{}", Value::Object(fields))
    }
}

fn fields_of(data: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(data).expect("a reply is plain data") {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}

/// Judges a write to stdout. A reader that has gone away wants no more, and no message about it.
pub(crate) fn check_written(result: io::Result<()>) -> Result<()> {
    match result {
        Ok(()) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Err(error) => Err(exhibit_cas::Error::io("write", "stdout".as_ref())(error).into()),
    }
}

/// Prints a command's reply or failure, and gives its exit code.
pub(crate) fn finish(result: Result<Reply>, as_json: bool) -> ExitCode {
    let mut reply = match result {
        Ok(reply) => reply,
        Err(failure) => Reply {
            denial: Some(failure),
            ..Reply::default()
        },
    };

    let printed = if as_json {
        reply.print_json()
    } else {
        write!(anstream::stdout(), "{}", reply.text)
    };
    if !as_json {
        // Where stderr is closed too, there is nobody left to tell.
        let _ = write!(anstream::stderr(), "{}", reply.aside);
    }

    let write_failure = check_written(printed).err();
    if let Some(failure) = &write_failure {
        print_failure(failure);
    } else if let Some(failure) = &reply.denial
        && !as_json
    {
        print_failure(failure);
    }

    match reply.denial.or(write_failure) {
        Some(failure) => ExitCode::from(exit_for(failure.code) as u8),
        None => ExitCode::from(reply.exit_code),
    }
}

fn print_failure(failure: &Failure) {
    let error = RED.bold();
    let message = visible(&failure.message, true);
    let hint = hint_for(failure.code);
    let _ = writeln!(
        anstream::stderr(),
        "{error}error:{error:#} {message}\n{BOLD}hint:{BOLD:#} {hint}"
    );
}
