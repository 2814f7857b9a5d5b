//! Reading documents that state the version of their format.

use exhibit_cas::canonical;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// The one field that every format of a document has.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Versioned {
    format_version: u64,
}

/// Reads a document of format 1, which errors call `what`.
///
/// A document of a newer format is refused as that, whether or not the rest of it reads as ours.
pub(crate) fn parse_versioned<T: DeserializeOwned>(
    bytes: &[u8],
    what: &str,
    version_of: fn(&T) -> u64,
) -> Result<T> {
    let parsed = canonical::from_slice::<T>(bytes);
    let version = match &parsed {
        Ok(document) => Some(version_of(document)),
        Err(_) => stated_version(bytes),
    };
    match version {
        Some(0) => Err(Error::InvalidDocument(format!(
            "{what} has no format version 0"
        ))),
        Some(1) | None => parsed
            .map_err(|reason| Error::InvalidDocument(format!("{what} cannot be read: {reason}"))),
        Some(version) => Err(Error::Store(exhibit_cas::Error::NewerFormat {
            what: what.into(),
            version,
        })),
    }
}

fn stated_version(bytes: &[u8]) -> Option<u64> {
    let document: Versioned = serde_json::from_slice(bytes).ok()?;
    Some(document.format_version)
}
