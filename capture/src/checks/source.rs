//! Tells a project's tests and snapshots from the rest of its files.

use exhibit_evidence::content_type;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::APPROVALS_NAME;
use crate::{Error, Result, pattern};

const USUAL_TESTS: &str = "test tests Tests spec specs __tests__ e2e androidTest integrationTest *.Tests \
    test_*.py conftest.py *_test.* *_spec.* *.test.* *.spec.* *.cy.* *Test.* *Tests.* *Spec.* *IT.java \
    *.bats *.feature *.robot *.t test.js test.mjs test.ts tests.py tests.rs \
    testdata fixtures __fixtures__ __mocks__ jest.setup.* vitest.setup.* \
    test-utils test-utils.* testUtils.* test-helpers test-helpers.*";

const USUAL_SNAPSHOTS: &str = "__snapshots__ __screenshots__ __image_snapshots__ __file_snapshots__ \
    test/snapshots tests/snapshots e2e/snapshots *.js-snapshots *.mjs-snapshots *.ts-snapshots *.tsx-snapshots \
    *.snap *.ambr *.golden *.approved.* *.verified.*";

const SOURCE_EXTENSIONS: &str = "c cc cjs clj cpp cs css cts cxx dart erl ex exs fs go groovy h hpp hs html \
    java jl js jsx kt kts lua m mjs ml mm mts php pl pm proto ps1 py r rb rs scala scss sh sql svelte swift \
    ts tsx vb vue zig";

/// Patterns for a project's files. Each list replaces a default that fits the usual runners.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SourcePatterns {
    /// The files that hold tests.
    pub tests: Option<Vec<String>>,
    /// The files that hold what tests expect.
    pub snapshots: Option<Vec<String>>,
}

/// What a file is to its project.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SourceKind {
    /// Code that is no test.
    Source,
    /// It matches `source.tests`.
    Test,
    /// It matches `source.snapshots`.
    Snapshot,
    /// Anything else.
    Other,
}

impl SourcePatterns {
    pub(super) fn validate(&self) -> Result<(), String> {
        pattern::for_names(self.tests.as_deref().unwrap_or_default())?;
        pattern::for_names(self.snapshots.as_deref().unwrap_or_default())?;
        Ok(())
    }

    /// The patterns for tests: its own, or else the usual ones.
    #[doc(hidden)]
    pub fn test_patterns(&self) -> Vec<String> {
        given_or(self.tests.as_deref(), USUAL_TESTS)
    }

    /// A function that gives the kind of the file at a path.
    #[doc(hidden)]
    pub fn classifier(&self) -> Result<impl Fn(&str) -> SourceKind + use<>> {
        let tests = pattern::for_names(&self.test_patterns()).map_err(Error::Invalid)?;
        let snapshots = given_or(self.snapshots.as_deref(), USUAL_SNAPSHOTS);
        let snapshots = pattern::for_names(&snapshots).map_err(Error::Invalid)?;
        Ok(move |path: &str| {
            // The file of approvals is named as approval tests name their snapshots.
            if path == APPROVALS_NAME {
                SourceKind::Other
            } else if snapshots.is_match(path) {
                SourceKind::Snapshot
            } else if tests.is_match(path) {
                SourceKind::Test
            } else if is_code(path) {
                SourceKind::Source
            } else {
                SourceKind::Other
            }
        })
    }
}

/// Whether `path` ends as a file of some programming language does.
pub fn is_code(path: &str) -> bool {
    let extension = content_type::extension(path);
    SOURCE_EXTENSIONS
        .split_whitespace()
        .any(|known| known == extension)
}

fn given_or(given: Option<&[String]>, usual: &str) -> Vec<String> {
    match given {
        Some(patterns) => patterns.to_vec(),
        None => usual.split_whitespace().map(str::to_owned).collect(),
    }
}
