//! The files that a bundle really has. A name in its receipt is looked up here, and never used as a path.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use exhibit_cas::{Digest, canonical};
use rayon::prelude::*;

use super::Verification;
use crate::receipt::{ENVELOPE, Hashes, RECEIPT, Receipt};

const MAX_DOCUMENT_BYTES: u64 = 2 << 30;

pub(super) struct Files(BTreeMap<String, (PathBuf, Hashes)>);

impl Files {
    /// Hashes each regular file under `root`. Anything else there is a problem.
    pub(super) fn list(root: &Path, found: &mut Verification) -> Self {
        let name = |path: &Path| {
            path.strip_prefix(root)
                .unwrap_or(path)
                .iter()
                .map(|part| part.to_string_lossy())
                .collect::<Vec<_>>()
                .join("/")
        };
        let mut paths = Vec::new();
        for entry in walkdir::WalkDir::new(root).min_depth(1).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) if entry.file_type().is_file() => paths.push(entry.into_path()),
                Ok(entry) => found.fault(
                    "not_a_file",
                    &name(entry.path()),
                    "is a symbolic link or a special file",
                ),
                Err(error) => found.fault(
                    "unreadable_file",
                    &name(error.path().unwrap_or(root)),
                    "cannot be listed",
                ),
            }
        }
        let mut files = BTreeMap::new();
        for (hashes, path) in paths
            .par_iter()
            .map(|path| Hashes::of_file(path))
            .collect::<Vec<_>>()
            .into_iter()
            .zip(paths)
        {
            match hashes {
                Ok(hashes) => drop(files.insert(name(&path), (path, hashes))),
                Err(error) => found.fault(
                    "unreadable_file",
                    &name(&path),
                    format!("cannot be read: {error}"),
                ),
            }
        }
        Self(files)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(super) fn path(&self, name: &str) -> Option<&Path> {
        Some(&self.0.get(name)?.0)
    }

    pub(super) fn holds(&self, name: &str, digest: &Digest) -> bool {
        self.0
            .get(name)
            .is_some_and(|(_, hashes)| hashes.blake3 == digest.hex())
    }

    /// The names of all but the receipt and its envelope.
    pub(super) fn subjects(&self) -> impl Iterator<Item = &String> {
        self.0
            .keys()
            .filter(|name| ![RECEIPT, ENVELOPE].contains(&name.as_str()))
    }

    /// The bytes of a file, if they are still those that were hashed.
    pub(super) fn bytes(&self, name: &str) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(self.path(name)?)
            .ok()?
            .take(MAX_DOCUMENT_BYTES)
            .read_to_end(&mut bytes)
            .ok()?;
        self.holds(name, &Digest::of(&bytes)).then_some(bytes)
    }

    /// The bytes of whichever file has `digest`.
    pub(super) fn with_digest(&self, digest: &Digest) -> Option<Vec<u8>> {
        let hex = digest.hex();
        self.bytes(
            self.0
                .iter()
                .find(|(_, (_, hashes))| hashes.blake3 == hex)?
                .0,
        )
    }

    pub(super) fn read(&self, name: &str, found: &mut Verification) -> Option<Vec<u8>> {
        let bytes = self.bytes(name);
        match (&bytes, self.has(name)) {
            (None, true) => found.fault(
                "unreadable_file",
                name,
                "is too large, or changed while it was read",
            ),
            (None, false) => found.fault("missing_file", name, "is missing"),
            _ => {}
        }
        bytes
    }

    pub(super) fn check_subjects(&self, receipt: &Receipt, found: &mut Verification) {
        let mut listed = BTreeSet::new();
        for subject in &receipt.subject {
            let is_inside = !subject.name.contains(['\\', ':'])
                && subject
                    .name
                    .split('/')
                    .all(|part| !matches!(part, "" | "." | ".."));
            match self.0.get(&subject.name) {
                _ if !is_inside => found.fault(
                    "invalid_receipt",
                    &subject.name,
                    "is a subject that points outside the bundle",
                ),
                _ if !listed.insert(&subject.name) => {
                    found.fault("invalid_receipt", &subject.name, "is a subject twice")
                }
                None => found.fault("missing_file", &subject.name, "is missing"),
                Some((_, hashes)) if *hashes != subject.digest => found.fault(
                    "changed_file",
                    &subject.name,
                    "is not what the receipt says",
                ),
                Some(_) => {}
            }
        }
        self.subjects()
            .filter(|name| !listed.contains(name))
            .for_each(|name| found.fault("extra_file", name, "is not in the receipt"));
        if receipt.subject.is_empty() {
            found.fault("invalid_receipt", RECEIPT, "has no subjects");
        } else if found.signature != super::Signature::Verified
            && !self.holds(RECEIPT, &canonical::digest(receipt))
        {
            found.fault(
                "changed_file",
                RECEIPT,
                "is not in the form that an export writes",
            );
        }
    }
}
