//! A picture of the whole head, with its differences marked.

use super::ImageComparison;
use super::colour::{CHANGED, Rgb, mix};
use super::geometry::Size;
use super::pixels::{Pixel, encode_png};
use super::rows::Row;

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
const REMOVED: Rgb = [255, 140, 0];

// Where each tint starts in the palette, and where the two plain colours are.
const UNCHANGED_INDEX: u8 = 0;
const INSERTED_INDEX: u8 = SHADES;
const MASKED_INDEX: u8 = 2 * SHADES;
const CHANGED_INDEX: u8 = 3 * SHADES;
const REMOVED_INDEX: u8 = CHANGED_INDEX + 1;

/// The line that marks removed rows is this thick. Its last row is the one that followed them.
const REMOVAL_LINE_ROWS: usize = 3;

impl ImageComparison<'_> {
    /// The head, faded, as a PNG file. Changed pixels are red, inserted rows green and masks blue, and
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
        encode_png(size, Some(palette().as_flattened()), &indices)
    }

    fn draw_row(&self, y: u32, row: &Row, line: &mut [u8]) {
        let pixels = self.head.row(y, 0..self.head.width);
        let Some(base_y) = row.base_y else {
            draw_faded(pixels, INSERTED_INDEX, line);
            return;
        };
        draw_faded(pixels, UNCHANGED_INDEX, line);
        for mask in self.masks {
            if !mask.crosses_row(y) && !mask.crosses_row(base_y) {
                continue;
            }
            for index in line
                .iter_mut()
                .take(mask.right() as usize)
                .skip(mask.x as usize)
            {
                let shade = *index % SHADES;
                *index = MASKED_INDEX + shade;
            }
        }
        for run in &row.runs {
            line[run.start as usize..run.end as usize].fill(CHANGED_INDEX);
        }
    }
}

fn palette() -> Vec<Rgb> {
    let mut palette = Vec::new();
    for tint in [UNCHANGED, INSERTED, MASKED] {
        for shade in 0..SHADES {
            palette.push(mix(
                tint.dark,
                tint.light,
                shade.into(),
                LIGHTEST_SHADE.into(),
            ));
        }
    }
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
