//! Writes edits as the hunks of a unified diff.

use std::io::{self, BufRead, Write};

use super::TextDiff;
use super::lines::Lines;

const CONTEXT_LINES: u64 = 3;

impl TextDiff {
    /// Reads the texts again, and writes hunks with three lines of context, as `patch` takes them.
    /// To stop early, have `output` fail.
    pub fn write_unified(
        &self,
        base: impl BufRead,
        head: impl BufRead,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        let (mut base, mut head) = (Lines::new(base), Lines::new(head));
        for hunk in self
            .edits
            .chunk_by(|a, b| b.base_start - a.base_end() <= 2 * CONTEXT_LINES)
        {
            let (first, last) = (hunk[0], hunk[hunk.len() - 1]);
            let (before, after) = (
                first.base_start.min(CONTEXT_LINES),
                (self.base_lines - last.base_end()).min(CONTEXT_LINES),
            );
            // An empty range is named by the line before it.
            let range = |start: u64, end: u64| {
                format!(
                    "{},{}",
                    start - before + u64::from(end + after > start - before),
                    end + after + before - start
                )
            };
            writeln!(
                output,
                "@@ -{} +{} @@",
                range(first.base_start, last.base_end()),
                range(first.head_start, last.head_end())
            )?;
            base.read_to(first.base_start - before, |_| Ok(()))?;
            for edit in hunk {
                base.read_to(edit.base_start, |line| write_line(output, b" ", line))?;
                base.read_to(edit.base_end(), |line| write_line(output, b"-", line))?;
                head.read_to(edit.head_start, |_| Ok(()))?;
                head.read_to(edit.head_end(), |line| write_line(output, b"+", line))?;
            }
            base.read_to(last.base_end() + after, |line| {
                write_line(output, b" ", line)
            })?;
        }
        Ok(())
    }
}

fn write_line(output: &mut dyn Write, sign: &[u8], line: &[u8]) -> io::Result<()> {
    let ending: &[u8] = if line.ends_with(b"\n") {
        b""
    } else {
        b"\n\\ No newline at end of file\n"
    };
    [sign, line, ending]
        .iter()
        .try_for_each(|part| output.write_all(part))
}
