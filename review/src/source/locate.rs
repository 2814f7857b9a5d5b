//! Which changed file holds a test. Some reports name the file, some its module, and some nothing.

use std::collections::BTreeSet;

use exhibit_capture::Case;
use foldhash::HashMap;

use super::titles::title;
use super::{SourceDocument, SourceFile};
use crate::path_matcher::ends_with_path;
use crate::sides::Side;

/// A changed file as one side has it.
struct Holder<'a> {
    file: &'a SourceFile,
    path: &'a str,
    module: String,
    titles: &'a BTreeSet<String>,
}

/// Where a report says that a test is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Place<'a> {
    /// A path from some folder of the project.
    File(&'a str),
    /// The outermost suite, which may be a module, a class or a package.
    Suite(&'a str),
}

impl<'a> Place<'a> {
    pub(crate) fn of(case: &'a Case) -> Self {
        let suite = case.suite.first().map_or("", String::as_str);
        match &case.file {
            Some(file) => Self::File(file),
            None if is_script(suite) => Self::File(suite),
            None => Self::Suite(suite),
        }
    }

    /// Whether it may be the file `path`.
    pub(crate) fn may_be(self, path: &str) -> bool {
        self.may_be_module(path, &module_of(path))
    }

    fn may_be_module(self, path: &str, module: &str) -> bool {
        match self {
            Self::File(named) => ends_with_path(path, named) || ends_with_path(named, path),
            Self::Suite(suite) => prefixes(suite).any(|prefix| {
                let rest = module.strip_suffix(prefix);
                rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            }),
        }
    }

    /// Whether it can be no file but `holder`, from the project's top.
    fn is_exactly(self, holder: &Holder) -> bool {
        match self {
            Self::File(named) => named == holder.path,
            Self::Suite(suite) => prefixes(suite).any(|prefix| prefix == holder.module),
        }
    }
}

/// Vitest and Playwright call a suite after its file. Any other ending may as well be that of a module or a package.
fn is_script(suite: &str) -> bool {
    [".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"]
        .iter()
        .any(|ending| suite.ends_with(ending))
}

/// `tests/test_a.py` as `tests.test_a`.
fn module_of(path: &str) -> String {
    let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    stem.replace('/', ".")
}

/// `a.b.c`, `a.b` and `a`.
fn prefixes(suite: &str) -> impl Iterator<Item = &str> {
    let shorter = suite.rmatch_indices('.').map(|(dot, _)| &suite[..dot]);
    [suite]
        .into_iter()
        .chain(shorter)
        .filter(|prefix| !prefix.is_empty())
}

impl Holder<'_> {
    /// Whether it may hold a test of `suite`, where no report says.
    fn may_hold_unplaced(&self, suite: &str) -> bool {
        match self.path.rsplit_once('/') {
            Some((folder, name)) if name.ends_with(".go") => {
                // The module need not start at the project's top, so only the last folder is sure to show.
                suite.rsplit('/').next() == folder.rsplit('/').next()
            }
            // pytest always names the module.
            _ => !self.path.ends_with(".py"),
        }
    }
}

impl SourceDocument {
    /// For each of `cases`, which are of `side`, the changed file that holds it, if one does.
    pub(crate) fn locate(&self, side: Side, cases: &[Option<&Case>]) -> Vec<Option<&SourceFile>> {
        let mut located = vec![None; cases.len()];
        let holders = self.holders(side);
        if holders.is_empty() {
            return located;
        }
        let mut by_place: HashMap<Place, Vec<(usize, &str)>> = HashMap::default();
        for (position, case) in cases.iter().enumerate() {
            if let Some(case) = case {
                by_place
                    .entry(Place::of(case))
                    .or_default()
                    .push((position, title(case)));
            }
        }
        let mut by_title: HashMap<&str, Vec<&Holder>> = HashMap::default();
        for holder in &holders {
            for title in holder.titles {
                by_title.entry(title).or_default().push(holder);
            }
        }

        for (place, tests) in by_place {
            let named = named_holder(&holders, place, &tests);
            for (position, title) in tests {
                let mut spelling = by_title.get(title).into_iter().flatten().copied();
                let holder = match place {
                    Place::Suite(suite) => {
                        named.or_else(|| spelling.find(|holder| holder.may_hold_unplaced(suite)))
                    }
                    Place::File(_) => named,
                };
                located[position] = holder.map(|holder| holder.file);
            }
        }
        located
    }

    fn holders(&self, side: Side) -> Vec<Holder<'_>> {
        let mut holders = Vec::new();
        for file in &self.files {
            if let Some(titles) = self.titles_of(file, side) {
                let path = file.path_at(side);
                holders.push(Holder {
                    file,
                    path,
                    module: module_of(path),
                    titles,
                });
            }
        }
        holders
    }
}

/// The one that `place` names. Two packages may each have a file of that name, so its titles must agree.
fn named_holder<'h, 'a>(
    holders: &'h [Holder<'a>],
    place: Place,
    tests: &[(usize, &str)],
) -> Option<&'h Holder<'a>> {
    let mut named = holders
        .iter()
        .filter(|holder| place.may_be_module(holder.path, &holder.module));
    let exact = named.clone().find(|holder| place.is_exactly(holder));
    exact.or_else(|| {
        named.find(|holder| {
            tests
                .iter()
                .any(|(_, title)| holder.titles.contains(*title))
        })
    })
}
