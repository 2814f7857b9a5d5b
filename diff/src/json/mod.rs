//! Changes between two JSON documents, by JSON Pointer.

use std::fmt;

use imara_diff::{Algorithm, Diff, InternedInput};
use schemars::JsonSchema;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_128;

use crate::Noise;

const MAX_DEPTH: usize = 256;
const MAX_CHANGES: usize = 1000;
const MAX_VALUE_BYTES: usize = 2000;

/// Up to this many pairs of array elements are weighed to find which became which.
const MAX_PAIRINGS: usize = 4096;

/// One value that changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct JsonChange {
    /// Its JSON text at the base, if it was there. A long one is cut, and ends in `…`.
    pub base: Option<String>,
    /// The same at the head.
    pub head: Option<String>,
    /// Where it is in the head or, if it was removed, where it was.
    pub pointer: String,
}

/// The changes between two documents.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct JsonChanges {
    /// The first 1,000.
    pub listed: Vec<JsonChange>,
    /// How many more there are.
    pub omitted: u64,
}

/// Compares two documents, whatever their key order and spacing.
///
/// `None` if either is not JSON with one meaning: it is malformed, repeats a key, or nests deeper than
/// 256 levels. Compare those as text.
pub fn compare_json(base: &str, head: &str, noise: &Noise) -> Option<JsonChanges> {
    let parse = |text| Node::parse(serde_json::from_str(text).ok()?, 0, noise);
    let mut changes = JsonChanges::default();
    changes.compare(Some(&parse(base)?), Some(&parse(head)?), "");
    Some(changes)
}

struct Node<'a> {
    text: &'a str,
    /// Equal for equal values, however they are written.
    hash: u128,
    /// An object's members in the order of their keys, or an array's elements with empty keys.
    children: Vec<(String, Node<'a>)>,
}

/// An object's members with any repeats, which a map would drop.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

impl<'a> Node<'a> {
    fn parse(raw: &'a RawValue, depth: usize, noise: &Noise) -> Option<Self> {
        let text = raw.get();
        let (mut identity, mut members) = (text.as_bytes()[..1].to_vec(), Vec::new());
        match identity[0] {
            b'{' | b'[' if depth == MAX_DEPTH => return None,
            b'{' => {
                members = serde_json::Deserializer::from_str(text)
                    .deserialize_map(Members(members))
                    .ok()?
                    .0;
                members.sort_by(|a, b| a.0.cmp(&b.0));
                members.is_sorted_by(|a, b| a.0 < b.0).then_some(())?;
            }
            b'[' => members.extend(
                serde_json::from_str::<Vec<&RawValue>>(text)
                    .ok()?
                    .into_iter()
                    .map(|element| (String::new(), element)),
            ),
            b'"' => identity
                .extend(&*noise.quiet(serde_json::from_str::<String>(text).ok()?.as_bytes())),
            b'-' | b'0'..=b'9' => identity = exact_number(text)?.into_bytes(),
            _ => {}
        }
        let mut children = Vec::with_capacity(members.len());
        for (key, value) in members {
            let child = Self::parse(value, depth + 1, noise)?;
            identity.extend(
                [xxh3_128(key.as_bytes()), child.hash]
                    .map(u128::to_le_bytes)
                    .as_flattened(),
            );
            children.push((key, child));
        }
        Some(Self {
            text,
            hash: xxh3_128(&identity),
            children,
        })
    }

    fn member(&self, key: &str) -> Option<&Self> {
        Some(
            &self.children[self
                .children
                .binary_search_by(|(known, _)| known.as_str().cmp(key))
                .ok()?]
            .1,
        )
    }

    /// Its text without spacing, cut to length.
    fn compact(&self) -> String {
        let (mut compact, mut in_string, mut is_escaped) = (String::new(), false, false);
        for character in self.text.chars() {
            if compact.len() >= MAX_VALUE_BYTES {
                return compact + "…";
            }
            in_string ^= character == '"' && !is_escaped;
            is_escaped = character == '\\' && !is_escaped;
            if in_string || !character.is_ascii_whitespace() {
                compact.push(character);
            }
        }
        compact
    }
}

