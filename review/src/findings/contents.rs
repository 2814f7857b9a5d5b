//! Opens the two originals of a file, and says how they differ.

use std::borrow::Cow;
use std::io::{self, BufRead, Write};

use exhibit_capture::{Kind, NamePattern};
use exhibit_cas::{Cancellation, Digest, Object, Objects};
use exhibit_diff::{
    Effort, Image, ImageError, LineEndings, Noise, Region, compare_images, compare_json_with,
    compare_text_with,
};
use exhibit_evidence::{GapCode, text};
use rayon::prelude::*;

use super::model::{BlobRef, FileChange, FileFinding, Pictures, TextChange, Uncompared};
use super::snapshots;
use crate::Result;
use crate::encoding::utf8_reader;
use crate::method::Method;
use crate::review::Review;
use crate::sides::{Side, Sides};

/// How many pairs of originals are fetched from a remote at once, and how much.
const BATCH_PAIRS: usize = 2048;
const BATCH_BYTES: u64 = 64 << 20;

/// A larger JSON document is compared as text, and a larger text is streamed.
const IN_MEMORY_BYTES: u64 = 16 << 20;
const MAX_IMAGE_BYTES: u64 = 1 << 30;
const PREVIEW_BYTES: usize = 8192;

/// A picture of how an image changed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Picture<'a> {
    /// The key of the image's finding.
    pub key: &'a str,
    /// Whether it is the crop, and not the diff.
    pub is_crop: bool,
    /// The PNG file.
    pub png: &'a [u8],
}

/// Whether the contents of a file differ, as well as its bytes.
pub(super) enum ContentVerdict {
    Same,
    Differs,
}

/// Whether its originals must be read to say more of a file. A new image is read to see that it decodes.
pub(super) fn has_contents_to_read(file: &FileFinding) -> bool {
    match file.change {
        FileChange::Changed => matches!(file.kind, Kind::Image | Kind::Json | Kind::Text),
        FileChange::Added => file.kind == Kind::Image,
        FileChange::Removed | FileChange::Moved => false,
    }
}

fn blobs_to_read(file: &FileFinding) -> impl Iterator<Item = &BlobRef> {
    let blobs = if has_contents_to_read(file) {
        [file.base.as_ref(), file.head.as_ref()]
    } else {
        [None, None]
    };
    blobs.into_iter().flatten()
}

/// How many of `files` make the next batch. The one that reaches the limit of bytes is its last.
fn batch_len(files: &[FileFinding]) -> usize {
    let mut len = 0;
    let mut size_bytes: u64 = 0;
    while len < files.len().min(BATCH_PAIRS) && size_bytes < BATCH_BYTES {
        for blob in blobs_to_read(&files[len]) {
            size_bytes = size_bytes.saturating_add(blob.bytes);
        }
        len += 1;
    }
    len
}

/// A rectangle to overlook in the images whose names match.
struct ImageMask {
    pattern: NamePattern,
    region: Region,
}

/// Compares originals by the settings of one review.
pub(super) struct ContentComparer<'a> {
    objects: &'a dyn Objects,
    keep: &'a (dyn Fn(Picture) -> Result<Digest> + Sync),
    masks: Vec<ImageMask>,
    threshold: Option<f64>,
    noise: Noise,
    method: Method,
    effort: Effort,
    cancellation: Cancellation,
}

impl<'a> ContentComparer<'a> {
    pub(super) fn new(
        method: Method,
        review: &Review,
        objects: &'a dyn Objects,
        keep: &'a (dyn Fn(Picture) -> Result<Digest> + Sync),
    ) -> Result<Self> {
        let settings = &review.selection().compare;
        let mut masks = Vec::new();
        for mask in &settings.masks {
            masks.push(ImageMask {
                pattern: mask.glob.parse()?,
                region: Region {
                    x: mask.x,
                    y: mask.y,
                    width: mask.width,
                    height: mask.height,
                },
            });
        }
        Ok(Self {
            objects,
            keep,
            masks,
            threshold: settings.threshold,
            noise: review.noise()?,
            method,
            effort: match method {
                Method::One => Effort::Unbounded,
                Method::Two => Effort::Bounded,
            },
            cancellation: Cancellation::current(),
        })
    }

