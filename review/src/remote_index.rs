//! Lists a record in a remote's index. Its entries follow from its manifest, so a server need take no client's word.

use exhibit_capture::RecordKind;
use exhibit_cas::{Objects, Record, Remote};

use crate::annotation::{self, Annotation};
use crate::baseline::{self, Baseline};
use crate::collections::Settings;
use crate::flows::SavedFlow;
use crate::heads::Version;
use crate::knowledge::Root;
use crate::publication::Manifest;
use crate::{Result, approval, history};

/// Adds the entries of `record`, which `remote` has already. Adding them again changes nothing.
pub(crate) fn add(remote: &Remote, record: &Record, objects: &dyn Objects) -> Result<()> {
    let manifest = || objects.read(&record.manifest);
    let entry = match RecordKind::of(&record.key) {
        Some(RecordKind::Publication) => {
            return add_publication(remote, &Manifest::parse(&manifest()?)?);
        }
        Some(RecordKind::Annotation) => {
            let note = Annotation::parse(&manifest()?)?;
            let mut entry = annotation::index_folder(&note.review_id.to_string());
            entry.push(record.key.id.clone());
            entry
        }
        Some(RecordKind::Decision) => approval::index_entry(record),
        Some(RecordKind::Baseline) => baseline::index_entry(&Baseline::parse(&manifest()?)?.about),
        Some(RecordKind::KnowledgeRoot) => Version::<Root>::parse(&manifest()?)?.index_entry(),
        Some(RecordKind::Collection) => Version::<Settings>::parse(&manifest()?)?.index_entry(),
        Some(RecordKind::Flow) => Version::<SavedFlow>::parse(&manifest()?)?.index_entry(),
        _ => return Ok(()),
    };
    Ok(remote.add_to_index(&entry)?)
}

/// Lists a publication under each commit that it stands for, and in its check's history.
pub(crate) fn add_publication(remote: &Remote, manifest: &Manifest) -> Result<()> {
    let candidate = manifest.candidate();
    for commit in &manifest.commits() {
        let entry = candidate.index_entry(commit, &manifest.app_context.repository);
        remote.add_to_index(&entry)?;
    }
    history::add_to_remote(remote, manifest)
}
