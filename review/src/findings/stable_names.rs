//! The part of a test's name that is the same in every run and on every machine.

use std::borrow::Cow;
use std::sync::LazyLock;

use exhibit_capture::Case;
use regex::{Captures, Regex};

/// What a name holds of one run.
static PASSING: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        // Object hashes and addresses.
        r"@[0-9a-f]{5,8}\b|0x[0-9a-fA-F]{6,}|\$\$Lambda\$?\d*",
        // UUIDs and times.
        r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
        r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?",
        // Ports.
        r"(?:localhost|127\.0\.0\.1):\d+",
        // How long it took.
        r"(?: #)? (?:in|took) \d+(?:\.\d+)? ?(?:ms|s|sec)$| ?[(\[]\d+(?:\.\d+)? ?(?:ms|s|sec)[)\]]",
        r" # in \d+ ms # timeout after .*",
        // The line of a doctest.
        r" \(line \d+\)",
    ];
    Regex::new(&patterns.join("|")).expect("the pattern is valid")
});

/// A path from the root of a disk. Its group is the path, which follows a space, a bracket or nothing.
static ABSOLUTE_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[\s(\['"=]|file://)((?:[A-Za-z]:[\\/]|~?/)[^\s)\]'":,]+)"#)
        .expect("the pattern is valid")
});

/// Where checkouts and temporary folders lie. A path elsewhere may well be a route that is under test.
const ROOTS: &str = "home Users root tmp var private builds build work workspace workspaces __w github \
    runner agent jenkins ci drone bitbucket codebuild opt srv mnt usr src app code repo project go";

#[derive(PartialEq, Eq, Hash)]
pub(super) struct StableName {
    project: Option<String>,
    parts: Vec<String>,
    pub file: Option<String>,
}

impl StableName {
    /// The name of `case` without what passes, and with only the last `depth` parts of each path.
    pub(super) fn of(case: &Case, depth: usize) -> Self {
        let mut parts = Vec::new();
        for part in case.suite.iter().chain([&case.name]) {
            parts.push(stable_part(part, case, depth));
        }
        Self {
            project: case.project.clone(),
            parts,
            file: case
                .file
                .as_ref()
                .map(|file| end_of_path(file, depth.max(1))),
        }
    }
}

/// Whether anything in the name or file of `case` belongs to one run or one machine.
pub(super) fn is_unstable(case: &Case) -> bool {
    let mut parts = case.suite.iter().chain([&case.name]).chain(&case.file);
    parts.any(|part| {
        let mut paths = ABSOLUTE_PATH.captures_iter(part);
        PASSING.is_match(part) || paths.any(|found| is_on_disk(&found[1], case))
    })
}

fn stable_part(part: &str, case: &Case, depth: usize) -> String {
    let part = PASSING.replace_all(part, "");
    // One side's recorder may have made a path relative, where the other's could not.
    let is_whole_path = has_extension(&part) && (!part.contains(' ') || part.starts_with('/'));
    if is_whole_path {
        return end_of_path(&part, depth.max(1));
    }
    let shorten = |found: &Captures| {
        let path = &found[1];
        if !is_on_disk(path, case) {
            return found[0].to_owned();
        }
        let before = found[0].strip_suffix(path).unwrap_or_default();
        let depth = if has_extension(path) {
            depth.max(1)
        } else {
            depth
        };
        format!("{before}{}", end_of_path(path, depth))
    };
    Cow::into_owned(ABSOLUTE_PATH.replace_all(&part, shorten))
}

fn is_on_disk(path: &str, case: &Case) -> bool {
    let Some(inside_root) = path.strip_prefix('/') else {
        return true;
    };
    let (top, below) = inside_root.split_once('/').unwrap_or_default();
    let is_under_root = !below.is_empty() && ROOTS.split_whitespace().any(|root| root == top);
    let holds_file = case
        .file
        .as_ref()
        .is_some_and(|file| file.starts_with(path));
    is_under_root || holds_file || (has_extension(path) && !below.is_empty())
}

fn has_extension(path: &str) -> bool {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
    name.rsplit_once('.').is_some_and(|(stem, extension)| {
        !stem.is_empty()
            && (1..=5).contains(&extension.len())
            && extension.chars().all(|c| c.is_ascii_alphabetic())
    })
}

fn end_of_path(path: &str, depth: usize) -> String {
    let mut parts: Vec<&str> = path.rsplit(['/', '\\']).take(depth).collect();
    parts.reverse();
    parts.join("/")
}
