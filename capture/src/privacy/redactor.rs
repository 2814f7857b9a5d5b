//! Finds secrets in bytes, in every form that tools commonly write them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};

use crate::{Error, Redaction, Result};

/// Anything shorter is found everywhere, and replacing it would show what it is.
const MIN_SECRET_BYTES: usize = 4;

/// A shorter stretch of base64 turns up by chance in any large image.
const MIN_BASE64_CHARS: usize = 8;
const MIN_LINE_BYTES: usize = 8;

#[derive(Default)]
pub(crate) struct Redactor {
    automaton: Option<AhoCorasick>,
    forms: Vec<Form>,
    secrets: Vec<(Redaction, AtomicU64)>,
}

struct Form {
    bytes: Vec<u8>,
    placeholder: Vec<u8>,
    secret: usize,
}

impl Redactor {
    /// Takes each variable's name, and its value if it has one.
    pub(crate) fn new(
        variables: impl IntoIterator<Item = (String, Option<String>)>,
    ) -> Result<Self> {
        let mut redactor = Self::default();
        for (secret, (variable, value)) in variables.into_iter().enumerate() {
            let value = value.unwrap_or_default();
            // Tools trim what they are given, and `$(cat file)` does not always.
            let value = value.trim();
            if (1..MIN_SECRET_BYTES).contains(&value.len()) {
                return Err(Error::Invalid(format!(
                    "the value of `{variable}` is shorter than {MIN_SECRET_BYTES} bytes, which is too short to redact"
                )));
            }
            if !value.is_empty() {
                let placeholder = format!("[REDACTED:{variable}]");
                let narrow = spellings(value)
                    .into_iter()
                    .map(|bytes| (bytes, placeholder.clone().into_bytes()));
                let wide = [u16::to_le_bytes, u16::to_be_bytes].map(|order| {
                    let encode =
                        |text: &str| text.encode_utf16().flat_map(order).collect::<Vec<u8>>();
                    (encode(value), encode(&placeholder))
                });
                redactor
                    .forms
                    .extend(narrow.chain(wide).map(|(bytes, placeholder)| Form {
                        bytes,
                        placeholder,
                        secret,
                    }));
            }
            redactor.secrets.push((
                Redaction {
                    replacements: 0,
                    set: !value.is_empty(),
                    variable,
                },
                AtomicU64::new(0),
            ));
        }
        if !redactor.forms.is_empty() {
            let automaton = AhoCorasick::new(redactor.forms.iter().map(|form| &form.bytes));
            redactor.automaton = Some(
                automaton
                    .map_err(|_| Error::Invalid("the secrets are too long to redact".into()))?,
            );
        }
        Ok(redactor)
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.automaton.is_none()
    }

    /// What became of each secret so far.
    pub(crate) fn record(&self) -> Vec<Redaction> {
        let counted = |(known, count): &(Redaction, AtomicU64)| Redaction {
            replacements: count.load(Ordering::Relaxed),
            ..known.clone()
        };
        self.secrets.iter().map(counted).collect()
    }

    pub(crate) fn finds(&self, bytes: &[u8]) -> bool {
        self.automaton
            .as_ref()
            .is_some_and(|automaton| automaton.is_match(bytes))
    }

    pub(crate) fn finds_in(&self, input: impl Read) -> io::Result<bool> {
        let found = self
            .automaton
            .as_ref()
            .and_then(|automaton| automaton.stream_find_iter(input).next());
        Ok(found.transpose()?.is_some())
    }

    pub(crate) fn redact<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if self.finds(bytes) {
            self.replace(bytes, 0, bytes.len()).0.into()
        } else {
            bytes.into()
        }
    }

    pub(crate) fn redact_text(&self, text: &mut String) {
        if let Cow::Owned(clean) = self.redact(text.as_bytes()) {
            *text = String::from_utf8_lossy(&clean).into_owned();
        }
    }

    /// Redacts `bytes[..end]`, whose first `covered` bytes lie under a placeholder that is already out.
    /// Returns that, and where the last placeholder's secret ends.
    fn replace(&self, bytes: &[u8], mut covered: usize, end: usize) -> (Vec<u8>, usize) {
        let matches = self
            .automaton
            .iter()
            .flat_map(|automaton| automaton.find_overlapping_iter(bytes));
        let mut matches: Vec<_> = matches.filter(|found| found.start() < end).collect();
        matches.sort_by_key(|found| (found.start(), std::cmp::Reverse(found.end())));
        let mut clean = Vec::with_capacity(end);
        for found in matches {
            // Secrets that overlap share one placeholder, so no part of either stays.
            if found.start() >= covered {
                let form = &self.forms[found.pattern()];
                clean.extend([&bytes[covered..found.start()], &form.placeholder].concat());
                self.secrets[form.secret].1.fetch_add(1, Ordering::Relaxed);
            }
            covered = covered.max(found.end());
        }
        clean.extend(&bytes[covered.min(end)..end]);
        (clean, covered)
    }

    pub(crate) fn stream(&self) -> RedactingStream<'_> {
        RedactingStream {
            redactor: self,
            pending: Vec::new(),
            covered: 0,
        }
    }
}

