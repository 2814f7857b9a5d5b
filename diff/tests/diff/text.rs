use exhibit_diff::{Edit, LineEndings, Noise, TextDiff, compare_coverage, compare_text};

fn diff(base: &str, head: &str, endings: LineEndings) -> TextDiff {
    compare_text(base.as_bytes(), head.as_bytes(), &Noise::default(), endings).unwrap()
}

fn numbered(lines: impl Iterator<Item = u32>) -> String {
    lines.map(|line| format!("line {line}\n")).collect()
}

#[test]
fn the_edits_turn_any_base_into_its_head() {
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..300 {
        let mut text = |most| {
            (0..random.usize(..most))
                .map(|_| ["a\n", "b\n", "\n", "c\r\n", "d"][random.usize(..5)])
                .collect::<String>()
        };
        let most = if round % 50 == 0 { 20_000 } else { 30 };
        let (base, head) = (text(most), text(most));
        let (mut patched, new): (Vec<_>, Vec<_>) = (
            base.split_inclusive('\n').collect(),
            head.split_inclusive('\n').collect(),
        );
        for edit in diff(&base, &head, LineEndings::Exact).edits.iter().rev() {
            let range = |start: u64, count: u64| start as usize..(start + count) as usize;
            patched.splice(
                range(edit.base_start, edit.removed),
                new[range(edit.head_start, edit.added)].iter().copied(),
            );
        }
        assert!(patched.concat() == head, "round {round}");
    }
}

#[test]
fn the_sides_are_found_again_after_an_insertion_longer_than_a_window() {
    let (base, head) = (
        numbered(0..100_000),
        numbered(
            (0..50_000)
                .chain(500_000..520_000)
                .chain(50_000..99_000)
                .chain(99_001..100_000),
        ),
    );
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
    assert_eq!(
        diff(
            &numbered(0..300_000),
            &numbered(300_000..600_001),
            LineEndings::Exact
        )
        .totals(),
        (300_001, 300_000)
    );
}

#[test]
fn hunks_have_context_and_say_where_a_newline_lacks() {
    let (base, head) = (numbered(1..13), numbered(2..12) + "line 12");
    let mut unified = Vec::new();
    diff(&base, &head, LineEndings::Exact)
        .write_unified(base.as_bytes(), head.as_bytes(), &mut unified)
        .unwrap();
    let expected = "@@ -1,4 +1,3 @@\n-line 1\n line 2\n line 3\n line 4\n@@ -9,4 +8,4 @@\n line 9\n line 10\n line 11\n-line 12\n+line 12\n\\ No newline at end of file\n";
    assert_eq!(String::from_utf8(unified).unwrap(), expected);
}

#[test]
fn line_endings_and_noise_are_counted_apart_from_edits() {
    let noise: Noise = [regex::bytes::Regex::new(r"\d+ms").unwrap()]
        .into_iter()
        .collect();
    let found = compare_text(
        &b"a\nb 5ms\nc\n"[..],
        &b"a\r\nb 71ms\r\nd\r\n"[..],
        &noise,
        LineEndings::Ignored,
    )
    .unwrap();
    assert_eq!(
        (found.ending_changes, found.quieted, found.totals()),
        (1, 1, (1, 1))
    );
}

#[test]
fn coverage_follows_lines_and_not_their_numbers() {
    let edits = diff("a\nb\nc\n", "new\na\nb\nc\n", LineEndings::Ignored).edits;
    let change = compare_coverage(&[(1, 2)], &[(1, 1), (3, 4)], &edits);
    assert_eq!((change.lost, change.new_uncovered), (vec![3], vec![1]));
}
