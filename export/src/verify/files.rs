//! The files that a bundle really has. A name in its receipt is looked up here, and never used as a path.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use exhibit_cas::{Digest, canonical};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::outcome::{ProblemCode, Signature, Verification};
use crate::bundle::COMPRESSED;
use crate::receipt::{ENVELOPE, Hashes, RECEIPT, Receipt, Subject};

const MAX_DOCUMENT_BYTES: u64 = 2 << 30;

pub(super) struct Files {
    by_name: BTreeMap<String, HashedFile>,
}

struct HashedFile {
    path: PathBuf,
    hashes: Hashes,
    is_compressed: bool,
    /// The BLAKE3 of what it holds, in hex. For a compressed manifest, that is of the manifest.
    content: String,
}

impl Files {
    /// Hashes each regular file under `root`. Anything else there is a problem.
    pub(super) fn list(root: &Path, found: &mut Verification) -> Self {
        let paths = regular_files(root, found);
        let hash = |path: &PathBuf| HashedFile::of(path, &name_in(root, path));
        let results: Vec<_> = paths.par_iter().map(hash).collect();

        let mut by_name = BTreeMap::new();
        for (path, result) in paths.into_iter().zip(results) {
            let name = name_in(root, &path);
            match result {
                Ok(file) => {
                    by_name.insert(name, file);
                }
                Err(error) => {
                    let what = format!("cannot be read: {error}");
                    found.fault(ProblemCode::UnreadableFile, &name, what);
                }
            }
        }
        Self { by_name }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    pub(super) fn path(&self, name: &str) -> Option<&Path> {
        Some(&self.by_name.get(name)?.path)
    }

    /// Whether the file `name` is there, and has `digest`.
    pub(super) fn holds(&self, name: &str, digest: &Digest) -> bool {
        self.by_name
            .get(name)
            .is_some_and(|file| file.content == digest.hex())
    }

    /// The names of all but the receipt and its envelope.
    pub(super) fn subjects(&self) -> impl Iterator<Item = &str> {
        self.by_name
            .keys()
            .map(String::as_str)
            .filter(|name| ![RECEIPT, ENVELOPE].contains(name))
    }

    /// The bytes of whichever file has `digest`.
    pub(super) fn with_digest(&self, digest: &Digest) -> Option<Vec<u8>> {
        let hex = digest.hex();
        let file = self.by_name.values().find(|file| file.content == hex)?;
        file.read()
    }

    /// The bytes of the file `name`, if it is there and has at most `max_bytes`.
    pub(super) fn read_within(&self, name: &str, max_bytes: u64) -> Option<Vec<u8>> {
        let file = self.by_name.get(name)?;
        if file.path.metadata().ok()?.len() > max_bytes {
            return None;
        }
        file.read().filter(|bytes| bytes.len() as u64 <= max_bytes)
    }

    /// The bytes of a file that must be there.
    pub(super) fn read(&self, name: &str, found: &mut Verification) -> Option<Vec<u8>> {
        let Some(file) = self.by_name.get(name) else {
            found.fault(ProblemCode::MissingFile, name, "is missing");
            return None;
        };
        let bytes = file.read();
        if bytes.is_none() {
            let what = "is too large, or changed while it was read";
            found.fault(ProblemCode::UnreadableFile, name, what);
        }
        bytes
    }

    /// Checks that the files are exactly the receipt's subjects.
    ///
    /// Where a file and the receipt disagree, either may be the damaged one, so a message names both.
    pub(super) fn check_subjects(&self, receipt: &Receipt, found: &mut Verification) {
        let mut listed = BTreeSet::new();
        for subject in &receipt.subject {
            let name = subject.name.as_str();
            if !stays_inside(name) {
                let what = format!("is a subject of `{RECEIPT}` that points outside the bundle");
                found.fault(ProblemCode::InvalidReceipt, name, what);
            } else if listed.insert(name) {
                self.check_subject(subject, found);
            } else {
                let what = format!("is a subject of `{RECEIPT}` twice");
                found.fault(ProblemCode::InvalidReceipt, name, what);
            }
        }
        for name in self.subjects() {
            if !listed.contains(name) {
                found.fault(
                    ProblemCode::ExtraFile,
                    name,
                    format!("is not in `{RECEIPT}`"),
                );
            }
        }

        // A verified signature vouches for the receipt's bytes, in whatever form they are.
        let is_vouched_for = found.signature == Signature::Verified;
        if receipt.subject.is_empty() {
            found.fault(ProblemCode::InvalidReceipt, RECEIPT, "has no subjects");
        } else if !is_vouched_for && !self.holds(RECEIPT, &canonical::digest(receipt)) {
            let what = "is not in the form that an export writes";
            found.fault(ProblemCode::ChangedFile, RECEIPT, what);
        }
    }

    fn check_subject(&self, subject: &Subject, found: &mut Verification) {
        let Some(file) = self.by_name.get(&subject.name) else {
            let what = format!("is missing, though `{RECEIPT}` lists it");
            found.fault(ProblemCode::MissingFile, &subject.name, what);
            return;
        };
        if file.hashes != subject.digest {
            let what = format!("is not what `{RECEIPT}` says");
            found.fault(ProblemCode::ChangedFile, &subject.name, what);
        }
    }
}

impl HashedFile {
    fn of(path: &Path, name: &str) -> io::Result<Self> {
        let hashes = Hashes::of_file(path)?;
        let mut file = Self {
            path: path.to_owned(),
            is_compressed: name.starts_with("manifests/") && name.ends_with(COMPRESSED),
            content: hashes.blake3.clone(),
            hashes,
        };
        if file.is_compressed {
            file.content = Digest::of_reader(&mut file.open()?)?.hex();
        }
        Ok(file)
    }

    fn open(&self) -> io::Result<io::Take<Box<dyn Read>>> {
        let mut reader: Box<dyn Read> = Box::new(File::open(&self.path)?);
        if self.is_compressed {
            reader = Box::new(zstd::Decoder::new(reader)?);
        }
        Ok(reader.take(MAX_DOCUMENT_BYTES))
    }

    /// Its bytes, if they are still those that were hashed.
    fn read(&self) -> Option<Vec<u8>> {
        let mut bytes =
            Vec::with_capacity(self.path.metadata().ok()?.len().min(MAX_DOCUMENT_BYTES) as usize);
        self.open().ok()?.read_to_end(&mut bytes).ok()?;
        if Digest::of(&bytes).hex() != self.content {
            return None;
        }
        Some(bytes)
    }
}

fn regular_files(root: &Path, found: &mut Verification) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in WalkDir::new(root).min_depth(1).sort_by_file_name() {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) if entry.file_type().is_file() => paths.push(entry.into_path()),
            Ok(entry) => {
                let name = name_in(root, entry.path());
                found.fault(
                    ProblemCode::NotAFile,
                    &name,
                    "is a symbolic link or a special file",
                );
            }
            Err(error) => {
                let name = name_in(root, error.path().unwrap_or(root));
                found.fault(ProblemCode::UnreadableFile, &name, "cannot be listed");
            }
        }
    }
    paths
}

/// What a receipt would call `path`: its parts under `root`, with `/` between them on every system.
fn name_in(root: &Path, path: &Path) -> String {
    let relative = path.strip_prefix(root).unwrap_or(path);
    let parts: Vec<_> = relative.iter().map(|part| part.to_string_lossy()).collect();
    parts.join("/")
}

/// Whether `name`, taken as a path on any system, is inside the bundle.
fn stays_inside(name: &str) -> bool {
    !name.contains(['\\', ':']) && name.split('/').all(|part| !matches!(part, "" | "." | ".."))
}
