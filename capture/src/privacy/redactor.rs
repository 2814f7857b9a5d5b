//! Finds secrets in bytes, in every form that tools commonly write them.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use aho_corasick::AhoCorasick;

use super::readings::{self, Reading};
use super::spellings;
use super::stream::{CHUNK_BYTES, RedactingStream};
use crate::{Error, Redaction, Result};

/// Anything shorter is found everywhere, and replacing it would show what it is.
pub(crate) const MIN_SECRET_BYTES: usize = 4;

/// An environment variable whose value is to be kept out.
pub(crate) struct Secret {
    pub variable: String,
    /// Empty if it is not set.
    pub value: String,
}

#[derive(Default)]
pub(crate) struct Redactor {
    /// Its patterns are `forms`, in order. `None` if there are none.
    automaton: Option<AhoCorasick>,
    forms: Vec<Form>,
    /// One for each secret.
    tallies: Vec<Tally>,
}

/// One way that a secret is written, and what replaces it.
struct Form {
    bytes: Vec<u8>,
    placeholder: Vec<u8>,
    /// The position of its secret in `tallies`.
    secret: usize,
}

/// How often a secret has been replaced.
struct Tally {
    variable: String,
    is_set: bool,
    replacements: AtomicU64,
}

/// A secret in some bytes.
pub(super) struct Found {
    /// Where it is written, with all its escapes.
    pub span: Range<usize>,
    /// Its position in `forms`.
    form: usize,
}

/// What the start of a stream shows.
pub(super) struct Scan {
    pub found: Vec<Found>,
    /// No bytes that follow can make a secret start before this.
    pub settled: usize,
}

impl Redactor {
    pub(crate) fn new(secrets: Vec<Secret>) -> Result<Self> {
        let mut redactor = Self::default();
        for secret in secrets {
            redactor.add(secret)?;
        }
        if !redactor.forms.is_empty() {
            let automaton = AhoCorasick::new(redactor.forms.iter().map(|form| &form.bytes))
                .map_err(|_| Error::Invalid("the secrets are too long to redact".into()))?;
            redactor.automaton = Some(automaton);
        }
        Ok(redactor)
    }

    fn add(&mut self, Secret { variable, value }: Secret) -> Result<()> {
        // Tools trim what they are given, and `$(cat file)` does not always.
        let value = value.trim();
        let is_set = !value.is_empty();
        if is_set {
            if value.len() < MIN_SECRET_BYTES {
                return Err(Error::Invalid(format!(
                    "the value of `{variable}` is shorter than {MIN_SECRET_BYTES} bytes, which is too short to redact"
                )));
            }
            self.add_forms(self.tallies.len(), value, &format!("[REDACTED:{variable}]"));
        }
        self.tallies.push(Tally {
            variable,
            is_set,
            replacements: AtomicU64::new(0),
        });
        Ok(())
    }

    fn add_forms(&mut self, secret: usize, value: &str, placeholder: &str) {
        for bytes in spellings::of(value) {
            self.forms.push(Form {
                bytes,
                placeholder: placeholder.into(),
                secret,
            });
        }
        // In a UTF-16 file, the placeholder must be UTF-16 too.
        for byte_order in [u16::to_le_bytes, u16::to_be_bytes] {
            self.forms.push(Form {
                bytes: value.encode_utf16().flat_map(byte_order).collect(),
                placeholder: placeholder.encode_utf16().flat_map(byte_order).collect(),
                secret,
            });
        }
    }

    /// Whether it has no secret to look for.
    pub(crate) fn is_idle(&self) -> bool {
        self.automaton.is_none()
    }

    /// What became of each secret so far.
    pub(crate) fn redactions(&self) -> Vec<Redaction> {
        self.tallies
            .iter()
            .map(|tally| Redaction {
                replacements: tally.replacements.load(Ordering::Relaxed),
                set: tally.is_set,
                variable: tally.variable.clone(),
            })
            .collect()
    }

    pub(crate) fn finds(&self, bytes: &[u8]) -> bool {
        if bytes.len() <= CHUNK_BYTES {
            return !self.scan_whole(bytes).is_empty();
        }
        self.finds_in(bytes).expect("reading memory does not fail")
    }

    pub(crate) fn finds_in(&self, mut input: impl Read) -> io::Result<bool> {
        if self.is_idle() {
            return Ok(false);
        }
        let mut pending = Vec::new();
        loop {
            let wanted = CHUNK_BYTES.max(pending.len());
            let mut chunk = input.by_ref().take(wanted as u64);
            let is_last = chunk.read_to_end(&mut pending)? < wanted;
            let scan = self.scan_start(&pending);
            if is_last || !scan.found.is_empty() {
                return Ok(!scan.found.is_empty());
            }
            pending.drain(..scan.settled);
        }
    }

