//! The list of the paths that a change touches. It holds no source, so a bundle can carry it.

use exhibit_capture::{FileEdit, SourceKind, SourcePatterns};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::selection::is_default;
use crate::versioned::parse_versioned;

/// What Git shows of a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SourceChanges {
    /// The files that differ, by path.
    pub files: Vec<SourceFile>,
}

/// A file of the repository that differs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SourceFile {
    /// How many lines were added.
    pub added: u64,
    /// Whether the head lacks it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deleted: bool,
    /// Its path at the base, if it was renamed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// What it is to the project.
    pub kind: SourceKind,
    /// Its path.
    pub path: String,
    /// How many lines were removed.
    pub removed: u64,
}

/// `source.json`, which a selection names by its hash.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SourceDocument {
    #[schemars(range(min = 1, max = 1))]
    format_version: u64,
    /// The files that differ, by path.
    files: Vec<SourceFile>,
}

impl SourceDocument {
    pub(crate) fn new(edits: Vec<FileEdit>, patterns: &SourcePatterns) -> Result<Self> {
        let kind_of = patterns.classifier()?;
        let mut files = Vec::with_capacity(edits.len());
        for edit in edits {
            files.push(SourceFile {
                added: edit.added,
                deleted: edit.is_deleted,
                from: edit.former_path,
                kind: kind_of(&edit.path),
                path: edit.path,
                removed: edit.removed,
            });
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Self {
            format_version: 1,
            files,
        })
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<SourceChanges> {
        let what = "the list of changed paths";
        let document = parse_versioned(bytes, what, |document: &Self| document.format_version)?;
        Ok(SourceChanges {
            files: document.files,
        })
    }
}

impl SourceChanges {
    /// The base's paths of the test files that the head no longer has there.
    pub(crate) fn departed_tests(&self) -> impl Iterator<Item = &str> {
        let tests = self
            .files
            .iter()
            .filter(|file| file.kind == SourceKind::Test);
        tests.filter_map(|file| {
            if file.deleted {
                Some(file.path.as_str())
            } else {
                file.from.as_deref()
            }
        })
    }
}
