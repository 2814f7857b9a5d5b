//! Publishes the snapshot files that differ between the two sides, as Git has them.

use std::collections::HashSet;
use std::sync::Arc;

use exhibit_capture::{Options, Origin, RecordKind, SourceKind, keep_files};
use exhibit_cas::{Id, Store, Timestamp, canonical};

use super::change::Change;
use crate::Result;
use crate::publication::{Manifest, Publication};
use crate::sides::{Side, Sides};
use crate::source::SourceFile;
use crate::supplements::SNAPSHOTS_CHECK;

/// Each side's, without what `recording` or any check keeps out. They are dated `started_at`, so that a retry gives the same.
pub(super) fn publish(
    store: &Store,
    change: &Change,
    recording: Options,
    started_at: Timestamp,
) -> Result<Sides<Vec<Arc<Publication>>>> {
    let changed = change.source.iter().flat_map(|source| &source.files);
    let snapshots: Vec<&SourceFile> = changed
        .filter(|file| file.kind == SourceKind::Snapshot)
        .collect();
    let mut published = Sides::<Vec<_>>::default();
    if snapshots.is_empty() {
        return Ok(published);
    }
    let options = with_all_secrets(recording, change);
    let at_base: HashSet<String> = change
        .git
        .files_at(Some(&change.commits.base))?
        .into_iter()
        .collect();

    let writer = store.writer()?;
    let mut drafts = Vec::new();
    for side in [Side::Base, Side::Head] {
        let mut files = snapshots.clone();
        files.retain(|file| match side {
            Side::Base => at_base.contains(file.path_at(side)),
            Side::Head => !file.deleted,
        });
        let names: Vec<&str> = files
            .iter()
            .map(|file| name_at(change, file, side))
            .collect();
        let read = |position: usize| change.content(files[position], side);
        let mut manifest = Manifest::of(keep_files(&writer, &names, &read, &options)?);
        manifest.started_at = started_at;
        manifest.observed.origin = Origin::Local;
        manifest.id = Id::derived(&[&side.to_string()]);
        manifest.id = Id::derived(&[&canonical::digest(&manifest).hex()]);

        let publication = Publication::new(manifest);
        drafts.push(publication.draft(RecordKind::Publication));
        published.get_mut(side).push(publication);
    }
    writer.commit(drafts)?;
    Ok(published)
}

fn with_all_secrets(mut options: Options, change: &Change) -> Options {
    for (_, config) in change.configs.each() {
        for name in config.checks.keys() {
            options.check = Some(name.clone());
            options.add_declared_secrets(config);
        }
    }
    options.check = Some(SNAPSHOTS_CHECK.into());
    options
}

/// A file that was renamed and changed has the head's path on both sides, so that the two are compared.
fn name_at<'a>(change: &Change, file: &'a SourceFile, side: Side) -> &'a str {
    if file.from.is_some() && change.content(file, Side::Base) == change.content(file, Side::Head) {
        return file.path_at(side);
    }
    &file.path
}
