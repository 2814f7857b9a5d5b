//! Which files a change touches, and how many of their lines.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use super::{Git, nul_separated};
use crate::Result;
use crate::collect::name_of;
use crate::threads::side_by_side;

/// What became of one file.
#[doc(hidden)]
pub struct FileEdit {
    pub path: String,
    /// Its path at the base, if it was renamed.
    pub former_path: Option<String>,
    pub is_deleted: bool,
    /// Lines. A binary file has none.
    pub added: u64,
    pub removed: u64,
}

impl Git {
    /// The files that differ between `base` and the commit `head` or, without one, the disk. A file on
    /// disk that Git does not track counts unless it `is_output`, or was installed.
    #[doc(hidden)]
    pub fn edits(
        &self,
        base: &str,
        head: Option<&str>,
        is_output: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<FileEdit>> {
        let count_lines = || match head {
            Some(head) => self.run(&["diff-tree", "-r", "-z", "--numstat", "-M", base, head]),
            None => self.run(&["diff-index", "-z", "--numstat", "-M", base]),
        };
        let (changes, output) = side_by_side(|| self.changes(base, head), count_lines);
        let mut deleted = HashSet::new();
        for (base_path, head_path) in changes? {
            if head_path.is_none() {
                deleted.extend(base_path);
            }
        }
        let output = output?;

        // Each is `added, tab, removed, tab, path`. A rename has no path there, and its two paths follow.
        let mut fields =
            nul_separated(&output).map(|field| String::from_utf8_lossy(field).into_owned());
        let mut edits = Vec::new();
        while let Some(field) = fields.next() {
            let mut parts = field.splitn(3, '\t');
            let added = parts.next().unwrap_or_default().parse().unwrap_or(0);
            let removed = parts.next().unwrap_or_default().parse().unwrap_or(0);
            let (former_path, path) = match parts.next() {
                Some("") | None => (fields.next(), fields.next().unwrap_or_default()),
                Some(path) => (None, path.to_owned()),
            };
            edits.push(FileEdit {
                is_deleted: deleted.contains(&path),
                path,
                former_path,
                added,
                removed,
            });
        }
        if head.is_none() {
            self.add_untracked(is_output, &mut edits)?;
        }
        Ok(edits)
    }

    fn add_untracked(
        &self,
        is_output: &dyn Fn(&Path) -> bool,
        edits: &mut Vec<FileEdit>,
    ) -> Result<()> {
        for path in self.untracked()? {
            if is_output(&path) || self.is_installed(&path) {
                continue;
            }
            edits.push(FileEdit {
                path: name_of(&path, &self.root),
                former_path: None,
                is_deleted: false,
                added: count_lines(&path).unwrap_or(0),
                removed: 0,
            });
        }
        Ok(())
    }

    /// Whether `path` lies in a Python environment or among Node's packages.
    fn is_installed(&self, path: &Path) -> bool {
        let mut folders = path
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != self.root);
        folders.any(|folder| folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists())
    }
}

/// As Git counts them: a file with a zero byte near its start is binary, and has none.
fn count_lines(path: &Path) -> io::Result<u64> {
    if !path.symlink_metadata()?.is_file() {
        return Ok(0);
    }
    let mut reader = BufReader::new(File::open(path)?);
    if reader.fill_buf()?.contains(&0) {
        return Ok(0);
    }
    let mut lines = 0;
    while reader.skip_until(b'\n')? > 0 {
        lines += 1;
    }
    Ok(lines)
}
