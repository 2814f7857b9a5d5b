//! Line differences in bounded memory.
//!
//! Equal stretches are skipped as bytes. At a difference, a window of lines from each side goes to
//! Myers's algorithm, and grows until the sides are found again. Past the largest window the edits are
//! still correct, and no longer the fewest.

mod excerpt;
mod lines;
mod unified;

use std::borrow::Cow;
use std::io::{self, BufRead};

use imara_diff::{Algorithm, Diff, Hunk, InternedInput};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Noise;
use crate::sequence::{self, Effort};
use lines::{Extent, Lines, Window};

const MIN_WINDOW_LINES: usize = 4096;
const MAX_WINDOW_LINES: usize = 262_144;
const WINDOW_GROWTH: usize = 8;

/// Where the sides are not found again, a step still passes one in so many lines of a window.
const LEAST_PROGRESS_DIVISOR: usize = 8;

/// Equal stretches are skipped so much at a time.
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
    compare_text_with(base, head, noise, endings, Effort::Bounded)
}

/// As [`compare_text`], with the given effort.
pub fn compare_text_with(
    base: impl BufRead,
    head: impl BufRead,
    noise: &Noise,
    endings: LineEndings,
    effort: Effort,
) -> io::Result<TextDiff> {
    let mut comparison = Comparison {
        base: Lines::new(base),
        head: Lines::new(head),
        rules: Rules {
            noise,
            endings,
            effort,
        },
        diff: TextDiff::default(),
    };
    loop {
        let old = comparison.base.peek(SKIP_BYTES)?;
        let new = comparison.head.peek(SKIP_BYTES)?;
        if old.is_empty() && new.is_empty() {
            break;
        }
        if let Some(equal) = equal_lines(old, new) {
            comparison.base.advance(equal);
            comparison.head.advance(equal);
        } else {
            comparison.pass_difference()?;
        }
    }
    Ok(TextDiff {
        base_lines: comparison.base.line,
        ..comparison.diff
    })
}

/// The whole lines that `a` and `b` both start with, if there are any.
fn equal_lines(a: &[u8], b: &[u8]) -> Option<Extent> {
    let common = &a[..common_prefix_bytes(a, b)];
    let bytes = memchr::memrchr(b'\n', common)? + 1;
    let lines = memchr::memchr_iter(b'\n', &common[..bytes]).count();
    Some(Extent { bytes, lines })
}

/// Whole blocks go first, since slices are compared with `memcmp`: 9 µs for 256 KiB, against 146 µs a
/// byte at a time, on a 2 GHz Xeon.
fn common_prefix_bytes(a: &[u8], b: &[u8]) -> usize {
    const BLOCK_BYTES: usize = 512;

    let blocks = a.chunks_exact(BLOCK_BYTES).zip(b.chunks_exact(BLOCK_BYTES));
    let in_blocks = blocks.take_while(|(a, b)| a == b).count() * BLOCK_BYTES;
    let bytes = a[in_blocks..].iter().zip(&b[in_blocks..]);
    in_blocks + bytes.take_while(|(a, b)| a == b).count()
}

/// Two texts, and how they differ as far as they have been read.
struct Comparison<'a, B, H> {
    base: Lines<B>,
    head: Lines<H>,
    rules: Rules<'a>,
    diff: TextDiff,
}

impl<B: BufRead, H: BufRead> Comparison<'_, B, H> {
    /// Compares a window of each side, and moves past as much of them as that settles.
    fn pass_difference(&mut self) -> io::Result<()> {
        let mut window_lines = MIN_WINDOW_LINES;
        loop {
            let mut old = self.base.window(window_lines)?;
            let mut new = self.head.window(window_lines)?;
            let mut hunks = self.rules.find_hunks(&old, &new);
            if !(old.is_last && new.is_last) {
                let overlap = Overlap::of(&hunks, &old, &new);
                let both_have_lines = !old.lines.is_empty() && !new.lines.is_empty();
                if overlap != Overlap::FoundAgain
                    && both_have_lines
                    && window_lines < MAX_WINDOW_LINES
                {
                    window_lines *= WINDOW_GROWTH;
                    continue;
                }
                if let Some(last) = hunks.pop_if(|hunk| should_wait(hunk, overlap, &old, &new)) {
                    old.lines.truncate(last.before.start as usize);
                    new.lines.truncate(last.after.start as usize);
                }
            }
            self.diff.absorb(&hunks, &old, &new);
            let old_extent = Extent::of(&old.lines);
            let new_extent = Extent::of(&new.lines);
            self.base.advance(old_extent);
            self.head.advance(new_extent);
            return Ok(());
        }
    }
}

/// How many lines two windows share.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Overlap {
    None,
    Slight,
    /// At least half of the shorter one.
    FoundAgain,
}

