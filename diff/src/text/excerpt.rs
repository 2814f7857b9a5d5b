//! Writes a diff for a reader who may see only its start: both sides of every edit come early.

use std::io::{self, BufRead, Write};

use super::lines::Lines;
use super::unified::{Layout, write_line};
use super::{Edit, TextDiff};
use crate::contrast;

/// An edit that removes more lines than this has its sides written in turns.
const MAX_UNBROKEN_LINES: u64 = 8;
const LINES_PER_TURN: u64 = 4;
/// The rest of a longer edit makes way for the edits after it.
const MAX_LINES_PER_SIDE: u64 = 40;
const MAX_LINE_BYTES: usize = 230;

impl TextDiff {
    /// As [`write_unified`](Self::write_unified), with long edits and long lines cut to what differs.
    #[doc(hidden)]
    pub fn write_excerpt(
        &self,
        base: impl BufRead,
        head: impl BufRead,
        output: &mut dyn Write,
    ) -> io::Result<()> {
        self.write_hunks(base, head, output, Layout::Excerpt)
    }
}

pub(super) fn write_edit(
    edit: &Edit,
    base: &mut Lines<impl BufRead>,
    head: &mut Lines<impl BufRead>,
    output: &mut dyn Write,
) -> io::Result<()> {
    let longer_side = edit.removed.max(edit.added);
    let turn = if edit.removed > MAX_UNBROKEN_LINES {
        LINES_PER_TURN
    } else {
        MAX_UNBROKEN_LINES
    };
    let mut written = 0;
    while written < longer_side.min(MAX_LINES_PER_SIDE) {
        written += turn;
        let mut removed = read_to(base, edit.base_start + written.min(edit.removed))?;
        let mut added = read_to(head, edit.head_start + written.min(edit.added))?;
        for (old, new) in removed.iter_mut().zip(&mut added) {
            if old.len().max(new.len()) > MAX_LINE_BYTES {
                [*old, *new] = contrast(old.trim_end(), new.trim_end(), MAX_LINE_BYTES)
                    .map(|line| line + "\n");
            }
        }
        for line in &removed {
            write_short_line(output, b"-", line.as_bytes())?;
        }
        for line in &added {
            write_short_line(output, b"+", line.as_bytes())?;
        }
    }
    if written < longer_side {
        writeln!(output, "…")?;
    }
    base.skip_to(edit.base_end())
}

fn read_to(text: &mut Lines<impl BufRead>, end: u64) -> io::Result<Vec<String>> {
    let mut lines = Vec::new();
    text.read_to(end, |line| {
        lines.push(String::from_utf8_lossy(line).into_owned());
        Ok(())
    })?;
    Ok(lines)
}

pub(super) fn write_short_line(output: &mut dyn Write, sign: &[u8], line: &[u8]) -> io::Result<()> {
    if line.trim_ascii_end().len() <= MAX_LINE_BYTES {
        return write_line(output, sign, line);
    }
    let text = String::from_utf8_lossy(line);
    let start = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
    write_line(output, sign, format!("{start}…\n").as_bytes())
}
