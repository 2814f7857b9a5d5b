//! What a format must say of itself to get a line in the table of readers.

use super::report::Report;
use crate::Role;
use crate::limits::Limit;

/// How to recognise and read one format.
pub(super) struct Reader {
    /// What manifests call it.
    pub name: &'static str,
    pub role: Role,
    /// The keys that its JSON usually opens with.
    pub first_keys: &'static [&'static str],
    pub recognises: fn(&Start) -> bool,
    pub read: fn(&str, &mut Report) -> Result<(), Limit>,
    /// Whether it is given the lines before the report too. A format of lines passes over those that
    /// are not its own, and one of them may tell of a failure.
    pub takes_banner: bool,
}

impl Reader {
    /// The reader of one document that holds no tests.
    pub(super) const fn of(
        role: Role,
        name: &'static str,
        recognises: fn(&Start) -> bool,
        read: fn(&str, &mut Report) -> Result<(), Limit>,
    ) -> Self {
        Self {
            role,
            ..Self::of_tests(name, recognises, read)
        }
    }
    /// The reader of a test report that is one document.
    pub(super) const fn of_tests(
        name: &'static str,
        recognises: fn(&Start) -> bool,
        read: fn(&str, &mut Report) -> Result<(), Limit>,
    ) -> Self {
        Self {
            name,
            role: Role::Report,
            first_keys: &[],
            recognises,
            read,
            takes_banner: false,
        }
    }
}

/// The start of a file, from the line where a report may begin.
pub(super) struct Start<'a> {
    pub text: &'a str,
    /// The file's name, in lower case.
    pub name: &'a str,
    /// The name of its first element, if it is XML that gets that far.
    pub xml_root: Option<&'a str>,
}

impl<'a> Start<'a> {
    pub(super) fn new(text: &'a str, name: &'a str) -> Self {
        let xml_root = if text.starts_with('<') {
            root_element(text)
        } else {
            None
        };
        Self {
            text,
            name,
            xml_root,
        }
    }

    pub(super) fn has(&self, needle: &str) -> bool {
        self.text.contains(needle)
    }

    pub(super) fn has_any(&self, needles: &[&str]) -> bool {
        needles.iter().any(|needle| self.has(needle))
    }

    pub(super) fn first_line(&self) -> &str {
        self.text.lines().next().unwrap_or_default()
    }

    /// Whether it is a JSON object with this key, at any depth.
    pub(super) fn has_key(&self, key: &str) -> bool {
        self.text.starts_with('{') && self.has(&["\"", key, "\""].concat())
    }

    pub(super) fn has_any_key(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.has_key(key))
    }

    /// The first key of a JSON object. A writer that orders keys its own way may put the format's
    /// name after megabytes of cases.
    pub(super) fn first_key(&self) -> Option<&str> {
        let members = self.text.strip_prefix('{')?.trim_start();
        let (key, _) = members.strip_prefix('"')?.split_once('"')?;
        Some(key)
    }
}

fn root_element(document: &str) -> Option<&str> {
    let mut rest = document;
    loop {
        (_, rest) = rest.split_once('<')?;
        if let Some(comment) = rest.strip_prefix("!--") {
            (_, rest) = comment.split_once("-->")?;
        } else if !rest.starts_with(['?', '!']) {
            let end = rest.find(|c: char| c.is_whitespace() || c == '>' || c == '/')?;
            return rest[..end].rsplit(':').next();
        }
    }
}