    /// Fills in how each of `files` differs, and says for each whether it does.
    pub(super) fn compare_all(&self, files: &mut [FileFinding]) -> Result<Vec<ContentVerdict>> {
        let mut verdicts = Vec::new();
        let mut remaining = files;
        while !remaining.is_empty() {
            let (batch, later) = remaining.split_at_mut(batch_len(remaining));
            verdicts.extend(self.compare_batch(batch)?);
            remaining = later;
        }
        Ok(verdicts)
    }

    fn compare_batch(&self, files: &mut [FileFinding]) -> Result<Vec<ContentVerdict>> {
        let hashes: Vec<Digest> = files
            .iter()
            .flat_map(blobs_to_read)
            .map(|blob| blob.content_hash)
            .collect();
        if !self.objects.prefetch_all(&hashes)? {
            return files.iter_mut().map(|file| self.compare(file)).collect();
        }
        // Files differ widely in cost, so each is a task of its own.
        files
            .par_iter_mut()
            .with_max_len(1)
            .map(|file| self.compare(file))
            .collect()
    }

    fn compare(&self, file: &mut FileFinding) -> Result<ContentVerdict> {
        self.cancellation.check()?;
        if !has_contents_to_read(file) {
            return Ok(ContentVerdict::Differs);
        }
        let base = file.base.as_ref().map(|blob| blob.content_hash);
        let head = file.head.as_ref().map(|blob| blob.content_hash);
        match (base, head) {
            (Some(base), Some(head)) if file.kind == Kind::Image => {
                self.compare_as_images(file, Sides { base, head })
            }
            (Some(base), Some(head)) => self.compare_as_texts(file, Sides { base, head }),
            (None, Some(added_image)) => {
                file.uncompared = self.decode(&added_image, Side::Head)?.err();
                Ok(ContentVerdict::Differs)
            }
            (_, None) => Ok(ContentVerdict::Differs),
        }
    }

    /// An image, or why it has no pixels to compare. Only a failure to read it is an error.
    fn decode(&self, hash: &Digest, side: Side) -> Result<Result<Image, Uncompared>> {
        let object = self.objects.open(hash)?;
        let decoded = if object.size() > MAX_IMAGE_BYTES {
            Err(ImageError::TooLarge)
        } else {
            Image::decode(&object.read_at(0, usize::MAX)?)
        };
        Ok(decoded.map_err(|error| uncompared(&error, side)))
    }

    fn compare_as_images(
        &self,
        file: &mut FileFinding,
        hashes: Sides<Digest>,
    ) -> Result<ContentVerdict> {
        let head = self.decode(&hashes.head, Side::Head)?;
        let base = self.decode(&hashes.base, Side::Base)?;
        let (head, base) = match (head, base) {
            (Ok(head), Ok(base)) => (head, base),
            (Err(uncompared), _) | (_, Err(uncompared)) => {
                file.uncompared = Some(uncompared);
                return Ok(ContentVerdict::Differs);
            }
        };

        let regions = self.masked_regions(&file.name);
        let comparison = compare_images(&base, &head, &regions, self.threshold);
        if comparison.hidden_pixels.iter().any(|hidden| *hidden > 0) {
            file.masked_pixels.clone_from(&comparison.hidden_pixels);
        }
        if comparison.diff.differing_pixels == 0 {
            return Ok(ContentVerdict::Same);
        }

        let crop = (self.keep)(Picture {
            key: &file.key,
            is_crop: true,
            png: &comparison.crop_picture(),
        })?;
        let diff = (self.keep)(Picture {
            key: &file.key,
            is_crop: false,
            png: &comparison.diff_picture(),
        })?;
        file.pictures = Some(Pictures { crop, diff });
        file.image = Some(comparison.diff);
        Ok(ContentVerdict::Differs)
    }

    /// What each mask hides of the image `name`.
    fn masked_regions(&self, name: &str) -> Vec<Region> {
        let mut regions = Vec::with_capacity(self.masks.len());
        for mask in &self.masks {
            if mask.pattern.matches(name) {
                regions.push(mask.region);
            } else {
                // A mask for other images is empty here, so that each keeps its position.
                regions.push(Region::default());
            }
        }
        regions
    }

