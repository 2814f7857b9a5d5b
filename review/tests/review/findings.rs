//! What a comparison finds.

use std::fs;

use exhibit_cas::Id;
use exhibit_review::{CompareOptions, Gate};

use crate::scene::{Files, Scene, junit};

#[test]
fn each_pair_of_statuses_has_the_change_of_the_table() {
    let statuses = ["absent", "passed", "failed", "skipped", "flaky"];
    // A row for each status at the base, and a column for each at the head.
    #[rustfmt::skip]
    let table = [
        ["",        "added",     "added",         "added",         "added"],
        ["removed", "",          "newly_failing", "newly_skipped", "flaky"],
        ["removed", "fixed",     "still_failing", "newly_skipped", "flaky"],
        ["removed", "unskipped", "newly_failing", "",              "flaky"],
        ["removed", "",          "newly_failing", "newly_skipped", "flaky"],
    ];
    let mut base_cases = Vec::new();
    let mut head_cases = Vec::new();
    let mut expected = Vec::new();
    for (row, base) in statuses.into_iter().enumerate() {
        for (column, head) in statuses.into_iter().enumerate() {
            let name = format!("{row}{column}");
            if base != "absent" {
                base_cases.push(format!("{name}:{base}"));
            }
            if head != "absent" {
                head_cases.push(format!("{name}:{head}"));
            }
            let change = table[row][column];
            if !change.is_empty() {
                expected.push(format!("{name} {change}"));
            }
        }
    }

    let base = junit(&base_cases.join(", "));
    let head = junit(&head_cases.join(", "));
    let compared = Scene::new().compare(&[("a.xml", &base)], &[("b.xml", &head)]);
    let mut found = compared.changes();
    found.sort();
    assert_eq!(found, expected);
}

#[test]
fn addresses_and_thread_ids_are_not_reasons() {
    let report = |address: &str, thread: u32, value: u32| {
        let cases = [
            format!(
                "a:failed:thread 'a' ({thread}) panicked at a.rs:{thread}:1 with 0x7f00{address} ::1:{thread}"
            ),
            format!("b:failed:got 0x00ff0{value}"),
            format!("c:failed:db{value}.example.com:5432"),
        ];
        junit(&cases.join(", "))
    };
    let base = report("aa11", 7, 1);
    let head = report("bb22", 9, 2);
    let compared = Scene::new().compare(&[("a.xml", &base)], &[("a.xml", &head)]);
    let cases = compared.findings.cases.iter();
    let reasons: Vec<_> = cases
        .map(|case| (case.name.as_str(), case.reason_changed))
        .collect();
    assert_eq!(
        reasons,
        [("b", Some(true)), ("c", Some(true)), ("a", Some(false))]
    );
}

#[test]
fn the_new_failures_gate_stops_only_what_is_new_or_unknown() {
    let scene = Scene::new();
    let base = junit("A:failed, B:passed");
    let passes = |head: &[u8]| {
        let compared = scene.compare(&[("junit.xml", &base)], &[("junit.xml", head)]);
        Gate::NewFailures.objection(&compared.findings).is_none()
    };
    assert!(passes(&junit("A:failed, B:passed")));
    assert!(!passes(&junit("A:passed, B:failed")));
    assert!(!passes(&junit("A:failed, B:passed, C:failed")));
    assert!(!passes(b""));
}

#[test]
fn shards_are_compared_as_one_and_what_did_not_run_is_a_gap() {
    let scene = Scene::new();
    let commit = "c".repeat(40);
    let base = scene.record(&[("a.xml", &junit("a:passed, b:passed"))]);
    let record_shard = |shard: &str, cases: &str| {
        scene.record_with(&[("a.xml", &junit(cases))], |options| {
            options.shard = shard.parse().ok();
            options.commit = Some(commit.clone());
        })
    };

    record_shard("1/2", "b:failed");
    let half = scene.review(base, &commit);
    assert_eq!(half.changes(), ["b newly_failing", "a not_run"]);
    assert_eq!(half.gaps(), ["head missing_shard", "head not_run"]);

    record_shard("2/2", "a:failed");
    record_shard("1/2", "b:passed");
    let whole = scene.review(base, &commit);
    assert_eq!(whole.changes(), ["a newly_failing", "b flaky"]);
    assert!(whole.findings.ready);

    let partial = scene.record_with(&[("a.xml", &junit("a:passed"))], |options| {
        options.partial = true;
    });
    assert_eq!(scene.review(base, partial).changes(), ["b not_run"]);
}

#[test]
fn a_file_that_each_shard_has_is_paired_by_shard() {
    let scene = Scene::new();
    let shard = |shard: &str, content: &[u8]| {
        scene.record_with(&[("out.txt", content)], |options| {
            options.shard = shard.parse().ok();
        })
    };
    let base = format!("{},{}", shard("1/2", b"PASS"), shard("2/2", b"PASS"));
    let head = format!("{},{}", shard("1/2", b"PASS"), shard("2/2", b"FAIL"));
    assert_eq!(
        scene.review(base, head).changes(),
        ["out.txt (shard 2/2) 1 line added, 1 removed"]
    );
}

