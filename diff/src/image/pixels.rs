//! Decoded pixels, in one form whatever the file's.

use std::io::Cursor;

use image::codecs::jpeg::JpegDecoder;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat};

use super::{Region, Size};

const MAX_PIXELS: u64 = 256_000_000;

/// No screenshot comes near this. It bounds the work that is done for each row.
const MAX_SIDE: u32 = 1_000_000;

pub(super) type Pixel = [u8; 4];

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

/// An image as RGBA. Fully transparent pixels are all alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub(super) width: u32,
    pub(super) height: u32,
    pub(super) pixels: Vec<Pixel>,
    /// The low bytes of 16-bit samples. Those of 8-bit samples equal their high bytes.
    low: Option<Vec<Pixel>>,
}

impl Image {
    /// Decodes a PNG, JPEG or WebP file.
    pub fn decode(file: &[u8]) -> Result<Self, ImageError> {
        let (broken, input) = (|_| ImageError::Undecodable, Cursor::new(file));
        match image::guess_format(file).map_err(broken)? {
            ImageFormat::Png => match PngDecoder::new(input).map_err(broken)? {
                decoder if decoder.is_apng().map_err(broken)? => Err(ImageError::Animated),
                decoder => Self::read(decoder),
            },
            ImageFormat::WebP => match WebPDecoder::new(input).map_err(broken)? {
                decoder if decoder.has_animation() => Err(ImageError::Animated),
                decoder => Self::read(decoder),
            },
            // The decoder would paint the rest of a cut file grey, so the last scan must have its end marker.
            ImageFormat::Jpeg
                if memchr::memmem::rfind(file, b"\xff\xd9")
                    > memchr::memmem::rfind(file, b"\xff\xda") =>
            {
                Self::read(JpegDecoder::new(input).map_err(broken)?)
            }
            _ => Err(ImageError::Undecodable),
        }
    }

