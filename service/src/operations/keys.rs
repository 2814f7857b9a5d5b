//! Keys that sign receipts.

use std::path::PathBuf;

use exhibit_export::SigningKey;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Access, Call, Operation, Result};

/// Writes a new key to `file`, and its public half beside it.
#[derive(JsonSchema)]
pub struct NewKey {
    pub file: PathBuf,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CreatedKey {
    /// Its OpenSSH fingerprint.
    pub key_id: String,
}

impl Operation for NewKey {
    const NAME: &str = "new_key";
    const ACCESS: Access = Access::Person;
    type Reply = CreatedKey;

    fn perform(self, _: &Call) -> Result<CreatedKey> {
        let key = SigningKey::create(&self.file)?;
        Ok(CreatedKey {
            key_id: key.public().id(),
        })
    }
}
