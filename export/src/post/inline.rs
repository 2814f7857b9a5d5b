//! The findings that have a place in the code, for a forge to show beside it.

use std::collections::HashMap;

use exhibit_cas::Digest;
use exhibit_evidence::text::{clip, visible};
use exhibit_review::{CaseFinding, CoverageFinding, Findings, LintChange};
use serde_json::{Value, json};

/// GitHub shows no more of each level for one step.
const MAX_ANNOTATIONS: usize = 10;
const MAX_TITLE_BYTES: usize = 200;
const MAX_MESSAGE_BYTES: usize = 2000;

pub struct Inline(Vec<Remark>);

struct Remark {
    level: Level,
    /// The same for it in every review.
    key: String,
    path: Option<String>,
    /// The first and the last.
    lines: Option<(u32, u32)>,
    title: String,
    message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Level {
    Failure,
    Lint,
    Untested,
}

impl Inline {
    pub(super) fn of(findings: &Findings) -> Self {
        let failures = findings
            .cases
            .iter()
            .filter(|case| case.is_new_failure() && case.excused.is_none());
        let mut remarks: Vec<Remark> = failures.map(of_failure).collect();
        for lint in findings
            .lints
            .iter()
            .filter(|lint| lint.change == LintChange::New)
        {
            remarks.push(Remark {
                level: Level::Lint,
                key: lint.key.clone(),
                path: Some(lint.path.clone()),
                lines: lint.line.map(|line| (line, line)),
                title: format!("{} {}", lint.tool, lint.rule).trim().into(),
                message: lint.message.clone(),
            });
        }
        for file in &findings.coverage {
            remarks.extend(of_lines(
                file,
                &file.new_uncovered,
                "No test runs this new code.",
            ));
            remarks.extend(of_lines(
                file,
                &file.lost,
                "No test runs this code any more.",
            ));
        }
        Self(remarks)
    }

    /// The commands that GitHub's runner takes from a step's output, one a line.
    pub fn workflow_commands(&self) -> Vec<String> {
        let mut counts = HashMap::<Level, usize>::new();
        let mut commands = Vec::new();
        for remark in &self.0 {
            let count = counts.entry(remark.level).or_default();
            *count += 1;
            if *count <= MAX_ANNOTATIONS {
                commands.push(remark.workflow_command());
            }
        }
        commands
    }

    /// GitLab's Code Quality report. It has no room for a failure whose file is not known.
    pub fn code_quality(&self) -> Value {
        self.0.iter().filter_map(Remark::code_quality).collect()
    }
}

fn of_failure(case: &CaseFinding) -> Remark {
    let failure = case.failure.as_deref();
    let location = failure.and_then(|failure| failure.location.as_ref());
    let project = case
        .project
        .as_ref()
        .map(|project| format!(" [{project}]"))
        .unwrap_or_default();
    let message = failure
        .map(|failure| failure.message.trim())
        .filter(|message| !message.is_empty());
    Remark {
        level: Level::Failure,
        key: case.id.clone(),
        path: location
            .map(|location| location.file.clone())
            .or(case.file.clone()),
        lines: location
            .and_then(|location| location.line)
            .map(|line| (line, line)),
        title: format!("New failure: {}{project}", case.name),
        message: message.unwrap_or("It gave no message.").into(),
    }
}

/// One remark for each stretch of neighbouring `lines`.
fn of_lines(file: &CoverageFinding, lines: &[u32], message: &str) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for stretch in lines.chunk_by(|line, next| line.checked_add(1) == Some(*next)) {
        remarks.push(Remark {
            level: Level::Untested,
            key: format!("{} {}", file.key, stretch[0]),
            path: Some(file.path.clone()),
            lines: Some((stretch[0], stretch[stretch.len() - 1])),
            title: "Untested lines".into(),
            message: message.into(),
        });
    }
    remarks
}

impl Remark {
    fn workflow_command(&self) -> String {
        let level = match self.level {
            Level::Failure => "error",
            Level::Lint => "warning",
            Level::Untested => "notice",
        };
        let mut properties = Vec::new();
        if let Some(path) = &self.path {
            properties.push(format!("file={}", as_property(path)));
            if let Some((first, last)) = self.lines {
                properties.push(format!("line={first},endLine={last}"));
            }
        }
        properties.push(format!(
            "title={}",
            as_property(&clip(&self.title, MAX_TITLE_BYTES))
        ));
        format!(
            "::{level} {}::{}",
            properties.join(","),
            as_data(&clip(&self.message, MAX_MESSAGE_BYTES))
        )
    }

    fn code_quality(&self) -> Option<Value> {
        let (check_name, severity) = match self.level {
            Level::Failure => ("new-failure", "critical"),
            Level::Lint => (self.title.as_str(), "minor"),
            Level::Untested => ("untested-lines", "info"),
        };
        let (first, last) = self.lines.unwrap_or((1, 1));
        let description = format!("{}: {}", self.title, self.message);
        Some(json!({
            "check_name": check_name,
            "description": clip(&description, MAX_MESSAGE_BYTES),
            "fingerprint": Digest::of(self.key.as_bytes()).hex(),
            "severity": severity,
            "location": {"path": self.path.as_ref()?.trim_start_matches("./"), "lines": {"begin": first, "end": last}},
        }))
    }
}

fn as_data(text: &str) -> String {
    visible(text, true)
        .replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn as_property(text: &str) -> String {
    as_data(text).replace(':', "%3A").replace(',', "%2C")
}
