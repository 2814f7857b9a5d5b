//! Which images the comment shows.

use std::collections::HashSet;

use exhibit_review::{FileChange, Findings};

use super::groups::{FileGroup, Group, file_groups};
use super::media::{Media, is_viewable};
use crate::contents::Contents;

/// The most that `gh pr comment --attach` takes.
const MAX_CHOSEN: usize = 50;

/// Without a choice by its author, a comment shows this many changed images and this many new ones.
const CHANGED_BY_DEFAULT: usize = 12;
const ADDED_BY_DEFAULT: usize = 4;

/// An image finding that the comment shows, with the same change under other projects.
pub(super) struct Featured<'a> {
    pub group: FileGroup<'a>,
    /// An image that the author chose has one, though it may be empty.
    pub caption: Option<&'a str>,
}

/// The featured images, and the files that follow from that choice.
pub(super) struct Gallery<'a> {
    pub featured: Vec<Featured<'a>>,
    pub media: Media<'a>,
}

impl<'a> Gallery<'a> {
    pub(super) fn of(contents: &Contents<'a>) -> Self {
        let findings = contents.findings;
        let mut featured = match &contents.review.selection().media {
            Some(choices) => chosen_by_author(findings, choices),
            None => chosen_by_default(findings),
        };
        let mut seen_keys = HashSet::new();
        featured.retain(|image| seen_keys.insert(&image.group.first().key));

        let media = Media::new(findings, featured.iter().map(|image| image.group.first()));
        Self { featured, media }
    }
}

fn chosen_by_author<'a>(
    findings: &'a Findings,
    choices: &'a [exhibit_review::Media],
) -> Vec<Featured<'a>> {
    let mut featured = Vec::new();
    for choice in choices.iter().take(MAX_CHOSEN) {
        let found = findings
            .files
            .iter()
            .find(|file| file.key == choice.key && is_viewable(file));
        if let Some(file) = found {
            featured.push(Featured {
                group: Group::of(file),
                caption: Some(&choice.caption),
            });
        }
    }
    featured
}

fn chosen_by_default(findings: &Findings) -> Vec<Featured<'_>> {
    let mut changed = Vec::new();
    let mut added = Vec::new();
    for group in file_groups(findings) {
        let file = group.first();
        if !is_viewable(file) {
            continue;
        }
        let image = Featured {
            group,
            caption: None,
        };
        match file.change {
            FileChange::Changed if changed.len() < CHANGED_BY_DEFAULT => changed.push(image),
            FileChange::Added if added.len() < ADDED_BY_DEFAULT => added.push(image),
            _ => {}
        }
    }
    changed.into_iter().chain(added).collect()
}
