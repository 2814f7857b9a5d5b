//! Editions of the findings.
//!
//! `verify` computes findings again, so what a released method gives can never change. A new analysis
//! that a new field switches on needs no new method. A corrected rule is one branch on the method.

use crate::{Error, Result};

/// One edition of the rules that make findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[doc(hidden)]
pub enum Method {
    One = 1,
    Two = 2,
}

impl Method {
    pub const ALL: [Self; 2] = [Self::One, Self::Two];
    pub const NEWEST: Self = Self::Two;

    /// Its number, as selections, findings and receipts have it.
    pub const fn version(self) -> u64 {
        self as u64
    }

    /// The method with this number, if this release has it.
    pub fn of_version(version: u64) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|method| method.version() == version)
    }

    /// The method that a selection's `compare.method` pins, if it has one.
    pub(crate) fn pinned(version: Option<u64>) -> Result<Option<Self>> {
        let Some(version) = version else {
            return Ok(None);
        };
        match Self::of_version(version) {
            Some(method) => Ok(Some(method)),
            None if version == 0 => Err(Error::InvalidSelection(
                "`compare.method` counts from 1".into(),
            )),
            None => {
                let what = "the selection's method".to_owned();
                Err(exhibit_cas::Error::NewerFormat { what, version }.into())
            }
        }
    }
}
