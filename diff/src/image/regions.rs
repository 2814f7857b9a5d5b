//! Groups differing pixels into a few rectangles.

use super::{Region, Row};

const MAX_REGIONS: usize = 12;

/// Changes in neighbouring cells of this size are one change. Cells grow until the regions are few.
const CELL_PIXELS: u32 = 12;

pub(super) fn group(rows: &[Row], width: u32) -> Vec<Region> {
    let mut cell = CELL_PIXELS;
    loop {
        let mut regions = components(rows, width, cell);
        if regions.len() <= MAX_REGIONS {
            let overlap = |a: &Region, b: &Region| {
                a.x < b.right() && b.x < a.right() && a.y < b.bottom() && b.y < a.bottom()
            };
            let pairs = |count: usize| {
                (0..count).flat_map(|later| (0..later).map(move |earlier| (earlier, later)))
            };
            while let Some((earlier, later)) =
                pairs(regions.len()).find(|(a, b)| overlap(&regions[*a], &regions[*b]))
            {
                regions[earlier] = regions.remove(later).union(regions[earlier]);
            }
            regions.sort_by_key(|region| (region.y, region.x));
            return regions;
        }
        cell *= 2;
    }
}

fn components(rows: &[Row], width: u32, cell: u32) -> Vec<Region> {
    let (columns, lines) = (
        width.div_ceil(cell) as usize,
        rows.len().div_ceil(cell as usize),
    );
    let mut cells: Vec<Option<Region>> = vec![None; columns * lines];
    for (y, (start, end)) in (0_u32..)
        .zip(rows)
        .flat_map(|(y, row)| row.runs.iter().map(move |run| (y, *run)))
    {
        for column in start / cell..=(end - 1) / cell {
            let x = start.max(column * cell);
            let part = Region {
                x,
                y,
                width: end.min((column + 1) * cell) - x,
                height: 1,
            };
            let bounds = &mut cells[(y / cell) as usize * columns + column as usize];
            *bounds = Some(bounds.map_or(part, |bounds| bounds.union(part)));
        }
    }
    let mut regions = Vec::new();
    for first in 0..cells.len() {
        let Some(mut region) = cells[first].take() else {
            continue;
        };
        let mut frontier = vec![first];
        while let Some(at) = frontier.pop() {
            let around = |at: usize, count: usize| at.saturating_sub(1)..(at + 2).min(count);
            for next in around(at / columns, lines).flat_map(|line| {
                around(at % columns, columns).map(move |column| line * columns + column)
            }) {
                if let Some(part) = cells[next].take() {
                    region = region.union(part);
                    frontier.push(next);
                }
            }
        }
        regions.push(region);
    }
    regions
}
