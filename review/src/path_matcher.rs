//! Finds which of some paths another one means, when the two come from different machines or folders.

use std::collections::HashMap;

/// Paths to look among.
pub(crate) struct PathMatcher<'a> {
    by_file_name: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> PathMatcher<'a> {
    pub(crate) fn new(paths: impl IntoIterator<Item = &'a str>) -> Self {
        let mut by_file_name = HashMap::<_, Vec<_>>::new();
        for path in paths {
            by_file_name.entry(file_name(path)).or_default().push(path);
        }
        Self { by_file_name }
    }

    /// The path itself, or else the only one that shares the longest ending with it.
    pub(crate) fn find(&self, path: &str) -> Option<&'a str> {
        let namesakes = self.by_file_name.get(file_name(path))?;
        let best_score = namesakes.iter().map(|other| likeness(other, path)).max()?;
        let mut best = namesakes
            .iter()
            .filter(|other| likeness(other, path) == best_score);
        match (best.next(), best.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// How many last components two paths share. Equal paths beat any others.
fn likeness(one: &str, other: &str) -> usize {
    if one == other {
        return usize::MAX;
    }
    let components = one.rsplit('/').zip(other.rsplit('/'));
    components.take_while(|(a, b)| a == b).count()
}

/// Whether the last components of `long` are those of `short`.
pub(crate) fn ends_with_path(long: &str, short: &str) -> bool {
    long.strip_suffix(short)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
}