impl Overlap {
    fn of(hunks: &[Hunk], old: &Window, new: &Window) -> Self {
        let removed: usize = hunks.iter().map(|hunk| hunk.before.len()).sum();
        let common = old.lines.len() - removed;
        if common == 0 {
            Self::None
        } else if common * 2 < old.lines.len().min(new.lines.len()) {
            Self::Slight
        } else {
            Self::FoundAgain
        }
    }
}

/// Whether to leave `hunk` to the next windows. What reaches the edge of a window may be there only
/// because the window ends.
fn should_wait(hunk: &Hunk, overlap: Overlap, old: &Window, new: &Window) -> bool {
    let reaches_edge =
        hunk.before.end as usize == old.lines.len() && hunk.after.end as usize == new.lines.len();
    if !reaches_edge {
        return false;
    }
    // Enough must be passed without it, or the same lines would be compared over and over.
    match overlap {
        Overlap::None => false,
        Overlap::Slight => {
            let passed = hunk.before.start.max(hunk.after.start) as usize;
            passed * LEAST_PROGRESS_DIVISOR >= old.lines.len().max(new.lines.len())
        }
        Overlap::FoundAgain => true,
    }
}

/// What makes two lines the same.
struct Rules<'a> {
    noise: &'a Noise,
    endings: LineEndings,
    effort: Effort,
}

/// All of a line that counts. It holds the bytes and not their hash, since texts are untrusted and
/// could be made to collide.
#[derive(Default, PartialEq, Eq, Hash)]
struct LineIdentity<'a> {
    content: Cow<'a, [u8]>,
    /// Tells no ending, LF and CRLF apart.
    ending_bytes: usize,
}

impl Rules<'_> {
    fn identify<'a>(&self, line: &'a [u8]) -> LineIdentity<'a> {
        let content = without_ending(line);
        let ending_bytes = match self.endings {
            LineEndings::Exact => line.len() - content.len(),
            LineEndings::Ignored => 0,
        };
        LineIdentity {
            content: self.noise.quiet(content),
            ending_bytes,
        }
    }

    fn find_hunks(&self, old: &Window, new: &Window) -> Vec<Hunk> {
        let mut input = InternedInput::default();
        // Growing the table would hash every line again.
        input.reserve(old.lines.len() as u32, new.lines.len() as u32);
        input.update_before(old.lines.iter().map(|line| self.identify(line)));
        input.update_after(new.lines.iter().map(|line| self.identify(line)));
        if let Some(hunks) = sequence::hunks_if_costly(&input, self.effort) {
            return hunks;
        }
        let mut diff = Diff::compute(Algorithm::Myers, &input);
        diff.postprocess_no_heuristic(&input);
        diff.hunks().collect()
    }
}

impl TextDiff {
    /// How many lines were added, and how many removed.
    pub fn totals(&self) -> (u64, u64) {
        let added = self.edits.iter().map(|edit| edit.added).sum();
        let removed = self.edits.iter().map(|edit| edit.removed).sum();
        (added, removed)
    }

    /// Adds the `hunks` between two windows, and what was overlooked in the lines around them.
    fn absorb(&mut self, hunks: &[Hunk], old: &Window, new: &Window) {
        let mut old_at = 0;
        let mut new_at = 0;
        for hunk in hunks {
            self.count_overlooked(
                &old.lines[old_at..hunk.before.start as usize],
                &new.lines[new_at..],
            );
            self.push_edit(Edit {
                added: hunk.after.len() as u64,
                base_start: old.first_line + u64::from(hunk.before.start),
                head_start: new.first_line + u64::from(hunk.after.start),
                removed: hunk.before.len() as u64,
            });
            old_at = hunk.before.end as usize;
            new_at = hunk.after.end as usize;
        }
        self.count_overlooked(&old.lines[old_at..], &new.lines[new_at..]);
    }

    /// Counts the lines that passed for the same and are not, byte for byte.
    fn count_overlooked(&mut self, old: &[&[u8]], new: &[&[u8]]) {
        for (old_line, new_line) in old.iter().zip(new) {
            if old_line == new_line {
                continue;
            }
            if without_ending(old_line) == without_ending(new_line) {
                self.ending_changes += 1;
            } else {
                self.quieted += 1;
            }
        }
    }

    /// Adds an edit, or lengthens the last if only the edge of a window parted them.
    fn push_edit(&mut self, edit: Edit) {
        match self.edits.last_mut() {
            Some(last) if last.base_end() == edit.base_start => {
                last.removed += edit.removed;
                last.added += edit.added;
            }
            _ => self.edits.push(edit),
        }
    }
}

fn without_ending(line: &[u8]) -> &[u8] {
    match line {
        [content @ .., b'\r', b'\n'] | [content @ .., b'\n'] => content,
        _ => line,
    }
}
