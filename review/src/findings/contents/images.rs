//! Compares two images.

use exhibit_capture::{Mask, NamePattern};
use exhibit_cas::{Digest, canonical};
use exhibit_diff::{
    Image, ImageError, Region, RowPool, Sight, Silencer, UnsteadyRegions, compare_images_with,
};
use exhibit_evidence::GapCode;

use super::{ContentComparer, ContentVerdict, Picture};
use crate::Result;
use crate::findings::model::{FileFinding, Pictures, Uncompared};
use crate::method::Method;
use crate::sides::{Side, Sides};

const MAX_IMAGE_BYTES: u64 = 1 << 30;

/// A rectangle to overlook in the images whose names match.
pub(super) struct ImageMask {
    pattern: NamePattern,
    region: Region,
}

impl ImageMask {
    pub(super) fn new(mask: &Mask) -> Result<Self> {
        Ok(Self {
            pattern: mask.glob.parse()?,
            region: Region {
                x: mask.x,
                y: mask.y,
                width: mask.width,
                height: mask.height,
            },
        })
    }
}

impl ContentComparer<'_> {
    /// An image, or why it has no pixels to compare. Only a failure to read it is an error.
    pub(super) fn decode(
        &self,
        hash: &Digest,
        side: Side,
        pool: &mut RowPool,
    ) -> Result<Result<Image, Uncompared>> {
        let object = self.objects.open(hash)?;
        let decoded = if object.size() > MAX_IMAGE_BYTES {
            Err(ImageError::TooLarge)
        } else {
            Image::decode_into(&object.read_at(0, usize::MAX)?, pool)
        };
        Ok(decoded.map_err(|error| uncompared(&error, side)))
    }

    /// Reads an image that only one side has. The head's must decode.
    pub(super) fn read_lone_image(
        &self,
        file: &mut FileFinding,
        hash: &Digest,
        side: Side,
    ) -> Result<()> {
        match self.decode(hash, side, &mut RowPool::default())? {
            Ok(image) if self.method > Method::One => {
                let content = image.content(&self.masked_regions(&file.name));
                file.content = Some(canonical::digest(&(side, content)));
            }
            Err(uncompared) if side == Side::Head => file.uncompared = Some(uncompared),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn compare_as_images(
        &self,
        file: &mut FileFinding,
        hashes: Sides<Digest>,
    ) -> Result<ContentVerdict> {
        let mut pool = RowPool::default();
        let head = self.decode(&hashes.head, Side::Head, &mut pool)?;
        let base = self.decode(&hashes.base, Side::Base, &mut pool)?;
        let (head, base) = match (head, base) {
            (Ok(head), Ok(base)) => (head, base),
            (Err(uncompared), _) | (_, Err(uncompared)) => {
                file.uncompared = Some(uncompared);
                return Ok(ContentVerdict::Differs);
            }
        };

        let masks = self.masked_regions(&file.name);
        let sight = match self.method {
            Method::One => Sight::First,
            Method::Two => Sight::Second,
        };
        let mut comparison = compare_images_with(&base, &head, &masks, self.threshold, sight);
        if comparison.hidden_pixels.iter().any(|hidden| *hidden > 0) {
            file.masked_pixels.clone_from(&comparison.hidden_pixels);
        }
        if comparison.diff.is_empty() {
            return Ok(ContentVerdict::Same);
        }

        let unsteady = self
            .unsteady_regions(file, &base, &masks)?
            .excusable_in(&head);
        let masks_and_noise = [&masks[..], &unsteady].concat();
        if !unsteady.is_empty() {
            let steadied =
                compare_images_with(&base, &head, &masks_and_noise, self.threshold, sight);
            for (region, hidden) in unsteady.iter().zip(&steadied.hidden_pixels[masks.len()..]) {
                if *hidden > 0 {
                    file.silencers.push(mask_for(&file.name, *region));
                }
            }
            file.noise = steadied.diff.is_empty();
            if !file.noise {
                comparison = steadied;
            }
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
        if self.method > Method::One && !file.noise {
            file.content = Some(canonical::digest(&comparison.contents()));
            file.marks = comparison.marks();
        }
        file.image = Some(comparison.diff);
        Ok(ContentVerdict::Differs)
    }

    fn unsteady_regions<'i>(
        &self,
        file: &FileFinding,
        base: &'i Image,
        masks: &[Region],
    ) -> Result<UnsteadyRegions<'i>> {
        let mut unsteady = UnsteadyRegions::new(base);
        for version in &file.other_versions.base {
            if let Ok(variant) =
                self.decode(&version.content_hash, Side::Base, &mut RowPool::default())?
            {
                unsteady.learn(&variant, masks, self.threshold);
            }
        }
        Ok(unsteady)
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
}

fn mask_for(
    name: &str,
    Region {
        x,
        y,
        width,
        height,
    }: Region,
) -> Silencer {
    let glob = name.replace(['*', '[', ']', '{', '}', '\\', '`'], "?");
    Silencer::Mask(format!("{glob}:{x},{y},{width},{height}"))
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
