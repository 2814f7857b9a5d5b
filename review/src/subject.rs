//! What ids name, and which of them a prefix means.

use std::collections::BTreeMap;

use exhibit_capture::RecordKind;
use exhibit_cas::{Id, IdPrefix, RecordKey};

use crate::{Error, Result};

/// What an id can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// A run or a publication.
    Run,
    /// A review.
    Review,
    /// A knowledge revision.
    Knowledge,
    /// A publication, or the reservation of one.
    Reservation,
}

impl Subject {
    /// The kinds of record that it may be kept as.
    pub(crate) fn kinds(self) -> &'static [RecordKind] {
        match self {
            Self::Run => &[RecordKind::Run, RecordKind::Publication],
            Self::Review => &[RecordKind::Review],
            Self::Knowledge => &[RecordKind::Knowledge],
            Self::Reservation => &[RecordKind::Reservation, RecordKind::Publication],
        }
    }

    /// Whether the record `key` is of one of its kinds.
    pub(crate) fn has_kind_of(self, key: &RecordKey) -> bool {
        RecordKind::of(key).is_some_and(|kind| self.kinds().contains(&kind))
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Review => "review",
            Self::Knowledge => "knowledge revision",
            Self::Reservation => "reservation",
        }
    }
}

/// What a prefix turned out to name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Resolved {
    /// The whole id.
    pub id: Id,
    /// What it names.
    pub subject: Subject,
    /// What was typed, if that was less than the whole id.
    pub from: Option<String>,
}

/// The one of `subjects` among `keys`, which all start with `prefix`.
///
/// An id that fits several subjects is taken for the first of them.
pub(crate) fn resolve_among(
    prefix: &IdPrefix,
    subjects: &[Subject],
    keys: &[RecordKey],
) -> Result<Option<Resolved>> {
    let mut found = BTreeMap::<Id, Subject>::new();
    for &subject in subjects {
        for key in keys {
            if subject.has_kind_of(key)
                && let Ok(id) = key.id.parse()
            {
                found.entry(id).or_insert(subject);
            }
        }
    }
    if found.len() > 1 {
        return Err(Error::Ambiguous {
            prefix: prefix.to_string(),
            ids: found.into_keys().collect(),
        });
    }
    let Some((id, subject)) = found.pop_first() else {
        return Ok(None);
    };
    let from = if prefix.is_whole() {
        None
    } else {
        Some(prefix.to_string())
    };
    Ok(Some(Resolved { id, subject, from }))
}