    fn read(mut decoder: impl ImageDecoder) -> Result<Self, ImageError> {
        let ((width, height), colour) = (decoder.dimensions(), decoder.color_type());
        match u64::from(width) * u64::from(height) {
            0 => return Err(ImageError::Undecodable),
            pixels if pixels > MAX_PIXELS || width.max(height) > MAX_SIDE => {
                return Err(ImageError::TooLarge);
            }
            _ => {}
        }
        // A picture that its metadata turns is seen turned.
        let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
        let mut image = DynamicImage::from_decoder(decoder).map_err(|_| ImageError::Undecodable)?;
        image.apply_orientation(orientation);
        let (width, height, samples) = (image.width(), image.height(), image.as_bytes());
        let widen = |samples: &[u8]| -> Vec<Pixel> {
            match colour.channel_count() {
                1 => samples.iter().map(|&y| [y, y, y, 255]).collect(),
                2 => samples
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&[y, a]| [y, y, y, a])
                    .collect(),
                3 => samples
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&[r, g, b]| [r, g, b, 255])
                    .collect(),
                _ => samples.as_chunks().0.to_vec(),
            }
        };
        let plane = |byte: usize| {
            widen(
                &samples
                    .as_chunks()
                    .0
                    .iter()
                    .map(|pair| u16::from_ne_bytes(*pair).to_be_bytes()[byte])
                    .collect::<Vec<_>>(),
            )
        };
        let (mut pixels, mut low) = if colour.bytes_per_pixel() > colour.channel_count() {
            (plane(0), Some(plane(1)))
        } else {
            (widen(samples), None)
        };
        match &mut low {
            _ if !colour.has_alpha() => {}
            None => pixels
                .iter_mut()
                .filter(|pixel| pixel[3] == 0)
                .for_each(|pixel| *pixel = [0; 4]),
            Some(low) => pixels
                .iter_mut()
                .zip(low)
                .filter(|(high, low)| high[3] | low[3] == 0)
                .for_each(|(high, low)| (*high, *low) = ([0; 4], [0; 4])),
        }
        Ok(Self {
            width,
            height,
            low: low.filter(|low| *low != pixels),
            pixels,
        })
    }

    pub(super) fn filled(width: u32, height: u32, pixel: Pixel) -> Self {
        Self {
            width,
            height,
            pixels: vec![pixel; width as usize * height as usize],
            low: None,
        }
    }

    /// Its size.
    pub fn size(&self) -> Size {
        Size {
            height: self.height,
            width: self.width,
        }
    }

    pub(super) fn index(&self, x: u32, y: u32) -> usize {
        y as usize * self.width as usize + x as usize
    }

    pub(super) fn at(&self, x: u32, y: u32) -> Pixel {
        self.pixels[self.index(x, y)]
    }

    /// The high and the low bytes of a pixel.
    pub(super) fn precise(&self, x: u32, y: u32) -> [Pixel; 2] {
        [
            self.at(x, y),
            self.low.as_ref().unwrap_or(&self.pixels)[self.index(x, y)],
        ]
    }

    /// The high bytes of a row's first `width` pixels, and their low bytes if those differ.
    pub(super) fn planes(&self, y: u32, width: u32) -> (&[Pixel], Option<&[Pixel]>) {
        let span = self.index(0, y)..self.index(width, y);
        let high = &self.pixels[span.clone()];
        (
            high,
            self.low
                .as_ref()
                .map(|low| &low[span])
                .filter(|low| *low != high),
        )
    }

    /// The part of it inside `region`, if there is any.
    pub fn crop(&self, region: Region) -> Option<Self> {
        let (right, bottom) = (
            region.right().min(self.width),
            region.bottom().min(self.height),
        );
        (region.x < right && region.y < bottom).then(|| {
            let pixels = (region.y..bottom)
                .flat_map(|y| &self.pixels[self.index(region.x, y)..self.index(right, y)])
                .copied()
                .collect();
            Self {
                width: right - region.x,
                height: bottom - region.y,
                pixels,
                low: None,
            }
        })
    }

    /// It scaled down, if need be, until neither side is longer than `max_side`.
    pub fn fitted(&self, max_side: u32) -> Self {
        let longest = self.width.max(self.height).max(max_side).max(1);
        let scaled = |side: u32| {
            ((u64::from(side) * u64::from(max_side) / u64::from(longest)) as u32).max(1)
        };
        let (width, height) = (scaled(self.width), scaled(self.height));
        let source = |at: u32, to: u32, from: u32| {
            [at, at + 1].map(|edge| (u64::from(edge) * u64::from(from) / u64::from(to)) as u32)
        };
        let average = |(x, y): (u32, u32)| {
            let ([left, right], [top, bottom]) =
                (source(x, width, self.width), source(y, height, self.height));
            let covered =
                (top..bottom).flat_map(|y| &self.pixels[self.index(left, y)..self.index(right, y)]);
            let sums = covered.fold([0_u64; 4], |sums, pixel| {
                std::array::from_fn(|channel| sums[channel] + u64::from(pixel[channel]))
            });
            sums.map(|sum| (sum / (u64::from(right - left) * u64::from(bottom - top))) as u8)
        };
        Self {
            width,
            height,
            pixels: (0..height)
                .flat_map(|y| (0..width).map(move |x| (x, y)))
                .map(average)
                .collect(),
            low: None,
        }
    }

    /// It as an 8-bit PNG file.
    pub fn to_png(&self) -> Vec<u8> {
        encode_png(self.size(), None, self.pixels.as_flattened())
    }
}

/// Encodes RGBA samples, or indices into a `palette` of RGB.
pub(super) fn encode_png(size: Size, palette: Option<&[u8]>, samples: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size.width, size.height);
    encoder.set_color(if palette.is_some() {
        png::ColorType::Indexed
    } else {
        png::ColorType::Rgba
    });
    palette
        .into_iter()
        .for_each(|palette| encoder.set_palette(palette));
    encoder.set_compression(png::Compression::Fast);
    encoder.set_filter(png::Filter::Up);
    let written = encoder.write_header().and_then(|mut writer| {
        writer
            .write_image_data(samples)
            .and_then(|()| writer.finish())
    });
    written.expect("the samples fill a size that is not empty");
    file
}
