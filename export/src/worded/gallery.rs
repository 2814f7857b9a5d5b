//! Which images the comment shows.

use exhibit_review::outline::Outline;
use exhibit_review::{FileChange, FileFinding, Findings};

use crate::contents::Contents;
use crate::media::{Media, is_viewable};

/// The most that `gh pr comment --attach` takes.
const MAX_CHOSEN: usize = 50;
/// Without a choice by its author, a comment shows this many changed images and this many new ones.
const DEFAULTS: [(FileChange, usize); 2] = [(FileChange::Changed, 12), (FileChange::Added, 4)];

pub(super) struct Gallery<'a> {
    pub featured: Vec<Featured<'a>>,
    pub media: Media<'a>,
}

pub(super) struct Featured<'a> {
    pub file: &'a FileFinding,
    /// An image that the author chose has one, though it may be empty. Any other stands for its group.
    pub caption: Option<&'a str>,
}

impl<'a> Gallery<'a> {
    pub(super) fn of(contents: &Contents<'a>, outline: &Outline<'a>) -> Self {
        let featured = match &contents.review.selection().media {
            Some(choices) => chosen_by_author(contents.findings, choices),
            None => first_of_outline(outline),
        };
        let media = Media::new(contents.findings, featured.iter().map(|image| image.file));
        Self { featured, media }
    }
}

fn chosen_by_author<'a>(
    findings: &'a Findings,
    choices: &'a [exhibit_review::Media],
) -> Vec<Featured<'a>> {
    let mut featured: Vec<Featured> = Vec::new();
    for choice in choices.iter().take(MAX_CHOSEN) {
        let is_repeated = featured.iter().any(|image| image.file.key == choice.key);
        let found = findings.files.iter().find(|file| file.key == choice.key);
        if let Some(file) = found
            && is_viewable(file)
            && !is_repeated
        {
            featured.push(Featured {
                file,
                caption: Some(&choice.caption),
            });
        }
    }
    featured
}

fn first_of_outline<'a>(outline: &Outline<'a>) -> Vec<Featured<'a>> {
    let mut featured = Vec::new();
    for (change, most) in DEFAULTS {
        let leaders = outline
            .entries()
            .filter_map(|entry| entry.files().first().copied());
        for file in leaders
            .filter(|file| file.change == change && !file.noise && is_viewable(file))
            .take(most)
        {
            featured.push(Featured {
                file,
                caption: None,
            });
        }
    }
    featured
}
