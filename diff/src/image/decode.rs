//! From a PNG, JPEG or WebP file to its pixels.

use std::io::Cursor;

use image::codecs::jpeg::JpegDecoder;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{ColorType, DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use memchr::memmem;

use super::colour_space::ColourSpace;
use super::pixels::{ALPHA, Image, OPAQUE, Pixel};
use super::row_pool::RowPool;

const MAX_PIXELS: u64 = 256_000_000;

/// No screenshot comes near this. It bounds the work that is done for each row.
const MAX_SIDE: u32 = 1_000_000;

const JPEG_START_OF_SCAN: &[u8] = b"\xff\xda";
const JPEG_END_OF_IMAGE: &[u8] = b"\xff\xd9";

/// What every fully transparent pixel becomes, since its colour cannot be seen.
const CLEAR: Pixel = [0; 4];

/// Why an image has no pixels to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message is its documentation")]
pub enum ImageError {
    #[error("does not decode as PNG, JPEG or WebP")]
    Undecodable,
    #[error("exceeds the limit `image_pixels` of {MAX_PIXELS}, or {MAX_SIDE} a side")]
    TooLarge,
    #[error("is animated")]
    Animated,
}

impl Image {
    /// The most memory that decoding takes, by the `start` of a file. It is `u64::MAX` if that does not say.
    #[doc(hidden)]
    pub fn bytes_to_decode(start: &[u8]) -> u64 {
        let Ok(format) = image::guess_format(start) else {
            return 0;
        };
        let mut reader = ImageReader::with_format(Cursor::new(start), format);
        reader.no_limits();
        let Ok(decoder) = reader.into_decoder() else {
            return u64::MAX;
        };
        let (width, height) = decoder.dimensions();
        let colour = decoder.color_type();
        // Each byte of a sample becomes a plane of pixels, beside what the decoder gave.
        let planes = u64::from(colour.bytes_per_pixel() / colour.channel_count());
        let pixel_bytes = u64::from(colour.bytes_per_pixel()).max(4) + 4 * planes;
        (u64::from(width) * u64::from(height)).saturating_mul(pixel_bytes)
    }

    /// Decodes a PNG, JPEG or WebP file.
    pub fn decode(file: &[u8]) -> Result<Self, ImageError> {
        Self::decode_into(file, &mut RowPool::default())
    }

    /// As [`Image::decode`]. A row that `pool` has already takes no more memory.
    #[doc(hidden)]
    pub fn decode_into(file: &[u8], pool: &mut RowPool) -> Result<Self, ImageError> {
        let input = Cursor::new(file);
        match image::guess_format(file).map_err(undecodable)? {
            ImageFormat::Png => read_png(file, pool),
            ImageFormat::WebP => {
                let decoder = WebPDecoder::new(input).map_err(undecodable)?;
                if decoder.has_animation() {
                    return Err(ImageError::Animated);
                }
                read(decoder, pool)
            }
            ImageFormat::Jpeg if is_whole_jpeg(file) => {
                read(JpegDecoder::new(input).map_err(undecodable)?, pool)
            }
            _ => Err(ImageError::Undecodable),
        }
    }
}

fn undecodable(_: impl std::error::Error) -> ImageError {
    ImageError::Undecodable
}

/// The decoder would paint the rest of a cut file grey, so the last scan must have its end marker.
fn is_whole_jpeg(file: &[u8]) -> bool {
    let Some(end) = memmem::rfind(file, JPEG_END_OF_IMAGE) else {
        return false;
    };
    memmem::rfind(file, JPEG_START_OF_SCAN).is_none_or(|last_scan| last_scan < end)
}

fn check_size(decoder: &impl ImageDecoder) -> Result<(), ImageError> {
    let (width, height) = decoder.dimensions();
    let pixel_count = u64::from(width) * u64::from(height);
    if pixel_count == 0 {
        return Err(ImageError::Undecodable);
    }
    if pixel_count > MAX_PIXELS || width.max(height) > MAX_SIDE {
        return Err(ImageError::TooLarge);
    }
    Ok(())
}

/// A picture that its metadata turns is seen turned.
fn orientation_of(decoder: &mut impl ImageDecoder) -> Orientation {
    decoder.orientation().unwrap_or(Orientation::NoTransforms)
}

fn is_16_bit(colour: ColorType) -> bool {
    colour.bytes_per_pixel() > colour.channel_count()
}

fn read_png(file: &[u8], pool: &mut RowPool) -> Result<Image, ImageError> {
    let mut decoder = PngDecoder::new(Cursor::new(file)).map_err(undecodable)?;
    if decoder.is_apng().map_err(undecodable)? {
        return Err(ImageError::Animated);
    }
    check_size(&decoder)?;

    let limits = png::Limits { bytes: usize::MAX };
    let mut by_row = png::Decoder::new_with_limits(Cursor::new(file), limits);
    by_row.set_transformations(png::Transformations::EXPAND);
    let by_row = by_row.read_info().map_err(undecodable)?;

    let colour = decoder.color_type();
    let is_turned = orientation_of(&mut decoder) != Orientation::NoTransforms;
    let mut image = if is_turned || is_16_bit(colour) || by_row.info().interlaced {
        read(decoder, pool)?
    } else {
        read_by_row(by_row, colour, pool)?
    };
    image.space = ColourSpace::of_png(file);
    Ok(image)
}

/// Nearly every screenshot is read this way, which never holds all of its samples.
fn read_by_row(
    mut reader: png::Reader<Cursor<&[u8]>>,
    colour: ColorType,
    pool: &mut RowPool,
) -> Result<Image, ImageError> {
    let (width, height) = reader.info().size();
    let mut rows = Vec::new();
    while let Some(samples) = reader.next_row().map_err(undecodable)? {
        rows.push(pool.share(&row_of_8_bit(samples.data(), colour)));
    }
    if rows.len() != height as usize {
        return Err(ImageError::Undecodable);
    }
    Ok(Image::new(width, rows))
}

fn read(mut decoder: impl ImageDecoder, pool: &mut RowPool) -> Result<Image, ImageError> {
    check_size(&decoder)?;
    let colour = decoder.color_type();
    let orientation = orientation_of(&mut decoder);
    let profile = decoder.icc_profile().unwrap_or_default();
    let mut decoded = DynamicImage::from_decoder(decoder).map_err(undecodable)?;
    decoded.apply_orientation(orientation);

    let row_bytes = decoded.width() as usize * usize::from(colour.bytes_per_pixel());
    let mut rows = Vec::new();
    let mut low_rows = Vec::new();
    for samples in decoded.as_bytes().chunks(row_bytes) {
        if is_16_bit(colour) {
            let (high, low) = rows_of_16_bit(samples, colour);
            rows.push(pool.share(&high));
            low_rows.push(pool.share(&low));
        } else {
            rows.push(pool.share(&row_of_8_bit(samples, colour)));
        }
    }

    let mut image = Image::new(decoded.width(), rows);
    if is_16_bit(colour) && low_rows != image.rows {
        image.low = Some(low_rows);
    }
    image.space = profile.map(ColourSpace::Profile).unwrap_or_default();
    Ok(image)
}

fn row_of_8_bit(samples: &[u8], colour: ColorType) -> Vec<Pixel> {
    let mut pixels = to_rgba(samples, colour);
    if colour.has_alpha() {
        for pixel in &mut pixels {
            if pixel[ALPHA] == 0 {
                *pixel = CLEAR;
            }
        }
    }
    pixels
}

/// The pixels that the high bytes of the samples make, and those that the low bytes make.
fn rows_of_16_bit(samples: &[u8], colour: ColorType) -> (Vec<Pixel>, Vec<Pixel>) {
    let mut high = byte_plane(samples, colour, |sample| (sample >> 8) as u8);
    let mut low = byte_plane(samples, colour, |sample| sample as u8);
    if colour.has_alpha() {
        for (high, low) in high.iter_mut().zip(&mut low) {
            if high[ALPHA] == 0 && low[ALPHA] == 0 {
                *high = CLEAR;
                *low = CLEAR;
            }
        }
    }
    (high, low)
}

fn byte_plane(samples: &[u8], colour: ColorType, pick: impl Fn(u16) -> u8) -> Vec<Pixel> {
    let bytes: Vec<u8> = groups(samples).map(u16::from_ne_bytes).map(pick).collect();
    to_rgba(&bytes, colour)
}

fn to_rgba(samples: &[u8], colour: ColorType) -> Vec<Pixel> {
    match colour.channel_count() {
        1 => groups(samples)
            .map(|[grey]| [grey, grey, grey, OPAQUE])
            .collect(),
        2 => groups(samples)
            .map(|[grey, alpha]| [grey, grey, grey, alpha])
            .collect(),
        3 => groups(samples)
            .map(|[red, green, blue]| [red, green, blue, OPAQUE])
            .collect(),
        _ => groups(samples).collect(),
    }
}

/// `bytes`, `N` at a time.
fn groups<const N: usize>(bytes: &[u8]) -> impl Iterator<Item = [u8; N]> {
    let (groups, _) = bytes.as_chunks();
    groups.iter().copied()
}
