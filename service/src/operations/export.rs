//! Bundles and their comments.

use std::path::{Path, PathBuf};

use exhibit_cas::{Digest, Id};
use exhibit_export::{ExportOptions, SigningKey};
use exhibit_review::approval::Approvals;
use exhibit_review::{Review, Workspace};
use schemars::JsonSchema;
use serde::Serialize;

use super::approve::{approvals_of, read_approvers};
use crate::paths::{check_output_directory, read_document};
use crate::{Access, Call, Operation, ResolvedFrom, Result, ReviewRef, memory};

/// What goes into a bundle.
#[derive(Default, JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct BundleOptions {
    pub originals: bool,
    /// The file with the private key to sign with.
    pub key: Option<PathBuf>,
    pub media_url: Option<String>,
    pub single_file: bool,
    pub compact: bool,
    pub max_comment_chars: Option<usize>,
}

impl BundleOptions {
    pub(super) fn to_options(&self, call: &Call) -> Result<ExportOptions> {
        let mut options = ExportOptions::default();
        options.originals = self.originals;
        options.single_file = self.single_file;
        options.compact = self.compact;
        options.media_url = self.media_url.clone();
        options.max_comment_chars = self.max_comment_chars;
        options.key = self.signing_key(call)?;
        options.validate()?;
        Ok(options)
    }

    /// The flag of the first option that is given.
    pub(super) fn first_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--originals", self.originals),
            ("--key", self.key.is_some()),
            ("--single-file", self.single_file),
            ("--compact", self.compact),
            ("--media-url", self.media_url.is_some()),
            ("--max-comment-chars", self.max_comment_chars.is_some()),
        ];
        let (flag, _) = flags.into_iter().find(|(_, is_given)| *is_given)?;
        Some(flag)
    }

    /// Only a person signs.
    fn signing_key(&self, call: &Call) -> Result<Option<SigningKey>> {
        if self.key.is_none() && call.caller.signing_key.is_none() {
            return Ok(None);
        }
        call.caller.role.require(Access::Person, "key")?;
        let pem = match &self.key {
            Some(path) => read_document(path)?,
            None => call
                .caller
                .signing_key
                .clone()
                .unwrap_or_default()
                .into_bytes(),
        };
        Ok(Some(SigningKey::from_pem(&pem)?))
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WrittenBundle {
    pub directory: String,
    /// The paths of its files, inside it.
    pub files: Vec<String>,
    /// The fingerprint of the key that signed it.
    pub key_id: Option<String>,
    #[serde(skip)]
    pub receipt: serde_json::Value,
}

impl WrittenBundle {
    pub(super) fn write(
        workspace: &Workspace,
        review: &Review,
        approvals: &Approvals,
        directory: &Path,
        options: &ExportOptions,
    ) -> Result<Self> {
        let exported =
            exhibit_export::export_approved(workspace, review, approvals, directory, options)?;
        Ok(Self {
            directory: directory.to_string_lossy().into_owned(),
            files: exported.files,
            key_id: options.key.as_ref().map(|key| key.public().id()),
            receipt: exported.receipt,
        })
    }
}

/// Writes a review's bundle.
#[derive(JsonSchema)]
pub struct Export {
    pub review: ReviewRef,
    /// A directory that does not exist yet.
    pub directory: PathBuf,
    pub bundle: BundleOptions,
    /// The file with the public keys whose decisions count.
    pub approvers: Option<PathBuf>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Exported {
    pub id: Id,
    pub selection_hash: Digest,
    #[serde(flatten)]
    pub bundle: WrittenBundle,
    #[serde(flatten)]
    pub resolved: ResolvedFrom,
}

impl Operation for Export {
    const NAME: &str = "export";
    const ACCESS: Access = Access::Author;
    const WORKING_BYTES: u64 = memory::COMPARING_BYTES;
    type Reply = Exported;

    fn perform(self, call: &Call) -> Result<Exported> {
        let mut options = self.bundle.to_options(call)?;
        let workspace = call.workspace()?;
        let (review, resolved) = self.review.open(&workspace)?;
        options.page_url = call.review_url(review.selection().id)?;
        check_output_directory(call, &self.directory)?;
        let approvals = approvals_of(
            &workspace,
            &review,
            read_approvers(self.approvers.as_deref())?,
        )?;
        let bundle =
            WrittenBundle::write(&workspace, &review, &approvals, &self.directory, &options)?;
        Ok(Exported {
            id: review.selection().id,
            selection_hash: review.hash(),
            bundle,
            resolved,
        })
    }
}

/// Gives the comment that an export would write. It writes nothing.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct PrepareComment {
    pub review: ReviewRef,
    pub max_comment_chars: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct PreparedComment {
    pub state: CommentState,
    pub markdown: String,
    /// The paths, inside the bundle, of the images that it shows.
    pub media: Vec<String>,
    #[serde(flatten)]
    pub resolved: ResolvedFrom,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CommentState {
    Ready,
    /// The review has gaps.
    Incomplete,
}

impl Operation for PrepareComment {
    const NAME: &str = "prepare_comment";
    const ACCESS: Access = Access::Read;
    type Reply = PreparedComment;

    fn perform(self, call: &Call) -> Result<PreparedComment> {
        let workspace = call.workspace()?;
        let (review, resolved) = self.review.open(&workspace)?;
        let state = if workspace.findings(&review)?.ready {
            CommentState::Ready
        } else {
            CommentState::Incomplete
        };
        let mut options = ExportOptions::default();
        options.max_comment_chars = self.max_comment_chars;
        options.page_url = call.review_url(review.selection().id)?;
        let comment = exhibit_export::comment(&workspace, &review, &options)?;
        Ok(PreparedComment {
            state,
            markdown: comment.markdown,
            media: comment.media,
            resolved,
        })
    }
}
