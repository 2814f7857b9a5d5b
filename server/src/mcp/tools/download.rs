//! Handing an original over whole: as a file on this machine, as a link, or as image content.

use exhibit_diff::{Region, Size};
use exhibit_service::operations::{CopyOriginal, LinkOriginal, OpenOriginal, Picture};
use exhibit_service::{Operation, OriginalRef, Result};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::mcp::session::Session;

const MAX_DOWNLOAD_BYTES: usize = 32 << 20;

#[derive(Serialize)]
pub(super) struct Download {
    #[serde(flatten)]
    place: Place,
    download_sha256: String,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Place {
    /// A verified private copy in the cache.
    DevicePath(String),
    /// On a team server, an address that takes the same token.
    DownloadUrl(Option<String>),
}

impl Download {
    pub(super) fn of(session: &Session, original: OriginalRef) -> Result<Self> {
        let opened = session.call(OpenOriginal {
            original: original.clone(),
            max_bytes: Some(MAX_DOWNLOAD_BYTES as u64),
        })?;
        let bytes = opened.object.read_at(0, MAX_DOWNLOAD_BYTES)?;
        let place = if session.caller.role.permits(CopyOriginal::ACCESS) {
            Place::DevicePath(session.call(CopyOriginal { original })?.path)
        } else {
            Place::DownloadUrl(session.call(LinkOriginal { original })?)
        };
        Ok(Self {
            place,
            download_sha256: hex::encode(Sha256::digest(bytes)),
        })
    }
}

/// What a result says of the image that follows it.
#[derive(Serialize)]
pub(super) struct PictureView {
    #[serde(flatten)]
    size: Size,
    scaled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    region: Option<Region>,
    #[serde(flatten)]
    preview: Option<Preview>,
}

#[derive(Serialize)]
struct Preview {
    preview: Size,
    note: &'static str,
    #[serde(flatten)]
    whole: Option<Download>,
}

impl PictureView {
    pub(super) fn of(
        session: &Session,
        picture: &Picture,
        original: OriginalRef,
        region: Option<Region>,
    ) -> Result<Self> {
        let mut view = Self {
            size: picture.shown.size,
            scaled: picture.shown.preview.is_some(),
            region,
            preview: None,
        };
        if let Some(size) = picture.shown.preview {
            let mut whole = None;
            if picture.facts.bytes <= MAX_DOWNLOAD_BYTES as u64 {
                whole = Some(Download::of(session, original)?);
            }
            view.preview = Some(Preview {
                preview: size,
                note: "This preview is scaled down. Pass `region` to see a part at full resolution.",
                whole,
            });
        }
        Ok(view)
    }
}
