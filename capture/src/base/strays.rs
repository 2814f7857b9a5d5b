//! Finds the head's files in the base's stack traces and coverage.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use exhibit_evidence::GapCode;
use regex::Regex;

use super::sources::Sources;
use crate::collect::CollectedFiles;
use crate::{Evidence, Gap, Role};

/// A report may be one long line, which is taken in pieces.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// The gap of a run in `directory` of the copy that loaded a tracked file of the head.
pub(super) fn find(
    sources: &Sources,
    directory: &Path,
    collected: &CollectedFiles,
    evidence: &Evidence,
) -> Option<Gap> {
    let mut search = Search::new(sources, directory)?;
    let reports: HashSet<&str> = evidence
        .originals
        .iter()
        .filter(|original| matches!(original.role, Role::Report | Role::Coverage))
        .map(|original| original.path.as_str())
        .collect();
    let mut files = collected
        .files
        .iter()
        .filter(|file| reports.contains(file.name.as_str()));
    let in_report = files.find_map(|file| search.in_file(&file.open().ok()?));
    let name = in_report.or_else(|| {
        collected
            .logs
            .iter()
            .find_map(|log| search.in_file(&log.file))
    })?;

    let message = format!(
        "the base loaded `{}` from the head's checkout; give the check a `setup` that installs the copy, \
         and take the checkout's path out of its command",
        name.display()
    );
    Some(Gap::of(GapCode::BaseLoadedHead, message))
}

struct Search<'a> {
    sources: &'a Sources,
    directory: &'a Path,
    pattern: Regex,
    /// The paths that turned out to be none of the head's.
    cleared: HashSet<String>,
}

impl<'a> Search<'a> {
    fn new(sources: &'a Sources, directory: &'a Path) -> Option<Self> {
        // Runners write a path from the root, or from where they are if that is shorter.
        let head = regex::escape(&sources.head.to_string_lossy());
        let path = format!(r#"((?:{head}|\.\.)/[^\s:"'&\\()<>]*)"#);
        // A mere mention does not count. In a trace a line follows, and coverage has its own marks.
        let in_trace = format!(r#"{path}(?::\d|:line \d|(?:\\?"|&quot;)?, line \d)"#);
        let in_coverage = format!(r#"(?:^SF:|filename="|<source>){path}"#);
        Some(Self {
            sources,
            directory,
            pattern: Regex::new(&format!("{in_trace}|{in_coverage}")).ok()?,
            cleared: HashSet::new(),
        })
    }

    fn in_file(&mut self, file: &File) -> Option<PathBuf> {
        let mut reader = BufReader::new(file);
        reader.rewind().ok()?;
        let mut line = Vec::new();
        while reader
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .ok()?
            > 0
        {
            if let Some(name) = self.in_line(&String::from_utf8_lossy(&line)) {
                return Some(name);
            }
            line.clear();
        }
        None
    }

    fn in_line(&mut self, line: &str) -> Option<PathBuf> {
        for found in self.pattern.captures_iter(line) {
            let (_, [path]) = found.extract();
            if self.cleared.insert(path.to_owned())
                && let Some(name) = self.sources.name_of(&self.directory.join(path))
            {
                return Some(name);
            }
        }
        None
    }
}
