//! A run, frozen for sharing.

mod crossing;
mod inputs;
mod manifest;

use std::sync::{Arc, OnceLock};

use exhibit_capture::{Original, RecordKind, Shard};
use exhibit_cas::{Digest, Document, Draft, Id, Object};
use exhibit_evidence::text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crossing::Crossing;
pub(crate) use inputs::rerun_address;
pub(crate) use manifest::UNKNOWN;
pub use manifest::{AppContext, Manifest, Observed, Revision, TestSource, Trust};

use crate::{Error, Result};

/// The label by which a publication's record is found from a commit.
pub(crate) const COMMIT_LABEL: &str = "commit";

/// How many reports a [`CheckDescriptor`] lists.
const MAX_DESCRIBED_REPORTS: usize = 10;

/// What a selection says of a publication's check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct CheckDescriptor {
    /// The check's name, with its shard.
    pub key: String,
    /// Where its tests came from. Only the first 10 reports are listed.
    pub test_source: TestSource,
}

/// What a selection needs of a publication.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Descriptor {
    /// Its id.
    pub id: Id,
    /// The hash of its manifest.
    pub manifest_hash: Digest,
    /// Its check.
    pub check: CheckDescriptor,
}

/// A [`Manifest`] with the exact bytes that its hash is of.
#[derive(Debug)]
pub struct Publication {
    manifest: Manifest,
    document: Document,
    /// The `document`, open.
    bytes: Object,
    by_blob_id: OnceLock<foldhash::HashMap<String, usize>>,
}

impl Publication {
    pub(crate) fn new(manifest: Manifest) -> Arc<Self> {
        let document = manifest.to_document();
        Self::with_document(manifest, document)
    }

    /// Reads the bytes of a manifest.
    pub fn parse(bytes: Vec<u8>) -> Result<Arc<Self>> {
        let manifest = Manifest::parse(&bytes)?;
        Ok(Self::with_document(manifest, Document::compacted(bytes)))
    }

    fn with_document(manifest: Manifest, document: Document) -> Arc<Self> {
        Arc::new(Self {
            manifest,
            bytes: document.open(),
            document,
            by_blob_id: OnceLock::new(),
        })
    }

    /// What it says.
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The bytes of its manifest.
    pub fn bytes(&self) -> &Object {
        &self.bytes
    }

    /// What a selection needs of it.
    pub fn descriptor(&self) -> Descriptor {
        let manifest = &self.manifest;
        let source = &manifest.test_source;
        let reports = source.reports.iter().take(MAX_DESCRIBED_REPORTS);
        Descriptor {
            id: manifest.id,
            manifest_hash: self.bytes.digest(),
            check: CheckDescriptor {
                key: Shard::key(&manifest.check, manifest.shard),
                test_source: TestSource {
                    command: source.command.clone(),
                    digest: source.digest,
                    reports: reports.cloned().collect(),
                },
            },
        }
    }

    /// The original with this blob id or path.
    pub fn original(&self, name: &str) -> Result<&Original> {
        let originals = &self.manifest.originals;
        if let Some(&position) = self.positions_by_blob_id().get(name) {
            return Ok(&originals[position]);
        }

        let mut path = name.trim_start_matches("./").to_owned();
        text::compose(&mut path);
        if let Some(original) = originals.iter().find(|original| original.path == path) {
            return Ok(original);
        }

        for withheld in &self.manifest.privacy.withheld {
            if withheld.blob_id == name || withheld.path == path {
                return Err(Error::Withheld(withheld.path.clone()));
            }
        }
        let id = self.manifest.id;
        Err(Error::NotFound(format!("`{id}` has no original `{name}`")))
    }

    fn positions_by_blob_id(&self) -> &foldhash::HashMap<String, usize> {
        self.by_blob_id.get_or_init(|| {
            let originals = self.manifest.originals.iter().enumerate();
            originals
                .map(|(position, original)| (original.blob_id.clone(), position))
                .collect()
        })
    }

    /// Its record as a publication or a reservation, which follows from its manifest alone.
    pub(crate) fn draft(&self, kind: RecordKind) -> Draft {
        let manifest = &self.manifest;
        let hashes = manifest
            .originals
            .iter()
            .map(|original| original.content_hash);
        Draft::of_document(kind.key(manifest.id), self.document.clone())
            .holding(hashes)
            .labelled(COMMIT_LABEL, manifest.commits())
            .summarised(&manifest.candidate())
    }
}
