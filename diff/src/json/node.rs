//! JSON values that are equal whatever their key order, spacing, spelling and noise.
//!
//! A hash only ever tells two values apart. Equal hashes prove nothing, since documents are untrusted,
//! so the values themselves are then compared.

use std::borrow::Cow;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};

use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::Noise;
use crate::content::add_part;

const MAX_DEPTH: usize = 256;
pub(super) const MAX_VALUE_BYTES: usize = 2000;

/// A value in a document.
pub(super) struct Node<'a> {
    text: &'a str,
    noise: &'a Noise,
    /// Equal for equal values, however they are written.
    hash: u64,
    /// An object's members in the order of their keys, or an array's elements with empty keys.
    pub children: Vec<Child<'a>>,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Child<'a> {
    pub key: String,
    pub value: Node<'a>,
}

/// What a value is apart from its children, in one spelling.
#[derive(PartialEq, Hash)]
enum Canonical<'a> {
    Object,
    Array,
    /// Without its escapes and its noise.
    String(Vec<u8>),
    Number(String),
    /// `true`, `false` or `null`.
    Literal(&'a str),
}

impl<'a> Canonical<'a> {
    fn of(text: &'a str, noise: &Noise) -> Option<Self> {
        let canonical = match text.as_bytes()[0] {
            b'{' => Self::Object,
            b'[' => Self::Array,
            b'"' => Self::String(quiet_string(text, noise)?),
            b'-' | b'0'..=b'9' => Self::Number(exact_number(text)?),
            _ => Self::Literal(text),
        };
        Some(canonical)
    }
}

fn quiet_string(text: &str, noise: &Noise) -> Option<Vec<u8>> {
    let string: String = serde_json::from_str(text).ok()?;
    match noise.quiet(string.as_bytes()) {
        Cow::Owned(quieter) => Some(quieter),
        Cow::Borrowed(_) => Some(string.into_bytes()),
    }
}

/// One spelling for each decimal number, with no rounding: `1.50e2` and `150` are both `15e1`.
fn exact_number(text: &str) -> Option<String> {
    let (sign, magnitude) = match text.strip_prefix('-') {
        Some(magnitude) => ("-", magnitude),
        None => ("", text),
    };
    let (mantissa, exponent) = magnitude.split_once(['e', 'E']).unwrap_or((magnitude, "0"));
    let exponent: i64 = exponent.parse().ok()?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));

    let digits = [whole, fraction].concat();
    let digits = digits.trim_end_matches('0');
    // The decimal point moves from the end of the whole part to the end of the digits.
    let exponent = i128::from(exponent) + whole.len() as i128 - digits.len() as i128;
    match digits.trim_start_matches('0') {
        "" => Some("0".into()),
        significant => Some(format!("{sign}{significant}e{exponent}")),
    }
}

