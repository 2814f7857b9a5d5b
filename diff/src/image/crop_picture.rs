//! A picture of the largest changes, before and after.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use super::colour::{CHANGED, Rgb, mix};
use super::geometry::{Region, Size};
use super::pixels::{ALPHA, Image, OPAQUE, Pixel};
use super::{ImageComparison, Sight};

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
const MAX_ZOOM: u32 = 8;
/// How many places the picture shows at most, each below the one before.
const MAX_PLACES: usize = 3;
/// How high a panel of any place but the first may be. That keeps the file under 10 MB, whatever it shows.
const LATER_PANEL_HEIGHT: u32 = 200;

/// How much is shown around a change.
const MARGIN: u32 = 40;
/// The space between panels that stand side by side.
const GUTTER: u32 = 10;
/// The frame to the left of the panels, to their right and below them.
const BORDER: u32 = 2;
const FRAME: Pixel = [52, 58, 66, OPAQUE];

/// An outline lies between these two distances from its region.
const OUTLINE_INNER: u32 = 3;
const OUTLINE_OUTER: u32 = 5;

/// Translucent pixels are shown over squares of this size, in these two colours.
const SQUARE_PIXELS: u32 = 8;
const LIGHT_SQUARE: Rgb = [255; 3];
const DARK_SQUARE: Rgb = [204; 3];

/// The room that the longer label needs.
const LABEL: Size = Size {
    width: 90,
    height: 26,
};
const LABEL_PADDING: u32 = 6;
const LABEL_COLOUR: Pixel = [255, 255, 255, OPAQUE];
const GLYPH: Size = Size {
    width: 5,
    height: 7,
};
const GLYPH_ZOOM: u32 = 2;
/// From the left of one letter to the left of the next.
const LETTER_ADVANCE: u32 = 13;

impl ImageComparison<'_> {
    /// The change before and after, labelled and outlined, as a PNG file that reads at a comment's width.
    pub fn crop_picture(&self) -> Vec<u8> {
        let mut changes = self.changes();
        let mut pictures = Vec::new();
        let mut max_height = MAX_PANEL.height;
        loop {
            let focus = self.focus(main_change(&changes), max_height);
            pictures.push(self.picture_of(focus));
            changes = changes
                .into_iter()
                .skip(1)
                .filter(|change| !focus.overlaps(change))
                .collect();
            if self.sight == Sight::First || changes.is_empty() || pictures.len() == MAX_PLACES {
                return stacked(&pictures).to_png();
            }
            max_height = LATER_PANEL_HEIGHT;
        }
    }

    fn picture_of(&self, focus: Region) -> Image {
        let zoom = (MIN_PANEL.width / focus.width)
            .min(MAX_PANEL.height / focus.height)
            .clamp(1, MAX_ZOOM);
        let size = Size {
            width: (focus.width * zoom).max(LABEL.width),
            height: focus.height * zoom + LABEL.height,
        };
        let before = Panel {
            left: BORDER,
            top: 0,
            zoom,
        };
        let mut after = before;
        let fit_side_by_side = 2 * size.width + GUTTER <= COMMENT_WIDTH + 2 * MARGIN;
        if fit_side_by_side {
            after.left += size.width + GUTTER;
        } else {
            after.top += size.height;
        }

        let base_focus = Region {
            y: self.row_in_base(focus.y),
            ..focus
        };
        let mut outlines = Vec::new();
        if zoom == 1 {
            outlines.extend(self.diff.regions.iter().map(Outline::around));
        }

        let mut picture = Image::filled(
            after.left + size.width + BORDER,
            after.top + size.height + BORDER,
            FRAME,
        );
        before.draw_label(&mut picture, "BEFORE");
        before.draw_view(&mut picture, self.base, base_focus, &[]);
        after.draw_label(&mut picture, "AFTER");
        after.draw_view(&mut picture, self.head, focus, &outlines);
        picture
    }

    /// The part of the head to show.
    fn focus(&self, change: Region, max_height: u32) -> Region {
        let (x, width) = surround(
            change.x,
            change.width,
            MIN_PANEL.width..=MAX_PANEL.width,
            self.head.width.max(self.base.width),
        );
        let (y, height) = surround(
            change.y,
            change.height,
            MIN_PANEL.height..=max_height,
            self.head.height.max(self.base.height),
        );
        Region {
            height,
            width,
            x,
            y,
        }
    }

    /// The bounds of each change, the largest first.
    fn changes(&self) -> Vec<Region> {
        let mut changes = self.diff.regions.clone();
        changes.extend(self.diff.moves.iter().map(|moved| moved.area));
        for removal in self.diff.shifts.iter().filter(|shift| shift.is_removal()) {
            changes.push(Region {
                x: 0,
                y: removal.y,
                width: self.base.width,
                height: removal.rows.unsigned_abs() as u32,
            });
        }
        changes.sort_by_key(|change| Reverse(change.area()));

        changes
    }

    /// Where row `y` of the head was, before the shifts above it.
    fn row_in_base(&self, y: u32) -> u32 {
        let mut base_y = i64::from(y);
        for shift in self.diff.shifts.iter().filter(|shift| shift.y < y) {
            // Of an insertion that reaches past `y`, only the rows above it count.
            base_y -= shift.rows.min(i64::from(y - shift.y));
        }
        base_y.max(0) as u32
    }
}

/// The bounds of the first change, and of each other that fits in a panel beside it.
fn main_change(changes: &[Region]) -> Region {
    let mut bounds = changes.first().copied().unwrap_or_default();
    for change in changes {
        let wider = bounds.union(*change);
        if wider.width <= MAX_PANEL.width && wider.height + 2 * MARGIN <= MAX_PANEL.height {
            bounds = wider;
        }
    }
    bounds
}

