//! The flows that a repository keeps. A file is exactly a source, so its name carries the slug and the id.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use exhibit_capture::{FLOWS_FOLDER, MAX_FLOW_BYTES, Project};
use exhibit_cas::{Id, NewFile};

use crate::{Error, Result};

const SHARED_FILE: u32 = 0o644;

pub(super) struct FlowFile {
    pub id: Id,
    pub slug: String,
    /// From the checkout's root.
    pub path: String,
    pub source: String,
}

pub(super) fn path_of(slug: &str, id: Id) -> String {
    format!("{FLOWS_FOLDER}/{slug}.{id}.toml")
}

/// A slug becomes a check's name and part of a file's. One from a remote could be anything.
pub(super) fn is_slug(text: &str) -> bool {
    (1..=80).contains(&text.len())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
}

/// Git may check a text out with other line endings.
pub(super) fn is_same_text(one: &str, other: &str) -> bool {
    one.replace("\r\n", "\n") == other.replace("\r\n", "\n")
}

pub(super) fn read_all(root: &Path) -> Result<Vec<FlowFile>> {
    let Ok(entries) = fs::read_dir(root.join(FLOWS_FOLDER)) else {
        return Ok(Vec::new());
    };
    let mut files = Vec::new();
    for entry in entries.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some(stem) = name.strip_suffix(".toml") else {
            continue;
        };
        // One that a person wrote has only a slug.
        let (slug, id) = match stem.rsplit_once('.').map(|(slug, id)| (slug, id.parse())) {
            Some((slug, Ok(id))) => (slug, id),
            _ => (stem, Id::derived(&["flow", stem])),
        };
        let path = format!("{FLOWS_FOLDER}/{name}");
        if let Some(source) = read(root, &path)? {
            files.push(FlowFile {
                id,
                slug: slug.to_owned(),
                path,
                source,
            });
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

/// The whole path of `path`, unless a link could lead it out of the checkout.
fn inside(root: &Path, path: &str) -> Result<PathBuf> {
    let whole = root.join(path);
    if whole.parent() != Some(&root.join(FLOWS_FOLDER))
        || whole.ancestors().take(2).any(Path::is_symlink)
    {
        return Err(exhibit_capture::Error::OutsideRoot {
            path: path.into(),
            root: root.to_owned(),
        }
        .into());
    }
    Ok(whole)
}

pub(super) fn read(root: &Path, path: &str) -> Result<Option<String>> {
    let mut source = String::new();
    // One byte past the limit is enough for the parser to refuse it.
    let read = File::open(inside(root, path)?).and_then(|file| {
        file.take(MAX_FLOW_BYTES as u64 + 1)
            .read_to_string(&mut source)
    });
    match read {
        Ok(_) => Ok(Some(source)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(exhibit_capture::Error::Path {
            path: path.into(),
            cause,
        }
        .into()),
    }
}

/// Writes a file that is not there yet. One that is must have the same text.
pub(super) fn create(root: &Path, path: &str, source: &str) -> Result<()> {
    if has_same_text(root, path, source)? {
        return Ok(());
    }
    let whole = inside(root, path)?;
    let mut file = NewFile::create(&whole, SHARED_FILE)?;
    file.write_all(source.as_bytes())
        .map_err(exhibit_cas::Error::io("write", &whole))?;
    Ok(file.finish()?)
}

/// Whether the file is there. It is a conflict if it has other text than `source`.
pub(super) fn has_same_text(root: &Path, path: &str, source: &str) -> Result<bool> {
    match read(root, path)? {
        Some(found) if !is_same_text(&found, source) => Err(Error::Conflict(format!(
            "`{path}` has other text, and is left as it is"
        ))),
        found => Ok(found.is_some()),
    }
}

pub(super) fn replace(root: &Path, path: &str, source: &str) -> Result<()> {
    let whole = inside(root, path)?;
    let failed = exhibit_cas::Error::io("write", &whole);
    let permissions = fs::metadata(&whole).map_err(&failed)?.permissions();
    exhibit_capture::replace_file(&whole, source).map_err(&failed)?;
    Ok(fs::set_permissions(&whole, permissions).map_err(&failed)?)
}

pub(super) fn remove(root: &Path, path: &str) -> Result<()> {
    let whole = inside(root, path)?;
    fs::remove_file(&whole).map_err(exhibit_cas::Error::io("remove", &whole))?;
    // The folder goes only if that was its last file.
    let _ = fs::remove_dir(root.join(FLOWS_FOLDER));
    Ok(())
}

/// Whether the checked-out commit has `source` at `path`.
pub(super) fn is_committed(project: &Project, path: &str, source: &str) -> bool {
    let committed = project
        .git()
        .and_then(|git| git.read(&git.commit("HEAD")?, path));
    committed.is_some_and(|bytes| is_same_text(&String::from_utf8_lossy(&bytes), source))
}
