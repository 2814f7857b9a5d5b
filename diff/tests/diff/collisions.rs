//! Evidence is untrusted, so contents that share a fast hash must still be told apart.

use exhibit_diff::{LineEndings, Noise, compare_json, compare_text};
use xxhash_rust::xxh3::xxh3_128;

/// Two JSON strings with the same XXH3 hash.
///
/// Past 240 bytes, XXH3 adds up each word and the product of its keyed halves. The words at bytes 24 and
/// 152 have upper halves that are equal once keyed, so a `0` and a `1` can trade places between them.
fn colliding_strings() -> [String; 2] {
    let [base, head] = [('0', '1'), ('1', '0')].map(|(first, second)| {
        let mut string = format!("\"{}\"", "x".repeat(300));
        string.replace_range(24..32, &format!("{first}xxx   @"));
        string.replace_range(152..160, &format!("{second}xxx[l5~"));
        string
    });
    assert_ne!(base, head);
    assert_eq!(xxh3_128(base.as_bytes()), xxh3_128(head.as_bytes()));
    [base, head]
}

#[test]
fn lines_with_one_hash_are_an_edit() {
    let [base, head] = colliding_strings();
    for endings in [LineEndings::Exact, LineEndings::Ignored] {
        let found =
            compare_text(base.as_bytes(), head.as_bytes(), &Noise::default(), endings).unwrap();
        assert_eq!(found.totals(), (1, 1));
        assert_eq!(found.quieted, 0);
    }
}

#[test]
fn values_with_one_hash_are_a_change() {
    let [base, head] = colliding_strings().map(|string| format!(r#"{{"a": [{string}]}}"#));
    let changes = compare_json(&base, &head, &Noise::default()).unwrap();
    assert_eq!(changes.listed.len(), 1);
    assert_eq!(changes.listed[0].pointer, "/a/0");
}
