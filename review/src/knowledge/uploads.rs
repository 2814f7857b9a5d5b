//! Exact bytes on their way to a page.

use std::fs;
use std::path::{Path, PathBuf};

use exhibit_capture::RecordKind;
use exhibit_cas::{Digest, Draft, Id, Objects, RecordKey, canonical};
use exhibit_evidence::text::file_name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::operations::{Operation, Rejection};
use super::{KnowledgeBase, page};
use crate::{Error, Result};

const UPLOAD: &str = "upload";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Upload {
    pub upload_id: String,
    pub operation_id: String,
    pub content_hash: Digest,
    pub bytes: u64,
}

/// What the store has of an upload.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum UploadState {
    Verified(Upload),
    /// Its rejection's code is `incomplete`, and its message says what is known.
    Rejected {
        upload_id: String,
        rejection: Rejection,
    },
}

impl KnowledgeBase<'_> {
    fn upload_key(&self, upload_id: &str) -> RecordKey {
        RecordKind::Upload.key(self.id_of(UPLOAD, upload_id))
    }

    fn prepared_key(file: &Path) -> RecordKey {
        RecordKind::Operation.key(Id::derived(&["prepared", &file.to_string_lossy()]))
    }

    /// A private copy of a page, in a new folder under `parent`.
    /// Without `revision` it is the page that the project reads now, or an empty file if there is none.
    pub fn prepare_edit(
        &self,
        path: &str,
        revision: Option<&str>,
        parent: &Path,
    ) -> Result<PathBuf> {
        let path = page::checked_path(path)?;
        let mut bytes = Vec::new();
        if let Some(revision) = revision {
            bytes = self
                .store()
                .read(&self.revision(revision)?.page(&path)?.content_hash)?;
        } else if let Some(current) = self.current()?
            && let Ok(page) = current.page(&path)
        {
            bytes = self.store().read(&page.content_hash)?;
        }
        let failed = exhibit_cas::Error::io("write", parent);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder
            .prefix("exhibit-edit-")
            .tempdir_in(parent)
            .map_err(&failed)?
            .keep();
        let file = folder
            .canonicalize()
            .map_err(&failed)?
            .join(file_name(&path));
        exhibit_capture::replace_file(&file, &String::from_utf8_lossy(&bytes)).map_err(&failed)?;
        self.store().commit(Draft::new(
            Self::prepared_key(&file),
            canonical::to_vec(&path),
        ))?;
        Ok(file)
    }

    /// Whether `file` is, with its links followed, one that was prepared.
    pub fn is_prepared(&self, file: &Path) -> Result<bool> {
        match fs::canonicalize(file) {
            Ok(real) => Ok(self.store().find(&Self::prepared_key(&real))?.is_some()),
            Err(_) => Ok(false),
        }
    }

    /// Keeps `bytes`. An id that is not given follows from the other, so either makes it safe to repeat.
    pub fn upload(
        &self,
        bytes: &[u8],
        upload_id: Option<String>,
        operation_id: Option<String>,
    ) -> Result<Upload> {
        let content_hash = Digest::of(bytes);
        let upload_id = upload_id.unwrap_or_else(|| match &operation_id {
            Some(operation_id) => Id::derived(&[UPLOAD, operation_id]).to_string(),
            None => Id::random().to_string(),
        });
        let operation_id = operation_id
            .unwrap_or_else(|| Id::derived(&[&upload_id, &content_hash.hex()]).to_string());
        let operation = Operation {
            subject: [UPLOAD, &upload_id],
            id: &operation_id,
            request: content_hash,
        };
        let upload = self.once(operation, || {
            page::checked_text(bytes, &upload_id)?;
            let upload = Upload {
                upload_id: upload_id.clone(),
                operation_id: operation_id.clone(),
                content_hash,
                bytes: bytes.len() as u64,
            };
            let key = self.upload_key(&upload_id);
            if self
                .store()
                .find(&key)?
                .is_some_and(|first| first.request != content_hash)
            {
                return Err(Error::Conflict(format!(
                    "the upload `{upload_id}` has other bytes"
                )));
            }
            let writer = self.store().writer()?;
            let draft = Draft::new(key, canonical::to_vec(&upload)).holding([writer.put(bytes)?]);
            writer.commit(vec![draft.requested_by(content_hash)])?;
            Ok(upload)
        })?;
        match self.find_upload(&upload_id)? {
            Some(kept) if kept.content_hash == content_hash => Ok(upload),
            _ => Err(Error::Conflict(format!(
                "the upload `{upload_id}` was deleted after this operation"
            ))),
        }
    }

    pub(super) fn find_upload(&self, upload_id: &str) -> Result<Option<Upload>> {
        match self.store().find(&self.upload_key(upload_id))? {
            Some(record) => Ok(Some(record.parse_manifest(self.store())?)),
            None => Ok(None),
        }
    }

    /// Hashes what the store has of an upload. It uploads nothing.
    pub fn verify_upload(&self, upload_id: &str) -> Result<UploadState> {
        let message = match self.find_upload(upload_id)? {
            Some(upload) => match self.store().read(&upload.content_hash) {
                Ok(_) => return Ok(UploadState::Verified(upload)),
                Err(damage) => damage.to_string(),
            },
            None => match self.operations_on([UPLOAD, upload_id])?.into_iter().next() {
                Some(last) => match last.outcome {
                    Ok(_) => "it was deleted".to_owned(),
                    Err(rejection) => format!(
                        "the operation `{}` was rejected: {}",
                        last.operation_id, rejection.message
                    ),
                },
                None => "no bytes have arrived under this id".to_owned(),
            },
        };
        Ok(UploadState::Rejected {
            upload_id: upload_id.to_owned(),
            rejection: Rejection {
                code: "incomplete".into(),
                message,
            },
        })
    }

    /// Forgets an upload that no draft uses, and that has not become a page.
    pub fn delete_upload(&self, upload_id: &str, operation_id: &str) -> Result<()> {
        let operation = Operation {
            subject: [UPLOAD, upload_id],
            id: operation_id,
            request: "delete",
        };
        self.once(operation, || {
            if self.find_upload(upload_id)?.is_none() {
                if self.operations_on([UPLOAD, upload_id])?.is_empty() {
                    return Err(Error::NotFound(format!(
                        "no upload has the id `{upload_id}`"
                    )));
                }
                return Ok(());
            }
            if let Some(holder) = self.holder_of(upload_id)? {
                return Err(Error::Conflict(format!(
                    "the upload `{upload_id}` is not deleted, since {holder} holds it"
                )));
            }
            self.store()
                .collector()?
                .forget(&[self.upload_key(upload_id)])?;
            Ok(())
        })
    }
}
