//! Keeps files as they are given. None is read as a report.

use exhibit_cas::{Digest, Writer};
use exhibit_evidence::{GapCode, content_type};
use rayon::prelude::*;

use super::Tidier;
use super::ingest::{StoreOutcome, store_bytes};
use super::originals::withheld_secret;
use crate::privacy::Policy;
use crate::{Evidence, Gap, Original, Result, Role, Withheld, WithheldReason};

/// Gives the bytes of the file at a position in a list, if it can be read.
pub(crate) type ReadFile<'a> = &'a (dyn Fn(usize) -> Option<Vec<u8>> + Sync);

pub(crate) fn keep(
    writer: &Writer,
    policy: &Policy,
    names: &[&str],
    read: ReadFile,
) -> Result<Evidence> {
    let store = |(position, name): (usize, &&str)| {
        if policy.withholds(name) {
            return Ok(Some(StoreOutcome::Withheld(WithheldReason::Pattern)));
        }
        let Some(bytes) = read(position) else {
            return Ok(None);
        };
        store_bytes(writer, policy, &bytes, content_type::sniff(name, &bytes)).map(Some)
    };
    let outcomes: Vec<_> = names
        .par_iter()
        .enumerate()
        .map(store)
        .collect::<Result<_>>()?;

    let tidier = Tidier::new(&policy.redactor, &[], None);
    let mut evidence = Evidence::default();
    for (name, outcome) in names.iter().zip(outcomes) {
        let mut path = (*name).to_owned();
        tidier.tidy_name(&mut path);
        add(&mut evidence, path, outcome);
    }
    evidence.privacy.redacted = policy.redactor.redactions();
    Ok(evidence)
}

fn add(evidence: &mut Evidence, path: String, outcome: Option<StoreOutcome>) {
    let blob_id = Digest::of(path.as_bytes()).short();
    match outcome {
        None => {
            let message = format!("`{path}` cannot be read");
            evidence
                .gaps
                .push(Gap::of(GapCode::UnreadableFile, message));
        }
        Some(StoreOutcome::Stored {
            digest,
            size_bytes,
            content_type,
        }) => {
            evidence.originals.push(Original {
                attempt: None,
                blob_id,
                bytes: size_bytes,
                case: None,
                content_hash: digest,
                content_type: content_type.into(),
                mask_matches: None,
                name: None,
                path,
                role: Role::File,
            });
        }
        Some(StoreOutcome::Withheld(reason)) => {
            if reason == WithheldReason::Secret {
                evidence.gaps.push(withheld_secret(&path));
            }
            evidence.privacy.withheld.push(Withheld {
                blob_id,
                case: None,
                name: None,
                path,
                reason,
                role: Role::File,
            });
        }
    }
}
