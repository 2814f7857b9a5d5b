//! `knowledge upload`.

use std::path::PathBuf;

use exhibit_cas::Id;
use exhibit_review::knowledge::UploadState;
use exhibit_service::Result;
use exhibit_service::operations::{DeleteUpload, PageSource, UploadPage, VerifyUpload};

use crate::context::Context;
use crate::output::Reply;

/// Stage the exact bytes of a page
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  exhibit knowledge upload add fees.md --id fees-2")]
pub(crate) enum Upload {
    /// Keep a file's bytes, and print the upload's id
    #[command(after_help = "Example:\n  exhibit knowledge upload add fees.md --id fees-2")]
    Add {
        /// A Markdown file in UTF-8
        file: PathBuf,
        /// Any id, which makes the command safe to repeat
        #[arg(long, value_name = "ID")]
        id: Option<String>,
    },
    /// Say whether an upload is whole
    #[command(after_help = "Example:\n  exhibit knowledge upload verify fees-2")]
    Verify {
        /// The upload
        id: String,
    },
    /// Forget an upload that no draft and no revision holds
    #[command(after_help = "Example:\n  exhibit knowledge upload delete fees-2")]
    Delete {
        /// The upload
        id: String,
    },
}

impl Upload {
    pub(super) fn run(self, context: &Context) -> Result<Reply> {
        match self {
            Self::Add { file, id } => {
                let upload = context.call(UploadPage {
                    source: PageSource::FilePath(file),
                    upload_id: id,
                    operation_id: None,
                })?;
                Ok(Reply::saying(&upload, &upload.upload_id))
            }
            Self::Verify { id } => {
                let state = context.call(VerifyUpload { upload_id: id })?;
                let line = match &state {
                    UploadState::Verified(upload) => format!("Verified as {}", upload.content_hash),
                    UploadState::Rejected { rejection, .. } => {
                        format!("Incomplete: {}", rejection.message)
                    }
                };
                Ok(Reply::saying(&state, line))
            }
            Self::Delete { id } => {
                let deleted = context.call(DeleteUpload {
                    upload_id: id,
                    operation_id: Id::random().to_string(),
                })?;
                Ok(Reply::saying(
                    &deleted,
                    format!("Deleted {}", deleted.upload_id),
                ))
            }
        }
    }
}
