//! Which changed files have the same change.

use std::collections::{BTreeSet, HashMap};

use super::causes::{self, Cause, Likeness};
use super::wording::{Phrase, Wording};
use crate::FileFinding;

/// A change is common once so many other images have it.
const MIN_SHARERS: usize = 2;

/// All of a file's change, without its place.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Change<'a> {
    Image(Vec<&'a str>),
    Values(Vec<(&'a str, Option<&'a str>, Option<&'a str>)>),
    Lines(Vec<&'a str>),
}

impl<'a> Change<'a> {
    /// It is `None` unless the finding holds all of the change.
    fn of(file: &'a FileFinding) -> Option<Self> {
        if !file.marks.is_empty() {
            let mut marks: Vec<&str> = file.marks.iter().map(String::as_str).collect();
            marks.sort_unstable();
            return Some(Self::Image(marks));
        }
        if let Some(changes) = &file.json {
            let mut texts = changes
                .iter()
                .flat_map(|change| change.base.iter().chain(&change.head));
            let is_whole =
                file.json_omitted == 0 && !file.reordered && !texts.any(|text| text.contains('…'));
            let values = changes.iter().map(|change| {
                (
                    change.pointer.as_str(),
                    change.base.as_deref(),
                    change.head.as_deref(),
                )
            });
            return is_whole.then(|| Self::Values(values.collect()));
        }
        let preview = &file.text.as_ref()?.preview;
        let lines: Vec<&str> = preview
            .lines()
            .filter(|line| line.starts_with(['-', '+']))
            .collect();
        (!lines.is_empty() && !preview.contains('…')).then_some(Self::Lines(lines))
    }
}

/// How many images have each mark.
pub(super) struct Sharing<'a>(HashMap<&'a str, usize>);

impl<'a> Sharing<'a> {
    pub(super) fn of(files: &'a [FileFinding]) -> Self {
        let mut counts = HashMap::new();
        for file in files {
            for mark in BTreeSet::from_iter(&file.marks) {
                *counts.entry(mark.as_str()).or_default() += 1;
            }
        }
        Self(counts)
    }

    /// If `file` has a common change and also a rare one: how many others have the first, and the position of the second's mark.
    fn second_change(&self, file: &FileFinding, group_size: usize) -> Option<(usize, usize)> {
        let counts = || file.marks.iter().map(|mark| self.0[mark.as_str()]);
        let most = counts().max()?;
        let rare = counts().position(|count| count <= group_size)?;
        (most >= group_size + MIN_SHARERS).then_some((most - 1, rare))
    }

    /// Joins the `groups` whose changes are the same. One that has a second change comes first, and is led by the file that has it.
    pub(super) fn causes(&self, groups: Vec<Vec<&'a FileFinding>>) -> Vec<Cause<'a, FileFinding>> {
        let joined = causes::join(causes::each_alone(groups), Likeness::Content, |files| {
            let changes: Option<BTreeSet<Change>> =
                files.iter().map(|file| Change::of(file)).collect();
            Some((&files[0].check, changes?))
        });
        let mut ranked = Vec::new();
        let mut others = Vec::new();
        for mut cause in joined {
            let size = cause.members.len();
            match cause
                .members
                .iter()
                .position(|file| self.second_change(file, size).is_some())
            {
                Some(position) => {
                    cause.members[..=position].rotate_right(1);
                    ranked.push(cause);
                }
                None => others.push(cause),
            }
        }
        ranked.extend(causes::outliers_first(others));
        ranked
    }

    /// What its first file has in common with others.
    pub(super) fn remarks(&self, cause: &Cause<FileFinding>, words: &Wording) -> Vec<String> {
        let first = cause.members[0];
        let mut remarks = Vec::new();
        if let Some((sharers, position)) = self.second_change(first, cause.members.len()) {
            let region = first
                .image
                .as_ref()
                .and_then(|image| image.regions.get(position));
            remarks.push(match region {
                Some(region) => words.count_and_fill(
                    Phrase::SecondChangeAt,
                    sharers as u64,
                    &[("x", &region.x.to_string()), ("y", &region.y.to_string())],
                ),
                None => words.count(Phrase::SecondChange, sharers as u64),
            });
        }
        if cause.subjects > 1 {
            let others = cause
                .members
                .iter()
                .filter(|file| (&file.name, &file.case) != (&first.name, &first.case));
            // Tests often give their attachments one name.
            let names = others.map(|file| match &file.case {
                Some(case) if file.name == first.name => case.as_str(),
                _ => file.name.as_str(),
            });
            let names = causes::some_names(names, cause.subjects - 1, words);
            let phrase = if first.image.is_some() {
                Phrase::SamePicture
            } else {
                Phrase::SameChange
            };
            remarks.push(words.count_and_fill(
                phrase,
                cause.members.len() as u64,
                &[("names", &names)],
            ));
        }
        remarks
    }
}