/// Redacts bytes as they come. It holds back only what could be the start of a secret.
pub(crate) struct RedactingStream<'a> {
    redactor: &'a Redactor,
    pending: Vec<u8>,
    covered: usize,
}

impl RedactingStream<'_> {
    /// Takes the next bytes, or none at the end, and gives what is safe to pass on.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        self.pending.extend(bytes);
        let (forms, len) = (&self.redactor.forms, self.pending.len());
        let longest = forms
            .iter()
            .map(|form| form.bytes.len())
            .max()
            .filter(|_| !bytes.is_empty())
            .unwrap_or(0);
        let could_start = |at: &usize| {
            forms
                .iter()
                .any(|form| form.bytes.starts_with(&self.pending[*at..]))
        };
        let end = (len.saturating_sub(longest)..len)
            .find(could_start)
            .unwrap_or(len);
        let (clean, covered) = self.redactor.replace(&self.pending, self.covered, end);
        self.pending.drain(..end);
        self.covered = covered.saturating_sub(end);
        clean
    }

    pub(crate) fn reading(mut self, mut input: impl Read + Send) -> impl Read + Send {
        struct Reader<F>(io::Cursor<Vec<u8>>, F);
        impl<F: FnMut() -> io::Result<Vec<u8>>> Read for Reader<F> {
            fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
                if self.0.position() == self.0.get_ref().len() as u64 {
                    self.0 = io::Cursor::new((self.1)()?);
                }
                self.0.read(buffer)
            }
        }
        let mut chunk = vec![0; 1 << 18];
        Reader(io::Cursor::default(), move || {
            loop {
                let count = input.read(&mut chunk)?;
                let clean = self.push(&chunk[..count]);
                if count == 0 || !clean.is_empty() {
                    return Ok(clean);
                }
            }
        })
    }
}

