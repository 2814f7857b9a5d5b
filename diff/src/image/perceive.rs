//! Whether the eye would notice that a pixel changed.
//!
//! The distance is OKLab's or, in the first edition, that of Kotsarenko and Ramos, "Measuring perceived color difference using YIQ NTSC
//! transmission color space in mobile applications" (2010). The test for anti-aliasing is from
//! Vyšniauskas, "Anti-aliased pixel and intensity slope detector" (2009).

use std::array;

use super::pixels::{ALPHA, Image, Pixel};
use super::{Sight, oklab};

/// What red, green and blue each add to Y, to I and to Q.
const YIQ: [[f64; 3]; 3] = [
    [0.29889531, 0.58662247, 0.11448223],
    [0.59597799, -0.27417610, -0.32180189],
    [0.21147017, -0.52261711, 0.31114694],
];

/// What Y, I and Q each count for in a distance.
const WEIGHTS: [f64; 3] = [0.5053, 0.299, 0.1957];

/// The greatest squared distance between two colours.
const FARTHEST: f64 = 35215.0;

/// Translucent pixels are seen over a backdrop whose channels alternate at unrelated rates, so that no
/// one colour passes for transparent.
const BACKDROP_PERIODS: [f64; 3] = [1.0, 1.618033988749895, 2.618033988749895];
const BACKDROP_DARK: f64 = 48.0;
const BACKDROP_LIGHT: f64 = 207.0;

/// A pixel with this many neighbours like it lies in a flat area.
const FLAT_NEIGHBOURS: usize = 3;

/// A place in an image.
#[derive(Clone, Copy)]
pub(super) struct Spot<'a> {
    pub image: &'a Image,
    pub x: u32,
    pub y: u32,
}

pub(super) fn is_visible(base: Spot, head: Spot, threshold: f64, sight: Sight) -> bool {
    is_past(threshold, base.pixel(), head.pixel(), head.index(), sight)
        && !is_smoothing(base, head)
        && !is_smoothing(head, base)
}

fn is_past(threshold: f64, a: Pixel, b: Pixel, index: usize, sight: Sight) -> bool {
    if sight == Sight::Second {
        let seen = |pixel| array::from_fn(|channel| over_backdrop(pixel, channel, index));
        return oklab::distance(seen(a), seen(b)) > threshold;
    }
    let difference = yiq_difference(a, b, index);
    let squared_distance: f64 = difference
        .iter()
        .zip(WEIGHTS)
        .map(|(axis, weight)| weight * axis * axis)
        .sum();
    squared_distance > FARTHEST * threshold * threshold
}

/// How two pixels differ when each is seen over the backdrop at the pixel `index`.
fn yiq_difference(a: Pixel, b: Pixel, index: usize) -> [f64; 3] {
    let rgb: [f64; 3] = array::from_fn(|channel| {
        over_backdrop(a, channel, index) - over_backdrop(b, channel, index)
    });
    YIQ.map(|factors| {
        factors
            .iter()
            .zip(rgb)
            .map(|(factor, value)| factor * value)
            .sum()
    })
}

fn over_backdrop(pixel: Pixel, channel: usize, index: usize) -> f64 {
    let byte_offset = index as f64 * 4.0;
    let stripe = (byte_offset / BACKDROP_PERIODS[channel]) as u64;
    let backdrop = if stripe.is_multiple_of(2) {
        BACKDROP_DARK
    } else {
        BACKDROP_LIGHT
    };
    backdrop + (f64::from(pixel[channel]) - backdrop) * f64::from(pixel[ALPHA]) / 255.0
}

/// Whether `spot` lies on a slope of brightness, one end of which is a flat area in both images.
/// `twin` is the same place in the other image.
fn is_smoothing(spot: Spot, twin: Spot) -> bool {
    if spot.is_flat(|neighbour| spot.brightness_above(neighbour) == 0.0) {
        return false;
    }
    let Some(ends) = slope_ends(spot) else {
        return false;
    };
    ends.into_iter().any(|end| {
        // A row above the image wraps around to one below it, which is no more inside.
        let y = (end.y + twin.y).wrapping_sub(spot.y);
        let twin_end = Spot {
            image: twin.image,
            x: end.x,
            y,
        };
        end.is_in_flat_area() && twin_end.is_in_flat_area()
    })
}

/// The darkest and the brightest neighbour, if `spot` lies between them. Of equals, the first is taken.
fn slope_ends(spot: Spot<'_>) -> Option<[Spot<'_>; 2]> {
    let mut darkest = None;
    let mut brightest = None;
    let mut steepest_fall = 0.0;
    let mut steepest_rise = 0.0;
    for neighbour in spot.neighbours() {
        let fall = spot.brightness_above(neighbour.pixel());
        if fall > steepest_fall {
            steepest_fall = fall;
            darkest = Some(neighbour);
        } else if -fall > steepest_rise {
            steepest_rise = -fall;
            brightest = Some(neighbour);
        }
    }
    Some([darkest?, brightest?])
}

impl Spot<'_> {
    fn index(self) -> usize {
        self.image.index(self.x, self.y)
    }

    fn pixel(self) -> Pixel {
        self.image.at(self.x, self.y)
    }

    /// How much brighter it is than `other`.
    fn brightness_above(self, other: Pixel) -> f64 {
        let [brightness, _, _] = yiq_difference(self.pixel(), other, self.index());
        brightness
    }

    /// The up to eight spots around it, column by column.
    fn neighbours(self) -> impl Iterator<Item = Self> {
        let Self { image, x, y } = self;
        let columns = x.saturating_sub(1)..=(x + 1).min(image.width - 1);
        let rows = y.saturating_sub(1)..=(y + 1).min(image.height - 1);
        columns
            .flat_map(move |x| rows.clone().map(move |y| Self { image, x, y }))
            .filter(move |spot| spot.x != x || spot.y != y)
    }

    fn is_on_edge(self) -> bool {
        self.x == 0
            || self.y == 0
            || self.x + 1 == self.image.width
            || self.y + 1 == self.image.height
    }

    /// Whether enough of its neighbours are alike. The image's edge counts as one.
    fn is_flat(self, is_alike: impl Fn(Pixel) -> bool) -> bool {
        let mut alike = self
            .neighbours()
            .filter(|spot| is_alike(spot.pixel()))
            .count();
        if self.is_on_edge() {
            alike += 1;
        }
        alike >= FLAT_NEIGHBOURS
    }

    /// Whether it is inside its image, among pixels of its own colour.
    fn is_in_flat_area(self) -> bool {
        let is_inside = self.x < self.image.width && self.y < self.image.height;
        is_inside && self.is_flat(|neighbour| neighbour == self.pixel())
    }
}
