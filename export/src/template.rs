//! Editions of the comment and the page. A receipt names its template, and `verify` renders that one.

use exhibit_review::Method;
use exhibit_review::outline::Wording;

use crate::contents::{Comment, Contents, Rendered};
use crate::{template1, worded};

#[derive(Clone, Copy)]
pub(crate) enum Template {
    /// Method 1's own, which is frozen code.
    First,
    /// Any later one: the outline, in the words of one file.
    Worded(&'static Wording),
}

impl Template {
    /// The template that findings of the method `method_version` are exported with.
    pub(crate) fn for_export(method_version: u64) -> Self {
        if method_version == Method::One.version() {
            Self::First
        } else {
            Self::Worded(Wording::newest())
        }
    }

    /// The template `version`, if this release has it and it goes with `method`.
    pub(crate) fn named(method: Method, version: u64) -> Option<Self> {
        match method {
            Method::One if version == template1::VERSION => Some(Self::First),
            Method::One => None,
            Method::Two => Wording::of_template(version).map(Self::Worded),
        }
    }

    pub(crate) fn version(self) -> u64 {
        match self {
            Self::First => template1::VERSION,
            Self::Worded(words) => words.template,
        }
    }

    /// Whether its page is checked as its data and a released shell, and not as a whole.
    pub(crate) fn takes_any_shell(self) -> bool {
        matches!(self, Self::Worded(_))
    }

    /// The comment, the page and their media.
    pub(crate) fn render(self, contents: &Contents) -> Rendered {
        match self {
            Self::First => template1::render(contents),
            Self::Worded(words) => worded::render(contents, words),
        }
    }

    pub(crate) fn comment(self, contents: &Contents) -> Comment {
        match self {
            Self::First => template1::comment(contents),
            Self::Worded(words) => worded::comment(contents, words),
        }
    }
}
