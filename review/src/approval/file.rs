//! `exhibit.approved.jsonl`: a line for each decision, for a team that shares them through Git.

use std::io::{self, Write};
use std::path::Path;
use std::{fs, path};

use exhibit_evidence::text;
use tempfile::Builder;

use super::decision::Decision;
use crate::{Error, Result};

pub(super) fn parse(bytes: &[u8], name: &str) -> Result<Vec<Decision>> {
    let document = text::with_line_feeds(text::decode(bytes));
    let mut decisions = Vec::new();
    for (number, line) in (1..).zip(document.lines()) {
        // A merge may leave these between two branches' lines, and both are to be kept.
        let is_conflict_mark = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"]
            .iter()
            .any(|mark| line.starts_with(mark));
        if line.trim().is_empty() || is_conflict_mark {
            continue;
        }
        match Decision::parse(line.as_bytes()) {
            Ok(decision) => decisions.push(decision),
            Err(error) => {
                return Err(Error::InvalidDocument(format!(
                    "line {number} of `{name}`: {error}"
                )));
            }
        }
    }
    Ok(decisions)
}

/// The decisions in the file at `path`. One that is absent has none.
pub fn read(path: &Path) -> Result<Vec<Decision>> {
    match fs::read(path) {
        Ok(bytes) => parse(&bytes, &path.to_string_lossy()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(exhibit_cas::Error::io("read", path)(error).into()),
    }
}

/// Replaces the file at `path`. Its lines are in the order of their keys, so that two branches seldom add at one place.
pub fn write(path: &Path, mut decisions: Vec<Decision>) -> Result<()> {
    decisions
        .sort_by_cached_key(|decision| (decision.key.clone(), decision.created_at, decision.id()));
    decisions.dedup();
    Ok(replace(path, &decisions).map_err(exhibit_cas::Error::io("write", path))?)
}

fn replace(path: &Path, decisions: &[Decision]) -> io::Result<()> {
    let target = path::absolute(path)?;
    let folder = target.parent().unwrap_or(&target);
    let mut staged = Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    for decision in decisions {
        writeln!(staged, "{}", serde_json::to_string(decision)?)?;
    }
    staged.as_file().sync_all()?;
    staged.persist(&target)?;
    Ok(())
}
