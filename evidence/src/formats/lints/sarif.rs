//! SARIF 2.1.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use crate::formats::json::{self, Number};
use crate::formats::reader::{Reader, Start};
use crate::formats::report::Report;
use crate::limits::Limit;
use crate::{GapCode, Lint, Role};

/// A message takes no more arguments past this length, which a manifest would cut anyway.
const MAX_MESSAGE_BYTES: usize = 4096;
pub(in crate::formats) const READER: Reader = Reader {
    first_keys: &["$schema", "version", "runs"],
    ..Reader::of(Role::Lints, "sarif", recognises, read)
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Log {
    runs: Option<Vec<Run>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Run {
    tool: Tool,
    /// A tool that found nothing gives an empty list. One that failed may give none.
    results: Option<Vec<Finding>>,
    invocations: Vec<Invocation>,
    artifacts: Vec<Artifact>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tool {
    driver: Driver,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Driver {
    name: String,
    rules: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    id: Option<String>,
    message_strings: BTreeMap<String, Message>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Invocation {
    execution_successful: Option<bool>,
    tool_execution_notifications: Vec<Finding>,
    tool_configuration_notifications: Vec<Finding>,
}

/// A result, or a notification.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Finding {
    rule_id: Option<String>,
    rule_index: Option<i64>,
    rule: Rule,
    kind: Option<String>,
    level: Option<String>,
    baseline_state: Option<String>,
    message: Message,
    locations: Vec<Location>,
    fingerprints: BTreeMap<String, String>,
    partial_fingerprints: BTreeMap<String, String>,
    suppressions: Option<Vec<Suppression>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    text: Option<String>,
    /// Names one of its rule's messages, in place of a text.
    id: Option<String>,
    arguments: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Location {
    physical_location: PhysicalLocation,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: ArtifactLocation,
    region: Region,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Artifact {
    location: ArtifactLocation,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ArtifactLocation {
    uri: Option<String>,
    index: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Region {
    start_line: Number,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Suppression {
    status: Option<String>,
}

fn recognises(start: &Start) -> bool {
    let is_marked =
        start.name.contains(".sarif") || start.has_any(&["sarif-", "/sarif", "\"2.1.0\""]);
    let has_content = start.has_any_key(&["driver", "ruleId", "physicalLocation"]);
    (start.has_key("runs") && is_marked && has_content)
        || (start.name.ends_with(".sarif") && !start.text.starts_with('<'))
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    let Some(log) = json::read::<Log>(document, report)? else {
        return Ok(());
    };
    let Some(runs) = log.runs else {
        report.gap(
            GapCode::LinterFailed,
            "has no runs, as when its linter failed",
        );
        return Ok(());
    };
    for run in &runs {
        let tool = &run.tool.driver.name;
        report.linters.push(tool.clone());
        if let Some(reason) = run.failure() {
            report.linter_failed(tool, &reason);
        }
        for finding in run
            .results
            .iter()
            .flatten()
            .filter(|finding| finding.is_complaint())
        {
            report.lints.push(run.lint_of(finding));
        }
    }
    Ok(())
}

/// SARIF writes -1 for an index that it does not have.
fn at<T>(list: &[T], index: Option<i64>) -> Option<&T> {
    list.get(usize::try_from(index?).ok()?)
}

impl Run {
    fn failure(&self) -> Option<String> {
        let Some(failed) = self
            .invocations
            .iter()
            .find(|invocation| invocation.execution_successful == Some(false))
        else {
            return self
                .results
                .is_none()
                .then(|| "it gives no results".to_owned());
        };
        let mut notifications = failed
            .tool_execution_notifications
            .iter()
            .chain(&failed.tool_configuration_notifications);
        let Some(error) =
            notifications.find(|notification| notification.level.as_deref() == Some("error"))
        else {
            return Some("its run failed".into());
        };
        let lint = self.lint_of(error);
        Some(format!("{} {}", lint.path, lint.message))
    }

    fn lint_of(&self, finding: &Finding) -> Lint {
        let rules = &self.tool.driver.rules;
        let indexed = at(rules, finding.rule_index);
        let rule_id = finding
            .rule_id
            .as_ref()
            .or(finding.rule.id.as_ref())
            .or(indexed.and_then(|rule| rule.id.as_ref()));
        let place = finding
            .locations
            .first()
            .map(|location| &location.physical_location);
        let mut suppressions = finding.suppressions.iter().flatten();
        let fingerprints = finding
            .fingerprints
            .values()
            .chain(finding.partial_fingerprints.values());
        let fingerprint = fingerprints
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(" ");
        let rule = || indexed.or_else(|| rules.iter().find(|rule| rule.id.as_ref() == rule_id));
        Lint {
            fingerprint: Some(fingerprint).filter(|text| !text.is_empty()),
            line: place.and_then(|place| place.region.start_line.whole()),
            message: finding.message.written_out(rule),
            path: place
                .and_then(|place| self.path_of(&place.artifact_location))
                .unwrap_or_default(),
            rule: rule_id.cloned().unwrap_or_default(),
            suppressed: suppressions.any(|one| {
                one.status
                    .as_deref()
                    .is_none_or(|status| status == "accepted")
            }),
            tool: self.tool.driver.name.clone(),
        }
    }

    fn path_of(&self, location: &ArtifactLocation) -> Option<String> {
        let indexed = || at(&self.artifacts, location.index)?.location.uri.as_ref();
        let uri = location.uri.as_ref().or_else(indexed)?;
        let path = uri
            .strip_prefix("file://")
            .or(uri.strip_prefix("file:"))
            .unwrap_or(uri);
        Some(percent_decode_str(path).decode_utf8_lossy().into_owned())
    }
}

impl Finding {
    fn is_complaint(&self) -> bool {
        let is_gone = self.baseline_state.as_deref() == Some("absent");
        !is_gone
            && !matches!(
                self.kind.as_deref(),
                Some("pass" | "notApplicable" | "informational")
            )
    }
}

impl Message {
    fn written_out<'a>(&self, rule: impl Fn() -> Option<&'a Rule>) -> String {
        let named = || rule()?.message_strings.get(self.id.as_ref()?)?.text.clone();
        let template = self.text.clone().or_else(named).unwrap_or_default();
        // It makes one pass, so that no argument is filled in twice.
        let mut parts = template.split('{');
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let blank = part.split_once('}').and_then(|(number, rest)| {
                Some((self.arguments.get(number.parse::<usize>().ok()?)?, rest))
            });
            match blank {
                Some((argument, rest)) if text.len() < MAX_MESSAGE_BYTES => {
                    text.extend([argument, rest]);
                }
                _ => text.extend(["{", part]),
            }
        }
        text
    }
}
