//! An image, at a size that a model's host takes.

use exhibit_capture::Kind;
use exhibit_cas::Cancellation;
use exhibit_diff::{Image, Region, Size};
use schemars::JsonSchema;
use serde::Serialize;

use super::originals::OriginalFacts;
use crate::{Access, Call, Failure, Operation, OriginalRef, Result};

const MAX_FILE_BYTES: usize = 32 << 20;
/// A larger image can fail a host's whole request.
const MAX_SIDE: u32 = 2000;
const MAX_SHOWN_BYTES: usize = 3 << 20;

/// So much of a file says how large its image is.
const HEADER_BYTES: usize = 256 * 1024;

/// What a preview and its file may take.
const SHOWING_BYTES: u64 = 32 << 20;

/// Reads an image, or a region of it: as it is where that is small enough, and otherwise scaled.
/// The reply is null for what is no image, does not decode, or is too large to try.
#[derive(JsonSchema)]
pub struct ReadPicture {
    pub original: OriginalRef,
    pub region: Option<Region>,
}

#[derive(Serialize, JsonSchema)]
pub struct Picture {
    pub facts: OriginalFacts,
    /// The size of the whole image.
    pub size: Size,
    /// The size that it was scaled to, if it was.
    pub preview: Option<Size>,
    /// The image file to show.
    #[serde(skip)]
    pub file: Vec<u8>,
    #[serde(skip)]
    pub media_type: String,
}

impl Operation for ReadPicture {
    const NAME: &str = "read_picture";
    const ACCESS: Access = Access::Read;
    type Reply = Option<Picture>;

    fn perform(self, call: &Call) -> Result<Option<Picture>> {
        let workspace = call.workspace()?;
        let (blob, resolved) = self.original.find(&workspace)?;
        if Kind::of(&blob.content_type) != Kind::Image || blob.bytes > MAX_FILE_BYTES as u64 {
            return Ok(None);
        }
        let object = workspace.open(&blob)?;
        let decoding_bytes = Image::bytes_to_decode(&object.read_at(0, HEADER_BYTES)?);
        let _allowance =
            call.take_memory(decoding_bytes.saturating_add(blob.bytes + SHOWING_BYTES))?;

        let file = object.read_at(0, MAX_FILE_BYTES)?;
        let Ok(mut image) = Image::decode(&file) else {
            return Ok(None);
        };

        let mut picture = Picture {
            size: image.size(),
            preview: None,
            file,
            media_type: blob.content_type.clone(),
            facts: OriginalFacts::new(blob, resolved),
        };
        if let Some(region) = self.region {
            image = crop(&image, region)?;
            picture.show(&image);
        }

        let mut side = image.size().width.max(image.size().height);
        while side > MAX_SIDE || picture.file.len() > MAX_SHOWN_BYTES {
            Cancellation::current().check()?;
            side = (side * 3 / 4).min(MAX_SIDE);
            let preview = image.fitted(side);
            picture.preview = Some(preview.size());
            picture.show(&preview);
        }
        Ok(Some(picture))
    }
}

impl Picture {
    fn show(&mut self, image: &Image) {
        self.file = image.to_png();
        self.media_type = "image/png".to_owned();
    }
}

fn crop(image: &Image, region: Region) -> Result<Image> {
    let Size { width, height, .. } = image.size();
    image.crop(region).ok_or_else(|| {
        Failure::invalid(format!(
            "`region` is empty or outside the image, which is {width} by {height}"
        ))
    })
}
