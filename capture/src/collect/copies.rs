//! Keeps out what is withheld by name, under whatever other name a runner has copied it.

use std::io;
use std::path::Path;

use exhibit_cas::Digest;
use exhibit_evidence::formats::Content;
use rayon::prelude::*;

use super::CollectedFiles;
use super::ingest::Ingester;
use super::inventory::Inventory;
use super::walk::ListedFile;
use crate::Result;
use crate::privacy::Policy;

/// What a copy is known by.
struct ContentKey {
    digest: Digest,
    size_bytes: u64,
}

impl ContentKey {
    fn of_bytes(bytes: &[u8]) -> Self {
        Self {
            digest: Digest::of(bytes),
            size_bytes: bytes.len() as u64,
        }
    }

    fn of_file(listed: &ListedFile) -> io::Result<Self> {
        let file = listed.open()?;
        Ok(Self {
            digest: Digest::of_reader(&file)?,
            size_bytes: file.metadata()?.len(),
        })
    }
}

/// Reads the reports once without storing anything, to learn the content of what is withheld by name.
pub(super) fn forbid_copies(
    policy: &mut Policy,
    root: &Path,
    collected: &CollectedFiles,
) -> Result<()> {
    let ingester = Ingester {
        writer: None,
        policy,
    };
    let inventory = Inventory::read(&ingester, root, collected)?;

    let mut files: Vec<&ListedFile> = inventory
        .files
        .iter()
        .filter(|file| policy.withholds(&file.name))
        .collect();
    let mut contents = Vec::new();
    for named in &inventory.reports {
        let cases = &named.report.cases;
        let of_cases = cases.iter().flat_map(|reported| &reported.attached);
        for item in of_cases.chain(&named.report.attached) {
            if !policy.withholds(&item.name) {
                continue;
            }
            if let Content::Body(body) = &item.content {
                contents.push(ContentKey::of_bytes(body));
            } else if let Some(position) = named.file_of(item) {
                files.push(&inventory.files[position]);
            }
        }
    }
    contents.par_extend(
        files
            .par_iter()
            .filter_map(|file| ContentKey::of_file(file).ok()),
    );
    for content in contents {
        policy.forbid(content.digest, content.size_bytes);
    }
    Ok(())
}
