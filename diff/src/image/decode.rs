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
        let input = Cursor::new(file);
        match image::guess_format(file).map_err(undecodable)? {
            ImageFormat::Png => {
                let decoder = PngDecoder::new(input).map_err(undecodable)?;
                if decoder.is_apng().map_err(undecodable)? {
                    return Err(ImageError::Animated);
                }
                let mut image = read(decoder)?;
                image.space = ColourSpace::of_png(file);
                Ok(image)
            }
            ImageFormat::WebP => {
                let decoder = WebPDecoder::new(input).map_err(undecodable)?;
                if decoder.has_animation() {
                    return Err(ImageError::Animated);
                }
                read(decoder)
            }
            ImageFormat::Jpeg if is_whole_jpeg(file) => {
                read(JpegDecoder::new(input).map_err(undecodable)?)
            }
            _ => Err(ImageError::Undecodable),
        }
    }
}

fn undecodable(_: image::ImageError) -> ImageError {
    ImageError::Undecodable
}

/// The decoder would paint the rest of a cut file grey, so the last scan must have its end marker.
fn is_whole_jpeg(file: &[u8]) -> bool {
    let Some(end) = memmem::rfind(file, JPEG_END_OF_IMAGE) else {
        return false;
    };
    memmem::rfind(file, JPEG_START_OF_SCAN).is_none_or(|last_scan| last_scan < end)
}

fn read(mut decoder: impl ImageDecoder) -> Result<Image, ImageError> {
    let (width, height) = decoder.dimensions();
    let pixel_count = u64::from(width) * u64::from(height);
    if pixel_count == 0 {
        return Err(ImageError::Undecodable);
    }
    if pixel_count > MAX_PIXELS || width.max(height) > MAX_SIDE {
        return Err(ImageError::TooLarge);
    }

    let colour = decoder.color_type();
    // A picture that its metadata turns is seen turned.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let profile = decoder.icc_profile().unwrap_or_default();
    let mut decoded = DynamicImage::from_decoder(decoder).map_err(undecodable)?;
    decoded.apply_orientation(orientation);
    let mut image = if colour.bytes_per_pixel() > colour.channel_count() {
        from_16_bit(&decoded, colour)
    } else {
        from_8_bit(&decoded, colour)
    };
    image.space = profile.map(ColourSpace::Profile).unwrap_or_default();
    Ok(image)
}

fn from_8_bit(decoded: &DynamicImage, colour: ColorType) -> Image {
    let mut pixels = to_rgba(decoded.as_bytes(), colour);
    if colour.has_alpha() {
        for pixel in &mut pixels {
            if pixel[ALPHA] == 0 {
                *pixel = CLEAR;
            }
        }
    }
    Image::new(decoded.width(), decoded.height(), pixels)
}

fn from_16_bit(decoded: &DynamicImage, colour: ColorType) -> Image {
    let mut high = byte_plane(decoded, colour, |sample| (sample >> 8) as u8);
    let mut low = byte_plane(decoded, colour, |sample| sample as u8);
    if colour.has_alpha() {
        for (high, low) in high.iter_mut().zip(&mut low) {
            if high[ALPHA] == 0 && low[ALPHA] == 0 {
                *high = CLEAR;
                *low = CLEAR;
            }
        }
    }
    let mut image = Image::new(decoded.width(), decoded.height(), high);
    if low != image.pixels {
        image.low = Some(low);
    }
    image
}

/// The pixels that one byte of each 16-bit sample makes.
fn byte_plane(decoded: &DynamicImage, colour: ColorType, pick: impl Fn(u16) -> u8) -> Vec<Pixel> {
    let samples = groups(decoded.as_bytes()).map(u16::from_ne_bytes);
    let bytes: Vec<u8> = samples.map(pick).collect();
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
