//! Changes between two JSON documents, by JSON Pointer.

mod node;
mod pairing;

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Effort, Noise, contrast};
use node::{MAX_VALUE_BYTES, Node, Parser};
use pairing::Pairing;

const MAX_CHANGES: usize = 1000;

/// One value that changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct JsonChange {
    /// Its JSON text at the base, if it was there. A long one is cut to what differs, with a `…` for each cut.
    pub base: Option<String>,
    /// The same at the head.
    pub head: Option<String>,
    /// Where it is in the head or, if it was removed, where it was.
    pub pointer: String,
}

impl JsonChange {
    /// Whether a value at `pointer`, where `*` is any one step, became another of its type.
    #[doc(hidden)]
    pub fn is_of_value_at(&self, pointer: &str) -> bool {
        let (Some(base), Some(head)) = (&self.base, &self.head) else {
            return false;
        };
        let mut steps = pointer.split('/').zip(self.pointer.split('/'));
        type_of(base) == type_of(head)
            && pointer.split('/').count() == self.pointer.split('/').count()
            && steps.all(|(wanted, step)| wanted == "*" || wanted == step)
    }
}

/// The same character for all JSON texts of one type.
fn type_of(text: &str) -> Option<char> {
    match text.chars().next()? {
        '-' | '0'..='9' => Some('0'),
        'f' => Some('t'),
        other => Some(other),
    }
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
    compare_json_with(base, head, noise, Effort::Bounded)
}

/// As [`compare_json`], with the given effort.
pub fn compare_json_with(
    base: &str,
    head: &str,
    noise: &Noise,
    effort: Effort,
) -> Option<JsonChanges> {
    compare_json_overlooking(
        base,
        head,
        noise,
        effort,
        LongValues::Difference,
        &mut |_| false,
    )
}

/// Which part of a long value a change keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LongValues {
    /// Its start, as method 1 has it.
    Start,
    /// The part around the first difference.
    Difference,
}

/// Says whether a change is left out.
type Overlook<'a> = &'a mut dyn FnMut(&JsonChange) -> bool;

/// As [`compare_json_with`], without the changes that `overlook` takes.
pub fn compare_json_overlooking(
    base: &str,
    head: &str,
    noise: &Noise,
    effort: Effort,
    long_values: LongValues,
    overlook: Overlook,
) -> Option<JsonChanges> {
    // With a random key, no document can be made whose values all collide and so are slow to tell apart.
    compare_with_hasher(
        base,
        head,
        noise,
        effort,
        long_values,
        overlook,
        RandomState::new(),
    )
}

/// The hash of a document's values without their `noise`, and with only the types of those at `pointers`.
pub fn json_content(document: &str, noise: &Noise, pointers: &[String]) -> Option<String> {
    let parser = Parser {
        noise,
        hasher: RandomState::new(),
    };
    let pointers: Vec<Vec<&str>> = pointers
        .iter()
        .map(|pointer| pointer.split('/').skip(1).collect())
        .collect();
    let pointers: Vec<&[&str]> = pointers.iter().map(Vec::as_slice).collect();
    let mut hasher = blake3::Hasher::new_derive_key("exhibit 2 JSON content");
    parser.parse(document)?.add_content(&mut hasher, &pointers);
    Some(hasher.finalize().to_string())
}
/// If two arrays have the same elements, whether those are in another order.
#[expect(
    clippy::mutable_key_type,
    reason = "what a node keeps for later is no part of its hash"
)]
pub(crate) fn have_same_elements(base: &str, head: &str) -> Option<bool> {
    let parser = Parser {
        noise: &Noise::default(),
        hasher: RandomState::new(),
    };
    let base = parser.parse(base)?;
    let head = parser.parse(head)?;
    let mut surplus = foldhash::HashMap::<&Node, i64>::default();
    for (array, count) in [(&base, 1), (&head, -1)] {
        for element in &array.children {
            *surplus.entry(&element.value).or_default() += count;
        }
    }
    surplus
        .values()
        .all(|count| *count == 0)
        .then(|| base != head)
}