/// The ways that `value` is written in text.
fn spellings(value: &str) -> BTreeSet<Vec<u8>> {
    let escape = |text: &str, rule: &dyn Fn(char) -> Option<String>| -> String {
        text.chars()
            .map(|character| rule(character).unwrap_or_else(|| character.into()))
            .collect()
    };
    let json = |text: &str| {
        let quoted = serde_json::Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let as_units = |c: char| {
        c.encode_utf16(&mut [0; 2])
            .iter()
            .map(|unit| format!("\\u{unit:04x}"))
            .collect::<String>()
    };
    let mut texts = BTreeSet::from([
        value.to_owned(),
        value.replace("\r\n", "\n").replace('\n', "\r\n"),
        json(&json(value)),
    ]);

    let quoted = json(value);
    texts.insert(quoted.replace('/', "\\/"));
    texts.insert(escape(&quoted, &|c| (!c.is_ascii()).then(|| as_units(c))));
    texts.insert(escape(&quoted, &|c| "<>&".contains(c).then(|| as_units(c))));
    texts.insert(quoted);

    let amp = value.replace('&', "&amp;").replace('<', "&lt;");
    for text in [amp.replace('>', "&gt;"), amp] {
        for (double, single) in [
            ("\"", "'"),
            ("&quot;", "'"),
            ("&quot;", "&apos;"),
            ("&quot;", "&#39;"),
            ("&quot;", "&#x27;"),
            ("&#34;", "&#39;"),
        ] {
            let text = text.replace('"', double).replace('\'', single);
            texts.extend([
                text.replace('\n', "&#10;"),
                text.replace('\n', "&#xA;"),
                text,
            ]);
        }
    }

    for kept in ["-_.~", "-_.*", "-_.~/", "-_.~!*'()", "-_.~!*'();/?:@&=+$,#"] {
        for to_case in [str::to_uppercase, str::to_lowercase] {
            let percent = |c: char| {
                c.to_string()
                    .bytes()
                    .map(|byte| to_case(&format!("%{byte:02x}")))
                    .collect::<String>()
            };
            let text = escape(value, &|c| {
                (!c.is_ascii_alphanumeric() && !kept.contains(c)).then(|| percent(c))
            });
            texts.extend([text.replace("%20", "+"), text.replace('%', "%25"), text]);
        }
    }

    // Inside a longer encoding, the characters depend on where the secret starts. Those at either
    // end also depend on its neighbours.
    let mut encodings = vec![STANDARD.encode(value), STANDARD_NO_PAD.encode(value)];
    for lead in 0..3 {
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..lead], value.as_bytes()].concat());
        let own = &encoded[(lead * 8).div_ceil(6)..(lead + value.len()) * 8 / 6];
        encodings.extend((own.len() >= MIN_BASE64_CHARS).then(|| own.to_owned()));
        // MIME and PEM break their lines, and a break may come after any group of four characters.
        let first_group_end = 4 - (lead * 8).div_ceil(6) % 4;
        for (width, first) in [76, 64].into_iter().flat_map(|width| {
            (first_group_end..=width.min(own.len()))
                .step_by(4)
                .map(move |first| (width, first))
        }) {
            let lines: Vec<&str> = [&own[..first]]
                .into_iter()
                .chain(
                    (first..own.len())
                        .step_by(width)
                        .map(|at| &own[at..own.len().min(at + width)]),
                )
                .collect();
            texts.extend(
                ["\n", "\r\n"]
                    .map(|ending| lines.join(ending))
                    .into_iter()
                    .filter(|_| own.len() >= MIN_BASE64_CHARS),
            );
        }
    }
    texts.extend(
        encodings
            .into_iter()
            .flat_map(|text| [text.replace('+', "-").replace('/', "_"), text]),
    );

    // Logs indent and rejoin what has several lines. Short lines and a key's armour give nothing away.
    texts.extend(
        value
            .lines()
            .map(str::trim)
            .filter(|line| line.len() >= MIN_LINE_BYTES && !line.starts_with("-----"))
            .map(str::to_owned),
    );

    let latin1 = value
        .chars()
        .map(|character| u8::try_from(character).ok())
        .collect::<Option<Vec<u8>>>();
    texts
        .into_iter()
        .map(String::into_bytes)
        .chain(latin1)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapped_base64_and_the_lines_of_a_key_are_found() {
        let key = "-----BEGIN KEY-----\nMC4CAQAwBQYDK2VwBCIEIJ3x9fGm1Qp7Tz0aV5rLk8uW2cHd6YsNbE4oPiXjR0A\n-----END KEY-----";
        let redactor = Redactor::new([("KEY".to_owned(), Some(key.to_owned()))]).unwrap();
        assert_eq!(
            *redactor.redact(key.replace('\n', "\n  ").as_bytes()),
            *b"-----BEGIN KEY-----\n  [REDACTED:KEY]\n  -----END KEY-----"
        );
        for (lead, width) in (0..60).flat_map(|lead| [(lead, 76), (lead, 64)]) {
            let encoded = STANDARD.encode("x".repeat(lead) + key + "and more");
            assert!(
                redactor.finds(
                    &encoded
                        .as_bytes()
                        .chunks(width)
                        .collect::<Vec<_>>()
                        .join(&b'\n')
                ),
                "{lead} {width}"
            );
        }
    }

    #[test]
    fn a_stream_cut_anywhere_is_redacted_as_the_whole_is() {
        let secrets = [("A", "abab-c"), ("B", "-c\"<d")]
            .map(|(name, value)| (name.to_owned(), Some(value.to_owned())));
        let redactor = Redactor::new(secrets).unwrap();
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..300 {
            let pieces = ["ab", "abab-c", "\"<d", "-c", "x", "&quot;&lt;d"];
            let text: String = (0..12)
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let mut stream = redactor.stream();
            let chunks = text.as_bytes().chunks(random.usize(1..9)).chain([&b""[..]]);
            let clean: Vec<u8> = chunks.flat_map(|chunk| stream.push(chunk)).collect();
            assert_eq!(clean, *redactor.redact(text.as_bytes()), "{text}");
            assert!(!redactor.finds(&clean), "{text}");
        }
    }
}
