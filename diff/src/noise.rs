//! Text that a comparison overlooks.

use std::borrow::Cow;

use regex::bytes::{NoExpand, Regex};

/// Patterns whose matches are taken out of each line, or JSON string, before it is compared.
#[derive(Clone, Debug, Default)]
pub struct Noise(Vec<Regex>);

impl FromIterator<Regex> for Noise {
    fn from_iter<I: IntoIterator<Item = Regex>>(patterns: I) -> Self {
        Self(patterns.into_iter().collect())
    }
}

impl Noise {
    /// `text` without its noise.
    pub(crate) fn quiet<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let Self(patterns) = self;
        let mut text = Cow::Borrowed(text);
        for pattern in patterns {
            if let Cow::Owned(quieter) = pattern.replace_all(&text, NoExpand(b"")) {
                text = Cow::Owned(quieter);
            }
        }
        text
    }
}
