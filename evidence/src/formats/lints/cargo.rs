//! The messages of `cargo clippy --message-format=json`, and of `cargo check` and `cargo build`.

use std::collections::HashSet;

use serde::Deserialize;

use crate::formats::reader::{Reader, Start};
use crate::formats::report::Report;
use crate::limits::{self, Limit};
use crate::{Lint, Role};

const TOOL: &str = "cargo";
const EXIT_CODE_OF_ERRORS: i32 = 101;

pub(in crate::formats) const READER: Reader = Reader {
    first_keys: &["reason"],
    takes_banner: true,
    ..Reader::of(Role::Lints, "cargo-messages", recognises, read)
};

#[derive(Deserialize)]
struct Event {
    reason: String,
    message: Option<Diagnostic>,
    success: Option<bool>,
}

#[derive(Deserialize)]
struct Diagnostic {
    message: String,
    level: String,
    code: Option<Code>,
    spans: Vec<Span>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    line_start: u32,
    column_start: u32,
    is_primary: bool,
    /// Where the macro was called that it lies in.
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    span: Span,
}

fn recognises(start: &Start) -> bool {
    let reasons = [
        "compiler-message",
        "compiler-artifact",
        "build-script-executed",
        "build-finished",
    ];
    start.first_key() == Some("reason") && start.has_any_key(&reasons)
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    report.linters.push(TOOL.into());
    let mut seen = HashSet::new();
    let mut has_succeeded = None;
    for line in document
        .lines()
        .filter(|line| line.starts_with('{') && line.contains("\"reason\""))
    {
        let Ok(event) = serde_json::from_str::<Event>(line) else {
            report.cut_short();
            return Ok(());
        };
        if event.reason == "build-finished" {
            has_succeeded = event.success;
        }
        if let Some(diagnostic) = event.message {
            add(&diagnostic, &mut seen, report);
        }
        limits::CASES.check(report.lints.len())?;
    }
    match has_succeeded {
        None => report.cut_short(),
        Some(false) if report.exit_code_of_lints.is_none() && report.gaps.is_empty() => {
            report.linter_failed(TOOL, "the build failed");
        }
        Some(_) => {}
    }
    Ok(())
}

/// `seen` has the lints so far with their columns, since each target of a crate repeats them.
fn add(diagnostic: &Diagnostic, seen: &mut HashSet<(Lint, u32)>, report: &mut Report) {
    let Some(mut span) = diagnostic.spans.iter().find(|span| span.is_primary) else {
        // It only counts the others.
        return;
    };
    while let Some(expansion) = &span.expansion {
        span = &expansion.span;
    }
    let rule = diagnostic.code.as_ref().map_or("", |code| &code.code);
    if diagnostic.level.starts_with("error") {
        // A lint has a name, and an error of the compiler a number or nothing.
        if !rule.starts_with(char::is_lowercase) {
            report.linter_failed(
                TOOL,
                &format!(
                    "`{}` does not compile: {}",
                    span.file_name, diagnostic.message
                ),
            );
            return;
        }
        report.exit_code_of_lints = Some(EXIT_CODE_OF_ERRORS);
    }
    let lint = Lint {
        line: Some(span.line_start),
        message: diagnostic.message.clone(),
        path: span.file_name.clone(),
        rule: rule.to_owned(),
        tool: TOOL.into(),
        ..Lint::default()
    };
    if seen.insert((lint.clone(), span.column_start)) {
        report.lints.push(lint);
    }
}
