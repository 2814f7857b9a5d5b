//! Opens the two originals of a file, and says how they differ.

use std::io::{self, BufRead, Write};

use exhibit_capture::{Kind, NamePattern};
use exhibit_cas::{Digest, Objects};
use exhibit_diff::{
    Image, ImageError, LineEndings, Noise, Region, compare_images, compare_json, compare_text,
};
use exhibit_evidence::text;

use super::{BlobRef, FileChange, FileFinding, Pictures, TextChange, Uncompared};
use crate::read::utf8_reader;
use crate::{Error, Result, Review, Side};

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

pub(super) enum Verdict {
    Same,
    Differs,
}

/// The originals that must be read to say more of a file. A new image is read to see that it decodes.
pub(super) fn needed(file: &FileFinding) -> impl Iterator<Item = &BlobRef> {
    let is_needed = matches!(
        (file.change, file.kind),
        (FileChange::Changed, Kind::Image | Kind::Json | Kind::Text)
            | (FileChange::Added, Kind::Image)
    );
    file.base
        .iter()
        .chain(&file.head)
        .filter(move |_| is_needed)
}

pub(super) struct Comparer<'a> {
    objects: &'a dyn Objects,
    keep: &'a (dyn Fn(Picture) -> Result<Digest> + Sync),
    masks: Vec<(NamePattern, Region)>,
    threshold: Option<f64>,
    noise: Noise,
}

impl Review {
    /// What its rules overlook.
    pub(crate) fn noise(&self) -> Result<Noise> {
        self.selection()
            .compare
            .rules
            .iter()
            .map(|rule| rule.regex().map_err(Error::InvalidSelection))
            .collect()
    }
}

impl<'a> Comparer<'a> {
    pub(super) fn new(
        review: &Review,
        objects: &'a dyn Objects,
        keep: &'a (dyn Fn(Picture) -> Result<Digest> + Sync),
    ) -> Result<Self> {
        let settings = &review.selection().compare;
        let masks = settings.masks.iter().map(|mask| {
            Ok((
                mask.glob.parse()?,
                Region {
                    x: mask.x,
                    y: mask.y,
                    width: mask.width,
                    height: mask.height,
                },
            ))
        });
        Ok(Self {
            objects,
            keep,
            masks: masks.collect::<Result<_>>()?,
            threshold: settings.threshold,
            noise: review.noise()?,
        })
    }

    pub(super) fn compare(&self, file: &mut FileFinding) -> Result<Verdict> {
        match (file.kind, &needed(file).cloned().collect::<Vec<_>>()[..]) {
            (Kind::Image, [added]) => file.uncompared = self.decode(added, Side::Head)?.err(),
            (Kind::Image, [base, head]) => return self.images(file, base, head),
            (_, [base, head]) => return self.texts(file, base, head),
            _ => {}
        }
        Ok(Verdict::Differs)
    }

    fn decode(&self, blob: &BlobRef, side: Side) -> Result<Result<Image, Uncompared>> {
        let object = self.objects.open(&blob.content_hash)?;
        let decoded = if object.size() > MAX_IMAGE_BYTES {
            Err(ImageError::TooLarge)
        } else {
            Image::decode(&object.read_at(0, usize::MAX)?)
        };
        Ok(decoded.map_err(|error| {
            let code = if error == ImageError::TooLarge {
                "limit_exceeded"
            } else {
                "undecodable_image"
            };
            Uncompared {
                code: code.into(),
                reason: error.to_string(),
                side,
            }
        }))
    }

