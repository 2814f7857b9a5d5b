//! What the line map says of the place of each lint.

use exhibit_diff::{Edit, line_in_base, lines_in_head};
use exhibit_evidence::Lint;
use foldhash::HashMap;

use crate::line_map::{FileEdits, LineMap};
use crate::sides::{Side, Sides};
use crate::suppressions::OPEN_END;

/// A lint of either side.
pub(super) struct Placed<'a> {
    pub lint: &'a Lint,
    /// Its file at the base, unless that is new.
    base_path: Option<&'a str>,
    /// Its line there, unless the head wrote that line.
    pub base_line: Option<u64>,
    /// Whether Git says so. If not, the line is only its own.
    pub is_followed: bool,
    /// The position of the edit that it lies in, among its file's.
    pub edit: Option<usize>,
    /// The hash of its line, if its file changed.
    pub source: Option<&'a str>,
    /// Whether it is suppressed, or the head has put a suppression where it was.
    pub is_silent: bool,
}

pub(super) fn place<'a>(
    lints: &Sides<Vec<&'a Lint>>,
    line_map: Option<&'a LineMap>,
) -> Sides<Vec<Placed<'a>>> {
    let mut files = Sides::<HashMap<&str, &FileEdits>>::default();
    for (path, file) in line_map.iter().flat_map(|map| &map.changed) {
        files.head.insert(path, file);
        files
            .base
            .extend(file.base_path.as_deref().map(|path| (path, file)));
    }

    let mut all = Sides::<Vec<Placed>>::default();
    for (side, lint) in lints.items() {
        let mut placed = Placed {
            lint,
            base_path: Some(&lint.path),
            base_line: lint.line.map(u64::from),
            is_followed: side == Side::Base
                || line_map.is_some_and(|map| !map.unknown.contains(&lint.path)),
            edit: None,
            source: None,
            is_silent: lint.suppressed,
        };
        if let Some(file) = files.get(side).get(lint.path.as_str()) {
            placed.follow(side, file);
        }
        all.get_mut(side).push(placed);
    }
    all
}

impl<'a> Placed<'a> {
    fn follow(&mut self, side: Side, file: &'a FileEdits) {
        self.base_path = file.base_path.as_deref();
        let Some(line) = self.lint.line else {
            return;
        };
        self.edit = edit_at(side, line, &file.edits);
        self.source = file.line_hashes.get(side).get(&line).map(String::as_str);
        match side {
            Side::Base => self.is_silent |= is_silenced(line, self.edit.is_none(), file),
            Side::Head => self.base_line = line_in_base(line, &file.edits),
        }
    }

    pub(super) fn scope(&self) -> (&'a str, &'a str, Option<&'a str>) {
        (&self.lint.tool, &self.lint.rule, self.base_path)
    }
}

fn edit_at(side: Side, line: u32, edits: &[Edit]) -> Option<usize> {
    let span = |edit: &Edit| match side {
        Side::Base => (edit.base_start, edit.removed),
        Side::Head => (edit.head_start, edit.added),
    };
    // Edits count from 0.
    let index = u64::from(line.saturating_sub(1));
    let position = edits
        .partition_point(|edit| span(edit).0 <= index)
        .checked_sub(1)?;
    let (start, count) = span(&edits[position]);
    (index.saturating_sub(start) < count).then_some(position)
}

/// Whether the head added a suppression where the base's `line` was.
fn is_silenced(line: u32, is_untouched: bool, file: &FileEdits) -> bool {
    let lines = lines_in_head(line, &file.edits);
    file.suppressions.iter().any(|&(first, last)| {
        // One for a block may be for any rule, so it explains only a lint whose line was not edited.
        let covers_block = last == OPEN_END && is_untouched && u64::from(first) <= *lines.start();
        lines.contains(&first.into()) || covers_block
    })
}
