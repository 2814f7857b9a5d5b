//! Lets a record's file leave out the objects that a recent file has.
//!
//! An age rule drops files by when they were written. A file borrows only from those of the week before it, so a
//! rule of 90 days keeps every record whole for 83. A lender must have the object itself: loans form no chains.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::bucket::Bucket;
use super::file::Listing;
use super::{FileName, Remote};
use crate::{Digest, Result, Timestamp, canonical};

/// Each costs a reader two requests.
pub(super) const MAX_LENDERS: usize = 8;
/// A smaller loan is not worth those, or the tie to another file.
const MIN_LOAN_BYTES: u64 = 64 << 10;
const MAX_LENDER_AGE_MS: i64 = 7 * 24 * 60 * 60 * 1000;
const MAX_NAME_BYTES: u64 = 4096;

/// What a file that is about to be written takes from others.
#[derive(Default)]
pub(super) struct Loans {
    pub lenders: Vec<FileName>,
    pub objects: HashSet<Digest>,
}

struct Lender {
    name: FileName,
    listing: Listing,
}

impl Lender {
    fn bytes_among(&self, wanted: &HashSet<Digest>) -> u64 {
        let offered = self
            .listing
            .spans
            .iter()
            .filter(|object| wanted.contains(&object.digest));
        offered
            .map(|object| object.span.end - object.span.start)
            .sum()
    }
}

impl Remote {
    /// The newest file of `series`, and those that it borrows from.
    pub(super) fn newest_of(&self, bucket: &Bucket, series: &str) -> Result<Vec<FileName>> {
        let Some((text, _)) = bucket.get(&newest_key(bucket, series), MAX_NAME_BYTES)? else {
            return Ok(Vec::new());
        };
        let Ok(name) = serde_json::from_slice::<FileName>(&text) else {
            return Ok(Vec::new());
        };
        let Some(newest) = self.lender(bucket, name)? else {
            return Ok(Vec::new());
        };
        Ok([vec![newest.name], newest.listing.lenders].concat())
    }

    /// Chooses, among `candidates`, the files to take the `wanted` objects from.
    pub(super) fn borrow(
        &self,
        bucket: &Bucket,
        candidates: Vec<FileName>,
        mut wanted: HashSet<Digest>,
    ) -> Result<Loans> {
        let mut lenders = Vec::new();
        for name in candidates {
            lenders.extend(self.lender(bucket, name)?);
        }
        lenders.sort_by_cached_key(|lender| Reverse(lender.bytes_among(&wanted)));

        let mut loans = Loans::default();
        for lender in lenders {
            if loans.lenders.len() == MAX_LENDERS || lender.bytes_among(&wanted) < MIN_LOAN_BYTES {
                continue;
            }
            for object in &lender.listing.spans {
                if wanted.remove(&object.digest) {
                    loans.objects.insert(object.digest);
                }
            }
            loans.lenders.push(lender.name);
        }
        Ok(loans)
    }

    /// The file `name`, if it is whole and young enough to lend.
    fn lender(&self, bucket: &Bucket, name: FileName) -> Result<Option<Lender>> {
        let file = self.file(name.clone());
        let Some(facts) = bucket.facts(&file.key_in(bucket))? else {
            return Ok(None);
        };
        if Timestamp::now().unix_ms() - facts.written_ms > MAX_LENDER_AGE_MS {
            return Ok(None);
        }
        let listing = file.read_index_by(&facts)?;
        Ok(listing.map(|listing| Lender { name, listing }))
    }
}

/// Of two who write this at once, either will do.
pub(super) fn set_newest(bucket: &Bucket, series: &str, name: &FileName) -> Result<()> {
    bucket.put(&newest_key(bucket, series), canonical::to_vec(name))
}

fn newest_key(bucket: &Bucket, series: &str) -> object_store::path::Path {
    bucket.key(&["index", "newest", &Digest::of(series.as_bytes()).short()])
}
