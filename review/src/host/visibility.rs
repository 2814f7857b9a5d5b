//! Which of a remote's files a client sees that is confined to one collection.

use std::collections::BTreeSet;
use std::sync::Arc;

use exhibit_capture::RecordKind;
use exhibit_cas::{Digest, Objects, Record, RecordKey, Remote};

use super::{Host, Part};
use crate::approval::Decision;
use crate::baseline::Baseline;
use crate::cache::Weighed;
use crate::candidate::{IndexEntry, hashed};
use crate::collections::Settings;
use crate::flows::SavedFlow;
use crate::heads::Version;
use crate::knowledge::{Knowledge, Root};
use crate::publication::{Manifest, UNKNOWN};
use crate::{Error, Result};

impl Host {
    /// Whether the file at `path` may be read. What is not known to be the collection's is hidden.
    pub fn shows(&self, part: Part, path: &[&str]) -> Result<bool> {
        let Some(own) = &self.fence().0 else {
            return Ok(true);
        };
        let is_shown =
            |project: &str| project == hashed(own.as_str()) || project == hashed(UNKNOWN);
        let key = match path {
            ["index", "annotations", review, ..] => Some(RecordKind::Review.key(review)),
            ["index", "commits", _, rest @ ..] => {
                let rest: Vec<String> = rest.iter().map(ToString::to_string).collect();
                IndexEntry::parse(&rest)
                    .map(|entry| RecordKind::Publication.key(entry.candidate.id))
            }
            ["index", "collection", _, project, ..] => return Ok(is_shown(project)),
            [
                "index",
                "history" | "decisions" | "baselines" | "flow" | "knowledge_root",
                project,
                ..,
            ] => {
                return Ok(is_shown(project));
            }
            _ => Remote::key_at(path),
        };
        match key {
            Some(key) => self.shows_record(part, &key),
            None => Ok(false),
        }
    }

    /// The rest of each path under `folder` that may be read.
    pub fn list(&self, part: Part, folder: &[&str]) -> Result<Vec<Vec<String>>> {
        let mut shown = Vec::new();
        for rest in self.remote(part).list(folder)? {
            let mut path = folder.to_vec();
            path.extend(rest.iter().map(String::as_str));
            if self.shows(part, &path)? {
                shown.push(rest);
            }
        }
        Ok(shown)
    }

    pub(super) fn shows_record(&self, part: Part, key: &RecordKey) -> Result<bool> {
        if self.fence().0.is_none() {
            return Ok(true);
        }
        Ok(match self.projects_at(part, key)? {
            Some(projects) => projects.iter().all(|project| self.fence().shows(project)),
            None => false,
        })
    }

    /// The projects of `record` and of all that it holds, unless the remote lacks one of those.
    pub(super) fn projects_of(
        &self,
        part: Part,
        record: &Record,
        objects: &dyn Objects,
    ) -> Result<Option<BTreeSet<String>>> {
        let mut projects = BTreeSet::from_iter(own_project(record, objects)?);
        for held in &record.records {
            let Some(more) = self.projects_at(part, held)? else {
                return Ok(None);
            };
            projects.extend(more.iter().cloned());
        }
        Ok(Some(projects))
    }

    fn projects_at(&self, part: Part, key: &RecordKey) -> Result<Option<Arc<BTreeSet<String>>>> {
        let name = Digest::of(format!("{part:?} {key}").as_bytes());
        let found = self.projects.get_or_make(name, || {
            let absent = || Error::NotFound(key.to_string());
            let offer = self.remote(part).offer(key)?.ok_or_else(absent)?;
            let projects = self
                .projects_of(part, offer.record(), &offer)?
                .ok_or_else(absent)?;
            Ok(Weighed {
                value: Arc::new(projects),
                weight: 1,
            })
        });
        match found {
            Ok(projects) => Ok(Some(projects)),
            Err(Error::NotFound(_)) => Ok(None),
            Err(error) if error.is_lost() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// A review and a note have none but those of what they hold.
fn own_project(record: &Record, objects: &dyn Objects) -> Result<Option<String>> {
    let manifest = objects.read(&record.manifest)?;
    let project = match RecordKind::of(&record.key) {
        Some(RecordKind::Publication) => Manifest::parse(&manifest)?.project_name().into(),
        Some(RecordKind::Knowledge) => Knowledge::parse(manifest)?.project_name().into(),
        Some(RecordKind::Decision) => Decision::parse(&manifest)?.project,
        Some(RecordKind::Baseline) => Baseline::parse(&manifest)?.about.project,
        Some(RecordKind::KnowledgeRoot) => Version::<Root>::parse(&manifest)?.project,
        Some(RecordKind::Flow) => Version::<SavedFlow>::parse(&manifest)?.project,
        Some(RecordKind::Collection) => Version::<Settings>::parse(&manifest)?.name,
        Some(RecordKind::Review | RecordKind::Annotation) => return Ok(None),
        _ => return Err(Error::NotFound(record.key.to_string())),
    };
    Ok(Some(project))
}
