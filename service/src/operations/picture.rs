//! An image, at a size that a model's host takes.

use exhibit_capture::Kind;
use exhibit_cas::{Cancellation, Object, Objects};
use exhibit_diff::{Image, Region, Size};
use schemars::JsonSchema;
use serde::Serialize;

use super::originals::OriginalFacts;
use crate::{Access, Call, Failure, Operation, OriginalRef, Result, ReviewRef};

/// The most that the files of one reply's images may take. In base64 and with their text, that is under 1 MB.
pub const MAX_PICTURE_BYTES: usize = 720_000;

const MAX_FILE_BYTES: u64 = 1 << 30;
/// A larger image can fail a host's whole request.
const MAX_SIDE: u32 = 2000;
/// A preview may take so much, however small its original is.
const SMALL_PREVIEW_BYTES: usize = 30_000;
/// So much of a file says how large its image is.
const HEADER_BYTES: usize = 256 * 1024;
/// What a preview and its file may take.
const SHOWING_BYTES: u64 = 32 << 20;

/// Reads an image, or a region of it: as it is where that is small enough, and otherwise scaled.
/// The reply is null for what is no image, or does not decode.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub struct ReadPicture {
    pub original: OriginalRef,
    pub region: Option<Region>,
    pub max_bytes: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Picture {
    pub facts: OriginalFacts,
    #[serde(flatten)]
    pub shown: ShownImage,
}

#[derive(Serialize, JsonSchema)]
pub struct ShownImage {
    /// The size of the whole image.
    pub size: Size,
    /// The size of the preview, if what is shown is not exact.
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
        if Kind::of(&blob.content_type) != Kind::Image || blob.bytes > MAX_FILE_BYTES {
            return Ok(None);
        }
        let shown = show(
            call,
            &workspace.open(&blob)?,
            &blob.content_type,
            self.region,
            self.max_bytes,
        )?;
        Ok(shown.map(|shown| Picture {
            facts: OriginalFacts::new(blob, resolved),
            shown,
        }))
    }
}

/// Reads the before-and-after picture of the changed image `key`. The reply is null if that finding has none.
#[derive(JsonSchema)]
pub struct ReadChangePicture {
    pub review: ReviewRef,
    pub key: String,
}

impl Operation for ReadChangePicture {
    const NAME: &str = "read_change_picture";
    const ACCESS: Access = Access::Read;
    type Reply = Option<ShownImage>;

    fn perform(self, call: &Call) -> Result<Option<ShownImage>> {
        let workspace = call.workspace()?;
        let (review, _) = self.review.open(&workspace)?;
        let findings = workspace.findings(&review)?;
        let file = findings.files.iter().find(|file| file.key == self.key);
        let Some(pictures) = file.and_then(|file| file.pictures) else {
            return Ok(None);
        };
        let object = workspace.store().open(&pictures.crop)?;
        let mut shown = show(call, &object, "image/png", None, MAX_PICTURE_BYTES)?;
        // It was written for speed, and a reply is paid for by its size.
        if let Some(exact) = shown.as_mut().filter(|shown| shown.preview.is_none())
            && let Ok(image) = Image::decode(&exact.file)
        {
            exact.file = image.to_small_png();
        }
        Ok(shown)
    }
}

fn show(
    call: &Call,
    object: &Object,
    media_type: &str,
    region: Option<Region>,
    mut max_bytes: usize,
) -> Result<Option<ShownImage>> {
    let decoding_bytes = Image::bytes_to_decode(&object.read_at(0, HEADER_BYTES)?);
    let _allowance =
        call.take_memory(decoding_bytes.saturating_add(object.size() + SHOWING_BYTES))?;
    let file = object.read_at(0, usize::MAX)?;
    let Ok(mut image) = Image::decode(&file) else {
        return Ok(None);
    };
    let mut shown = ShownImage {
        size: image.size(),
        preview: None,
        file,
        media_type: media_type.to_owned(),
    };
    if let Some(region) = region {
        image = crop(&image, region)?;
        shown.file = image.to_small_png();
        shown.media_type = "image/png".to_owned();
    }
    let longer_side = image.size().width.max(image.size().height);
    if longer_side <= MAX_SIDE && shown.file.len() <= max_bytes {
        return Ok(Some(shown));
    }

    max_bytes = max_bytes.min(SMALL_PREVIEW_BYTES.max(shown.file.len() * 5 / 4));
    let mut side = longer_side.min(MAX_SIDE);
    loop {
        Cancellation::current().check()?;
        image = image.fitted(side);
        shown.preview = Some(image.size());
        (shown.file, shown.media_type) = (image.to_small_png(), "image/png".to_owned());
        if shown.file.len() > max_bytes {
            (shown.file, shown.media_type) = (image.to_jpeg(), "image/jpeg".to_owned());
        }
        if shown.file.len() <= max_bytes || side == 1 {
            return Ok(Some(shown));
        }
        side = (side * 3 / 4).max(1);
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
