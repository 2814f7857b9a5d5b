//! The parts of Playwright's JSON report that are read.
//!
//! Serde names these structs in its errors, which become gaps. Renaming one changes what is stored.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::attachments::Attachment;
use crate::Location;
use crate::formats::json::Number;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Document {
    pub config: Option<Config>,
    pub suites: Option<Vec<Suite>>,
    pub errors: Vec<Error>,
    pub stats: Stats,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Config {
    pub config_file: Option<String>,
    pub root_dir: Option<String>,
    pub projects: Vec<Project>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Project {
    pub output_dir: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Stats {
    pub expected: Number,
    pub skipped: Number,
    pub unexpected: Number,
    pub flaky: Number,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Suite {
    pub title: String,
    pub specs: Vec<Spec>,
    pub suites: Vec<Suite>,
}

/// A test as it is written.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Spec {
    pub title: String,
    pub tests: Vec<Test>,
    pub file: Option<String>,
    pub line: Number,
}

/// A spec as it ran under one project.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Test {
    pub annotations: Vec<Annotation>,
    pub expected_status: Option<String>,
    pub project_name: Option<String>,
    pub results: Vec<Try>,
    pub status: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Annotation {
    pub r#type: String,
    pub description: Option<String>,
}

/// One attempt at a test.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Try {
    pub status: Option<String>,
    pub duration: Number,
    pub error: Option<Error>,
    pub errors: Vec<Error>,
    pub stdout: Vec<Chunk>,
    pub stderr: Vec<Chunk>,
    pub steps: Vec<TryStep>,
    pub attachments: Vec<Attachment>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Error {
    pub message: Option<String>,
    pub stack: Option<String>,
    pub value: Option<String>,
    pub location: Option<Location>,
}

/// A piece of output, as text or in base64.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Chunk {
    pub text: Option<String>,
    pub buffer: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct TryStep {
    pub title: String,
    pub error: Option<IgnoredAny>,
    pub steps: Vec<TryStep>,
}
