//! Finds content that moved sideways, or up or down in only some columns.
//!
//! Corners that differ vote for how far they went. A region is taken to have moved only if that
//! explains most of its difference, and its pixels are then compared with where they came from.

use std::cmp::Reverse;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::geometry::{Move, Region};
use super::pixels::Image;
use super::regions;
use super::rows::Row;

/// A corner is known by so many pixels from it to the right.
const PATCH_PIXELS: u32 = 12;
/// Of more corners than this, only some vote.
const MAX_CORNERS: usize = 20_000;
/// A corner with more look-alikes in its row or its column says nothing.
const MAX_NAMESAKES: usize = 16;
const OFFSETS_TO_TRY: usize = 4;
/// A move must leave at most one in so many of a region's differing pixels.
const MAX_RESIDUE_DIVISOR: u64 = 4;
/// Less than this is a glyph or two, which are better called changed.
const MIN_MOVED_PIXELS: u64 = 64;

/// How far right and down.
type Offset = (i64, i64);

struct Corner {
    x: u32,
    y: u32,
    look: u64,
}

pub(super) struct Motion<'a> {
    pub base: &'a Image,
    pub head: &'a Image,
    pub rows: &'a [Row],
}

impl Motion<'_> {
    /// The regions of the head whose pixels came from elsewhere. One that stayed while its rows shifted has no offset.
    pub(super) fn find(&self) -> Vec<Move> {
        if self.base.width != self.head.width {
            return Vec::new();
        }
        let paired: Vec<Row> = self.rows.iter().map(Row::if_paired).collect();
        let regions = regions::group(&paired, self.head.width);
        let sources = Sources::new(thinned(
            self.corners(self.base, &regions, |row, _| row.base_y),
        ));

        let mut moves = Vec::new();
        let mut unexplained = Vec::new();
        for area in regions {
            let corners = thinned(self.corners(self.head, &[area], |_, y| Some(y)));
            let offsets = self.likely_offsets(&corners, &sources);
            let residues = offsets
                .into_iter()
                .filter_map(|offset| Some((self.residue(area, offset)?, offset)));
            match residues.min() {
                Some((_, (dx, dy))) => moves.push(Move { area, dx, dy }),
                None => unexplained.push(area),
            }
        }
        // What went further than its own size left a second region behind.
        for area in unexplained {
            let vacated_by = |known: &&Move| {
                known.source().overlaps(&area) && self.residue(area, (known.dx, known.dy)).is_some()
            };
            if let Some(known) = moves.iter().find(vacated_by) {
                moves.push(Move { area, ..*known });
            }
        }
        moves
    }

    /// The pixels of `image` in `regions` that differ from those above and to the left. `row_in_image` gives each row's place.
    fn corners(
        &self,
        image: &Image,
        regions: &[Region],
        row_in_image: fn(&Row, u32) -> Option<u32>,
    ) -> Vec<Corner> {
        let mut corners = Vec::new();
        for region in regions {
            for head_y in region.y..region.bottom() {
                let Some(y @ 1..) = row_in_image(&self.rows[head_y as usize], head_y) else {
                    continue;
                };
                for x in region.x.max(1)..region.right() {
                    let pixel = image.at(x, y);
                    if pixel != image.at(x - 1, y) && pixel != image.at(x, y - 1) {
                        let patch = image.row(y, x - 1..(x + PATCH_PIXELS).min(image.width));
                        corners.push(Corner {
                            x,
                            y,
                            look: xxh3_64(patch.as_flattened()),
                        });
                    }
                }
            }
        }
        corners
    }

    fn likely_offsets(&self, corners: &[Corner], sources: &Sources) -> Vec<Offset> {
        let mut votes = HashMap::<Offset, usize>::default();
        for corner in corners {
            let base_y = self.rows[corner.y as usize].base_y.unwrap_or(corner.y);
            let shift = i64::from(corner.y) - i64::from(base_y);
            let mut offsets = Vec::new();
            offsets.extend(
                few(&sources.by_row, base_y, corner).map(|x| (i64::from(corner.x) - x, shift)),
            );
            offsets.extend(
                few(&sources.by_column, corner.x, corner).map(|y| (0, i64::from(corner.y) - y)),
            );
            if corner.y < self.base.height
                && self.base.at(corner.x, corner.y) == self.head.at(corner.x, corner.y)
            {
                offsets.push((0, 0));
            }
            for offset in offsets.into_iter().filter(|offset| *offset != (0, shift)) {
                *votes.entry(offset).or_default() += 1;
            }
        }
        let mut ranked = Vec::from_iter(votes);
        ranked.sort_by_key(|&((dx, dy), votes)| (Reverse(votes), dx.abs() + dy.abs(), dx, dy));
        ranked
            .into_iter()
            .take(OFFSETS_TO_TRY)
            .map(|(offset, _)| offset)
            .collect()
    }

    /// How many pixels of `area` would still differ if it had moved by `offset`. `None` if that explains too little.
    fn residue(&self, area: Region, (dx, dy): Offset) -> Option<u64> {
        let moved = Move { area, dx, dy };
        // What it left behind may now hold anything, such as the banner that pushed it.
        let judged = moved
            .arrival()
            .filter(|arrival| arrival.area() * 2 >= area.area())
            .unwrap_or(area);
        let mut before = 0;
        let mut after = 0;
        for y in judged.y..judged.bottom() {
            let row = &self.rows[y as usize];
            if row.base_y.is_none() {
                continue;
            }
            for run in &row.runs {
                before += u64::from(
                    run.end
                        .min(judged.right())
                        .saturating_sub(run.start.max(judged.x)),
                );
            }
            for x in judged.x..judged.right() {
                let source = moved.source_of(x, y, self.base.size());
                after += u64::from(source.is_none_or(|(from_x, from_y)| {
                    self.base.at(from_x, from_y) != self.head.at(x, y)
                }));
            }
        }
        (before >= MIN_MOVED_PIXELS && after * MAX_RESIDUE_DIVISOR <= before).then_some(after)
    }
}

/// The base's corners that did not stay as they were. A copy of something that stayed is no move.
#[derive(Default)]
struct Sources {
    by_row: Places,
    by_column: Places,
}

/// By a row or a column and a look, where along it the corners are.
type Places = HashMap<(u32, u64), Vec<u32>>;

impl Sources {
    fn new(corners: Vec<Corner>) -> Self {
        let mut sources = Self::default();
        for Corner { x, y, look } in corners {
            sources.by_row.entry((y, look)).or_default().push(x);
            sources.by_column.entry((x, look)).or_default().push(y);
        }
        sources
    }
}

fn few<'a>(places: &'a Places, line: u32, corner: &Corner) -> impl Iterator<Item = i64> + use<'a> {
    let alike = places
        .get(&(line, corner.look))
        .filter(|alike| alike.len() <= MAX_NAMESAKES);
    alike.into_iter().flatten().map(|place| i64::from(*place))
}

/// Choosing by look, and by a power of two, keeps the same corners on both sides.
fn thinned(mut corners: Vec<Corner>) -> Vec<Corner> {
    let one_in = corners.len().div_ceil(MAX_CORNERS).next_power_of_two() as u64;
    corners.retain(|corner| corner.look % one_in == 0);
    corners
}
