//! Pictures of a difference, for people to look at.

use super::pixels::{Pixel, encode_png};
use super::{Image, ImageComparison, Region, Size};

/// The diff picture has this many shades of each tint: unchanged, inserted, masked.
const SHADES: u8 = 16;
const TINTS: [([u8; 3], [u8; 3]); 3] = [
    ([175, 175, 175], [255, 255, 255]),
    ([0, 110, 50], [150, 235, 170]),
    ([110, 140, 200], [205, 222, 255]),
];
const CHANGED: [u8; 3] = [230, 0, 60];
const REMOVED: [u8; 3] = [255, 140, 0];

/// About the width of a pull request's comment.
const COMMENT_WIDTH: u32 = 800;
const MAX_PANEL: Size = Size {
    width: 1280,
    height: 480,
};
const MIN_PANEL: Size = Size {
    width: 390,
    height: 140,
};
const MARGIN: u32 = 40;
const GUTTER: u32 = 10;
const LABEL_HEIGHT: u32 = 26;
const FRAME: Pixel = [52, 58, 66, 255];
const WHITE: Pixel = [255; 4];

/// The letters of the two labels, five pixels wide, a row to a byte.
fn glyph(letter: char) -> [u8; 7] {
    match letter {
        'A' => [14, 17, 17, 31, 17, 17, 17],
        'B' => [30, 17, 17, 30, 17, 17, 30],
        'E' => [31, 16, 16, 30, 16, 16, 31],
        'F' => [31, 16, 16, 30, 16, 16, 16],
        'O' => [14, 17, 17, 17, 17, 17, 14],
        'R' => [30, 17, 17, 30, 20, 18, 17],
        _ => [31, 4, 4, 4, 4, 4, 4],
    }
}

fn mix(from: u8, to: u8, part: u32, whole: u32) -> u8 {
    ((u32::from(from) * (whole - part) + u32::from(to) * part) / whole) as u8
}

