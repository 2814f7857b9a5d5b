use exhibit_diff::{Edit, LineEndings, Noise, TextDiff, compare_coverage, compare_text};
use fastrand::Rng;
use regex::bytes::Regex;

fn diff(base: &str, head: &str, endings: LineEndings) -> TextDiff {
    compare_text(base.as_bytes(), head.as_bytes(), &Noise::default(), endings).unwrap()
}

fn numbered(lines: impl Iterator<Item = u32>) -> String {
    lines.map(|line| format!("line {line}\n")).collect()
}

fn random_text(random: &mut Rng, most_pieces: usize) -> String {
    let pieces = ["a\n", "b\n", "\n", "c\r\n", "d"];
    let count = random.usize(..most_pieces);
    (0..count)
        .map(|_| pieces[random.usize(..pieces.len())])
        .collect()
}

/// Applies `edits` to `base`, with the lines that they name in `head`.
pub(crate) fn patch(base: &str, head: &str, edits: &[Edit]) -> String {
    let base_lines: Vec<&str> = base.split_inclusive('\n').collect();
    let head_lines: Vec<&str> = head.split_inclusive('\n').collect();
    let mut patched: Vec<&str> = Vec::new();
    let mut copied = 0;
    for edit in edits {
        patched.extend(&base_lines[copied..edit.base_start as usize]);
        patched.extend(&head_lines[edit.head_start as usize..][..edit.added as usize]);
        copied = (edit.base_start + edit.removed) as usize;
    }
    patched.extend(&base_lines[copied..]);
    patched.concat()
}

#[test]
fn the_edits_turn_any_base_into_its_head() {
    let mut random = Rng::with_seed(3);
    for round in 0..300 {
        let most_pieces = if round % 50 == 0 { 20_000 } else { 30 };
        let base = random_text(&mut random, most_pieces);
        let head = random_text(&mut random, most_pieces);
        let edits = diff(&base, &head, LineEndings::Exact).edits;
        assert!(patch(&base, &head, &edits) == head, "round {round}");
    }
}

#[test]
fn the_sides_are_found_again_after_an_insertion_longer_than_a_window() {
    let base = numbered(0..100_000);
    let head = [0..50_000, 500_000..520_000, 50_000..99_000, 99_001..100_000]
        .map(numbered)
        .concat();
    let expected = [
        Edit {
            base_start: 50_000,
            removed: 0,
            head_start: 50_000,
            added: 20_000,
        },
        Edit {
            base_start: 99_000,
            removed: 1,
            head_start: 119_000,
            added: 0,
        },
    ];
    assert_eq!(diff(&base, &head, LineEndings::Exact).edits, expected);
}

#[test]
fn texts_that_share_no_line_in_the_largest_window_are_replaced_whole() {
    let base = numbered(0..300_000);
    let head = numbered(300_000..600_001);
    assert_eq!(
        diff(&base, &head, LineEndings::Exact).totals(),
        (300_001, 300_000)
    );
}

#[test]
fn hunks_have_context_and_say_where_a_newline_lacks() {
    let base = numbered(1..13);
    let head = numbered(2..12) + "line 12";
    let mut unified = Vec::new();
    diff(&base, &head, LineEndings::Exact)
        .write_unified(base.as_bytes(), head.as_bytes(), &mut unified)
        .unwrap();
    let expected = r"@@ -1,4 +1,3 @@
-line 1
 line 2
 line 3
 line 4
@@ -9,4 +8,4 @@
 line 9
 line 10
 line 11
-line 12
+line 12
\ No newline at end of file
";
    assert_eq!(String::from_utf8(unified).unwrap(), expected);
}

#[test]
fn line_endings_and_noise_are_counted_apart_from_edits() {
    let noise = Noise::from_iter([Regex::new(r"\d+ms").unwrap()]);
    let base = "a\nb 5ms\nc\n";
    let head = "a\r\nb 71ms\r\nd\r\n";
    let found = compare_text(
        base.as_bytes(),
        head.as_bytes(),
        &noise,
        LineEndings::Ignored,
    )
    .unwrap();
    assert_eq!(found.ending_changes, 1);
    assert_eq!(found.quieted, 1);
    assert_eq!(found.totals(), (1, 1));
}

#[test]
fn coverage_follows_lines_and_not_their_numbers() {
    let edits = diff("a\nb\nc\n", "new\na\nb\nc\n", LineEndings::Ignored).edits;
    let change = compare_coverage(&[(1, 2)], &[(1, 1), (3, 4)], &edits);
    assert_eq!(change.lost, [3]);
    assert_eq!(change.new_uncovered, [1]);
}
