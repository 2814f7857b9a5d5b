//! Playwright's attachments, and which of them it made by itself.

use serde::Deserialize;

use crate::formats::json;
use crate::formats::report::{Attached, Content, Report};
use crate::{Role, Runner, text};

/// Playwright ends the name of a copied attachment with a SHA-1 hash.
const HASH_DIGITS: usize = 40;

const OWN_STEMS: [&str; 3] = ["screenshot", "video", "trace"];
const OWN_PREFIXES: [&str; 3] = ["test-failed-", "test-finished-", "video-"];
const OWN_SUFFIXES: [&str; 4] = ["-expected", "-actual", "-diff", "-previous"];

/// CTRF writes attachments the same way.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(in crate::formats) struct Attachment {
    name: String,
    content_type: Option<String>,
    path: Option<String>,
    body: Option<String>,
}

impl Attachment {
    pub(in crate::formats) fn into_attached(self, report: &Report) -> Attached {
        let role = if report.is_by(Runner::Playwright) {
            role_of(&self.name, self.path.as_deref())
        } else {
            Role::Attachment
        };
        let content = match (self.path, self.body) {
            (Some(path), _) => Content::Path(path),
            (None, Some(body)) => json::base64_content(&body),
            (None, None) => Content::Lost,
        };
        Attached {
            content_type: self.content_type,
            ..Attached::new(self.name, content, role)
        }
    }
}

fn role_of(name: &str, path: Option<&str>) -> Role {
    if is_runners_own(name, path) {
        Role::Diagnostic
    } else {
        Role::Attachment
    }
}

/// Playwright copies what a test attaches into `attachments/`, and gives its own files fixed names.
fn is_runners_own(name: &str, path: Option<&str>) -> bool {
    let stem = without_extension(name);
    if name.starts_with('_') || stem == "error-context" {
        return true;
    }
    let Some(path) = path else {
        return false;
    };
    let is_copy = path.rsplit(['/', '\\']).nth(1) == Some("attachments");
    let has_own_name = OWN_STEMS.contains(&stem)
        || text::starts_with_any(stem, &OWN_PREFIXES)
        || OWN_SUFFIXES.iter().any(|suffix| stem.ends_with(suffix));
    has_own_name && !is_copy
}

fn without_extension(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// The JUnit reporter gives only paths, of all attempts together. Names and attempts are read from them.
pub(in crate::formats) fn attachments_by_path(paths: Vec<String>) -> Vec<Attached> {
    let last_attempt = paths
        .iter()
        .map(|path| attempt_index(path))
        .max()
        .unwrap_or(0);
    let mut attached = Vec::with_capacity(paths.len());
    for path in paths {
        let name = attachment_name(&path).to_owned();
        let role = role_of(&name, Some(&path));
        let attempt = attempt_index(&path);
        let file = Attached::new(name, Content::Path(path), role);
        attached.push(file.of_attempt(attempt, last_attempt + 1));
    }
    attached
}

/// The folder of each attempt after the first ends in `-retry` and its index.
fn attempt_index(path: &str) -> usize {
    for part in path.rsplit(['/', '\\']) {
        if let Some((_, number)) = part.rsplit_once("-retry")
            && let Ok(index) = number.parse::<u8>()
        {
            return index.into();
        }
    }
    0
}

/// The name that the test gave, if this is a copy, and otherwise that of the file.
fn attachment_name(path: &str) -> &str {
    let file = text::file_name(path);
    match without_extension(file).rsplit_once('-') {
        Some((name, hash)) if hash.len() == HASH_DIGITS => name,
        _ => file,
    }
}
