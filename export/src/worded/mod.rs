//! The comment and the page from template 2 on. Both render the outline, and take every word from a wording.

mod approvals;
mod comment;
mod entries;
mod gallery;
mod page;
mod page_items;
mod sections;

pub(crate) use comment::MARKER;

use exhibit_review::outline::{Outline, Phrase, Verdict, Wording};
use exhibit_review::{Review, Side};

use crate::contents::{Comment, Contents, Rendered};
use crate::page::{Heading, Page};
use gallery::Gallery;

const SHORT_COMMIT_CHARS: usize = 12;

/// All that the comment and the page are made from.
struct Telling<'a> {
    contents: &'a Contents<'a>,
    outline: &'a Outline<'a>,
    gallery: Gallery<'a>,
    verdict: Verdict,
    words: &'static Wording,
}

impl<'a> Telling<'a> {
    fn new(contents: &'a Contents, outline: &'a Outline, words: &'static Wording) -> Self {
        Self {
            contents,
            outline,
            gallery: Gallery::of(contents, outline),
            verdict: Verdict::of(outline, contents.findings, contents.approvals),
            words,
        }
    }

    fn headline(&self) -> String {
        let headline = self.verdict.before(&self.outline.headline, self.words);
        match approvals::progress(self) {
            Some(progress) => format!("{headline} · {progress}"),
            None => headline,
        }
    }

    /// A side's commit as `show` gives it, and whether its checkout was dirty.
    fn revision(&self, side: Side, show: impl Fn(&str) -> String) -> String {
        let review: &Review = self.contents.review;
        let commit = match &review.selection().side(side).revision.commit {
            Some(commit) => show(&commit.chars().take(SHORT_COMMIT_CHARS).collect::<String>()),
            None => self.words.say(Phrase::UnknownCommit).to_owned(),
        };
        if review.is_dirty(side) {
            self.words.fill(Phrase::Dirty, &[("commit", &commit)])
        } else {
            commit
        }
    }
}

pub(crate) fn render(contents: &Contents, words: &'static Wording) -> Rendered {
    let outline = Outline::worded(contents.review, contents.findings, words);
    let telling = Telling::new(contents, &outline, words);
    let (comment, page) = rayon::join(|| comment::render(&telling), || page::of(&telling));
    Rendered {
        comment,
        shown_on_page: page.images_by_importance(),
        report: page.to_html(),
        media: telling.gallery.media.into_files(),
    }
}

/// The page of a server whose addresses start at `root`.
pub(crate) fn live_page(contents: &Contents, root: &str) -> String {
    let outline = Outline::of(contents.review, contents.findings);
    let telling = Telling::new(contents, &outline, Wording::newest());
    let page = Page {
        live: Some(root),
        ..page::of(&telling)
    };
    page.to_html()
}

pub(crate) fn heading(contents: &Contents) -> Heading {
    let outline = Outline::of(contents.review, contents.findings);
    page::heading(&Telling::new(contents, &outline, Wording::newest()))
}

pub(crate) fn comment(contents: &Contents, words: &'static Wording) -> Comment {
    let outline = Outline::worded(contents.review, contents.findings, words);
    let telling = Telling::new(contents, &outline, words);
    let markdown = comment::render(&telling);
    let media = telling.gallery.media.linked_from(&markdown);
    Comment { markdown, media }
}
