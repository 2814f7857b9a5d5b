//! The list of the paths that a change touches. It holds no source, so a bundle can carry it.

mod locate;
pub(crate) mod titles;

use std::collections::{BTreeMap, BTreeSet};

use exhibit_capture::{OWN_FILES, SourceKind, is_code};
use exhibit_evidence::{Runner, content_type};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use locate::Place;
use titles::Titles;

use crate::Result;
use crate::selection::is_default;
use crate::sides::{Side, Sides};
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
    /// Whether only the head's `exhibit.toml` makes it a test or a snapshot.
    #[serde(default, skip_serializing_if = "is_default")]
    pub claimed: bool,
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

impl SourceFile {
    /// Whether it may be, as a helper or fixture, one of `runner`'s. Code in another language is taken to be another's.
    pub(crate) fn may_serve(&self, runner: Option<Runner>) -> bool {
        use Runner::{Cargo, Go, Jest, Mocha, Nextest, Node, Playwright, Pytest, Vitest};

        let Some(runner) = runner else {
            return true;
        };
        match content_type::extension(&self.path).as_str() {
            "py" => !matches!(runner, Cargo | Go | Jest | Mocha | Nextest | Node | Vitest),
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" => {
                !matches!(runner, Cargo | Go | Nextest | Pytest)
            }
            "go" | "rs" => !matches!(runner, Jest | Mocha | Node | Playwright | Pytest | Vitest),
            _ => true,
        }
    }

    pub(crate) fn path_at(&self, side: Side) -> &str {
        match (side, &self.from) {
            (Side::Base, Some(former_path)) => former_path,
            _ => &self.path,
        }
    }
}

/// `source.json`, which a selection names by its hash.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SourceDocument {
    #[schemars(range(min = 1, max = 1))]
    format_version: u64,
    /// The files that differ, by path.
    pub files: Vec<SourceFile>,
    /// The folder that each check's runner starts in, unless that is the project's top.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub folders: BTreeMap<String, String>,
    /// The test files that are the same on both sides, and name one that was edited, as an import would.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub importers: BTreeSet<String>,
    /// For each of those that may hold tests, the titles of the runs' tests that it spells out, with a hash of each test's first words. A side that lacks the file has null.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub titles: BTreeMap<String, Sides<Option<Titles>>>,
}

impl SourceDocument {
    pub(crate) fn new(mut files: Vec<SourceFile>) -> Self {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Self {
            format_version: 1,
            files,
            folders: BTreeMap::new(),
            importers: BTreeSet::new(),
            titles: BTreeMap::new(),
        }
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        parse_versioned(bytes, "the list of changed paths", |document: &Self| {
            document.format_version
        })
    }

    pub(crate) fn changes(&self) -> SourceChanges {
        SourceChanges {
            files: self.files.clone(),
        }
    }

    pub(crate) fn titles_of(&self, file: &SourceFile, side: Side) -> Option<&Titles> {
        self.titles.get(&file.path)?.get(side).as_ref()
    }

    /// Whether `file` spells out the title of any test, on either side.
    pub(crate) fn has_titles(&self, file: &SourceFile) -> bool {
        let mut sides = [Side::Base, Side::Head].into_iter();
        sides.any(|side| {
            self.titles_of(file, side)
                .is_some_and(|titles| !titles.is_empty())
        })
    }

    /// Whether a cross-run takes `file` along with the tests. A branch cannot have code taken along by calling it a test.
    pub(crate) fn goes_with_tests(&self, file: &SourceFile) -> bool {
        match file.kind {
            SourceKind::Test if file.claimed => self.has_titles(file),
            SourceKind::Snapshot if file.claimed => !is_code(&file.path),
            SourceKind::Test | SourceKind::Snapshot => true,
            _ => false,
        }
    }

    /// The files that a cross-run takes from the side whose tests it runs.
    pub(crate) fn test_files(&self) -> impl Iterator<Item = &SourceFile> {
        self.files.iter().filter(|file| self.goes_with_tests(file))
    }

    /// Whether nothing else differs, so that each side's own run is a cross-run too.
    pub(crate) fn has_only_tests(&self) -> bool {
        self.files
            .iter()
            .all(|file| self.goes_with_tests(file) || OWN_FILES.contains(&file.path.as_str()))
    }

    /// The base's paths of its test files that the head no longer has there.
    pub(crate) fn departed_tests(&self) -> impl Iterator<Item = &str> {
        let tests = self
            .files
            .iter()
            .filter(|file| file.kind == SourceKind::Test && !file.claimed);
        let departed = tests.filter(|file| file.deleted || file.from.is_some());
        departed.map(|file| file.path_at(Side::Base))
    }
}
