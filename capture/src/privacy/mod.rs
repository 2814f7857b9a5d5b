//! What may be stored. Nothing is hashed or staged before it has passed through here.

mod archive;
mod redactor;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use exhibit_cas::Digest;
use globset::GlobSet;
use regex::bytes::{Captures, Regex};

pub(crate) use redactor::Redactor;

use crate::{Error, Kind, Result, WithheldReason, content_type, formats, text};

/// Where JSON reports keep bytes as base64.
static BODY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)("(?:body|buffer|screenshot)"\s*:\s*"(?:data:[^,"]{0,100},)?)((?:[A-Za-z0-9+/=]|\\[/nr])+)""#)
        .expect("the pattern is valid")
});

/// Playwright's HTML report carries all its data as a zip inside the page.
static EMBEDDED_ZIP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)base64,(UEsDB[A-Za-z0-9+/=]+)").expect("the pattern is valid")
});

#[derive(Default)]
pub(crate) struct Policy {
    pub redactor: Redactor,
    patterns: GlobSet,
    /// The content of what is withheld by name, by length. Runners copy attachments under other names.
    forbidden: HashMap<u64, HashSet<Digest>>,
}

impl Policy {
    pub(crate) fn new(redactor: Redactor, withhold: &[String]) -> Result<Self> {
        Ok(Self {
            redactor,
            patterns: crate::pattern::set(withhold).map_err(Error::Invalid)?,
            forbidden: HashMap::new(),
        })
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.redactor.is_idle() && self.forbidden.is_empty()
    }

    pub(crate) fn has_patterns(&self) -> bool {
        !self.patterns.is_empty()
    }

    pub(crate) fn withholds(&self, name: &str) -> bool {
        self.has_patterns() && self.patterns.is_match(name)
    }

    pub(crate) fn forbid(&mut self, (digest, size_bytes): (Digest, u64)) {
        if size_bytes > 0 {
            self.forbidden.entry(size_bytes).or_default().insert(digest);
        }
    }

    fn forbids(&self, bytes: &[u8]) -> bool {
        self.forbidden
            .get(&(bytes.len() as u64))
            .is_some_and(|digests| digests.contains(&Digest::of(bytes)))
    }

    /// The form in which `bytes` may be stored, or why they may not.
    pub(crate) fn clean<'a>(
        &self,
        bytes: &'a [u8],
        content_type: &str,
    ) -> Result<Cow<'a, [u8]>, WithheldReason> {
        if self.is_idle() {
            return Ok(bytes.into());
        }
        if self.forbids(bytes) {
            return Err(WithheldReason::Pattern);
        }
        if archive::is_archive(bytes) {
            archive::inspect(self, Cursor::new(bytes)).map_or(Ok(()), Err)?;
        }
        if !is_text(content_type) {
            return if self.redactor.finds(bytes) {
                Err(WithheldReason::Secret)
            } else {
                Ok(bytes.into())
            };
        }
        for zip in EMBEDDED_ZIP
            .captures_iter(bytes)
            .filter_map(|found| STANDARD.decode(&found[1]).ok())
        {
            archive::inspect(self, Cursor::new(zip)).map_or(Ok(()), Err)?;
            // It holds text attachments in a form of its own, so there is no telling whether one is withheld.
            if !self.forbidden.is_empty() {
                return Err(WithheldReason::Pattern);
            }
        }
        let clean = self.redactor.redact(&self.clean_bodies(bytes)).into_owned();
        if self.hides_secret(&clean) {
            Err(WithheldReason::Secret)
        } else {
            Ok(clean.into())
        }
    }

    /// Whether text holds a secret behind an escape that none of the known forms has.
    fn hides_secret(&self, bytes: &[u8]) -> bool {
        let finds = |unescaped: &str| self.redactor.finds(unescaped.as_bytes());
        let search = |document: &str| {
            finds(&formats::unescape_json(document)) || finds(&formats::unescape_xml(document))
        };
        !self.redactor.is_idle() && search(&text::decode(bytes))
    }

    /// Redacts each base64 body of a report, and empties those that are withheld.
    fn clean_bodies<'a>(&self, report: &'a [u8]) -> Cow<'a, [u8]> {
        if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = report {
            let decoded = text::decode(report);
            return match self.clean_bodies(decoded.as_bytes()) {
                clean if *clean == *decoded.as_bytes() => report.into(),
                clean => clean.into_owned().into(),
            };
        }
        BODY.replace_all(report, |found: &Captures| {
            let body = formats::decode_base64(&formats::unescape_json(&String::from_utf8_lossy(
                &found[2],
            )))
            .unwrap_or_default();
            match self.clean(&body, content_type::sniff("", &body)) {
                Ok(clean) if *clean == *body => found[0].to_vec(),
                clean => [
                    &found[1],
                    STANDARD.encode(clean.unwrap_or_default()).as_bytes(),
                    b"\"",
                ]
                .concat(),
            }
        })
    }

    /// Why a file too large for memory may not be stored. Secrets in text are left to the stream.
    pub(crate) fn inspect(
        &self,
        mut file: &File,
        head: &[u8],
        size_bytes: u64,
        content_type: &str,
    ) -> io::Result<Option<WithheldReason>> {
        if let Some(digests) = self.forbidden.get(&size_bytes) {
            file.rewind()?;
            if digests.contains(&Digest::of_reader(file)?) {
                return Ok(Some(WithheldReason::Pattern));
            }
        }
        file.rewind()?;
        if !is_text(content_type) && self.redactor.finds_in(file.take(size_bytes))? {
            return Ok(Some(WithheldReason::Secret));
        }
        file.rewind()?;
        Ok((!self.is_idle() && archive::is_archive(head))
            .then(|| archive::inspect(self, file))
            .flatten())
    }
}

fn is_text(content_type: &str) -> bool {
    matches!(Kind::of(content_type), Kind::Text | Kind::Json)
}
