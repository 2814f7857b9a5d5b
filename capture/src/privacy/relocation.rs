//! Writes the checkout's path for that of its temporary copy, which would differ in every file that has it.

use std::borrow::Cow;
use std::path::Path;

use regex::bytes::{NoExpand, Regex};

pub(crate) struct Relocation {
    /// Each spelling of the copy's path, and the checkout's in the same.
    spellings: Vec<(Regex, String)>,
}

impl Relocation {
    pub(crate) fn new(copy: &Path, checkout: &Path) -> Self {
        let as_it_is = |path: &str| path.to_owned();
        let in_json = |path: &str| path.replace('\\', "\\\\").replace('/', "\\/");
        let in_url = |path: &str| path.replace('/', "%2F");
        let mut spellings = Vec::new();
        for spell in [as_it_is, in_json, in_url] {
            if let Ok(pattern) = Regex::new(&regex::escape(&spell(&copy.to_string_lossy()))) {
                spellings.push((pattern, spell(&checkout.to_string_lossy())));
            }
        }
        Self { spellings }
    }

    pub(crate) fn apply<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        let mut text = Cow::Borrowed(text);
        for (pattern, checkout) in &self.spellings {
            if let Cow::Owned(replaced) = pattern.replace_all(&text, NoExpand(checkout.as_bytes()))
            {
                text = Cow::Owned(replaced);
            }
        }
        text
    }
}
