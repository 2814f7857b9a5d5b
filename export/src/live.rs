//! The page as a server shows it.

use exhibit_review::approval::Approvals;
use exhibit_review::{Annotation, Findings, Review};

use crate::ExportOptions;
use crate::contents::Contents;
use crate::page::Heading;
use crate::worded;

/// What a live page shows.
#[allow(missing_docs, reason = "the names say it all")]
pub struct LivePage<'a> {
    pub review: &'a Review,
    pub findings: &'a Findings,
    pub annotations: &'a [Annotation],
    pub approvals: &'a Approvals,
}

impl LivePage<'_> {
    /// The whole page, for a server whose addresses start at `root`.
    pub fn to_html(&self, root: &str) -> String {
        self.render(|contents| worded::live_page(contents, root))
    }

    /// The part of it that a decision changes.
    pub fn heading(&self) -> Heading {
        self.render(worded::heading)
    }

    fn render<T>(&self, render: impl FnOnce(&Contents) -> T) -> T {
        render(&Contents {
            review: self.review,
            findings: self.findings,
            annotations: self.annotations,
            approvals: self.approvals,
            layout: &ExportOptions::default().layout(),
        })
    }
}
