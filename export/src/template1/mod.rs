//! The first edition of the comment, the report and the choice of media.
//!
//! A bundle is verified by rendering it again, so nothing here may ever give other bytes. Other
//! wording or another layout is a new edition, in a folder beside this one. For the same reason this
//! edition words and groups findings by itself, and not as `exhibit_review` does for the terminal.

mod comment;
mod entries;
mod featured;
mod groups;
mod media;
mod report;
mod sections;
mod shell;
mod wording;

use crate::contents::{Comment, Contents, Rendered};
use featured::Gallery;

/// What a receipt calls this edition.
pub(crate) const VERSION: u64 = 1;

/// The comment, the report and their media.
pub(crate) fn render(contents: &Contents) -> Rendered {
    let gallery = Gallery::of(contents);
    let (comment, report) = rayon::join(
        || comment::render(contents, &gallery),
        || report::render(contents, &gallery.media),
    );
    Rendered {
        comment,
        report,
        media: gallery.media.files,
        shown_on_page: Vec::new(),
    }
}

/// The comment alone.
pub(crate) fn comment(contents: &Contents) -> Comment {
    let gallery = Gallery::of(contents);
    let markdown = comment::render(contents, &gallery);
    let media = gallery.media.linked_from(&markdown);
    Comment { markdown, media }
}