    pub(crate) fn redact<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if !self.finds(bytes) {
            return Cow::Borrowed(bytes);
        }
        let mut stream = RedactingStream::new(self);
        let mut clean = Vec::with_capacity(bytes.len());
        for chunk in bytes.chunks(CHUNK_BYTES) {
            clean.extend(stream.push(chunk));
        }
        clean.extend(stream.finish());
        Cow::Owned(clean)
    }

    pub(crate) fn redact_text(&self, text: &mut String) {
        if let Cow::Owned(clean) = self.redact(text.as_bytes()) {
            *text = String::from_utf8_lossy(&clean).into_owned();
        }
    }

    /// Notes that `found` is being replaced, and returns what by.
    pub(super) fn count_replacement(&self, found: &Found) -> &[u8] {
        let form = &self.forms[found.form];
        let tally = &self.tallies[form.secret];
        tally.replacements.fetch_add(1, Ordering::Relaxed);
        &form.placeholder
    }

    /// The secrets in `bytes`, which nothing follows.
    pub(super) fn scan_whole(&self, bytes: &[u8]) -> Vec<Found> {
        self.search_readings(bytes, |_| {})
    }

    /// The secrets in `bytes`, which more may follow.
    pub(super) fn scan_start(&self, bytes: &[u8]) -> Scan {
        if self.is_idle() {
            return Scan {
                found: Vec::new(),
                settled: bytes.len(),
            };
        }
        let certain = readings::certain_length(bytes);
        let mut settled = certain;
        let found = self.search_readings(bytes, |reading| {
            let text = &reading.text[..reading.length_before(certain)];
            // What is held back is read again from its start, so that must not lie inside an escape.
            let mut held_from = reading.length_before(settled);
            if let Some(start) = self.start_of_possible_secret(text) {
                held_from = held_from.min(start);
            }
            settled = settled.min(reading.written_start(held_from));
        });
        Scan { found, settled }
    }

    /// The secrets in every reading of `bytes`: leftmost first, and then longest first. Each reading is shown to `visit`.
    fn search_readings(&self, bytes: &[u8], mut visit: impl FnMut(&Reading)) -> Vec<Found> {
        let Some(automaton) = &self.automaton else {
            return Vec::new();
        };
        let mut found = Vec::new();
        let mut reading = Reading::new(bytes);
        loop {
            for hit in automaton.find_overlapping_iter(&*reading.text) {
                found.push(Found {
                    span: reading.written_start(hit.start())..reading.written_end(hit.end()),
                    form: hit.pattern().as_usize(),
                });
            }
            visit(&reading);
            if !reading.deepen() {
                break;
            }
        }
        found.sort_by_key(|secret| (secret.span.start, Reverse(secret.span.end)));
        found
    }

    /// Where the longest end of `bytes` starts that more bytes could make a secret of.
    fn start_of_possible_secret(&self, bytes: &[u8]) -> Option<usize> {
        let longest_form = self.forms.iter().map(|form| form.bytes.len()).max()?;
        let earliest = bytes.len().saturating_sub(longest_form);
        (earliest..bytes.len()).find(|&start| {
            let tail = &bytes[start..];
            self.forms.iter().any(|form| form.bytes.starts_with(tail))
        })
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;

    use super::*;

    fn secret(variable: &str, value: &str) -> Secret {
        Secret {
            variable: variable.to_owned(),
            value: value.to_owned(),
        }
    }

    #[test]
    fn wrapped_base64_and_the_lines_of_a_key_are_found() {
        let key = "-----BEGIN KEY-----\nMC4CAQAwBQYDK2VwBCIEIJ3x9fGm1Qp7Tz0aV5rLk8uW2cHd6YsNbE4oPiXjR0A\n-----END KEY-----";
        let redactor = Redactor::new(vec![secret("KEY", key)]).unwrap();
        assert_eq!(
            *redactor.redact(key.replace('\n', "\n  ").as_bytes()),
            *b"-----BEGIN KEY-----\n  [REDACTED:KEY]\n  -----END KEY-----"
        );
        for lead in 0..60 {
            let encoded = STANDARD.encode("x".repeat(lead) + key + "and more");
            for width in [76, 64] {
                let lines: Vec<&[u8]> = encoded.as_bytes().chunks(width).collect();
                assert!(redactor.finds(&lines.join(&b'\n')), "{lead} {width}");
            }
        }
    }

    #[test]
    fn a_stream_cut_anywhere_is_redacted_as_the_whole_is() {
        let secrets = vec![secret("A", "abab-c"), secret("B", "-c\"<d")];
        let redactor = Redactor::new(secrets).unwrap();
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..1000 {
            let pieces = [
                "ab",
                "abab-c",
                "\"<d",
                "-c",
                "x",
                "&quot;&lt;d",
                "\x1b[7m",
                "\\u0061b",
                "\\\\",
                "%2D&#99;",
                "\n",
            ];
            let text: String = (0..12)
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let mut stream = RedactingStream::new(&redactor);
            let mut clean = Vec::new();
            for chunk in text.as_bytes().chunks(random.usize(1..9)) {
                clean.extend(stream.push(chunk));
            }
            clean.extend(stream.finish());
            assert_eq!(clean, *redactor.redact(text.as_bytes()), "{text}");
            assert!(!redactor.finds(&clean), "{text}");
        }
    }
}
