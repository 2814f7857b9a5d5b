//! S3's word on a request that it will not carry out.

use std::fmt;

use serde::Deserialize;

/// A reply that asking again would not change.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(super) struct Refusal {
    #[serde(skip)]
    pub status: u16,
    /// S3's name for it. The reply to a `HEAD` has none.
    pub code: String,
    message: String,
    /// Where the bucket is, if the reply says.
    pub region: Option<String>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it answered {}", self.status)?;
        if !self.code.is_empty() {
            write!(f, " {}", self.code)?;
        }
        if !self.message.is_empty() {
            write!(f, ": {}", self.message)?;
        }
        Ok(())
    }
}

impl std::error::Error for Refusal {}
