//! Opens the two originals of a file, and says how they differ.

mod data;
mod images;
mod remains;
mod texts;
mod values;

use exhibit_capture::{Kind, Rule};
use exhibit_cas::{Cancellation, Digest, Objects};
use exhibit_diff::{Effort, Noise};
use rayon::prelude::*;

use super::model::{BlobRef, FileChange, FileFinding};
use crate::Result;
use crate::method::Method;
use crate::review::Review;
use crate::sides::{Side, Sides};
use images::ImageMask;

/// How many pairs of originals are fetched from a remote at once, and how much.
const BATCH_PAIRS: usize = 2048;
const BATCH_BYTES: u64 = 64 << 20;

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
#[derive(PartialEq)]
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

/// Compares originals by the settings of one review.
pub(super) struct ContentComparer<'a> {
    objects: &'a dyn Objects,
    keep: &'a (dyn Fn(Picture) -> Result<Digest> + Sync),
    masks: Vec<ImageMask>,
    threshold: Option<f64>,
    noise: Noise,
    rules: &'a [Rule],
    /// The JSON values that rules overlook.
    pointers: Vec<String>,
    method: Method,
    effort: Effort,
    cancellation: Cancellation,
}

impl<'a> ContentComparer<'a> {
    pub(super) fn new(
        method: Method,
        review: &'a Review,
        objects: &'a dyn Objects,
        keep: &'a (dyn Fn(Picture) -> Result<Digest> + Sync),
    ) -> Result<Self> {
        let settings = &review.selection().compare;
        let mut pointers = Vec::new();
        for rule in &settings.rules {
            if let Rule::Pointer { pointer } = rule {
                pointers.push(pointer.clone());
            }
        }
        Ok(Self {
            pointers,
            objects,
            keep,
            masks: settings
                .masks
                .iter()
                .map(ImageMask::new)
                .collect::<Result<_>>()?,
            threshold: settings.threshold,
            noise: review.noise()?,
            rules: &settings.rules,
            method,
            effort: match method {
                Method::One => Effort::Unbounded,
                Method::Two => Effort::Bounded,
            },
            cancellation: Cancellation::current(),
        })
    }

    /// A file that only one side has is read too where a mask or a rule may take something out of it.
    fn reads(&self, file: &FileFinding) -> bool {
        let may_overlook = match file.kind {
            Kind::Image => !self.masks.is_empty(),
            Kind::Json | Kind::Text => !self.rules.is_empty(),
            _ => false,
        };
        has_contents_to_read(file)
            || (self.method > Method::One && file.change != FileChange::Moved && may_overlook)
    }

    fn blobs_to_read<'f>(&self, file: &'f FileFinding) -> Vec<&'f BlobRef> {
        if !self.reads(file) {
            return Vec::new();
        }
        let own = file.base.iter().chain(&file.head);
        own.chain(&file.other_versions.base)
            .chain(&file.other_versions.head)
            .collect()
    }

    /// How many of `files` make the next batch. The one that reaches the limit of bytes is its last.
    fn batch_len(&self, files: &[FileFinding]) -> usize {
        let mut len = 0;
        let mut size_bytes: u64 = 0;
        while len < files.len().min(BATCH_PAIRS) && size_bytes < BATCH_BYTES {
            for blob in self.blobs_to_read(&files[len]) {
                size_bytes = size_bytes.saturating_add(blob.bytes);
            }
            len += 1;
        }
        len
    }
    /// Fills in how each of `files` differs, and says for each whether it does.
    pub(super) fn compare_all(&self, files: &mut [FileFinding]) -> Result<Vec<ContentVerdict>> {
        let mut verdicts = Vec::new();
        let mut remaining = files;
        while !remaining.is_empty() {
            let (batch, later) = remaining.split_at_mut(self.batch_len(remaining));
            verdicts.extend(self.compare_batch(batch)?);
            remaining = later;
        }
        Ok(verdicts)
    }

    fn compare_batch(&self, files: &mut [FileFinding]) -> Result<Vec<ContentVerdict>> {
        let hashes: Vec<Digest> = files
            .iter()
            .flat_map(|file| self.blobs_to_read(file))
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

    /// What any of the head's runs changed is a change, so its versions are tried until one shows that.
    fn compare(&self, file: &mut FileFinding) -> Result<ContentVerdict> {
        if file.other_versions.head.is_empty() {
            return self.compare_version(file);
        }
        let untouched = file.clone();
        let verdict = self.compare_version(file)?;
        if verdict == ContentVerdict::Differs && !file.noise {
            return Ok(verdict);
        }
        for version in &untouched.other_versions.head {
            let mut other = untouched.clone();
            other.head = Some(version.clone());
            if self.compare_version(&mut other)? == ContentVerdict::Differs && !other.noise {
                *file = other;
                return Ok(ContentVerdict::Differs);
            }
        }
        Ok(verdict)
    }

    fn compare_version(&self, file: &mut FileFinding) -> Result<ContentVerdict> {
        self.cancellation.check()?;
        if !self.reads(file) {
            return Ok(ContentVerdict::Differs);
        }
        let base = file.base.as_ref().map(|blob| blob.content_hash);
        let head = file.head.as_ref().map(|blob| blob.content_hash);
        let mut verdict = ContentVerdict::Differs;
        match (base, head, file.kind) {
            (Some(base), Some(head), Kind::Image) => {
                verdict = self.compare_as_images(file, Sides { base, head })?;
            }
            (Some(base), Some(head), _) => {
                verdict = self.compare_as_texts(file, Sides { base, head })?;
            }
            (Some(removed), None, Kind::Image) => {
                self.read_lone_image(file, &removed, Side::Base)?;
            }
            (None, Some(added), Kind::Image) => self.read_lone_image(file, &added, Side::Head)?,
            _ => {}
        }
        let is_a_change = verdict == ContentVerdict::Differs && !file.noise;
        if self.method > Method::One && is_a_change && file.kind != Kind::Image {
            file.content = Some(self.remains_of_texts(file)?);
        }
        Ok(verdict)
    }
}
