//! Line differences in bounded memory.
//!
//! Equal stretches are skipped as bytes. At a difference, a window of lines from each side goes to
//! Myers's algorithm, and grows until the sides are found again. Past the largest window the edits are
//! still correct, and no longer the fewest.

mod lines;
mod unified;

use std::io::{self, BufRead};

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::Noise;
use lines::Lines;

const WINDOW_LINES: [usize; 3] = [4096, 32_768, 262_144];
const SKIP_BYTES: usize = 256 * 1024;

/// Lines that were replaced. Positions count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    /// How many lines the head has in their place.
    pub added: u64,
    /// Where they were in the base.
    pub base_start: u64,
    /// Where their replacement is in the head.
    pub head_start: u64,
    /// How many lines of the base went.
    pub removed: u64,
}

impl Edit {
    pub(crate) fn base_end(&self) -> u64 {
        self.base_start.saturating_add(self.removed)
    }

    pub(crate) fn head_end(&self) -> u64 {
        self.head_start.saturating_add(self.added)
    }
}

/// Whether a line that ends differently is another line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineEndings {
    /// It is, so the edits turn the base into the head exactly.
    Exact,
    /// It is not.
    Ignored,
}

/// How two texts differ.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextDiff {
    /// The edits, in order.
    pub edits: Vec<Edit>,
    /// Lines that differ only in how they end.
    pub ending_changes: u64,
    /// Lines that differ only in noise.
    pub quieted: u64,
    base_lines: u64,
}

/// Compares two texts of any size.
pub fn compare_text(
    base: impl BufRead,
    head: impl BufRead,
    noise: &Noise,
    endings: LineEndings,
) -> io::Result<TextDiff> {
    let (mut base, mut head, mut diff) = (Lines::new(base), Lines::new(head), TextDiff::default());
    let identify = |line: &[u8]| {
        let content = without_ending(line);
        let ending = if endings == LineEndings::Exact {
            line.len() - content.len()
        } else {
            0
        };
        xxh3_128(&noise.quiet(content)) ^ ending as u128
    };
    loop {
        let (old, new) = (base.peek(SKIP_BYTES)?, head.peek(SKIP_BYTES)?);
        if old.is_empty() && new.is_empty() {
            return Ok(TextDiff {
                base_lines: base.line,
                ..diff
            });
        }
        if let Some(last) = memchr::memrchr(b'\n', &old[..common_prefix(old, new)]) {
            let count = memchr::memchr_iter(b'\n', &old[..=last]).count();
            base.advance(last + 1, count);
            head.advance(last + 1, count);
            continue;
        }
        for size in WINDOW_LINES {
            let (base_line, head_line) = (base.line, head.line);
            let ((old, old_is_all), (new, new_is_all)) = (base.window(size)?, head.window(size)?);
            let mut input = InternedInput::default();
            input.update_before(old.iter().map(|line| identify(line)));
            input.update_after(new.iter().map(|line| identify(line)));
            let mut found = Diff::compute(Algorithm::Myers, &input);
            found.postprocess_no_heuristic(&input);
            let mut hunks: Vec<Hunk> = found.hunks().collect();
            let (mut old_end, mut new_end) = (old.len(), new.len());
            if !(old_is_all && new_is_all) {
                let common = old.len() - found.count_removals() as usize;
                let is_found_again = common > 0 && common * 2 >= old.len().min(new.len());
                if !is_found_again && size < WINDOW_LINES[2] && !old.is_empty() && !new.is_empty() {
                    continue;
                }
                // What reaches the edge of a window may be there only because the window ends.
                let reaches_edge = |hunk: &mut Hunk| {
                    hunk.before.end as usize == old.len() && hunk.after.end as usize == new.len()
                };
                let is_progress = |hunk: &Hunk| {
                    is_found_again
                        || hunk.before.start.max(hunk.after.start) as usize * 8
                            >= old.len().max(new.len())
                };
                if let Some(last) =
                    hunks.pop_if(|hunk| common > 0 && reaches_edge(hunk) && is_progress(hunk))
                {
                    (old_end, new_end) = (last.before.start as usize, last.after.start as usize);
                }
            }
            diff.absorb(
                &hunks,
                &old[..old_end],
                &new[..new_end],
                (base_line, head_line),
            );
            let bytes = |lines: &[&[u8]]| lines.iter().map(|line| line.len()).sum();
            let (old_bytes, new_bytes) = (bytes(&old[..old_end]), bytes(&new[..new_end]));
            base.advance(old_bytes, old_end);
            head.advance(new_bytes, new_end);
            break;
        }
    }
}

impl TextDiff {
    /// How many lines were added, and how many removed.
    pub fn totals(&self) -> (u64, u64) {
        self.edits.iter().fold((0, 0), |(added, removed), edit| {
            (added + edit.added, removed + edit.removed)
        })
    }

    /// Adds the `hunks` between two windows that begin at the lines `start`.
    fn absorb(&mut self, hunks: &[Hunk], old: &[&[u8]], new: &[&[u8]], start: (u64, u64)) {
        let ends = [(0, 0)].into_iter().chain(
            hunks
                .iter()
                .map(|hunk| (hunk.before.end as usize, hunk.after.end as usize)),
        );
        let next_starts = hunks
            .iter()
            .map(|hunk| hunk.before.start as usize)
            .chain([old.len()]);
        for ((old_at, new_at), until) in ends.zip(next_starts) {
            for (a, b) in old[old_at..until]
                .iter()
                .zip(&new[new_at..])
                .filter(|(a, b)| a != b)
            {
                *if without_ending(a) == without_ending(b) {
                    &mut self.ending_changes
                } else {
                    &mut self.quieted
                } += 1;
            }
        }
        for hunk in hunks {
            let (base_start, head_start) = (
                start.0 + u64::from(hunk.before.start),
                start.1 + u64::from(hunk.after.start),
            );
            let (removed, added) = (hunk.before.len() as u64, hunk.after.len() as u64);
            match self
                .edits
                .last_mut()
                .filter(|last| last.base_end() == base_start)
            {
                Some(last) => {
                    (last.removed, last.added) = (last.removed + removed, last.added + added)
                }
                None => self.edits.push(Edit {
                    added,
                    base_start,
                    head_start,
                    removed,
                }),
            }
        }
    }
}

fn without_ending(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\n")
        .map_or(line, |line| line.strip_suffix(b"\r").unwrap_or(line))
}

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    const BLOCK: usize = 512;
    let whole = (a
        .chunks(BLOCK)
        .zip(b.chunks(BLOCK))
        .take_while(|(a, b)| a == b)
        .count()
        * BLOCK)
        .min(a.len())
        .min(b.len());
    whole
        + a[whole..]
            .iter()
            .zip(&b[whole..])
            .take_while(|(a, b)| a == b)
            .count()
}