impl ImageComparison<'_> {
    /// The head, faded, as a PNG file. Changed pixels are red, inserted rows green and masks blue, and
    /// an orange line shows where rows were removed.
    pub fn diff_picture(&self) -> Vec<u8> {
        let shades = TINTS.iter().flat_map(|(dark, light)| {
            (0..SHADES).map(|shade| {
                std::array::from_fn(|c| mix(dark[c], light[c], shade.into(), u32::from(SHADES) - 1))
            })
        });
        let palette: Vec<[u8; 3]> = shades.chain([CHANGED, REMOVED]).collect();
        let (changed, removed) = (3 * SHADES, 3 * SHADES + 1);
        let size = Size {
            width: self.head.width.max(self.base.width),
            height: self.head.height,
        };
        let mut indices = vec![SHADES - 1; size.width as usize * size.height as usize];
        for ((y, row), line) in (0..)
            .zip(&self.rows)
            .zip(indices.chunks_mut(size.width as usize))
        {
            let tint = if row.base_y.is_none() { SHADES } else { 0 };
            for (index, pixel) in line.iter_mut().zip(self.head.planes(y, self.head.width).0) {
                let [red, green, blue, alpha] = pixel.map(u16::from);
                let darkness = 255 - (5 * red + 9 * green + 2 * blue) / 16;
                *index = tint + SHADES - 1 - ((darkness * alpha) >> 12) as u8;
            }
            let Some(base_y) = row.base_y else { continue };
            for mask in self
                .masks
                .iter()
                .filter(|mask| mask.contains(mask.x, y) || mask.contains(mask.x, base_y))
            {
                line.iter_mut()
                    .take(mask.right() as usize)
                    .skip(mask.x as usize)
                    .for_each(|index| *index = *index % SHADES + 2 * SHADES);
            }
            row.runs
                .iter()
                .for_each(|(start, end)| line[*start as usize..*end as usize].fill(changed));
        }
        for shift in self.diff.shifts.iter().filter(|shift| shift.rows < 0) {
            indices
                .chunks_mut(size.width as usize)
                .skip(shift.y.saturating_sub(2) as usize)
                .take(3)
                .for_each(|line| line.fill(removed));
        }
        encode_png(size, Some(palette.as_flattened()), &indices)
    }

    /// The part of the head to show: the largest change, and each other that fits beside it.
    fn focus(&self) -> Region {
        let whole = Size {
            width: self.head.width.max(self.base.width),
            height: self.head.height.max(self.base.height),
        };
        let removals = self.diff.shifts.iter().filter(|shift| shift.rows < 0);
        let removals = removals.map(|shift| Region {
            x: 0,
            y: shift.y,
            width: self.base.width,
            height: shift.rows.unsigned_abs() as u32,
        });
        let mut changes: Vec<Region> = self.diff.regions.iter().copied().chain(removals).collect();
        changes.sort_by_key(|region| {
            std::cmp::Reverse(u64::from(region.width) * u64::from(region.height))
        });
        let fits = |all: &Region| {
            all.width <= MAX_PANEL.width && all.height + 2 * MARGIN <= MAX_PANEL.height
        };
        let change = changes
            .into_iter()
            .reduce(|all, next| Some(all.union(next)).filter(fits).unwrap_or(all))
            .unwrap_or_default();
        let span = |start: u32, length: u32, least: u32, most: u32, whole: u32| {
            let shown = (length + 2 * MARGIN).clamp(least, most).min(whole);
            (
                start
                    .saturating_sub(shown.saturating_sub(length).max(MARGIN) / 2)
                    .min(whole - shown),
                shown,
            )
        };
        let (x, width) = span(
            change.x,
            change.width,
            MIN_PANEL.width,
            MAX_PANEL.width,
            whole.width,
        );
        let (y, height) = span(
            change.y,
            change.height,
            MIN_PANEL.height,
            MAX_PANEL.height,
            whole.height,
        );
        Region {
            height,
            width,
            x,
            y,
        }
    }

    /// The change before and after, labelled and outlined, as a PNG file that reads at a comment's width.
    pub fn crop_picture(&self) -> Vec<u8> {
        let focus = self.focus();
        let moved: i64 = self
            .diff
            .shifts
            .iter()
            .filter(|shift| shift.y < focus.y)
            .map(|shift| shift.rows.min(i64::from(focus.y - shift.y)))
            .sum();
        let base_top = (i64::from(focus.y) - moved).max(0) as u32;
        let zoom = (MIN_PANEL.width / focus.width)
            .min(MAX_PANEL.height / focus.height)
            .clamp(1, 8);
        let panel = Size {
            width: (focus.width * zoom).max(90),
            height: focus.height * zoom + LABEL_HEIGHT,
        };
        let second = if 2 * panel.width + GUTTER <= COMMENT_WIDTH + 2 * MARGIN {
            (panel.width + GUTTER, 0)
        } else {
            (0, panel.height)
        };
        let mut picture = Image::filled(
            second.0 + panel.width + 4,
            second.1 + panel.height + 2,
            FRAME,
        );
        let grown = |region: &Region, by: u32| {
            let (x, y) = (region.x.saturating_sub(by), region.y.saturating_sub(by));
            Region {
                x,
                y,
                width: region.right() + by - x,
                height: region.bottom() + by - y,
            }
        };
        let outlines: Vec<_> = self
            .diff
            .regions
            .iter()
            .map(|region| (grown(region, 5), grown(region, 3)))
            .collect();

        for (label, image, top, outlines, (left, up)) in [
            ("BEFORE", self.base, base_top, &[][..], (0, 0)),
            ("AFTER", self.head, focus.y, &outlines, second),
        ] {
            let mut paint = |x: u32, y: u32, pixel: Pixel| {
                let index = picture.index(left + 2 + x, up + y);
                picture.pixels[index] = pixel;
            };
            for ((place, letter), dot) in (0..)
                .zip(label.chars())
                .flat_map(|letter| (0..14 * 10).map(move |dot| (letter, dot)))
            {
                if glyph(letter)[dot as usize / 20] & (16 >> (dot % 10 / 2)) != 0 {
                    paint(6 + place * 13 + dot % 10, 6 + dot / 10, WHITE);
                }
            }
            for y in 0..focus.height.min(image.height.saturating_sub(top)) * zoom {
                let source_y = top + y / zoom;
                let crossing: Vec<_> = outlines
                    .iter()
                    .filter(|(outer, _)| outer.contains(outer.x, source_y))
                    .collect();
                for x in 0..focus.width.min(image.width.saturating_sub(focus.x)) * zoom {
                    let source_x = focus.x + x / zoom;
                    let mut pixel = image.at(source_x, source_y);
                    if zoom == 1
                        && crossing.iter().any(|(outer, inner)| {
                            outer.contains(source_x, source_y)
                                && !inner.contains(source_x, source_y)
                        })
                    {
                        pixel = std::array::from_fn(|c| {
                            CHANGED.get(c).map_or(255, |red| mix(pixel[c], *red, 1, 2))
                        });
                    } else if pixel[3] < 255 {
                        let square = if (x / 8 + y / 8).is_multiple_of(2) {
                            255
                        } else {
                            204
                        };
                        pixel = std::array::from_fn(|c| {
                            if c == 3 {
                                255
                            } else {
                                mix(square, pixel[c], pixel[3].into(), 255)
                            }
                        });
                    }
                    paint(x, LABEL_HEIGHT + y, pixel);
                }
            }
        }
        picture.to_png()
    }
}
