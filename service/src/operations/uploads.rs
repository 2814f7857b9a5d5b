//! Exact bytes on their way to a knowledge page.

use std::path::PathBuf;

use exhibit_review::knowledge::{Upload, UploadState};
use schemars::JsonSchema;
use serde::Serialize;

use crate::paths::inside_project;
use crate::{Access, Call, Failure, Operation, Result, read_document};

/// Makes a private copy of a page to edit.
#[derive(JsonSchema)]
pub struct PrepareEdit {
    pub path: String,
    /// The revision that has the page. By default it is the page that the project reads now, or else a new one.
    pub revision_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct PreparedEdit {
    pub file_path: String,
}

impl Operation for PrepareEdit {
    const NAME: &str = "prepare_edit";
    const ACCESS: Access = Access::Edit;
    type Reply = PreparedEdit;

    fn perform(self, call: &Call) -> Result<PreparedEdit> {
        let workspace = call.workspace()?;
        let mut parent = std::env::temp_dir();
        if parent
            .canonicalize()
            .unwrap_or_default()
            .starts_with(call.project()?.root())
        {
            parent = workspace.store().path().to_owned();
        }
        let file = workspace.knowledge_base()?.prepare_edit(
            &self.path,
            self.revision_id.as_deref(),
            &parent,
        )?;
        Ok(PreparedEdit {
            file_path: file.to_string_lossy().into_owned(),
        })
    }
}

#[derive(JsonSchema)]
#[schemars(rename_all = "snake_case")]
pub enum PageSource {
    Content(String),
    /// From an agent, a prepared file or one in the checkout.
    FilePath(PathBuf),
}

/// Keeps the bytes of a page. Either id makes it safe to repeat.
#[derive(JsonSchema)]
pub struct UploadPage {
    pub source: PageSource,
    pub upload_id: Option<String>,
    pub operation_id: Option<String>,
}

impl Operation for UploadPage {
    const NAME: &str = "upload_page";
    const ACCESS: Access = Access::Curate;
    type Reply = Upload;

    fn perform(self, call: &Call) -> Result<Upload> {
        let workspace = call.workspace()?;
        let knowledge = workspace.knowledge_base()?;
        let project = call.project()?;
        if matches!(self.source, PageSource::FilePath(_)) {
            call.caller.role.require(Access::Edit, "file_path")?;
        }
        let bytes = match self.source {
            PageSource::Content(text) => text.into_bytes(),
            PageSource::FilePath(path)
                if call.caller.is_person() || knowledge.is_prepared(&path)? =>
            {
                read_document(&path)?
            }
            PageSource::FilePath(path) => read_document(&inside_project(&project, &path)?)?,
        };
        // A page is kept byte for byte, so nothing can be cut out of it.
        if project.secrets(&[])?.are_in(&bytes) {
            return Err(Failure::invalid(
                "the page holds a secret that `exhibit.toml` declares in `redact_env`",
            ));
        }
        Ok(knowledge.upload(&bytes, self.upload_id, self.operation_id)?)
    }
}

/// Hashes what the store has of an upload.
#[derive(JsonSchema)]
pub struct VerifyUpload {
    pub upload_id: String,
}

impl Operation for VerifyUpload {
    const NAME: &str = "verify_upload";
    const ACCESS: Access = Access::Curate;
    type Reply = UploadState;

    fn perform(self, call: &Call) -> Result<UploadState> {
        Ok(call
            .workspace()?
            .knowledge_base()?
            .verify_upload(&self.upload_id)?)
    }
}

/// Forgets an upload that no open draft and no revision holds.
#[derive(JsonSchema)]
pub struct DeleteUpload {
    pub upload_id: String,
    pub operation_id: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "state", rename = "deleted")]
pub struct DeletedUpload {
    pub upload_id: String,
}

impl Operation for DeleteUpload {
    const NAME: &str = "delete_upload";
    const ACCESS: Access = Access::Publish;
    type Reply = DeletedUpload;

    fn perform(self, call: &Call) -> Result<DeletedUpload> {
        call.workspace()?
            .knowledge_base()?
            .delete_upload(&self.upload_id, &self.operation_id)?;
        Ok(DeletedUpload {
            upload_id: self.upload_id,
        })
    }
}
