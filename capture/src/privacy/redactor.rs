//! Finds secrets in bytes, in every form that tools commonly write them.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::{self, Cursor, Read};
use std::sync::atomic::{AtomicU64, Ordering};

use aho_corasick::{AhoCorasick, Match};

use super::spellings;
use crate::{Error, Redaction, Result};

/// Anything shorter is found everywhere, and replacing it would show what it is.
const MIN_SECRET_BYTES: usize = 4;

const READ_BYTES: usize = 256 * 1024;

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

/// The redacted form of the start of some bytes.
struct Replaced {
    clean: Vec<u8>,
    /// Where in those bytes the last placeholder's secret ends.
    covered: usize,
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
        self.automaton
            .as_ref()
            .is_some_and(|automaton| automaton.is_match(bytes))
    }

    pub(crate) fn finds_in(&self, input: impl Read) -> io::Result<bool> {
        let Some(automaton) = &self.automaton else {
            return Ok(false);
        };
        match automaton.stream_find_iter(input).next() {
            Some(Ok(_)) => Ok(true),
            Some(Err(error)) => Err(error),
            None => Ok(false),
        }
    }

    pub(crate) fn redact<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if !self.finds(bytes) {
            return Cow::Borrowed(bytes);
        }
        Cow::Owned(self.replace(bytes, 0, bytes.len()).clean)
    }

    pub(crate) fn redact_text(&self, text: &mut String) {
        if let Cow::Owned(clean) = self.redact(text.as_bytes()) {
            *text = String::from_utf8_lossy(&clean).into_owned();
        }
    }

    pub(crate) fn stream(&self) -> RedactingStream<'_> {
        RedactingStream {
            redactor: self,
            pending: Vec::new(),
            covered: 0,
        }
    }

    /// Reads `input` without its secrets.
    pub(crate) fn reader(&self, input: impl Read + Send) -> impl Read + Send {
        RedactingReader {
            input,
            stream: self.stream(),
            chunk: vec![0; READ_BYTES],
            ready: Cursor::default(),
        }
    }

    /// Redacts `bytes[..end]`, whose first `covered` bytes lie under a placeholder that is already out.
    fn replace(&self, bytes: &[u8], mut covered: usize, end: usize) -> Replaced {
        let mut clean = Vec::with_capacity(end);
        for found in self.matches_starting_before(bytes, end) {
            // Secrets that overlap share one placeholder, so no part of either stays.
            if found.start() >= covered {
                let form = &self.forms[found.pattern()];
                clean.extend(&bytes[covered..found.start()]);
                clean.extend(&form.placeholder);
                let tally = &self.tallies[form.secret];
                tally.replacements.fetch_add(1, Ordering::Relaxed);
            }
            covered = covered.max(found.end());
        }
        clean.extend(&bytes[covered.min(end)..end]);
        Replaced { clean, covered }
    }

    /// Leftmost first, and then longest first.
    fn matches_starting_before(&self, bytes: &[u8], end: usize) -> Vec<Match> {
        let Some(automaton) = &self.automaton else {
            return Vec::new();
        };
        let mut matches: Vec<Match> = automaton
            .find_overlapping_iter(bytes)
            .filter(|found| found.start() < end)
            .collect();
        matches.sort_by_key(|found| (found.start(), Reverse(found.end())));
        matches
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

/// Redacts bytes as they come. It holds back only what could be the start of a secret.
pub(crate) struct RedactingStream<'a> {
    redactor: &'a Redactor,
    pending: Vec<u8>,
    /// How much of `pending` lies under a placeholder that is already out.
    covered: usize,
}

impl RedactingStream<'_> {
    /// Takes the next bytes, and gives what is safe to pass on.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.pending.extend(bytes);
        let held_from = self.redactor.start_of_possible_secret(&self.pending);
        self.release(held_from.unwrap_or(self.pending.len()))
    }

    /// Gives what was held back, once no more bytes will come.
    pub(crate) fn finish(&mut self) -> Vec<u8> {
        self.release(self.pending.len())
    }

    fn release(&mut self, end: usize) -> Vec<u8> {
        let replaced = self.redactor.replace(&self.pending, self.covered, end);
        self.pending.drain(..end);
        self.covered = replaced.covered.saturating_sub(end);
        replaced.clean
    }
}

struct RedactingReader<'a, R> {
    input: R,
    stream: RedactingStream<'a>,
    chunk: Vec<u8>,
    /// What has been redacted, and how far it has been read.
    ready: Cursor<Vec<u8>>,
}

impl<R: Read> RedactingReader<'_, R> {
    /// The next redacted bytes. There are none only at the end of the input.
    fn next_clean(&mut self) -> io::Result<Vec<u8>> {
        loop {
            let count = self.input.read(&mut self.chunk)?;
            if count == 0 {
                return Ok(self.stream.finish());
            }
            let clean = self.stream.push(&self.chunk[..count]);
            if !clean.is_empty() {
                return Ok(clean);
            }
        }
    }
}

impl<R: Read> Read for RedactingReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.position() == self.ready.get_ref().len() as u64 {
            self.ready = Cursor::new(self.next_clean()?);
        }
        self.ready.read(buffer)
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
        for _ in 0..300 {
            let pieces = ["ab", "abab-c", "\"<d", "-c", "x", "&quot;&lt;d"];
            let text: String = (0..12)
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let mut stream = redactor.stream();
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