fn stacked(pictures: &[Image]) -> Image {
    let width = pictures
        .iter()
        .map(|picture| picture.width)
        .max()
        .unwrap_or(1);
    let mut rows = Vec::new();
    for picture in pictures {
        for y in 0..picture.height {
            let mut pixels = picture.row(y, 0..picture.width).to_vec();
            pixels.resize(width as usize, FRAME);
            rows.push(pixels.into());
        }
    }
    Image::new(width, rows)
}

/// Along one axis of an image that is `whole` long, the start and the length of what is shown of a change.
fn surround(start: u32, length: u32, allowed: RangeInclusive<u32>, whole: u32) -> (u32, u32) {
    let shown = (length + 2 * MARGIN)
        .clamp(*allowed.start(), *allowed.end())
        .min(whole);
    // A change is centred. One that is too long for that still has a little shown before it.
    let lead = shown.saturating_sub(length).max(MARGIN) / 2;
    let shown_start = start.saturating_sub(lead).min(whole - shown);
    (shown_start, shown)
}

/// A band around a region.
struct Outline {
    outer: Region,
    inner: Region,
}

impl Outline {
    fn around(region: &Region) -> Self {
        Self {
            outer: region.grown(OUTLINE_OUTER),
            inner: region.grown(OUTLINE_INNER),
        }
    }

    fn contains(&self, x: u32, y: u32) -> bool {
        self.outer.contains(x, y) && !self.inner.contains(x, y)
    }
}

/// Where in the picture one side is drawn: a label, and below it a view of the image.
#[derive(Clone, Copy)]
struct Panel {
    left: u32,
    top: u32,
    zoom: u32,
}

impl Panel {
    fn draw_label(self, picture: &mut Image, label: &str) {
        for (place, letter) in (0..).zip(label.chars()) {
            let left = self.left + LABEL_PADDING + place * LETTER_ADVANCE;
            draw_letter(picture, letter, left, self.top + LABEL_PADDING);
        }
    }

    /// Draws as much of `view` as `image` has.
    fn draw_view(self, picture: &mut Image, image: &Image, view: Region, outlines: &[Outline]) {
        let width = view.width.min(image.width.saturating_sub(view.x));
        let height = view.height.min(image.height.saturating_sub(view.y));
        for y in 0..height * self.zoom {
            let source_y = view.y + y / self.zoom;
            let crossing: Vec<&Outline> = outlines
                .iter()
                .filter(|outline| outline.outer.crosses_row(source_y))
                .collect();
            let line = picture.row_mut(self.top + LABEL.height + y);
            for x in 0..width * self.zoom {
                let source_x = view.x + x / self.zoom;
                let mut pixel = image.at(source_x, source_y);
                if crossing
                    .iter()
                    .any(|outline| outline.contains(source_x, source_y))
                {
                    pixel = half_red(pixel);
                } else if pixel[ALPHA] < OPAQUE {
                    pixel = over_squares(pixel, x, y);
                }
                line[(self.left + x) as usize] = pixel;
            }
        }
    }
}

fn half_red([red, green, blue, _]: Pixel) -> Pixel {
    opaque(mix([red, green, blue], CHANGED, 1, 2))
}

fn over_squares([red, green, blue, alpha]: Pixel, x: u32, y: u32) -> Pixel {
    let is_light = (x / SQUARE_PIXELS + y / SQUARE_PIXELS).is_multiple_of(2);
    let square = if is_light { LIGHT_SQUARE } else { DARK_SQUARE };
    opaque(mix(square, [red, green, blue], alpha.into(), OPAQUE.into()))
}

fn opaque([red, green, blue]: Rgb) -> Pixel {
    [red, green, blue, OPAQUE]
}

fn draw_letter(picture: &mut Image, letter: char, left: u32, top: u32) {
    let rows = glyph(letter);
    for y in 0..GLYPH.height * GLYPH_ZOOM {
        let row = rows[(y / GLYPH_ZOOM) as usize];
        for x in 0..GLYPH.width * GLYPH_ZOOM {
            let bit = GLYPH.width - 1 - x / GLYPH_ZOOM;
            if row & (1 << bit) != 0 {
                picture.row_mut(top + y)[(left + x) as usize] = LABEL_COLOUR;
            }
        }
    }
}

/// The letters of the two labels, a row to a byte. Any other is blank.
fn glyph(letter: char) -> [u8; GLYPH.height as usize] {
    match letter {
        'A' => [
            0b01110, 0b10001, 0b10001, 0b11111, 0b10001, 0b10001, 0b10001,
        ],
        'B' => [
            0b11110, 0b10001, 0b10001, 0b11110, 0b10001, 0b10001, 0b11110,
        ],
        'E' => [
            0b11111, 0b10000, 0b10000, 0b11110, 0b10000, 0b10000, 0b11111,
        ],
        'F' => [
            0b11111, 0b10000, 0b10000, 0b11110, 0b10000, 0b10000, 0b10000,
        ],
        'O' => [
            0b01110, 0b10001, 0b10001, 0b10001, 0b10001, 0b10001, 0b01110,
        ],
        'R' => [
            0b11110, 0b10001, 0b10001, 0b11110, 0b10100, 0b10010, 0b10001,
        ],
        'T' => [
            0b11111, 0b00100, 0b00100, 0b00100, 0b00100, 0b00100, 0b00100,
        ],
        _ => [0; GLYPH.height as usize],
    }
}