    /// Compares two documents by their values if both are JSON, and otherwise by their lines.
    fn compare_as_texts(
        &self,
        file: &mut FileFinding,
        hashes: Sides<Digest>,
    ) -> Result<ContentVerdict> {
        let objects = Sides {
            base: self.objects.open(&hashes.base)?,
            head: self.objects.open(&hashes.head)?,
        };
        let bytes = read_if_small(&objects)?;
        let Some(texts) = bytes.as_ref().and_then(decode_both) else {
            return self.compare_lines(file, &TextSource::Streamed(&objects));
        };

        if file.kind == Kind::Json
            && let Some(changes) =
                compare_json_with(&texts.base, &texts.head, &self.noise, self.effort)
        {
            let verdict = if changes.listed.is_empty() {
                ContentVerdict::Same
            } else {
                ContentVerdict::Differs
            };
            file.json = Some(changes.listed);
            file.json_omitted = changes.omitted;
            return Ok(verdict);
        }
        if self.method > Method::One {
            file.snapshots = snapshots::changes_within(&file.name, texts.map(|text| text.as_ref()));
        }
        self.compare_lines(file, &TextSource::Decoded(texts))
    }

    fn compare_lines(&self, file: &mut FileFinding, texts: &TextSource) -> Result<ContentVerdict> {
        let diff = compare_text_with(
            self.cancellation.reader(texts.open(Side::Base)?),
            self.cancellation.reader(texts.open(Side::Head)?),
            &self.noise,
            LineEndings::Ignored,
            self.effort,
        )?;
        let is_unedited = diff.edits.is_empty();
        if is_unedited && diff.quieted > 0 {
            return Ok(ContentVerdict::Same);
        }

        let mut preview = Preview::default();
        let base = texts.open(Side::Base)?;
        let head = texts.open(Side::Head)?;
        // A full preview stops its writer with an error, which is no failure.
        if let Err(error) = diff.write_unified(base, head, &mut preview)
            && !preview.is_full()
        {
            return Err(error.into());
        }

        let (added, removed) = diff.totals();
        let line_endings_only = is_unedited && diff.ending_changes > 0;
        file.kind = Kind::Text;
        file.text = Some(TextChange {
            added,
            encoding_only: is_unedited && !line_endings_only,
            line_endings_only,
            preview: preview.to_text(),
            removed,
        });
        Ok(ContentVerdict::Differs)
    }
}

fn uncompared(error: &ImageError, side: Side) -> Uncompared {
    let code = if *error == ImageError::TooLarge {
        GapCode::LimitExceeded
    } else {
        GapCode::UndecodableImage
    };
    Uncompared {
        code: code.to_string(),
        reason: error.to_string(),
        side,
    }
}

/// Where the lines of two texts are read from.
enum TextSource<'a> {
    Decoded(Sides<Cow<'a, str>>),
    Streamed(&'a Sides<Object>),
}

impl TextSource<'_> {
    fn open(&self, side: Side) -> Result<Box<dyn BufRead + '_>> {
        match self {
            Self::Decoded(texts) => Ok(Box::new(texts.get(side).as_bytes())),
            Self::Streamed(objects) => utf8_reader(objects.get(side)),
        }
    }
}

fn read_if_small(objects: &Sides<Object>) -> Result<Option<Sides<Vec<u8>>>> {
    if objects.base.size() > IN_MEMORY_BYTES || objects.head.size() > IN_MEMORY_BYTES {
        return Ok(None);
    }
    Ok(Some(Sides {
        base: objects.base.read_at(0, usize::MAX)?,
        head: objects.head.read_at(0, usize::MAX)?,
    }))
}

fn decode_both(bytes: &Sides<Vec<u8>>) -> Option<Sides<Cow<'_, str>>> {
    Some(Sides {
        base: decode_losslessly(&bytes.base)?,
        head: decode_losslessly(&bytes.head)?,
    })
}

/// Bytes that did not decode would all look alike, so then the bytes themselves are compared.
fn decode_losslessly(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let decoded = text::decode(bytes);
    if decoded.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(bytes).is_err() {
        return None;
    }
    Some(decoded)
}

/// Takes one byte more than a preview holds, and then stops its writer.
#[derive(Default)]
struct Preview {
    bytes: Vec<u8>,
}

impl Preview {
    fn is_full(&self) -> bool {
        self.bytes.len() > PREVIEW_BYTES
    }

    fn to_text(&self) -> String {
        text::clip(&String::from_utf8_lossy(&self.bytes), PREVIEW_BYTES).into_owned()
    }
}

impl Write for Preview {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = PREVIEW_BYTES + 1 - self.bytes.len();
        self.bytes.write(&bytes[..bytes.len().min(room)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
