//! Which images the comment shows.

use exhibit_review::outline::{Detail, Outline, Phrase, Tone};
use exhibit_review::{CaseFinding, FileChange, FileFinding, Findings};

use crate::contents::Contents;
use crate::media::{Image, Media, Views};

/// The most that `gh pr comment --attach` takes.
const MAX_CHOSEN: usize = 50;

/// Without a choice by its author, a comment shows this many changed images and this many new ones.
const DEFAULTS: [(FileChange, usize); 2] = [(FileChange::Changed, 12), (FileChange::Added, 4)];
/// And the images of this many failures.
const MAX_FAILURES: usize = 8;

pub(super) struct Gallery<'a> {
    pub featured: Vec<Featured<'a>>,
    /// The tests whose images it shows.
    pub failures: Vec<&'a CaseFinding>,
    pub media: Media,
}

pub(super) struct Featured<'a> {
    pub file: &'a FileFinding,
    pub image: Image<'a>,
    /// An image that the author chose has one, though it may be empty. Any other stands for its group.
    pub caption: Option<&'a str>,
}

impl<'a> Gallery<'a> {
    pub(super) fn of(contents: &Contents<'a>, outline: &Outline<'a>) -> Self {
        let mut failures = Vec::new();
        let featured = if let Some(choices) = &contents.review.selection().media {
            chosen_by_author(contents.findings, choices)
        } else {
            failures = first_failures(outline);
            first_files(outline)
        };
        let mut images: Vec<Image> = featured.iter().map(|shown| shown.image).collect();
        for case in &failures {
            images.extend(
                postable_images(case)
                    .into_iter()
                    .flatten()
                    .map(|(_, image)| image),
            );
        }
        Self {
            featured,
            failures,
            media: Media::new(contents.findings, &images),
        }
    }
}

/// The images of a failure with their captions, if it has some and all can be posted.
pub(super) fn postable_images(case: &CaseFinding) -> Option<Vec<(Phrase, Image<'_>)>> {
    let mut images = Vec::new();
    for (caption, attachment) in case.failure_images()?.captioned() {
        images.push((caption, Image::of_attachment(attachment)?.if_postable()?));
    }
    Some(images)
}

fn chosen_by_author<'a>(
    findings: &'a Findings,
    choices: &'a [exhibit_review::Media],
) -> Vec<Featured<'a>> {
    let mut featured: Vec<Featured> = Vec::new();
    for choice in choices.iter().take(MAX_CHOSEN) {
        let is_repeated = featured.iter().any(|shown| shown.file.key == choice.key);
        if let Some(file) = findings.files.iter().find(|file| file.key == choice.key)
            && let Some(image) = Views::of(file).best()
            && !is_repeated
        {
            featured.push(Featured {
                file,
                image,
                caption: Some(&choice.caption),
            });
        }
    }
    featured
}

fn first_files<'a>(outline: &Outline<'a>) -> Vec<Featured<'a>> {
    let mut featured = Vec::new();
    for (change, most) in DEFAULTS {
        let leaders = outline
            .entries()
            .filter_map(|entry| entry.files().first().copied());
        let shown = leaders
            .filter(|file| file.change == change && !file.noise)
            .filter_map(|file| {
                Some(Featured {
                    file,
                    image: Views::of(file).best()?,
                    caption: None,
                })
            });
        featured.extend(shown.take(most));
    }
    featured
}

fn first_failures<'a>(outline: &Outline<'a>) -> Vec<&'a CaseFinding> {
    let mut failures = Vec::new();
    for entry in outline
        .entries()
        .filter(|entry| entry.tone == Tone::Bad)
        .take(MAX_FAILURES)
    {
        if let Detail::Cases(group) = &entry.detail {
            failures.extend(group.iter().find(|case| postable_images(case).is_some()));
        }
    }
    failures
}