impl Node<'_> {
    pub(super) fn is_object(&self) -> bool {
        self.text.starts_with('{')
    }

    pub(super) fn is_array(&self) -> bool {
        self.text.starts_with('[')
    }

    pub(super) fn member(&self, key: &str) -> Option<&Self> {
        let index = self
            .children
            .binary_search_by(|child| child.key.as_str().cmp(key))
            .ok()?;
        Some(&self.children[index].value)
    }

    /// Its text without spacing, cut to length.
    pub(super) fn compact(&self) -> String {
        self.compact_within(MAX_VALUE_BYTES)
    }

    pub(super) fn compact_within(&self, max_bytes: usize) -> String {
        let mut compact = String::new();
        let mut in_string = false;
        let mut is_escaped = false;
        for character in self.text.chars() {
            if compact.len() >= max_bytes {
                compact.push('…');
                break;
            }
            if character == '"' && !is_escaped {
                in_string = !in_string;
            }
            is_escaped = character == '\\' && !is_escaped;
            if in_string || !character.is_ascii_whitespace() {
                compact.push(character);
            }
        }
        compact
    }

    /// Adds its one spelling to `hasher`. `overlooked` has the steps from here to each value of which only the type counts.
    pub(super) fn add_content(&self, hasher: &mut blake3::Hasher, overlooked: &[&[&str]]) {
        let (kind, value) = match self.canonical() {
            Some(Canonical::Object) => ("object", Vec::new()),
            Some(Canonical::Array) => ("array", Vec::new()),
            Some(Canonical::String(bytes)) => ("string", bytes),
            Some(Canonical::Number(digits)) => ("number", digits.into_bytes()),
            Some(Canonical::Literal("null")) | None => ("null", Vec::new()),
            Some(Canonical::Literal(truth)) => ("boolean", truth.into()),
        };
        add_part(hasher, kind.as_bytes());
        if self.children.is_empty() && overlooked.iter().any(|steps| steps.is_empty()) {
            return;
        }
        add_part(hasher, &value);
        hasher.update(&(self.children.len() as u64).to_le_bytes());
        for (position, child) in self.children.iter().enumerate() {
            let step = if self.is_array() {
                position.to_string()
            } else {
                child.key.replace('~', "~0").replace('/', "~1")
            };
            let mut within = Vec::new();
            for (first, rest) in overlooked.iter().filter_map(|steps| steps.split_first()) {
                if *first == "*" || *first == step {
                    within.push(rest);
                }
            }
            add_part(hasher, step.as_bytes());
            child.value.add_content(hasher, &within);
        }
    }
    /// Made again when it is needed, since keeping it would copy every string of the document.
    fn canonical(&self) -> Option<Canonical<'_>> {
        Canonical::of(self.text, self.noise)
    }
}

/// Only nodes from one [`Parser`] can be compared.
impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        if self.hash != other.hash {
            return false;
        }
        if self.text == other.text {
            return true;
        }
        self.canonical() == other.canonical() && self.children == other.children
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.hash);
    }
}

pub(super) struct Parser<'a, H> {
    pub noise: &'a Noise,
    pub hasher: H,
}

impl<'a, H: BuildHasher> Parser<'a, H> {
    /// `None` if `document` is malformed, repeats a key, or nests too deep.
    pub(super) fn parse(&self, document: &'a str) -> Option<Node<'a>> {
        let root = serde_json::from_str(document).ok()?;
        self.parse_value(root, 0)
    }

    fn parse_value(&self, raw: &'a RawValue, depth: usize) -> Option<Node<'a>> {
        let text = raw.get();
        let canonical = Canonical::of(text, self.noise)?;
        let raw_children = match canonical {
            Canonical::Object | Canonical::Array if depth == MAX_DEPTH => return None,
            Canonical::Object => sorted_members(text)?,
            Canonical::Array => elements(text)?,
            _ => Vec::new(),
        };
        let mut children = Vec::with_capacity(raw_children.len());
        for RawChild { key, value } in raw_children {
            let value = self.parse_value(value, depth + 1)?;
            children.push(Child { key, value });
        }
        Some(Node {
            text,
            noise: self.noise,
            hash: self.hasher.hash_one((canonical, &children)),
            children,
        })
    }
}

struct RawChild<'a> {
    key: String,
    value: &'a RawValue,
}

fn elements(array: &str) -> Option<Vec<RawChild<'_>>> {
    let values: Vec<&RawValue> = serde_json::from_str(array).ok()?;
    let children = values.into_iter().map(|value| RawChild {
        key: String::new(),
        value,
    });
    Some(children.collect())
}

/// `None` if a key is repeated.
fn sorted_members(object: &str) -> Option<Vec<RawChild<'_>>> {
    let mut deserializer = serde_json::Deserializer::from_str(object);
    let mut members = deserializer.deserialize_map(MembersVisitor).ok()?;
    members.sort_by(|a, b| a.key.cmp(&b.key));
    if members.windows(2).any(|pair| pair[0].key == pair[1].key) {
        return None;
    }
    Some(members)
}

/// Reads an object's members with any repeats, which a map would drop.
struct MembersVisitor;

impl<'de> Visitor<'de> for MembersVisitor {
    type Value = Vec<RawChild<'de>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = map.next_entry()? {
            members.push(RawChild { key, value });
        }
        Ok(members)
    }
}
