//! Brings the database of an older release up to date.

use super::{Database, Sql};
use crate::{Error, Result};

/// The version that `schema.sql` makes. A new database starts there too, so every store takes one path.
pub(super) const OLDEST_VERSION: u64 = 1;

/// Each step leads from one version to the next. A released step is never edited.
const STEPS: &[&str] = &[
    include_str!("migrations/2.sql"),
    include_str!("migrations/3.sql"),
];

pub(super) const NEWEST_VERSION: u64 = OLDEST_VERSION + STEPS.len() as u64;

impl Database {
    /// Takes every step that is still to take, all together or not at all, and returns the version
    /// that the database then has. One that cannot be written stays as it is, and can still be read.
    pub(super) fn migrate(&self, found: u64) -> Result<u64> {
        match self.write(take_steps) {
            Err(error) if error.is_unwritable() => {
                tracing::debug!(%error, found, "the database stays at its version");
                Ok(found)
            }
            result => result,
        }
    }
}

fn take_steps(sql: &Sql) -> Result<u64> {
    // Another process may have got here first, so the version is read again inside the transaction.
    let found = sql.version()?;
    if found >= NEWEST_VERSION {
        return Ok(found);
    }
    for step in &STEPS[(found - OLDEST_VERSION) as usize..] {
        sql.run_script(step)?;
    }
    sql.run_script(&format!("PRAGMA user_version = {NEWEST_VERSION}"))?;
    tracing::debug!(from = found, to = NEWEST_VERSION, "migrated the database");
    Ok(NEWEST_VERSION)
}

impl Error {
    /// Whether it only says that the store takes no writes now, as on a full or read-only disk.
    #[doc(hidden)]
    pub fn is_unwritable(&self) -> bool {
        matches!(
            self,
            Self::ReadOnly(_) | Self::DiskFull(_) | Self::Io { .. }
        )
    }
}
