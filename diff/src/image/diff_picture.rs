//! A picture of the whole head, with its differences marked.

use super::colour::{CHANGED, Rgb, mix};
use super::geometry::{Region, Size};
use super::pixels::{Pixel, encode_png};
use super::rows::Row;
use super::{ImageComparison, Sight};

/// The head is drawn in this many shades of a tint, from dark to light.
const SHADES: u8 = 16;
const LIGHTEST_SHADE: u8 = SHADES - 1;

struct Tint {
    dark: Rgb,
    light: Rgb,
}

const UNCHANGED: Tint = Tint {
    dark: [175, 175, 175],
    light: [255, 255, 255],
};
const INSERTED: Tint = Tint {
    dark: [0, 110, 50],
    light: [150, 235, 170],
};
const MASKED: Tint = Tint {
    dark: [110, 140, 200],
    light: [205, 222, 255],
};
const MOVED: Tint = Tint {
    dark: [130, 90, 190],
    light: [235, 220, 255],
};
const REMOVED: Rgb = [255, 140, 0];

// Where each tint starts in the palette, and where the two plain colours are.
const UNCHANGED_INDEX: u8 = 0;
const INSERTED_INDEX: u8 = SHADES;
const MASKED_INDEX: u8 = 2 * SHADES;
const CHANGED_INDEX: u8 = 3 * SHADES;
const REMOVED_INDEX: u8 = CHANGED_INDEX + 1;
/// Only a picture with a move has this tint, so that any other keeps the bytes that it has always had.
const MOVED_INDEX: u8 = 4 * SHADES;

/// The line that marks removed rows is this thick. Its last row is the one that followed them.
const REMOVAL_LINE_ROWS: usize = 3;

impl ImageComparison<'_> {
    /// The head, faded, as a PNG file. Changed pixels are red, inserted rows green, masks blue and what moved violet, and
    /// an orange line shows where rows were removed.
    pub fn diff_picture(&self) -> Vec<u8> {
        let size = Size {
            width: self.head.width.max(self.base.width),
            height: self.head.height,
        };
        let width = size.width as usize;
        let mut indices = vec![UNCHANGED_INDEX + LIGHTEST_SHADE; width * size.height as usize];
        for (y, line) in indices.chunks_mut(width).enumerate() {
            self.draw_row(y as u32, &self.rows[y], line);
        }
        for removal in self.diff.shifts.iter().filter(|shift| shift.is_removal()) {
            let top = (removal.y as usize).saturating_sub(REMOVAL_LINE_ROWS - 1);
            for line in indices.chunks_mut(width).skip(top).take(REMOVAL_LINE_ROWS) {
                line.fill(REMOVED_INDEX);
            }
        }
        let mut palette = palette();
        if !self.diff.moves.is_empty() {
            palette.resize(MOVED_INDEX.into(), REMOVED);
            palette.extend(shades_of(&MOVED));
        }
        encode_png(size, Some(palette.as_flattened()), &indices)
    }

    fn draw_row(&self, y: u32, row: &Row, line: &mut [u8]) {
        let pixels = self.head.row(y, 0..self.head.width);
        let Some(base_y) = row.base_y else {
            draw_faded(pixels, INSERTED_INDEX, line);
            return;
        };
        draw_faded(pixels, UNCHANGED_INDEX, line);
        for moved in self
            .diff
            .moves
            .iter()
            .filter(|moved| moved.area.crosses_row(y))
        {
            retint(line, &moved.area, MOVED_INDEX);
        }
        for mask in self.masks {
            if mask.crosses_row(base_y) || (self.sight == Sight::First && mask.crosses_row(y)) {
                retint(line, mask, MASKED_INDEX);
            }
        }
        for run in &row.runs {
            line[run.start as usize..run.end as usize].fill(CHANGED_INDEX);
        }
    }
}

/// Gives the columns of `region` another tint.
fn retint(line: &mut [u8], region: &Region, tint_index: u8) {
    for index in line
        .iter_mut()
        .take(region.right() as usize)
        .skip(region.x as usize)
    {
        *index = tint_index + *index % SHADES;
    }
}

fn shades_of(tint: &Tint) -> impl Iterator<Item = Rgb> {
    (0..SHADES).map(|shade| mix(tint.dark, tint.light, shade.into(), LIGHTEST_SHADE.into()))
}

fn palette() -> Vec<Rgb> {
    let mut palette: Vec<Rgb> = [UNCHANGED, INSERTED, MASKED]
        .iter()
        .flat_map(shades_of)
        .collect();
    palette.extend([CHANGED, REMOVED]);
    palette
}

fn draw_faded(pixels: &[Pixel], tint_index: u8, line: &mut [u8]) {
    for (index, &pixel) in line.iter_mut().zip(pixels) {
        *index = tint_index + shade_of(pixel);
    }
}

/// How light a pixel looks over white.
fn shade_of(pixel: Pixel) -> u8 {
    /// Darkness times alpha fills 16 bits, which are shared out among the shades.
    const INK_PER_SHADE: u16 = u16::MAX / SHADES as u16 + 1;

    let [red, green, blue, alpha] = pixel.map(u16::from);
    // The eye's weights for the three, in sixteenths.
    let brightness = (5 * red + 9 * green + 2 * blue) / 16;
    let ink = (255 - brightness) * alpha;
    LIGHTEST_SHADE - (ink / INK_PER_SHADE) as u8
}
