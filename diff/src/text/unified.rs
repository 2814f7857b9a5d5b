//! Writes edits as the hunks of a unified diff.

use std::io::{self, BufRead, Write};
use std::ops::Range;

use super::lines::Lines;
use super::{Edit, TextDiff, excerpt};

const CONTEXT_LINES: u64 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Whole,
    Excerpt,
}

impl TextDiff {
    /// Reads the texts again, and writes hunks with three lines of context, as `patch` takes them.
    /// To stop early, have `output` fail.
    pub fn write_unified(
        &self,
        base: impl BufRead,
        head: impl BufRead,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        self.write_hunks(base, head, output, Layout::Whole)
    }

    pub(super) fn write_hunks(
        &self,
        base: impl BufRead,
        head: impl BufRead,
        output: &mut dyn Write,
        layout: Layout,
    ) -> io::Result<()> {
        let write_context = match layout {
            Layout::Whole => write_line,
            Layout::Excerpt => excerpt::write_short_line,
        };
        let mut base = Lines::new(base);
        let mut head = Lines::new(head);
        for edits in self.edits.chunk_by(contexts_touch) {
            let first = edits[0];
            let last = edits[edits.len() - 1];
            let context_before = first.base_start.min(CONTEXT_LINES);
            let context_after = (self.base_lines - last.base_end()).min(CONTEXT_LINES);
            let base_range = first.base_start - context_before..last.base_end() + context_after;
            let head_range = first.head_start - context_before..last.head_end() + context_after;
            writeln!(
                output,
                "@@ -{} +{} @@",
                header(&base_range),
                header(&head_range)
            )?;

            base.skip_to(base_range.start)?;
            for edit in edits {
                base.read_to(edit.base_start, |line| write_context(output, b" ", line))?;
                head.skip_to(edit.head_start)?;
                if layout == Layout::Excerpt {
                    excerpt::write_edit(edit, &mut base, &mut head, output)?;
                } else {
                    base.read_to(edit.base_end(), |line| write_line(output, b"-", line))?;
                    head.read_to(edit.head_end(), |line| write_line(output, b"+", line))?;
                }
            }
            base.read_to(base_range.end, |line| write_context(output, b" ", line))?;
        }
        Ok(())
    }
}

/// Whether two edits are so close that they belong in one hunk.
fn contexts_touch(edit: &Edit, next: &Edit) -> bool {
    next.base_start - edit.base_end() <= 2 * CONTEXT_LINES
}

/// A range as a hunk's header names it: its first line, counting from 1, and its length.
fn header(lines: &Range<u64>) -> String {
    // An empty range is named by the line before it.
    let first = if lines.is_empty() {
        lines.start
    } else {
        lines.start + 1
    };
    format!("{first},{}", lines.end - lines.start)
}

pub(super) fn write_line(output: &mut dyn Write, sign: &[u8], line: &[u8]) -> io::Result<()> {
    output.write_all(sign)?;
    output.write_all(line)?;
    if !line.ends_with(b"\n") {
        output.write_all(b"\n\\ No newline at end of file\n")?;
    }
    Ok(())
}
