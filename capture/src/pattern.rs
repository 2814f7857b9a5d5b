//! Name patterns, which mean the same wherever they are given.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

/// Patterns for names: `*` crosses folders, one without a folder matches in any, and one that names
/// a folder matches all that is in it.
pub(crate) fn set(patterns: &[String]) -> Result<GlobSet, String> {
    build(patterns, false)
}

/// Patterns for paths from one directory, as a shell reads them. A folder stands for all that is in it.
pub(crate) fn anchored(patterns: &[String]) -> Result<GlobSet, String> {
    build(patterns, true)
}

fn build(patterns: &[String], is_anchored: bool) -> Result<GlobSet, String> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let mut bare = pattern
            .trim_start_matches("./")
            .trim_end_matches('/')
            .to_owned();
        crate::text::compose(&mut bare);
        let bare = if matches!(&*bare, "." | "") {
            "**"
        } else {
            &bare
        };
        let anywhere = if is_anchored { "" } else { "**/" };
        for form in [format!("{anywhere}{bare}"), format!("{anywhere}{bare}/**")] {
            let glob = GlobBuilder::new(&form)
                .literal_separator(is_anchored)
                .build();
            set.add(
                glob.map_err(|error| format!("`{pattern}` is not a pattern: {}", error.kind()))?,
            );
        }
    }
    set.build().map_err(|error| error.to_string())
}

/// The part of `pattern` before its first folder with a wildcard.
pub(crate) fn literal_start(pattern: &str) -> &str {
    match pattern.find(['*', '?', '[', '{']) {
        Some(at) => pattern[..at]
            .rsplit_once('/')
            .map_or("", |(folder, _)| folder),
        None => pattern,
    }
}

/// A pattern for the names of files and attachments, as masks and rules have one.
#[derive(Clone, Debug)]
pub struct NamePattern(GlobSet);

impl NamePattern {
    /// Whether `name` matches.
    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

impl std::str::FromStr for NamePattern {
    type Err = crate::Error;

    fn from_str(pattern: &str) -> crate::Result<Self> {
        set(&[pattern.to_owned()])
            .map(Self)
            .map_err(crate::Error::Invalid)
    }
}
