//! What may be stored. Nothing is hashed or staged before it has passed through here.

mod archive;
mod readings;
mod redactor;
mod relocation;
mod spellings;
mod stream;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use exhibit_cas::Digest;
use exhibit_evidence::{content_type, formats, text};
use globset::GlobSet;
use regex::bytes::{Captures, Regex};

pub(crate) use redactor::{MIN_SECRET_BYTES, Redactor, Secret};
pub(crate) use relocation::Relocation;
pub(crate) use stream::{RedactingReader, RedactingStream};

use crate::{Error, Kind, Result, WithheldReason, pattern};

/// Where JSON reports keep bytes as base64. The groups are all before the base64, and the base64.
static BODY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)("(?:body|buffer|screenshot)"\s*:\s*"(?:data:[^,"]{0,100},)?)((?:[A-Za-z0-9+/=]|\\[/nr])+)""#)
        .expect("the pattern is valid")
});

/// Playwright's HTML report carries all its data as a zip inside the page.
static EMBEDDED_ZIP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)base64,(UEsDB[A-Za-z0-9+/=]+)").expect("the pattern is valid")
});

/// The secrets and the names that a run keeps out.
pub(crate) struct Policy {
    pub redactor: Redactor,
    patterns: GlobSet,
    /// The content of what is withheld by name, by length. Runners copy attachments under other names.
    forbidden: HashMap<u64, HashSet<Digest>>,
    /// Set for a run in a temporary copy.
    pub relocation: Option<Relocation>,
}

impl Policy {
    pub(crate) fn new(redactor: Redactor, withhold: &[String]) -> Result<Self> {
        Ok(Self {
            redactor,
            patterns: pattern::for_names(withhold).map_err(Error::Invalid)?,
            forbidden: HashMap::new(),
            relocation: None,
        })
    }

    /// Whether it has nothing to look for in any content.
    pub(crate) fn is_idle(&self) -> bool {
        self.redactor.is_idle() && self.forbidden.is_empty()
    }

    pub(crate) fn has_patterns(&self) -> bool {
        !self.patterns.is_empty()
    }

    pub(crate) fn withholds(&self, name: &str) -> bool {
        self.has_patterns() && self.patterns.is_match(name)
    }

    /// Withholds this content under any name. An empty file gives nothing away.
    pub(crate) fn forbid(&mut self, digest: Digest, size_bytes: u64) {
        if size_bytes > 0 {
            self.forbidden.entry(size_bytes).or_default().insert(digest);
        }
    }

    pub(crate) fn forbids(&self, bytes: &[u8]) -> bool {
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
        if archive::is_archive(bytes)
            && let Some(reason) = archive::inspect(self, Cursor::new(bytes))
        {
            return Err(reason);
        }
        if is_text(content_type) {
            return Ok(self.clean_text(bytes)?.into());
        }
        if self.redactor.finds(bytes) {
            return Err(WithheldReason::Secret);
        }
        Ok(bytes.into())
    }

    fn clean_text(&self, bytes: &[u8]) -> Result<Vec<u8>, WithheldReason> {
        for found in EMBEDDED_ZIP.captures_iter(bytes) {
            let Ok(zip) = STANDARD.decode(&found[1]) else {
                continue;
            };
            if let Some(reason) = archive::inspect(self, Cursor::new(zip)) {
                return Err(reason);
            }
            // It holds text attachments in a form of its own, so there is no telling whether one is withheld.
            if !self.forbidden.is_empty() {
                return Err(WithheldReason::Pattern);
            }
        }
        let mut clean = self.redactor.redact(&self.clean_bodies(bytes)).into_owned();
        // A text keeps its encoding, unless that hides a secret.
        if self.shows_secret_decoded(&clean) {
            let decoded = text::decode(&clean);
            clean = self.redactor.redact(decoded.as_bytes()).into_owned();
        }
        Ok(clean)
    }

    /// Whether text that is not UTF-8 shows a secret once it is.
    fn shows_secret_decoded(&self, bytes: &[u8]) -> bool {
        if self.redactor.is_idle() {
            return false;
        }
        let decoded = text::decode(bytes);
        decoded.as_bytes() != bytes && self.redactor.finds(decoded.as_bytes())
    }

    /// Why a text that cannot be rewritten may not be stored, beyond what a search of its bytes finds.
    fn inspect_text(&self, bytes: &[u8]) -> Option<WithheldReason> {
        if self.shows_secret_decoded(bytes) {
            return Some(WithheldReason::Secret);
        }
        if *self.clean_bodies(bytes) == *bytes {
            return None;
        }
        if self.redactor.is_idle() {
            return Some(WithheldReason::Pattern);
        }
        Some(WithheldReason::Secret)
    }

    /// Redacts each base64 body of a report, and empties those that are withheld.
    fn clean_bodies<'a>(&self, report: &'a [u8]) -> Cow<'a, [u8]> {
        let is_utf16 = matches!(report, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        if !is_utf16 {
            return BODY.replace_all(report, |found: &Captures| self.clean_body(found));
        }
        // It stays UTF-16 unless a body has to change.
        let decoded = text::decode(report);
        let clean = self.clean_bodies(decoded.as_bytes());
        if *clean == *decoded.as_bytes() {
            Cow::Borrowed(report)
        } else {
            Cow::Owned(clean.into_owned())
        }
    }

    /// What replaces one match of [`BODY`].
    fn clean_body(&self, found: &Captures) -> Vec<u8> {
        let opening = &found[1];
        let escaped = String::from_utf8_lossy(&found[2]);
        let body = formats::decode_base64(&formats::unescape_json(&escaped)).unwrap_or_default();
        let encoded = match self.clean(&body, content_type::sniff("", &body)) {
            Ok(clean) if *clean == *body => return found[0].to_vec(),
            Ok(clean) => STANDARD.encode(clean),
            Err(_) => String::new(),
        };
        [opening, encoded.as_bytes(), b"\""].concat()
    }

    /// Why a file too large for memory may not be stored. Secrets in text are left to the stream.
    pub(crate) fn inspect_large(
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
        if self.is_idle() || !archive::is_archive(head) {
            return Ok(None);
        }
        Ok(archive::inspect(self, file))
    }
}

fn is_text(content_type: &str) -> bool {
    matches!(Kind::of(content_type), Kind::Text | Kind::Json)
}