#[test]
fn an_empty_run_is_a_gap_on_either_side_and_never_preferred() {
    let scene = Scene::new();
    let some: Files = &[("a.xml", &junit("a:passed"))];
    let none: Files = &[("a.xml", b"<testsuites/>")];
    assert_eq!(scene.compare(none, some).gaps(), ["base empty_run"]);
    assert_eq!(
        scene.compare(some, none).gaps(),
        ["head empty_run", "head not_run"]
    );

    let commit = "d".repeat(40);
    let whole = scene.record_with(some, |options| options.commit = Some(commit.clone()));
    scene.record_with(none, |options| options.commit = Some(commit.clone()));
    let compared = scene.review(&commit, whole);
    assert!(compared.findings.ready);
    let exclusions = &compared.review.selection().scope.exclusions;
    assert!(exclusions[0].starts_with("the base's newer run"));
}

#[test]
fn files_change_only_when_their_content_does() {
    let utf16: Vec<u8> = "\u{feff}é\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let base: Files = &[
        ("crlf.txt", b"a\n"),
        ("old.txt", b"same"),
        ("order.json", b"{\"a\":1,\"b\":2}"),
        ("wide.txt", "é\n".as_bytes()),
        ("x.bin", b"\0"),
        ("bad.png", b"1"),
        ("cut.json", b"{}"),
    ];
    let head: Files = &[
        ("crlf.txt", b"a\r\n"),
        ("new.txt", b"same"),
        ("order.json", b"{\"b\": 2, \"a\": 1}"),
        ("wide.txt", &utf16),
        ("x.bin", b"\x01"),
        ("bad.png", b"2"),
        ("cut.json", b"{\"a"),
    ];
    let compared = Scene::new().compare(base, head);
    let expected = [
        "bad.png its bytes changed",
        "crlf.txt only its line endings changed",
        "cut.json 1 line added, 1 removed",
        "wide.txt only its encoding changed",
        "x.bin its bytes changed",
        "new.txt moved",
    ];
    assert_eq!(compared.changes(), expected);
    assert_eq!(compared.gaps(), ["head undecodable_image"]);
    assert_eq!(compared.findings.equivalent[0].name, "order.json");
}

/// A log whose first line is all noise, which differs with `n`.
fn noisy_log(n: u8, last_line: &str) -> Vec<u8> {
    let uuid = Id::random();
    let noise = format!(
        "2026-01-0{n}T09:00:0{n}Z \x1b[3{n}mok\x1b[0m in {n}.5s at 0x7f00aa0{n} as {uuid} pid {n}"
    );
    format!("{noise}\n{last_line}\n").into_bytes()
}

#[test]
fn rules_quiet_noise_and_are_part_of_the_selection() {
    let scene = Scene::new();
    let config = r#"compare.rules = [
        "timestamps", "durations", "uuids", "addresses", "ansi",
        { name = "pids", pattern = 'pid \d+' },
    ]"#;
    fs::write(scene.directory.path().join("exhibit.toml"), config).unwrap();
    let compared = scene.compare(
        &[("a.log", &noisy_log(1, "x")), ("b.log", &noisy_log(1, "x"))],
        &[("a.log", &noisy_log(2, "x")), ("b.log", &noisy_log(2, "y"))],
    );
    assert_eq!(compared.changes(), ["b.log 1 line added, 1 removed"]);
    assert_eq!(compared.review.selection().compare.rules.len(), 6);
}

#[test]
fn knowledge_pages_are_kept_exactly_and_compared() {
    let scene = Scene::new();
    let freeze = |pages: Files| {
        let folder = scene.folder(pages);
        scene.workspace.freeze_knowledge(&folder, Id::random())
    };
    let base = freeze(&[
        ("a.md", b"\xef\xbb\xbf# Prices\r\n"),
        ("b.md", b"same"),
        ("c.txt", b"no page"),
    ])
    .unwrap();
    let pages = &base.manifest.pages;
    assert_eq!(pages.len(), 2);
    assert_eq!(pages[0].title, "Prices");
    assert_eq!(pages[0].bytes, 13);

    let head = freeze(&[("a.md", b"new"), ("b.md", b"same")]).unwrap();
    let mut options = CompareOptions::default();
    options.knowledge.base = Some(base.reference());
    options.knowledge.head = Some(head.reference());
    let run = scene.record(&[("a.txt", b"")]);
    let findings = scene.review_with(run, run, &options).findings;
    let changes: Vec<String> = findings
        .knowledge
        .iter()
        .map(|page| format!("{} {}", page.path, page.change))
        .collect();
    assert_eq!(changes, ["a.md changed"]);

    assert!(freeze(&[("a.md", &[b'a'; 256 * 1024])]).is_ok());
    let too_long = freeze(&[("a.md", &[b'a'; 256 * 1024 + 1])]).unwrap_err();
    assert_eq!(too_long.code(), "limit_exceeded");
    let not_utf8 = freeze(&[("a.md", b"\xff")]).unwrap_err();
    assert_eq!(not_utf8.code(), "invalid_argument");
}
