//! Which changed file holds a test. Some reports name the file, some its module, and some nothing.

use std::path::Path;

use exhibit_capture::Case;
use foldhash::HashMap;

use super::titles::{Titles, title};
use super::{SourceDocument, SourceFile};
use crate::path_matcher::ends_with_path;
use crate::sides::Side;

/// A changed file as one side has it.
struct Holder<'a> {
    file: &'a SourceFile,
    path: &'a str,
    module: String,
    titles: &'a Titles,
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

    /// Whether the test file `path` may be it or, in Go, a part of it.
    pub(crate) fn may_lie_in(self, path: &str) -> bool {
        match self {
            Self::Suite(package) if path.ends_with("_test.go") => may_be_in_package(path, package),
            _ => self.may_be(path),
        }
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
        if self.path.ends_with(".go") {
            return may_be_in_package(self.path, suite);
        }
        // pytest always names the module.
        !self.path.ends_with(".py")
    }
}

/// A Go module need not start at the project's top, so only a file's own folder is sure to show in its package.
fn may_be_in_package(path: &str, package: &str) -> bool {
    match path.rsplit('/').nth(1) {
        Some(folder) => package.rsplit('/').next() == Some(folder),
        None => true,
    }
}

impl SourceDocument {
    /// For each of `cases`, which are of `check` on `side`, the changed file that holds it, if one does.
    pub(crate) fn locate(
        &self,
        check: &str,
        side: Side,
        cases: &[Option<&Case>],
    ) -> Vec<Option<&SourceFile>> {
        let mut located = vec![None; cases.len()];
        let mut holders = self.holders(side);
        holders.retain(|holder| !self.is_of_other_check(check, holder.path));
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
            for title in holder.titles.keys() {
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
                    // Cargo names only the first file of a test program.
                    Place::File(file) if file.ends_with(".rs") => {
                        let spelled = named.filter(|holder| holder.titles.contains_key(title));
                        spelled
                            .or_else(|| spelling.find(|holder| holder.path.ends_with(".rs")))
                            .or(named)
                    }
                    Place::File(_) => named,
                };
                located[position] = holder.map(|holder| holder.file);
            }
        }
        located
    }

    /// Whether `path` lies outside the folder of `check`, and in that of another.
    pub(crate) fn is_of_other_check(&self, check: &str, path: &str) -> bool {
        let lies_in = |folder: &String| Path::new(path).starts_with(folder);
        self.folders.get(check).is_some_and(|own| !lies_in(own))
            && self.folders.values().any(lies_in)
    }

    /// Whether a test at `place` may use what an edited test file defines.
    pub(crate) fn may_use_edited_tests(&self, place: Place) -> bool {
        let is_beside = |file: &SourceFile| match place {
            Place::Suite(package) => {
                file.path.ends_with("_test.go") && may_be_in_package(&file.path, package)
            }
            Place::File(_) => false,
        };
        self.importers.iter().any(|path| place.may_be(path)) || self.files.iter().any(is_beside)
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
                .any(|(_, title)| holder.titles.contains_key(*title))
        })
    })
}
