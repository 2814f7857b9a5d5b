//! Checks records that come from another store.
//!
//! A record from outside is taken only if it is exactly the one that its manifest leads to. Runs and
//! findings never are: findings are computed again wherever they are needed.

use exhibit_capture::RecordKind;
use exhibit_cas::{ErrorCode, Objects, Pack, Record};

use crate::annotation::Annotation;
use crate::approval::Decision;
use crate::baseline::Baseline;
use crate::collections::Settings;
use crate::flows::SavedFlow;
use crate::heads::Version;
use crate::knowledge::{Knowledge, Root};
use crate::publication::Publication;
use crate::review::{self, Review};
use crate::selection::Selection;
use crate::{Error, Result};

/// Refuses a record unless it may be shared, and follows from its manifest.
pub(crate) fn check_record(record: &Record, objects: &dyn Objects) -> Result<()> {
    let unsound =
        || Error::InvalidDocument(format!("{} is not what its manifest says", record.key));
    let bytes = objects.read(&record.manifest)?;
    let derived = match RecordKind::of(&record.key) {
        Some(RecordKind::Publication) => Publication::parse(bytes)?.draft(RecordKind::Publication),
        Some(RecordKind::Review) => {
            let parsed = Selection::parse(&bytes)?;
            review::draft(&parsed.selection, &parsed.text)
        }
        Some(RecordKind::Knowledge) => Knowledge::parse(bytes)?.draft(),
        Some(RecordKind::Annotation) => Annotation::parse(&bytes)?.draft(),
        Some(RecordKind::Decision) => Decision::parse(&bytes)?.draft(),
        Some(RecordKind::Baseline) => Baseline::parse(&bytes)?.draft(),
        Some(RecordKind::KnowledgeRoot) => Version::<Root>::parse(&bytes)?.draft(),
        Some(RecordKind::Collection) => Version::<Settings>::parse(&bytes)?.draft(),
        Some(RecordKind::Flow) => Version::<SavedFlow>::parse(&bytes)?.draft(),
        _ => return Err(unsound()),
    };
    if derived.record() != record {
        return Err(unsound());
    }
    Ok(())
}

/// Checks that a pack holds only what may be shared, and that it all agrees. Returns its reviews.
pub fn check_pack(pack: &Pack) -> Result<Vec<Review>> {
    checked_reviews(pack).map_err(|error| match error.kind() {
        ErrorCode::InvalidDocument | ErrorCode::InvalidSelection | ErrorCode::Missing => {
            exhibit_cas::Error::InvalidPack(error.to_string()).into()
        }
        _ => error,
    })
}

/// The decisions in a pack that has been checked.
pub fn decisions_in(pack: &Pack) -> Result<Vec<Decision>> {
    let records = pack
        .records()
        .iter()
        .filter(|record| RecordKind::of(&record.key) == Some(RecordKind::Decision));
    records
        .map(|record| Decision::parse(&pack.read(&record.manifest)?))
        .collect()
}
fn checked_reviews(pack: &Pack) -> Result<Vec<Review>> {
    for record in pack.records() {
        check_record(record, pack)?;
        // Taking one would move a head, which only its own writes and the remote do.
        if let Some(
            kind @ (RecordKind::Baseline
            | RecordKind::KnowledgeRoot
            | RecordKind::Collection
            | RecordKind::Flow),
        ) = RecordKind::of(&record.key)
        {
            return Err(Error::InvalidDocument(format!(
                "it holds a {}",
                kind.into_str().replace('_', " ")
            )));
        }
    }

    let mut reviews = Vec::new();
    for record in pack.records() {
        if RecordKind::of(&record.key) == Some(RecordKind::Review) {
            let selection = pack.read(&record.manifest)?;
            let review = Review::assemble(&selection, &|digest| Ok(pack.read(digest)?))?;
            reviews.push(review);
        }
    }

    // A manifest's bytes could be in the pack as some record's original, with none of its own originals.
    for publication in reviews.iter().flat_map(Review::all_publications) {
        let digest = publication.bytes().digest();
        let is_recorded = pack
            .records()
            .iter()
            .any(|record| record.manifest == digest);
        if !is_recorded {
            return Err(Error::InvalidDocument(
                "a review names a publication that it does not hold".into(),
            ));
        }
    }
    Ok(reviews)
}
