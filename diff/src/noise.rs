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
    pub(crate) fn quiet<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.iter().fold(text.into(), |text, pattern| {
            match pattern.replace_all(&text, NoExpand(b"")) {
                Cow::Owned(quieter) => quieter.into(),
                Cow::Borrowed(_) => text,
            }
        })
    }
}
