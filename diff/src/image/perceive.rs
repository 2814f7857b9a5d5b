//! Whether the eye would notice that a pixel changed.
//!
//! The distance is from Kotsarenko and Ramos, "Measuring perceived color difference using YIQ NTSC
//! transmission color space in mobile applications" (2010). The test for anti-aliasing is from
//! Vyšniauskas, "Anti-aliased pixel and intensity slope detector" (2009).

use super::Image;
use super::pixels::Pixel;

const YIQ: [[f64; 3]; 3] = [
    [0.29889531, 0.58662247, 0.11448223],
    [0.59597799, -0.27417610, -0.32180189],
    [0.21147017, -0.52261711, 0.31114694],
];
const WEIGHTS: [f64; 3] = [0.5053, 0.299, 0.1957];

/// The greatest squared distance between two colours.
const FARTHEST: f64 = 35215.0;

/// An image and a row of it.
type Line<'a> = (&'a Image, u32);

pub(super) fn is_visible(base: Line, head: Line, x: u32, threshold: f64) -> bool {
    let difference = yiq_difference(
        base.0.at(x, base.1),
        head.0.at(x, head.1),
        head.0.index(x, head.1),
    );
    let distance: f64 = difference
        .iter()
        .zip(WEIGHTS)
        .map(|(axis, weight)| weight * axis * axis)
        .sum();
    distance > FARTHEST * threshold * threshold
        && !is_smoothing(base, head, x)
        && !is_smoothing(head, base, x)
}

/// Translucent pixels are seen over a backdrop whose channels alternate at unrelated rates, so that no
/// one colour passes for transparent.
fn yiq_difference(a: Pixel, b: Pixel, position: usize) -> [f64; 3] {
    let over = |pixel: Pixel, channel: usize| {
        let period = [1.0, 1.618033988749895, 2.618033988749895][channel];
        let backdrop = if ((position as f64 * 4.0 / period) as u64).is_multiple_of(2) {
            48.0
        } else {
            207.0
        };
        backdrop + (f64::from(pixel[channel]) - backdrop) * f64::from(pixel[3]) / 255.0
    };
    let rgb: [f64; 3] = std::array::from_fn(|channel| over(a, channel) - over(b, channel));
    YIQ.map(|axis| {
        axis.iter()
            .zip(rgb)
            .map(|(factor, value)| factor * value)
            .sum()
    })
}

fn neighbours(image: &Image, x: u32, y: u32) -> impl Iterator<Item = (u32, u32)> {
    let (columns, rows) = (
        x.saturating_sub(1)..=(x + 1).min(image.width - 1),
        y.saturating_sub(1)..=(y + 1).min(image.height - 1),
    );
    columns
        .flat_map(move |column| rows.clone().map(move |row| (column, row)))
        .filter(move |place| *place != (x, y))
}

/// Whether three or more of a pixel's neighbours are alike. The image's edge counts as one.
fn is_flat(image: &Image, x: u32, y: u32, alike: impl Fn(Pixel) -> bool) -> bool {
    let is_on_edge = neighbours(image, x, y).count() < 8;
    neighbours(image, x, y)
        .filter(|(x, y)| alike(image.at(*x, *y)))
        .count()
        + usize::from(is_on_edge)
        > 2
}

/// Whether the pixel lies on a slope of brightness, one end of which is a flat area in both images.
fn is_smoothing((image, y): Line, (other, other_y): Line, x: u32) -> bool {
    let slope = |pixel: Pixel| yiq_difference(image.at(x, y), pixel, image.index(x, y))[0];
    if is_flat(image, x, y, |pixel| slope(pixel) == 0.0) {
        return false;
    }
    let end = |sign: f64| {
        let slopes = neighbours(image, x, y).map(|(x, y)| (sign * slope(image.at(x, y)), x, y));
        slopes
            .filter(|(slope, ..)| *slope > 0.0)
            .reduce(|steepest, next| if next.0 > steepest.0 { next } else { steepest })
    };
    let is_area = |image: &Image, x: u32, y: u32| {
        x < image.width && y < image.height && is_flat(image, x, y, |pixel| pixel == image.at(x, y))
    };
    let in_both = |(_, x, at): (f64, u32, u32)| {
        is_area(image, x, at) && is_area(other, x, (at + other_y).wrapping_sub(y))
    };
    end(1.0)
        .zip(end(-1.0))
        .is_some_and(|(darkest, brightest)| in_both(darkest) || in_both(brightest))
}
