//! What a kind of finding must say of itself to get a place in the outline.

use super::entry::Entry;
use super::wording::{Phrase, Wording};
use crate::{Findings, Selection};

/// One section that an outline may have.
pub(super) struct Topic {
    pub title: Phrase,
    pub prominence: Prominence,
    /// What it adds to the headline.
    pub mentions: &'static [Mention],
    pub entries: for<'a> fn(Material<'a>) -> Vec<Entry<'a>>,
}

impl Topic {
    pub(super) fn kind(&self) -> &'static str {
        self.title.name().trim_start_matches("title_")
    }
}

/// What entries are made from.
#[derive(Clone, Copy)]
pub(super) struct Material<'a> {
    pub selection: &'a Selection,
    pub findings: &'a Findings,
    pub words: &'a Wording,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prominence {
    /// A test no longer guards what it did. None of it is ever folded away.
    NeverFolded,
    /// A reviewer should read it.
    Open,
    /// It qualifies the rest, so it is read even when nothing changed, and is kept when room is short.
    Disclosure,
    /// A reviewer may skip it.
    Folded,
    /// It is true of nearly every review, so only a reader who asks for everything gets it.
    Background,
}

/// A count in the headline.
pub(super) struct Mention {
    pub place: Place,
    pub phrase: Phrase,
    pub count: fn(&Findings) -> usize,
}

/// Where a count goes in the headline. Within a place, the lower number comes first.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Leading(u8),
    /// As `Leading`, with the additions that these removals stand beside.
    Removal(u8, Phrase),
    /// It is said only when nothing leads.
    Lesser(u8),
    /// It is said after whatever else changed.
    Beside,
    /// It is no change, and comes after the verdict.
    Trailing,
}

impl Place {
    pub(super) fn order(self) -> (u8, u8) {
        match self {
            Self::Leading(rank) | Self::Removal(rank, _) => (0, rank),
            Self::Lesser(rank) => (1, rank),
            Self::Beside => (2, 0),
            Self::Trailing => (3, 0),
        }
    }
}
