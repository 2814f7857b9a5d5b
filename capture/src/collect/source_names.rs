//! Names the source files that reports speak of, so that a name holds on any machine.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::report_paths::{folders, is_absolute, join, normalise, suffixes};

/// The folders that monorepos keep their packages in.
const PACKAGE_PARENTS: [&str; 7] = [
    "packages", "apps", "libs", "services", "crates", "modules", "plugins",
];
/// The words in the names of folders that hold reports, or one part of a suite's, and are no package.
const OUTPUT_WORDS: [&str; 24] = [
    "artifacts",
    "build",
    "cov",
    "coverage",
    "e2e",
    "exhibit",
    "integration",
    "jacoco",
    "lcov",
    "lint",
    "linux",
    "macos",
    "out",
    "output",
    "report",
    "reports",
    "results",
    "shard",
    "site",
    "target",
    "test",
    "tests",
    "unit",
    "windows",
];

/// A source file, as one report names it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Mention<'a> {
    pub report_name: &'a str,
    pub path: &'a str,
    /// The directories that `path` may be relative to, on the machine that wrote the report.
    pub directories: &'a [String],
}

/// Where to look for source files.
#[derive(Clone, Copy)]
pub(super) struct Roots<'a> {
    /// Reports are named from here.
    pub run: &'a Path,
    pub checkout: Option<&'a Path>,
}

/// The name of each of `mentions`: that of its file on the disk, or else the one that its package or another report gives it.
pub(super) fn resolve<'a>(
    mentions: impl Iterator<Item = Mention<'a>>,
    roots: Roots,
) -> HashMap<Mention<'a>, String> {
    let files: HashSet<Mention> = mentions.collect();
    let mut packages_by_path = HashMap::<&str, HashSet<&str>>::new();
    for file in files.iter().filter(|file| file.is_plain()) {
        packages_by_path
            .entry(file.path)
            .or_default()
            .insert(package_of(file.report_name));
    }

    let mut names = HashMap::new();
    for file in files.iter().filter(|file| file.is_plain()) {
        let is_shared = packages_by_path[file.path].len() > 1;
        let name = file
            .on_disk(&file.given_name(), roots)
            .unwrap_or_else(|| file.name_in_package(is_shared));
        names.insert(*file, name);
    }
    let plain_names: HashSet<String> = names.values().cloned().collect();
    for file in files.iter().filter(|file| !file.is_plain()) {
        names.insert(*file, file.name_from_full_paths(roots, &plain_names));
    }
    names
}

/// The folder of the package that a report is of: the report's own, without those that are for output.
fn package_of(report_name: &str) -> &str {
    let mut outermost_first: Vec<&str> = folders(report_name).collect();
    outermost_first.reverse();
    for pair in outermost_first.windows(2) {
        let name = pair[1]
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .to_lowercase();
        let mut words = name
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty());
        let is_for_output = words.any(|word| {
            OUTPUT_WORDS.contains(&word)
                || OUTPUT_WORDS.contains(&word.trim_end_matches(char::is_numeric))
                || word.parse::<u32>().is_ok()
        });
        if is_for_output && !is_package_parent(pair[0]) {
            return pair[0];
        }
    }
    outermost_first.last().copied().unwrap_or_default()
}

fn is_package_parent(folder: &str) -> bool {
    PACKAGE_PARENTS.contains(&folder.rsplit('/').next().unwrap_or_default())
}

impl Mention<'_> {
    /// Whether its path owes nothing to the machine that wrote the report.
    fn is_plain(&self) -> bool {
        self.directories.is_empty() && !is_absolute(&normalise(self.path))
    }

    fn given_name(&self) -> String {
        normalise(self.path).trim_start_matches("./").to_owned()
    }

    /// `is_shared` if reports of other packages have a file of the same name.
    fn name_in_package(&self, is_shared: bool) -> String {
        let name = self.given_name();
        let package = package_of(self.report_name);
        let is_in_monorepo = folders(package).any(is_package_parent);
        if name.is_empty()
            || !(is_shared || is_in_monorepo)
            || Path::new(&name).starts_with(package)
        {
            return name;
        }
        join(package, &name).unwrap_or(name)
    }

    fn name_from_full_paths(&self, roots: Roots, plain_names: &HashSet<String>) -> String {
        let path = normalise(self.path);
        let mut full_paths = Vec::new();
        if !is_absolute(&path) {
            full_paths.extend(
                self.directories
                    .iter()
                    .map(|directory| format!("{}/{path}", normalise(directory))),
            );
        }
        full_paths.push(path);

        let mut candidates = full_paths
            .iter()
            .flat_map(|path| candidate_names(path, roots.run));
        if let Some(name) = candidates
            .clone()
            .find_map(|name| self.on_disk(name, roots))
        {
            return name;
        }
        match candidates.find(|name| plain_names.contains(*name)) {
            Some(known) => known.to_owned(),
            None => self.given_name(),
        }
    }

    /// The name of the file at `path` from the report's folder, or from the nearest above it in the checkout.
    fn on_disk(&self, path: &str, roots: Roots) -> Option<String> {
        let nearest = |root: &Path, report_name: &str| {
            let mut names = folders(report_name).filter_map(|folder| join(folder, path));
            names.find(|name| root.join(name).is_file())
        };
        nearest(roots.run, self.report_name).or_else(|| {
            let checkout = roots.checkout?;
            let report = roots
                .run
                .strip_prefix(checkout)
                .ok()?
                .join(self.report_name);
            nearest(checkout, &normalise(&report.to_string_lossy()))
        })
    }
}

/// The ends of `path` that may name its file here. Of an absolute path, the file name alone says too
/// little, unless the file lies right in `root`.
fn candidate_names<'a>(path: &'a str, root: &'a Path) -> impl Iterator<Item = &'a str> + Clone {
    suffixes(path).filter(move |suffix| {
        !is_absolute(path) || suffix.contains('/') || root.join(suffix) == Path::new(path)
    })
}
