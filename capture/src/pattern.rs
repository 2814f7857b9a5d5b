//! Name patterns, which mean the same wherever they are given.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use exhibit_evidence::text;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::{Error, Result};

/// Where a pattern may start to match.
#[derive(Clone, Copy, PartialEq)]
enum Anchor {
    AnyFolder,
    Start,
}

/// Patterns for names: `*` crosses folders, one without a folder matches in any, and one that names
/// a folder matches all that is in it.
pub(crate) fn for_names(patterns: &[String]) -> Result<GlobSet, String> {
    build(patterns, Anchor::AnyFolder)
}

/// Patterns for paths from one directory, as a shell reads them. A folder stands for all that is in it.
pub(crate) fn for_paths(patterns: &[String]) -> Result<GlobSet, String> {
    build(patterns, Anchor::Start)
}

fn build(patterns: &[String], anchor: Anchor) -> Result<GlobSet, String> {
    let prefix = match anchor {
        Anchor::AnyFolder => "**/",
        Anchor::Start => "",
    };
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let bare = normalise(pattern);
        for form in [format!("{prefix}{bare}"), format!("{prefix}{bare}/**")] {
            let glob = GlobBuilder::new(&form)
                .literal_separator(anchor == Anchor::Start)
                .build()
                .map_err(|error| format!("`{pattern}` is not a pattern: {}", error.kind()))?;
            set.add(glob);
        }
    }
    set.build().map_err(|error| error.to_string())
}

fn normalise(pattern: &str) -> String {
    let mut bare = pattern
        .trim_start_matches("./")
        .trim_end_matches('/')
        .to_owned();
    text::compose(&mut bare);
    if bare.is_empty() || bare == "." {
        return "**".to_owned();
    }
    bare
}

/// A pattern for the names of files and attachments, as masks and rules have one.
#[derive(Clone, Debug)]
pub struct NamePattern(GlobSet);

impl NamePattern {
    /// One that matches wherever any of `patterns` does.
    #[doc(hidden)]
    pub fn any_of(patterns: &[String]) -> Result<Self> {
        Ok(Self(for_names(patterns).map_err(Error::Invalid)?))
    }

    /// Whether `name` matches.
    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

impl FromStr for NamePattern {
    type Err = Error;

    fn from_str(pattern: &str) -> Result<Self> {
        Self::any_of(&[pattern.to_owned()])
    }
}

/// A path or pattern for files on disk, such as a check's `collect` and `inputs` have.
pub(crate) struct PathPattern {
    /// As the user wrote it.
    pub given: String,
    /// The file or folder at or under which every match lies.
    pub start: PathBuf,
    /// What the path from `start` must match. Without it, any does.
    rest: Option<GlobSet>,
}

impl PathPattern {
    /// Reads each of `patterns` from `directory`.
    pub(crate) fn all(patterns: &[String], directory: &Path) -> Result<Vec<Self>> {
        patterns
            .iter()
            .map(|given| Self::new(given, directory))
            .collect()
    }

    fn new(given: &str, directory: &Path) -> Result<Self> {
        // A name such as `[id]` means itself where it exists.
        let literal = if directory.join(given).exists() {
            given
        } else {
            literal_start(given)
        };
        let rest = match given[literal.len()..].trim_start_matches('/') {
            "" => None,
            rest => Some(for_paths(&[rest.to_owned()]).map_err(Error::Invalid)?),
        };
        let start = resolve_existing_part(directory.join(literal));
        Ok(Self {
            given: given.to_owned(),
            // This drops a closing `/`, which a file's path must not have.
            start: start.components().collect(),
            rest,
        })
    }

    pub(crate) fn matches(&self, path: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(&self.start) else {
            return false;
        };
        self.rest.as_ref().is_none_or(|rest| rest.is_match(inside))
    }
}

pub(crate) fn any_matches(patterns: &[PathPattern], path: &Path) -> bool {
    patterns.iter().any(|pattern| pattern.matches(path))
}

/// The part of `pattern` before its first folder with a wildcard.
fn literal_start(pattern: &str) -> &str {
    let Some(wildcard) = pattern.find(['*', '?', '[', '{']) else {
        return pattern;
    };
    match pattern[..wildcard].rsplit_once('/') {
        Some((folder, _)) => folder,
        None => "",
    }
}

/// `path` may not exist yet, so only the part that does can be made canonical.
fn resolve_existing_part(path: PathBuf) -> PathBuf {
    for ancestor in path.ancestors() {
        if let Ok(resolved) = ancestor.canonicalize()
            && let Ok(missing) = path.strip_prefix(ancestor)
        {
            return resolved.join(missing);
        }
    }
    path
}
