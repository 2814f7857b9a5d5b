//! Groups differing pixels into a few rectangles.

use std::ops::Range;

use super::geometry::Region;
use super::rows::Row;

const MAX_REGIONS: usize = 12;

/// Changes in neighbouring cells of this size are one change. Cells grow until the regions are few.
const CELL_PIXELS: u32 = 12;

pub(super) fn group(rows: &[Row], width: u32) -> Vec<Region> {
    let mut cell_pixels = CELL_PIXELS;
    loop {
        let mut regions = Grid::of(rows, width, cell_pixels).into_regions();
        if regions.len() <= MAX_REGIONS {
            while let Some((earlier, later)) = find_overlap(&regions) {
                let absorbed = regions.remove(later);
                regions[earlier] = regions[earlier].union(absorbed);
            }
            regions.sort_by_key(|region| (region.y, region.x));
            return regions;
        }
        cell_pixels *= 2;
    }
}

/// The indices of two regions that overlap, the lower first.
fn find_overlap(regions: &[Region]) -> Option<(usize, usize)> {
    for (later, region) in regions.iter().enumerate() {
        if let Some(earlier) = regions[..later]
            .iter()
            .position(|other| other.overlaps(region))
        {
            return Some((earlier, later));
        }
    }
    None
}

/// Square cells over an image.
struct Grid {
    cell_pixels: u32,
    columns: usize,
    rows: usize,
    /// Row by row, the bounds of the differing pixels in each cell.
    cells: Vec<Option<Region>>,
}

impl Grid {
    fn of(pixel_rows: &[Row], width: u32, cell_pixels: u32) -> Self {
        let columns = width.div_ceil(cell_pixels) as usize;
        let rows = pixel_rows.len().div_ceil(cell_pixels as usize);
        let mut grid = Self {
            cell_pixels,
            columns,
            rows,
            cells: vec![None; columns * rows],
        };
        for (y, row) in (0..).zip(pixel_rows) {
            for run in &row.runs {
                grid.mark(y, run);
            }
        }
        grid
    }

    fn mark(&mut self, y: u32, run: &Range<u32>) {
        let size = self.cell_pixels;
        let row = (y / size) as usize;
        for column in run.start / size..=(run.end - 1) / size {
            let left = run.start.max(column * size);
            let right = run.end.min((column + 1) * size);
            let part = Region {
                x: left,
                y,
                width: right - left,
                height: 1,
            };
            let bounds = self.cells[row * self.columns + column as usize].get_or_insert(part);
            *bounds = bounds.union(part);
        }
    }

    /// The bounds of each group of marked cells that touch.
    fn into_regions(mut self) -> Vec<Region> {
        let mut regions = Vec::new();
        for index in 0..self.cells.len() {
            if let Some(bounds) = self.cells[index].take() {
                regions.push(self.flood(index, bounds));
            }
        }
        regions
    }

    /// Empties every cell that is connected to the one at `first`, and widens `bounds` to hold them.
    fn flood(&mut self, first: usize, mut bounds: Region) -> Region {
        let mut frontier = vec![first];
        while let Some(index) = frontier.pop() {
            for next in self.cells_around(index) {
                if let Some(part) = self.cells[next].take() {
                    bounds = bounds.union(part);
                    frontier.push(next);
                }
            }
        }
        bounds
    }

    fn cells_around(&self, index: usize) -> impl Iterator<Item = usize> + use<> {
        let width = self.columns;
        let rows = around(index / width, self.rows);
        let columns = around(index % width, width);
        rows.flat_map(move |row| columns.clone().map(move |column| row * width + column))
    }
}

/// `at` and its two neighbours, as far as they are among the first `count`.
fn around(at: usize, count: usize) -> Range<usize> {
    at.saturating_sub(1)..(at + 2).min(count)
}
