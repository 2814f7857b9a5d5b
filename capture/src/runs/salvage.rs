//! Ends a run whose recorder was killed, with the output that its command had printed.

use std::fs::File;

use exhibit_cas::{Digest, Id, Record, Store, Timestamp, Writer};
use exhibit_evidence::GapCode;

use super::{Run, Status};
use crate::collect::Log;
use crate::{Gap, Original, RecordKind, Result, Role};

const STREAMS: [&str; 2] = [Log::STDOUT, Log::STDERR];

pub(crate) fn remove_journals(store: &Store, id: Id) {
    for name in STREAMS {
        store.remove_journal(&RecordKind::Run.key(id), name);
    }
}

/// Writes the end of the run that began with `start`, if it left any output.
pub(super) fn salvage(store: &Store, start: &Record) -> Result<()> {
    let mut journals = Vec::new();
    for name in STREAMS {
        if let Some(file) = store.open_journal(&start.key, name) {
            journals.push((name, file));
        }
    }
    if journals.is_empty() {
        return Ok(());
    }

    let mut run: Run = start.parse_manifest(store)?;
    let writer = store.writer()?;
    for (name, file) in journals {
        run.evidence.originals.push(keep(&writer, name, file)?);
    }
    let message = "the run's recorder was killed, so only its output so far was kept";
    run.evidence
        .gaps
        .push(Gap::of(GapCode::Interrupted, message));
    run.status = Status::Interrupted;
    run.ended_at = Some(Timestamp::now());
    // Of two processes that do this at once, the first one's end stands.
    writer.commit(vec![run.draft().requested_by(start.request)])?;
    remove_journals(store, run.id);
    Ok(())
}

/// It is not read as a report, since the secrets that its cases would be searched for are not known here.
fn keep(writer: &Writer, name: &str, file: File) -> Result<Original> {
    let (content_hash, bytes) = writer.put_reader(file)?;
    Ok(Original {
        attempt: None,
        blob_id: Digest::of(name.as_bytes()).short(),
        bytes,
        case: None,
        content_hash,
        content_type: "text/plain".into(),
        mask_matches: None,
        name: None,
        path: name.into(),
        role: Role::Log,
    })
}
