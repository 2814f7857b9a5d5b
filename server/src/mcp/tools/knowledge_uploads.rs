//! `manage_knowledge_uploads`.

use std::path::PathBuf;

use exhibit_service::operations::{
    DeleteUpload, GetRootOperation, PageSource, PrepareEdit, UploadPage, VerifyUpload,
};
use exhibit_service::{Access, Failure, Operation, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use strum::{EnumIter, IntoStaticStr};

use crate::mcp::reply::Reply;
use crate::mcp::session::Session;
use crate::mcp::tool::{Action, Offers, Tool, required};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::mcp) struct ManageKnowledgeUploads {
    #[schemars(with = "String")]
    action: UploadAction,
    /// The collection, if not the checkout's.
    app: Option<String>,
    /// A page's path, such as `billing/fees.md`.
    path: Option<String>,
    /// The revision that has the page, if not the root.
    revision_id: Option<String>,
    /// The exact text: at most 256 KiB.
    content: Option<String>,
    /// A prepared file, or one in the checkout.
    file_path: Option<PathBuf>,
    /// An id of your own for the bytes.
    upload_id: Option<String>,
    /// An id of your own for this attempt.
    operation_id: Option<String>,
    /// As given to `select_root`.
    root_selection_id: Option<String>,
}

#[derive(Clone, Copy, Deserialize, EnumIter, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum UploadAction {
    PrepareEdit,
    Upload,
    Verify,
    Delete,
    RootOperation,
}

impl Action for UploadAction {
    fn arguments(self) -> &'static str {
        match self {
            Self::PrepareEdit => "app path revision_id",
            Self::Upload => "app content file_path upload_id operation_id",
            Self::Verify => "app upload_id",
            Self::Delete => "app upload_id operation_id",
            Self::RootOperation => "app root_selection_id operation_id",
        }
    }

    fn describe(self) -> (Access, &'static str) {
        match self {
            Self::PrepareEdit => (PrepareEdit::ACCESS, "a private copy of `path` to edit"),
            Self::Upload => (UploadPage::ACCESS, "keeps `content` or `file_path`"),
            Self::Verify => (VerifyUpload::ACCESS, "whether `upload_id` arrived whole"),
            Self::Delete => (DeleteUpload::ACCESS, "forgets an unused `upload_id`"),
            Self::RootOperation => (
                GetRootOperation::ACCESS,
                "how an attempt to select a root ended",
            ),
        }
    }
}

impl Tool for ManageKnowledgeUploads {
    const NAME: &str = "manage_knowledge_uploads";
    const ABOUT: &str =
        "Stages the bytes of knowledge pages. Load the skill `knowledge-corpus` first.";

    fn offers() -> Offers {
        UploadAction::offers()
    }

    fn call(self, session: &Session) -> Result<Reply> {
        let session = session.in_collection(self.app.as_deref())?;
        match self.action {
            UploadAction::PrepareEdit => session.reply_to(PrepareEdit {
                path: required(self.path, "path")?,
                revision_id: self.revision_id,
            }),
            UploadAction::Upload => {
                let source = match (self.content, self.file_path) {
                    (Some(text), None) => PageSource::Content(text),
                    (None, Some(path)) => PageSource::FilePath(path),
                    _ => {
                        return Err(Failure::invalid(
                            "give exactly one of `content` and `file_path`",
                        ));
                    }
                };
                session.reply_to(UploadPage {
                    source,
                    upload_id: self.upload_id,
                    operation_id: self.operation_id,
                })
            }
            UploadAction::Verify => session.reply_to(VerifyUpload {
                upload_id: required(self.upload_id, "upload_id")?,
            }),
            UploadAction::Delete => session.reply_to(DeleteUpload {
                upload_id: required(self.upload_id, "upload_id")?,
                operation_id: required(self.operation_id, "operation_id")?,
            }),
            UploadAction::RootOperation => session.reply_to(GetRootOperation {
                root_selection_id: required(self.root_selection_id, "root_selection_id")?,
                operation_id: self.operation_id,
            }),
        }
    }
}
