//! Reading originals and their diffs. No byte is given before it is proved.

use std::fs::File;

use exhibit_capture::Kind;
use exhibit_cas::{Digest, ErrorCode, Object};
use exhibit_review::{Blob, Page, PageRequest, Slice, Subject, Verification};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    Access, Call, Failure, Operation, OriginalRef, ResolvedFrom, Result, ReviewRef, memory,
};

/// What an original is, without its bytes.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OriginalFacts {
    pub content_type: String,
    pub content_hash: Digest,
    pub bytes: u64,
    #[serde(flatten)]
    pub resolved: ResolvedFrom,
}

impl OriginalFacts {
    pub(super) fn new(blob: Blob, resolved: ResolvedFrom) -> Self {
        Self {
            content_type: blob.content_type,
            content_hash: blob.content_hash,
            bytes: blob.bytes,
            resolved,
        }
    }

    pub fn is_text(&self) -> bool {
        matches!(Kind::of(&self.content_type), Kind::Text | Kind::Json)
    }
}

/// Opens a whole original, after hashing all of it.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct OpenOriginal {
    pub original: OriginalRef,
    /// Refuse a longer one before reading any of it.
    pub max_bytes: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct OpenedOriginal {
    #[serde(flatten)]
    pub facts: OriginalFacts,
    #[serde(skip)]
    pub object: Object,
}

impl Operation for OpenOriginal {
    const NAME: &str = "open_original";
    const ACCESS: Access = Access::Read;
    type Reply = OpenedOriginal;

    fn perform(self, call: &Call) -> Result<OpenedOriginal> {
        let workspace = call.workspace()?;
        let (blob, resolved) = self.original.find(&workspace)?;
        if let Some(max_bytes) = self.max_bytes
            && blob.bytes > max_bytes
        {
            let message = format!(
                "the original has {} bytes, and a download at most {max_bytes}; read it in pages",
                blob.bytes
            );
            return Err(Failure::new(ErrorCode::TooLarge, message));
        }
        let object = workspace.open(&blob)?;
        Ok(OpenedOriginal {
            facts: OriginalFacts::new(blob, resolved),
            object,
        })
    }
}

/// Puts a verified private copy of an original in the cache.
#[derive(JsonSchema)]
pub struct CopyOriginal {
    pub original: OriginalRef,
}

#[derive(Serialize, JsonSchema)]
pub struct CopiedOriginal {
    pub path: String,
    #[serde(flatten)]
    pub facts: OriginalFacts,
}

impl Operation for CopyOriginal {
    const NAME: &str = "copy_original";
    const ACCESS: Access = Access::Inspect;
    const WORKING_BYTES: u64 = memory::STREAMING_BYTES;
    type Reply = CopiedOriginal;

    fn perform(self, call: &Call) -> Result<CopiedOriginal> {
        let workspace = call.workspace()?;
        let (blob, resolved) = self.original.find(&workspace)?;
        let path = workspace.copy(&blob)?.to_string_lossy().into_owned();
        Ok(CopiedOriginal {
            path,
            facts: OriginalFacts::new(blob, resolved),
        })
    }
}

/// Gives the address at which a team server sends an original, to whoever may read it.
#[derive(JsonSchema)]
pub struct LinkOriginal {
    pub original: OriginalRef,
}

impl Operation for LinkOriginal {
    const NAME: &str = "link_original";
    const ACCESS: Access = Access::Read;
    type Reply = Option<String>;

    fn perform(self, call: &Call) -> Result<Option<String>> {
        let workspace = call.workspace()?;
        let (OriginalRef::Stored { id, name }
        | OriginalRef::InReview {
            source: id, name, ..
        }) = &self.original;
        self.original.find(&workspace)?;
        let id = workspace
            .resolve(id, &[Subject::Run, Subject::Knowledge])?
            .id;
        let name = utf8_percent_encode(name, NON_ALPHANUMERIC);
        Ok(call
            .run_url(id)?
            .map(|run| format!("{run}originals/{name}")))
    }
}

/// Reads one page of an original. By default, the first.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct ReadPage {
    pub original: OriginalRef,
    pub byte_offset: Option<u64>,
    pub max_bytes: Option<u64>,
    pub text_offset: Option<u64>,
    pub line: Option<u64>,
    pub verify: Verification,
}

#[derive(Serialize, JsonSchema)]
pub struct OriginalPage {
    #[serde(flatten)]
    pub page: Page,
    #[serde(flatten)]
    pub resolved: ResolvedFrom,
}

impl Operation for ReadPage {
    const NAME: &str = "read_page";
    const ACCESS: Access = Access::Read;
    const WORKING_BYTES: u64 = memory::STREAMING_BYTES;
    type Reply = OriginalPage;

    fn perform(self, call: &Call) -> Result<OriginalPage> {
        let workspace = call.workspace()?;
        let (blob, resolved) = self.original.find(&workspace)?;
        let mut request = PageRequest::default();
        request.byte_offset = self.byte_offset;
        request.max_bytes = self.max_bytes;
        request.text_offset = self.text_offset;
        request.line = self.line;
        request.verify = self.verify;
        Ok(OriginalPage {
            page: workspace.page(&blob, &request)?,
            resolved,
        })
    }
}

/// Opens the whole unified diff of a changed text.
#[derive(JsonSchema)]
pub struct OpenDiff {
    pub review: ReviewRef,
    /// The finding's key.
    pub key: String,
}

#[derive(Serialize, JsonSchema)]
pub struct OpenedDiff {
    #[serde(skip)]
    pub file: File,
}

impl Operation for OpenDiff {
    const NAME: &str = "open_diff";
    const ACCESS: Access = Access::Read;
    type Reply = OpenedDiff;

    fn perform(self, call: &Call) -> Result<OpenedDiff> {
        let workspace = call.workspace()?;
        let (review, _) = self.review.open(&workspace)?;
        Ok(OpenedDiff {
            file: workspace.changes(&review, &self.key)?,
        })
    }
}

/// Reads one page of the unified diff of a changed text.
#[derive(JsonSchema)]
pub struct ReadDiff {
    pub review: ReviewRef,
    /// The finding's key.
    pub key: String,
    /// Where the page starts, in bytes.
    pub offset: u64,
}

#[derive(Serialize, JsonSchema)]
pub struct DiffPage {
    pub text: Slice,
    #[serde(flatten)]
    pub resolved: ResolvedFrom,
}

impl Operation for ReadDiff {
    const NAME: &str = "read_diff";
    const ACCESS: Access = Access::Read;
    const WORKING_BYTES: u64 = memory::COMPARING_BYTES;
    type Reply = DiffPage;

    fn perform(self, call: &Call) -> Result<DiffPage> {
        let workspace = call.workspace()?;
        let (review, resolved) = self.review.open(&workspace)?;
        let text = workspace.text_changes(&review, &self.key, self.offset)?;
        Ok(DiffPage { text, resolved })
    }
}
