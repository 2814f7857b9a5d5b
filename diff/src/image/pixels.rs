//! Decoded pixels, in one form whatever the file's.

use std::ops::Range;
use std::sync::Arc;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};

use super::colour::mix;

use super::colour_space::ColourSpace;
use super::geometry::{Region, Size};

/// Red, green, blue and alpha.
pub(super) type Pixel = [u8; 4];

/// Where a pixel has its alpha.
pub(super) const ALPHA: usize = 3;
pub(super) const OPAQUE: u8 = 255;

/// Equal rows may be one allocation, within an image and between images.
pub(super) type SharedRow = Arc<[Pixel]>;

/// An image as RGBA. Fully transparent pixels are all alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub(super) width: u32,
    pub(super) height: u32,
    pub(super) rows: Vec<SharedRow>,
    /// The low bytes of 16-bit samples. Those of 8-bit samples equal their high bytes.
    pub(super) low: Option<Vec<SharedRow>>,
    pub(super) space: ColourSpace,
}

/// Part of a row.
#[derive(PartialEq, Eq)]
pub(super) struct Planes<'a> {
    /// The high bytes of its samples.
    pub high: &'a [Pixel],
    /// Their low bytes, if those differ.
    pub low: Option<&'a [Pixel]>,
}

impl Image {
    /// An 8-bit image, each of whose `rows` has `width` pixels.
    pub(super) fn new(width: u32, rows: Vec<SharedRow>) -> Self {
        Self {
            width,
            height: rows.len() as u32,
            rows,
            low: None,
            space: ColourSpace::Srgb,
        }
    }

    pub(super) fn filled(width: u32, height: u32, pixel: Pixel) -> Self {
        let row = SharedRow::from(vec![pixel; width as usize]);
        Self::new(width, vec![row; height as usize])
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
        self.rows[y as usize][x as usize]
    }

    pub(super) fn row_mut(&mut self, y: u32) -> &mut [Pixel] {
        Arc::make_mut(&mut self.rows[y as usize])
    }

    /// The high and the low bytes of a pixel.
    pub(super) fn precise(&self, x: u32, y: u32) -> [Pixel; 2] {
        let low = self.low.as_ref().unwrap_or(&self.rows);
        [self.at(x, y), low[y as usize][x as usize]]
    }

    /// These `columns` of row `y`.
    pub(super) fn row(&self, y: u32, columns: Range<u32>) -> &[Pixel] {
        &self.rows[y as usize][columns.start as usize..columns.end as usize]
    }

    /// The first `width` pixels of row `y`, at full depth.
    pub(super) fn planes(&self, y: u32, width: u32) -> Planes<'_> {
        let high = self.row(y, 0..width);
        let low = self
            .low
            .as_ref()
            .map(|low| &low[y as usize][..width as usize]);
        Planes {
            high,
            low: low.filter(|low| *low != high),
        }
    }

    /// Whether all that it has of `region` is of one colour.
    pub(crate) fn is_plain_in(&self, region: Region) -> bool {
        let Some(part) = self.crop(region) else {
            return true;
        };
        let first = part.at(0, 0);
        part.pixels().all(|pixel| pixel == first)
    }

    fn pixels(&self) -> impl Iterator<Item = Pixel> {
        self.rows.iter().flat_map(|row| row.iter().copied())
    }

    /// The part of it inside `region`, if there is any.
    pub fn crop(&self, region: Region) -> Option<Self> {
        let columns = region.x..region.right().min(self.width);
        let rows = region.y..region.bottom().min(self.height);
        if columns.is_empty() || rows.is_empty() {
            return None;
        }
        let parts = rows.map(|y| SharedRow::from(self.row(y, columns.clone())));
        Some(Self::new(columns.len() as u32, parts.collect()))
    }

    /// It scaled down, if need be, until neither side is longer than `max_side`.
    pub fn fitted(&self, max_side: u32) -> Self {
        let longest = self.width.max(self.height).max(max_side).max(1);
        let width = scale(self.width, max_side, longest).max(1);
        let height = scale(self.height, max_side, longest).max(1);
        let mut scaled = Vec::with_capacity(height as usize);
        for y in 0..height {
            let mut pixels = Vec::with_capacity(width as usize);
            let rows = scale(y, self.height, height)..scale(y + 1, self.height, height);
            for x in 0..width {
                let columns = scale(x, self.width, width)..scale(x + 1, self.width, width);
                pixels.push(self.average(columns, rows.clone()));
            }
            scaled.push(SharedRow::from(pixels));
        }
        Self::new(width, scaled)
    }

    fn average(&self, columns: Range<u32>, rows: Range<u32>) -> Pixel {
        let count = columns.len() as u64 * rows.len() as u64;
        let mut sums = [0_u64; 4];
        for y in rows {
            for pixel in self.row(y, columns.clone()) {
                for (sum, &sample) in sums.iter_mut().zip(pixel) {
                    *sum += u64::from(sample);
                }
            }
        }
        sums.map(|sum| (sum / count) as u8)
    }

    /// It as an 8-bit PNG file.
    pub fn to_png(&self) -> Vec<u8> {
        encode_png(self.size(), None, self.rows.concat().as_flattened())
    }

    /// As [`to_png`](Self::to_png), several times slower and smaller.
    #[doc(hidden)]
    pub fn to_small_png(&self) -> Vec<u8> {
        let mut file = Vec::new();
        let encoder =
            PngEncoder::new_with_quality(&mut file, CompressionType::Default, FilterType::Adaptive);
        let pixels = self.rows.concat();
        let samples = pixels.as_flattened();
        encoder
            .write_image(samples, self.width, self.height, ExtendedColorType::Rgba8)
            .expect("the samples fill the size");
        file
    }

    /// As a JPEG file, over white. No side may be longer than 65,535 pixels.
    #[doc(hidden)]
    pub fn to_jpeg(&self) -> Vec<u8> {
        let over_white = |[red, green, blue, alpha]: Pixel| {
            mix([255; 3], [red, green, blue], alpha.into(), OPAQUE.into())
        };
        let samples: Vec<u8> = self.pixels().flat_map(over_white).collect();
        let mut file = Vec::new();
        let encoder = JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY);
        encoder
            .write_image(&samples, self.width, self.height, ExtendedColorType::Rgb8)
            .expect("the size is one that JPEG takes");
        file
    }
}

const JPEG_QUALITY: u8 = 70;

/// `value` times a fraction, rounded down.
fn scale(value: u32, numerator: u32, denominator: u32) -> u32 {
    (u64::from(value) * u64::from(numerator) / u64::from(denominator)) as u32
}

/// Encodes RGBA samples, or indices into a `palette` of RGB.
pub(super) fn encode_png(size: Size, palette: Option<&[u8]>, samples: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size.width, size.height);
    match palette {
        Some(palette) => {
            encoder.set_color(png::ColorType::Indexed);
            encoder.set_palette(palette);
        }
        None => encoder.set_color(png::ColorType::Rgba),
    }
    encoder.set_compression(png::Compression::Fast);
    encoder.set_filter(png::Filter::Up);
    let mut writer = encoder.write_header().expect("the size is not empty");
    writer
        .write_image_data(samples)
        .expect("the samples fill the size");
    writer.finish().expect("memory can be written to");
    file
}