/// The result is the same with any `hasher`.
fn compare_with_hasher(
    base: &str,
    head: &str,
    noise: &Noise,
    effort: Effort,
    long_values: LongValues,
    overlook: Overlook,
    hasher: impl BuildHasher,
) -> Option<JsonChanges> {
    let parser = Parser { noise, hasher };
    let base = parser.parse(base)?;
    let head = parser.parse(head)?;
    let mut comparison = Comparison {
        effort,
        long_values,
        changes: JsonChanges::default(),
        overlook,
    };
    comparison.compare(&base, &head, "");
    Some(comparison.changes)
}

struct Comparison<'a> {
    overlook: Overlook<'a>,
    effort: Effort,
    long_values: LongValues,
    changes: JsonChanges,
}

impl Comparison<'_> {
    fn compare(&mut self, base: &Node, head: &Node, pointer: &str) {
        if base == head {
            return;
        }
        if base.is_object() && head.is_object() {
            self.compare_objects(base, head, pointer);
        } else if base.is_array() && head.is_array() {
            self.compare_arrays(base, head, pointer);
        } else {
            self.record(Some(base), Some(head), pointer);
        }
    }

    fn compare_objects(&mut self, base: &Node, head: &Node, pointer: &str) {
        let members = base.children.iter().chain(&head.children);
        let keys: BTreeSet<&str> = members.map(|member| member.key.as_str()).collect();
        for key in keys {
            let escaped = key.replace('~', "~0").replace('/', "~1");
            let pointer = format!("{pointer}/{escaped}");
            match (base.member(key), head.member(key)) {
                (Some(old), Some(new)) => self.compare(old, new, &pointer),
                (old, new) => self.record(old, new, &pointer),
            }
        }
    }

    fn compare_arrays(&mut self, base: &Node, head: &Node, pointer: &str) {
        let old = |index: usize| &base.children[index].value;
        let new = |index: usize| &head.children[index].value;
        let at = |index: usize| format!("{pointer}/{index}");
        for pairing in pairing::changed_elements(&base.children, &head.children, self.effort) {
            match pairing {
                Pairing::Changed { from, to } => self.compare(old(from), new(to), &at(to)),
                Pairing::Removed { from } => self.record(Some(old(from)), None, &at(from)),
                Pairing::Added { to } => self.record(None, Some(new(to)), &at(to)),
            }
        }
    }

    fn record(&mut self, base: Option<&Node>, head: Option<&Node>, pointer: &str) {
        let mut change = JsonChange {
            base: base.map(Node::compact),
            head: head.map(Node::compact),
            pointer: pointer.into(),
        };
        if (self.overlook)(&change) {
            return;
        }
        if self.changes.listed.len() == MAX_CHANGES {
            self.changes.omitted += 1;
            return;
        }
        if self.long_values == LongValues::Difference
            && let (Some(base), Some(head)) = (base, head)
        {
            let [old, new] = [base, head].map(|value| value.compact_within(usize::MAX));
            [change.base, change.head] = contrast(&old, &new, MAX_VALUE_BYTES).map(Some);
        }
        self.changes.listed.push(change);
    }
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasherDefault, Hasher};

    use regex::bytes::Regex;

    use super::*;

    /// Gives every value the same hash.
    #[derive(Default)]
    struct Colliding;

    impl Hasher for Colliding {
        fn write(&mut self, _: &[u8]) {}

        fn finish(&self) -> u64 {
            0
        }
    }

    #[test]
    fn the_changes_are_the_same_when_every_hash_collides() {
        let noise = Noise::from_iter([Regex::new(r"\d+ms").unwrap()]);
        let documents = [
            "true",
            "null",
            "150",
            "1.50e2",
            "151",
            r#""150""#,
            r#""took 5ms""#,
            r#""\u0074ook 71ms""#,
            "[]",
            "{}",
            "[1]",
            r#"{"": 1}"#,
            r#"{"a": 1}"#,
            r#"{"a": 1, "b": [2]}"#,
            r#"{"b": [2.0], "a": 1}"#,
            r#"[{"id": 7, "n": 1}]"#,
            r#"[{"id": 6, "n": 3}, {"id": 7, "n": 2}]"#,
        ];
        for base in documents {
            for head in documents {
                let colliding = BuildHasherDefault::<Colliding>::default();
                let found = compare_with_hasher(
                    base,
                    head,
                    &noise,
                    Effort::Bounded,
                    LongValues::Difference,
                    &mut |_| false,
                    colliding,
                );
                assert_eq!(found, compare_json(base, head, &noise), "{base} to {head}");
            }
        }
    }
}
