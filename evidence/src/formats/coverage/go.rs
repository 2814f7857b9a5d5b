//! The profile of `go test -coverprofile`.

use std::collections::BTreeMap;

use crate::formats::reader::{Reader, Start};
use crate::formats::report::{Report, SourceLines};
use crate::limits::Limit;
use crate::{GapCode, Role};

/// No block of statements is longer, and no file either.
const MAX_LINE: u32 = 1_000_000;

pub(in crate::formats) const READER: Reader =
    Reader::of(Role::Coverage, "go-cover", recognises, read);

/// Statements that run together.
struct Block {
    first_line: u32,
    last_line: u32,
    has_run: bool,
}

fn recognises(start: &Start) -> bool {
    let mut lines = start.text.lines();
    let has_mode = matches!(
        lines.next(),
        Some("mode: set" | "mode: count" | "mode: atomic")
    );
    has_mode && lines.next().is_none_or(|line| line.contains(".go:"))
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    let mut files: BTreeMap<&str, Vec<Block>> = BTreeMap::new();
    for (index, line) in document.lines().enumerate() {
        if line.is_empty() || line.starts_with("mode: ") {
            continue;
        }
        let Some((path, block)) = parse_block(line) else {
            report.gap(
                GapCode::BrokenCoverage,
                format!("cannot be read past line {}", index + 1),
            );
            break;
        };
        files.entry(path).or_default().push(block);
    }
    // The blocks name their lines by ranges, so the document's size does not bound them by itself.
    let mut room = document.len().saturating_mul(8).max(MAX_LINE as usize);
    for (path, blocks) in files {
        let lines = lines_of(blocks);
        let Some(left) = room.checked_sub(lines.len()) else {
            report.gap(
                GapCode::BrokenCoverage,
                "has more lines than any project of its size",
            );
            break;
        };
        room = left;
        report.coverage.push(SourceLines {
            lines,
            ..SourceLines::at(path)
        });
    }
    Ok(())
}

/// Reads `file:line.column,line.column statements count`.
fn parse_block(line: &str) -> Option<(&str, Block)> {
    let (path, rest) = line.rsplit_once(':')?;
    let numbers: Vec<&str> = rest.split(['.', ',', ' ']).collect();
    let [first_line, _, last_line, _, _, count] = numbers[..] else {
        return None;
    };
    let block = Block {
        first_line: first_line.parse().ok()?,
        last_line: last_line.parse().ok()?,
        has_run: count.parse::<u64>().ok()? > 0,
    };
    if block.last_line > MAX_LINE {
        return None;
    }
    Some((path, block))
}

/// Each line of the blocks, at most twice: as one that ran, and as one that did not.
fn lines_of(mut blocks: Vec<Block>) -> Vec<(u32, bool)> {
    blocks.sort_by_key(|block| (block.has_run, block.first_line));
    let mut lines = Vec::new();
    for alike in blocks.chunk_by(|a, b| a.has_run == b.has_run) {
        let mut next_line = 0;
        for block in alike {
            for line in block.first_line.max(next_line)..=block.last_line {
                lines.push((line, block.has_run));
            }
            next_line = next_line.max(block.last_line + 1);
        }
    }
    lines
}
