//! Finds which row of the base each row of the head is.
//!
//! A line diff of rows goes astray on pages, whose blank rows are all alike. So rows that are rare vote
//! for the distances that content moved, and the cheapest path through those few distances is taken.

use std::cmp::Reverse;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Image, Region, Shift};

/// A row is hashed in this many blocks, so that an edited row is still more like itself than like another.
const BLOCKS: usize = 8;
const MAX_OFFSETS: usize = 24;
const MAX_NAMESAKES: usize = 16;

/// A row that differs costs this and 1 for each block: never more than removing it and inserting another.
const ROW_COST: u32 = 8;
const SHIFT_COST: u32 = 4 * ROW_COST;

struct Signature {
    hashes: [u64; BLOCKS],
    /// The blocks that a mask touches, which may be anything. Blanking them instead would make the
    /// masks of the two sides attract each other.
    masked: [bool; BLOCKS],
}

impl Signature {
    fn cost(&self, other: &Self) -> u32 {
        let differs = |block: &usize| {
            self.hashes[*block] != other.hashes[*block]
                && !self.masked[*block]
                && !other.masked[*block]
        };
        match (0..BLOCKS).filter(differs).count() as u32 {
            0 => 0,
            blocks => ROW_COST + blocks,
        }
    }
}

fn signatures(image: &Image, width: u32, masks: &[Region]) -> Vec<Signature> {
    let block_width = width.div_ceil(BLOCKS as u32);
    let signature = |y: u32| {
        let ((high, low), mut hashes) = (image.planes(y, width), [0; BLOCKS]);
        for plane in [high].into_iter().chain(low) {
            for (hash, block) in hashes.iter_mut().zip(plane.chunks(block_width as usize)) {
                *hash = xxh3_64_with_seed(block.as_flattened(), *hash);
            }
        }
        let touches = |mask: &Region, left: u32| {
            mask.contains(mask.x, y) && mask.x < left + block_width && left < mask.right()
        };
        Signature {
            hashes,
            masked: std::array::from_fn(|block| {
                masks
                    .iter()
                    .any(|mask| touches(mask, block as u32 * block_width))
            }),
        }
    };
    (0..image.height).map(signature).collect()
}

/// The distances that rows may have moved down by, in ascending order.
fn offsets(base: &[Signature], head: &[Signature]) -> Vec<i64> {
    // Only an edge between unlike rows says where anything is.
    fn edges(rows: &[Signature]) -> impl Iterator<Item = (i64, [&[u64; BLOCKS]; 2])> {
        (0..)
            .zip(
                rows.windows(2)
                    .map(|pair| [&pair[0].hashes, &pair[1].hashes]),
            )
            .filter(|(_, [above, below])| above != below)
    }
    let (mut places, mut votes) = (
        HashMap::<_, Vec<i64>>::default(),
        HashMap::<i64, usize>::default(),
    );
    edges(base).for_each(|(y, edge)| places.entry(edge).or_default().push(y));
    for (y, edge) in edges(head) {
        let Some(places) = places.get(&edge) else {
            continue;
        };
        let nearest = places
            .partition_point(|place| *place < y)
            .saturating_sub(MAX_NAMESAKES / 2);
        for base_y in places[nearest..].iter().take(MAX_NAMESAKES) {
            *votes.entry(y - base_y).or_default() += 1 + 256 / (places.len() * places.len());
        }
    }
    let mut ranked: Vec<_> = votes.into_iter().collect();
    ranked.sort_by_key(|(offset, votes)| (Reverse(*votes), offset.abs(), *offset));
    let mut offsets: Vec<i64> = ranked
        .iter()
        .take(MAX_OFFSETS)
        .map(|(offset, _)| *offset)
        .chain([0, head.len() as i64 - base.len() as i64])
        .collect();
    offsets.sort_unstable();
    offsets.dedup();
    offsets
}

/// For each row of the head its row in the base, and the shifts between them.
pub(super) fn align(
    base: &Image,
    head: &Image,
    masks: &[Region],
) -> (Vec<Option<u32>>, Vec<Shift>) {
    let width = base.width.min(head.width);
    let (base, head) = (
        signatures(base, width, masks),
        signatures(head, width, masks),
    );
    let in_place = || ((0..head.len() as u32).map(Some).collect(), Vec::new());
    let cost_in_place = (base.len() == head.len())
        .then(|| base.iter().zip(&head).map(|(a, b)| a.cost(b)).sum::<u32>());
    if cost_in_place.is_some_and(|cost| cost <= 4 * SHIFT_COST) {
        return in_place();
    }
    let offsets = offsets(&base, &head);
    let (count, state_of) = (offsets.len(), |offset: i64| {
        offsets.partition_point(|known| *known < offset)
    });

    // At `y * count + state`: the cost of reaching head row `y` at that offset, and the state before.
    let mut paths = vec![(u32::MAX, 0_u8); (head.len() + 1) * count];
    paths[state_of(0)] = (0, state_of(0) as u8);
    for y in 0..=head.len() {
        // Removing rows lowers the offset without leaving `y`, so higher offsets go first.
        for state in (0..count).rev() {
            let (cost, base_y) = (paths[y * count + state].0, y as i64 - offsets[state]);
            if cost == u32::MAX || base_y > base.len() as i64 {
                continue;
            }
            for next in 0..count {
                let rows = offsets[next] - offsets[state];
                let (to, step) = match (rows, base.get(base_y as usize).zip(head.get(y))) {
                    (0, Some((a, b))) => (y + 1, a.cost(b)),
                    (0, None) => continue,
                    _ => (
                        y + rows.max(0) as usize,
                        SHIFT_COST + ROW_COST * rows.unsigned_abs() as u32,
                    ),
                };
                // On a tie a shift wins, which puts it as low as it can go: a page grows at its end.
                if let Some(path) = paths
                    .get_mut(to * count + next)
                    .filter(|path| cost + step + u32::from(rows == 0) <= path.0)
                {
                    *path = (cost + step, state as u8);
                }
            }
        }
    }

    let (mut y, mut state) = (head.len(), state_of(head.len() as i64 - base.len() as i64));
    // Where the size held, shifts are believed only if they explain most of the difference.
    if cost_in_place.is_some_and(|cost| paths[y * count + state].0 * 2 > cost) {
        return in_place();
    }
    let (mut base_rows, mut shifts) = (vec![None; head.len()], Vec::new());
    while y > 0 || offsets[state] != 0 {
        let before = usize::from(paths[y * count + state].1);
        let rows = offsets[state] - offsets[before];
        if rows == 0 {
            y -= 1;
            base_rows[y] = Some((y as i64 - offsets[state]) as u32);
        } else {
            y -= rows.max(0) as usize;
            shifts.push(Shift { rows, y: y as u32 });
        }
        state = before;
    }
    shifts.reverse();
    (base_rows, shifts)
}
