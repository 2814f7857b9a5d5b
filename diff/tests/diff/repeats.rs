//! Sequences of few distinct values, where the fewest edits are too costly to find.

use exhibit_diff::{Effort, LineEndings, Noise, TextDiff, compare_json, compare_text_with};
use fastrand::Rng;

use crate::text::patch;

fn random_values(random: &mut Rng, count: usize, distinct: u32) -> Vec<u32> {
    (0..count).map(|_| random.u32(..distinct)).collect()
}

fn as_lines(values: &[u32]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

/// The difference of the two as lines, which must turn one into the other.
fn checked_diff(base: &[u32], head: &[u32], effort: Effort) -> TextDiff {
    let base = as_lines(base);
    let head = as_lines(head);
    let noise = Noise::default();
    let diff = compare_text_with(
        base.as_bytes(),
        head.as_bytes(),
        &noise,
        LineEndings::Exact,
        effort,
    )
    .unwrap();
    assert!(patch(&base, &head, &diff.edits) == head);
    diff
}

#[test]
fn unrelated_texts_get_right_edits_and_not_many_more_than_the_fewest() {
    let mut random = Rng::with_seed(5);
    for distinct in [2, 10, 200] {
        let base = random_values(&mut random, 3000, distinct);
        let head = random_values(&mut random, 3500, distinct);
        let (bounded, _) = checked_diff(&base, &head, Effort::Bounded).totals();
        let (fewest, _) = checked_diff(&base, &head, Effort::Unbounded).totals();
        assert!(
            bounded <= fewest * 13 / 10,
            "{bounded} for {fewest}, of {distinct} values"
        );
    }
}

#[test]
fn many_scattered_edits_and_a_long_insertion_are_found_as_they_were_made() {
    let mut random = Rng::with_seed(6);
    let base = random_values(&mut random, 60_000, 200);
    let mut head = base.clone();
    for position in (0..head.len()).step_by(10) {
        head[position] = (head[position] + 1) % 200;
    }
    head.splice(30_005..30_005, random_values(&mut random, 2000, 200));

    let (added, removed) = checked_diff(&base, &head, Effort::Bounded).totals();
    assert!(added <= 8100 && removed <= 6100, "+{added} -{removed}");
}

#[test]
fn an_array_of_small_integers_has_a_change_for_each_that_was_made() {
    let base = random_values(&mut Rng::with_seed(7), 60_000, 100);
    let mut head = base.clone();
    for position in (0..head.len()).step_by(10) {
        head[position] = (head[position] + 1) % 100;
    }
    let changes = compare_json(
        &format!("{base:?}"),
        &format!("{head:?}"),
        &Noise::default(),
    )
    .unwrap();
    let count = changes.listed.len() as u64 + changes.omitted;
    assert!((6000..6300).contains(&count), "{count}");
}
