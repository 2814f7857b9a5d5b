//! What became of a table, a log of requests or another document of data.

use std::collections::BTreeSet;

use exhibit_diff::{DataFormat, JsonChange};

use super::files::phrase_of;
use super::wording::{Phrase, Wording};
use crate::{FileChange, FileFinding};

/// The first step of a pointer to a column that only one side has.
const COLUMNS: &str = "(columns)";

pub(super) fn describe(file: &FileFinding, listed: &[JsonChange], words: &Wording) -> String {
    if listed.is_empty() && file.reordered {
        return words.say(Phrase::OnlyOrder).to_owned();
    }
    let mut parts = match file.format {
        Some(DataFormat::Table) if file.json_omitted == 0 => {
            count_members(listed, Phrase::RowsThat, words)
        }
        Some(DataFormat::Har) if file.json_omitted == 0 => {
            count_members(listed, Phrase::RequestsThat, words)
        }
        _ => vec![words.count(
            Phrase::ValuesChanged,
            file.json_omitted.saturating_add(listed.len() as u64),
        )],
    };
    if file.reordered {
        parts.push(words.say(Phrase::OtherOrder).to_owned());
    }
    parts.join(", ")
}

/// Counts the rows or requests that changed, came and went.
fn count_members(listed: &[JsonChange], noun: Phrase, words: &Wording) -> Vec<String> {
    let mut members = BTreeSet::new();
    for change in listed {
        let steps = steps(&change.pointer);
        let (is_column, steps) = match steps.split_first() {
            Some((first, rest)) if first == COLUMNS => (true, rest),
            _ => (false, &steps[..]),
        };
        let what = match (steps.len(), &change.base, &change.head) {
            (1, None, _) => FileChange::Added,
            (1, _, None) => FileChange::Removed,
            _ => FileChange::Changed,
        };
        members.insert((is_column, what, steps.first().cloned()));
    }

    let mut parts = Vec::new();
    for alike in Vec::from_iter(members).chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let (is_column, what, _) = alike[0];
        let phrase = if is_column { Phrase::ColumnsThat } else { noun };
        parts.push(words.count_and_fill(
            phrase,
            alike.len() as u64,
            &[("change", words.say(phrase_of(what)))],
        ));
    }
    parts
}

fn steps(pointer: &str) -> Vec<String> {
    let escaped = pointer.split('/').skip(1);
    escaped
        .map(|step| step.replace("~1", "/").replace("~0", "~"))
        .collect()
}

impl FileFinding {
    /// Where one of its changes is, for a reader. A request's address would be unreadable in a pointer.
    #[doc(hidden)]
    pub fn place_of(&self, change: &JsonChange) -> String {
        match self.format {
            Some(DataFormat::Table | DataFormat::Har) => steps(&change.pointer).join(" › "),
            _ => change.pointer.clone(),
        }
    }
}