    fn images(&self, file: &mut FileFinding, base: &BlobRef, head: &BlobRef) -> Result<Verdict> {
        let (head, base) = match (
            self.decode(head, Side::Head)?,
            self.decode(base, Side::Base)?,
        ) {
            (Ok(head), Ok(base)) => (head, base),
            (Err(why), _) | (_, Err(why)) => {
                file.uncompared = Some(why);
                return Ok(Verdict::Differs);
            }
        };
        // A mask for other images is empty here, so that each keeps its position.
        let masks: Vec<Region> = self
            .masks
            .iter()
            .map(|(pattern, region)| {
                if pattern.matches(&file.name) {
                    *region
                } else {
                    Region::default()
                }
            })
            .collect();
        let comparison = compare_images(&base, &head, &masks, self.threshold);
        if comparison.hidden_pixels.iter().any(|hidden| *hidden > 0) {
            file.masked_pixels.clone_from(&comparison.hidden_pixels);
        }
        if comparison.diff.differing_pixels == 0 {
            return Ok(Verdict::Same);
        }
        let keep = |is_crop, png: Vec<u8>| {
            (self.keep)(Picture {
                key: &file.key,
                is_crop,
                png: &png,
            })
        };
        file.pictures = Some(Pictures {
            crop: keep(true, comparison.crop_picture())?,
            diff: keep(false, comparison.diff_picture())?,
        });
        file.image = Some(comparison.diff);
        Ok(Verdict::Differs)
    }

    fn texts(&self, file: &mut FileFinding, base: &BlobRef, head: &BlobRef) -> Result<Verdict> {
        let objects = [
            self.objects.open(&base.content_hash)?,
            self.objects.open(&head.content_hash)?,
        ];
        let is_small = objects
            .iter()
            .all(|object| object.size() <= IN_MEMORY_BYTES);
        let whole = objects
            .iter()
            .filter(|_| is_small)
            .map(|object| object.read_at(0, usize::MAX))
            .collect::<Result<Vec<_>, _>>()?;
        // Bytes that did not decode would all look alike, so then the bytes themselves are compared.
        let is_sound = |text: &str, bytes: &[u8]| {
            !text.contains('\u{fffd}') || std::str::from_utf8(bytes).is_ok()
        };
        let decoded: Option<Vec<_>> = whole
            .iter()
            .map(|bytes| Some(text::decode(bytes)).filter(|text| is_sound(text, bytes)))
            .collect();
        let decoded = decoded.filter(|_| is_small);
        if let Some(changes) = decoded
            .as_ref()
            .filter(|_| file.kind == Kind::Json)
            .and_then(|texts| compare_json(&texts[0], &texts[1], &self.noise))
        {
            let verdict = if changes.listed.is_empty() {
                Verdict::Same
            } else {
                Verdict::Differs
            };
            (file.json, file.json_omitted) = (Some(changes.listed), changes.omitted);
            return Ok(verdict);
        }
        let open = |side: usize| -> Result<Box<dyn BufRead + '_>> {
            decoded.as_ref().map_or_else(
                || utf8_reader(&objects[side]),
                |texts| Ok(Box::new(texts[side].as_bytes())),
            )
        };
        let diff = compare_text(open(0)?, open(1)?, &self.noise, LineEndings::Ignored)?;
        if diff.edits.is_empty() && diff.quieted > 0 {
            return Ok(Verdict::Same);
        }
        let mut preview = Preview(Vec::new());
        match diff.write_unified(open(0)?, open(1)?, &mut preview) {
            Err(error) if preview.0.len() <= PREVIEW_BYTES => return Err(error.into()),
            _ => {}
        }
        let ((added, removed), is_unedited) = (diff.totals(), diff.edits.is_empty());
        let preview = text::clip(&String::from_utf8_lossy(&preview.0), PREVIEW_BYTES).into_owned();
        let line_endings_only = is_unedited && diff.ending_changes > 0;
        (file.kind, file.text) = (
            Kind::Text,
            Some(TextChange {
                added,
                encoding_only: is_unedited && !line_endings_only,
                line_endings_only,
                preview,
                removed,
            }),
        );
        Ok(Verdict::Differs)
    }
}

/// Takes one byte more than a preview holds, and then stops its writer.
struct Preview(Vec<u8>);

impl Write for Preview {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .write(&bytes[..bytes.len().min(PREVIEW_BYTES + 1 - self.0.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
