//! How line numbers moved between two commits. It holds no source, so a bundle can carry it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;

use exhibit_capture::Git;
use exhibit_cas::Digest;
use exhibit_diff::{Edit, LineEndings, Noise, compare_text};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::path_matcher::{PathMatcher, ends_with_path};
use crate::selection::is_default;
use crate::sides::Sides;
use crate::suppressions;
use crate::versioned::parse_versioned;

/// The edits to each source file that the head's coverage or a lint names.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct LineMap {
    #[schemars(range(min = 1, max = 1))]
    format_version: u64,
    /// The files that changed, by the paths that the head's reports give them.
    pub changed: BTreeMap<String, FileEdits>,
    /// The files that the repository does not have.
    pub unknown: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FileEdits {
    /// The file's path at the base, unless it is new.
    pub base_path: Option<String>,
    pub edits: Vec<Edit>,
    /// For each line that has a lint, a short hash of it without its spaces.
    #[serde(default, skip_serializing_if = "is_default")]
    pub line_hashes: Sides<BTreeMap<u32, String>>,
    /// If it is linted, the first and last line that each of its new suppressions may reach.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suppressions: Vec<(u32, u32)>,
}

/// The lines that have lints, in each file that a linter may have read.
pub(crate) type Linted<'a> = BTreeMap<&'a str, Sides<BTreeSet<u32>>>;
/// Where the head's source is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HeadSource<'a> {
    Commit(&'a str),
    /// The files on disk, with their uncommitted changes.
    Checkout,
}

impl<'a> HeadSource<'a> {
    pub(crate) fn commit(self) -> Option<&'a str> {
        match self {
            Self::Commit(commit) => Some(commit),
            Self::Checkout => None,
        }
    }
}

impl LineMap {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        parse_versioned(bytes, "the line map", |map: &Self| map.format_version)
    }

    /// Maps the files `covered`, some of which are `linted`, from the commit `base` to the `head`.
    pub(crate) fn between(
        git: &Git,
        base: &str,
        head: HeadSource,
        covered: &BTreeSet<&str>,
        linted: &Linted,
    ) -> Result<Self> {
        let head_commit = head.commit();
        let files = git.files_at(head_commit)?;
        let mut base_paths = HashMap::new();
        for (base_path, head_path) in git.changes(base, head_commit)? {
            if let Some(head_path) = head_path {
                base_paths.insert(head_path, base_path);
            }
        }
        let sources = Sources {
            git,
            base,
            head,
            files: PathMatcher::new(files.iter().map(String::as_str)),
            base_paths,
        };

        let unknown = covered
            .iter()
            .filter(|path| sources.locate(path).is_none())
            .map(|path| (*path).to_owned())
            .collect();
        let edits: Vec<Option<FileEdits>> = covered
            .par_iter()
            .map(|path| sources.edits(path, linted))
            .collect::<Result<_>>()?;
        let mut changed = BTreeMap::new();
        for (path, edits) in covered.iter().zip(edits) {
            if let Some(edits) = edits {
                changed.insert((*path).to_owned(), edits);
            }
        }
        Ok(Self {
            format_version: 1,
            changed,
            unknown,
        })
    }
}

/// A repository's files at the base and at the head.
struct Sources<'a> {
    git: &'a Git,
    base: &'a str,
    head: HeadSource<'a>,
    /// The head's files.
    files: PathMatcher<'a>,
    /// For each of the head's files that Git lists as changed, its path at the base, unless it is new.
    base_paths: HashMap<String, Option<String>>,
}

impl Sources<'_> {
    /// The repository's path of the file that the coverage calls `covered`.
    fn locate(&self, covered: &str) -> Option<&str> {
        self.files
            .find(covered)
            .filter(|path| ends_with_path(path, covered) || ends_with_path(covered, path))
    }

    /// How the file that the coverage calls `covered` was edited or renamed, if it was.
    fn edits(&self, covered: &str, linted: &Linted) -> Result<Option<FileEdits>> {
        let Some(path) = self.locate(covered) else {
            return Ok(None);
        };
        let former_path = match self.base_paths.get(path) {
            Some(former_path) => former_path.as_deref(),
            // Git does not list every file that differs on disk, such as an untracked one.
            None if self.head == HeadSource::Checkout => Some(path),
            None => return Ok(None),
        };

        let mut base_path = None;
        let mut base_source = Vec::new();
        if let Some(former_path) = former_path
            && let Some(source) = self.git.read(self.base, former_path)
        {
            // A file that was not renamed keeps the name that the coverage gives it.
            let name = if former_path == path {
                covered
            } else {
                former_path
            };
            base_path = Some(name.to_owned());
            base_source = source;
        }
        let Some(head_source) = self.read_head(path) else {
            return Ok(None);
        };

        let diff = compare_text(
            base_source.as_slice(),
            head_source.as_slice(),
            &Noise::default(),
            LineEndings::Ignored,
        )?;
        if diff.edits.is_empty() && base_path.as_deref() == Some(covered) {
            return Ok(None);
        }
        let mut suppressions = Vec::new();
        let mut line_hashes = Sides::default();
        if let Some(lines) = linted.get(covered) {
            suppressions = suppressions::added(&head_source, &diff.edits);
            line_hashes.head = hash_lines(&head_source, &lines.head);
        }
        if let Some(lines) = base_path.as_deref().and_then(|path| linted.get(path)) {
            line_hashes.base = hash_lines(&base_source, &lines.base);
        }
        Ok(Some(FileEdits {
            line_hashes,
            base_path,
            suppressions,
            edits: diff.edits,
        }))
    }

    fn read_head(&self, path: &str) -> Option<Vec<u8>> {
        match self.head {
            HeadSource::Commit(commit) => self.git.read(commit, path),
            HeadSource::Checkout => fs::read(self.git.root().join(path)).ok(),
        }
    }
}

fn hash_lines(source: &[u8], wanted: &BTreeSet<u32>) -> BTreeMap<u32, String> {
    let mut hashes = BTreeMap::new();
    for (number, line) in (1..u32::MAX).zip(source.split(|byte| *byte == b'\n')) {
        if wanted.contains(&number) {
            let mut code = line.to_vec();
            code.retain(|byte| !byte.is_ascii_whitespace());
            hashes.insert(number, Digest::of(&code).short());
        }
    }
    hashes
}