/// One spelling for each decimal number, with no rounding: `1.50e2` and `150` are both `#15e1`.
fn exact_number(text: &str) -> Option<String> {
    let (sign, magnitude) = text
        .strip_prefix('-')
        .map_or(("", text), |rest| ("-", rest));
    let (mantissa, exponent) = magnitude.split_once(['e', 'E']).unwrap_or((magnitude, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let significant = digits.trim_end_matches('0');
    let exponent =
        i128::from(exponent.parse::<i64>().ok()?) + whole.len() as i128 - significant.len() as i128;
    Some(match significant.trim_start_matches('0') {
        "" => "#0".into(),
        digits => format!("#{sign}{digits}e{exponent}"),
    })
}

impl JsonChanges {
    fn compare(&mut self, base: Option<&Node>, head: Option<&Node>, pointer: &str) {
        let both_open = |bracket| {
            [base, head]
                .iter()
                .flatten()
                .all(|node| node.text.starts_with(bracket))
        };
        match (base, head) {
            (Some(base), Some(head)) if base.hash == head.hash => {}
            (Some(base), Some(head)) if both_open('{') => {
                let keys: std::collections::BTreeSet<&String> = base
                    .children
                    .iter()
                    .chain(&head.children)
                    .map(|(key, _)| key)
                    .collect();
                for key in keys {
                    self.compare(
                        base.member(key),
                        head.member(key),
                        &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")),
                    );
                }
            }
            (Some(base), Some(head)) if both_open('[') => {
                self.compare_arrays(&base.children, &head.children, pointer)
            }
            _ if self.listed.len() == MAX_CHANGES => self.omitted += 1,
            _ => self.listed.push(JsonChange {
                base: base.map(Node::compact),
                head: head.map(Node::compact),
                pointer: pointer.into(),
            }),
        }
    }

    fn compare_arrays(&mut self, base: &[(String, Node)], head: &[(String, Node)], pointer: &str) {
        let mut input = InternedInput::default();
        input.update_before(base.iter().map(|(_, node)| node.hash));
        input.update_after(head.iter().map(|(_, node)| node.hash));
        for hunk in Diff::compute(Algorithm::Myers, &input).hunks() {
            let (old_at, new_at) = (hunk.before.start as usize, hunk.after.start as usize);
            let (old, new) = (
                &base[old_at..hunk.before.end as usize],
                &head[new_at..hunk.after.end as usize],
            );
            for (from, to) in pair(old, new) {
                let index = to.map_or(old_at + from.unwrap_or_default(), |to| new_at + to);
                self.compare(
                    from.map(|from| &old[from].1),
                    to.map(|to| &new[to].1),
                    &format!("{pointer}/{index}"),
                );
            }
        }
    }
}

/// Pairs changed elements in order, so that the pairs share as many members as they can.
fn pair(old: &[(String, Node)], new: &[(String, Node)]) -> Vec<(Option<usize>, Option<usize>)> {
    if old.len() * new.len() > MAX_PAIRINGS {
        return (0..old.len().max(new.len()))
            .map(|at| {
                (
                    (at < old.len()).then_some(at),
                    (at < new.len()).then_some(at),
                )
            })
            .collect();
    }
    let likeness = |i: usize, j: usize| {
        1 + old[i]
            .1
            .children
            .iter()
            .filter(|(key, value)| {
                new[j]
                    .1
                    .member(key)
                    .is_some_and(|other| other.hash == value.hash)
            })
            .count()
    };
    let mut best = vec![vec![0; new.len() + 1]; old.len() + 1];
    for (i, j) in (0..old.len())
        .rev()
        .flat_map(|i| (0..new.len()).rev().map(move |j| (i, j)))
    {
        best[i][j] = (best[i + 1][j + 1] + likeness(i, j))
            .max(best[i + 1][j])
            .max(best[i][j + 1]);
    }
    let (mut pairs, mut i, mut j) = (Vec::new(), 0, 0);
    while i < old.len() || j < new.len() {
        let is_pair =
            i < old.len() && j < new.len() && best[i][j] == best[i + 1][j + 1] + likeness(i, j);
        let is_removal = !is_pair && i < old.len() && best[i][j] == best[i + 1][j];
        let (from, to) = (
            (is_pair || is_removal).then_some(i),
            (!is_removal).then_some(j),
        );
        (i, j) = (
            i + usize::from(from.is_some()),
            j + usize::from(to.is_some()),
        );
        pairs.push((from, to));
    }
    pairs
}
