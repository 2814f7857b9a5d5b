use exhibit_review::Gate;

use super::*;

fn changes(findings: &Findings) -> Vec<String> {
    let cases = findings
        .cases
        .iter()
        .map(|case| format!("{} {}", case.name, case.change));
    cases
        .chain(
            findings
                .files
                .iter()
                .map(|file| format!("{} {}", file.name, file.describe())),
        )
        .collect()
}

#[test]
fn each_pair_of_statuses_has_the_change_of_the_table() {
    let statuses = ["absent", "passed", "failed", "skipped", "flaky"];
    let table = [
        ["", "added", "added", "added", "added"],
        ["removed", "", "newly_failing", "newly_skipped", "flaky"],
        [
            "removed",
            "fixed",
            "still_failing",
            "newly_skipped",
            "flaky",
        ],
        ["removed", "unskipped", "newly_failing", "", "flaky"],
        ["removed", "", "newly_failing", "newly_skipped", "flaky"],
    ];
    let pairs = || (0..5).flat_map(|base| (0..5).map(move |head| [base, head]));
    let report = |side: usize| {
        junit(
            &pairs()
                .filter(|pair| pair[side] > 0)
                .map(|pair| format!("{}{}:{}", pair[0], pair[1], statuses[pair[side]]))
                .collect::<Vec<_>>()
                .join(", "),
        )
    };
    let mut found = changes(
        &Scene::new()
            .compare(&[("a.xml", &report(0))], &[("b.xml", &report(1))])
            .1,
    );
    found.sort();
    assert_eq!(
        found,
        pairs()
            .map(|[base, head]| format!("{base}{head} {}", table[base][head]))
            .filter(|line| line.len() > 3)
            .collect::<Vec<_>>()
    );
}

#[test]
fn addresses_and_thread_ids_are_not_reasons() {
    let report = |address, thread, value| {
        junit(&format!(
            "a:failed:thread 'a' ({thread}) panicked at a.rs:{thread}:1 with 0x7f00{address} ::1:{thread}, b:failed:got 0x00ff0{value}, c:failed:db{value}.example.com:5432"
        ))
    };
    let (_, findings) = Scene::new().compare(
        &[("a.xml", &report("aa11", 7, 1))],
        &[("a.xml", &report("bb22", 9, 2))],
    );
    assert_eq!(
        findings
            .cases
            .iter()
            .map(|case| (case.name.as_str(), case.reason_changed))
            .collect::<Vec<_>>(),
        [("b", Some(true)), ("c", Some(true)), ("a", Some(false))]
    );
}

#[test]
fn the_new_failures_gate_stops_only_what_is_new_or_unknown() {
    let scene = Scene::new();
    let passes = |head: &[u8]| {
        Gate::NewFailures
            .objection(
                &scene
                    .compare(
                        &[("junit.xml", &junit("A:failed, B:passed"))],
                        &[("junit.xml", head)],
                    )
                    .1,
            )
            .is_none()
    };
    let heads = [
        junit("A:failed, B:passed"),
        junit("A:passed, B:failed"),
        junit("A:failed, B:passed, C:failed"),
        Vec::new(),
    ];
    assert_eq!(heads.map(|head| passes(&head)), [true, false, false, false]);
}

#[test]
fn shards_are_compared_as_one_and_what_did_not_run_is_a_gap() {
    let (scene, commit) = (Scene::new(), "c".repeat(40));
    let base = scene.record(&[("a.xml", &junit("a:passed, b:passed"))], |_| {});
    let shard = |shard: &str, cases| {
        scene.record(&[("a.xml", &junit(cases))], |options| {
            (options.shard, options.commit) = (shard.parse().ok(), Some(commit.clone()))
        })
    };
    let now = || scene.review(base, &commit, &CompareOptions::default()).1;
    shard("1/2", "b:failed");
    assert_eq!(
        (changes(&now()), gaps(&now())),
        (
            vec!["b newly_failing".into(), "a not_run".into()],
            vec!["head missing_shard".into(), "head not_run".into()]
        )
    );
    shard("2/2", "a:failed");
    shard("1/2", "b:passed");
    assert_eq!(
        (changes(&now()), now().ready),
        (vec!["a newly_failing".into()], true)
    );

    let partial = scene.record(&[("a.xml", &junit("a:passed"))], |options| {
        options.partial = true
    });
    assert_eq!(
        changes(&scene.review(base, partial, &CompareOptions::default()).1),
        ["b not_run"]
    );
}

#[test]
fn a_file_that_each_shard_has_is_paired_by_shard() {
    let scene = Scene::new();
    let shard = |shard: &str, content: &[u8]| {
        scene.record(&[("out.txt", content)], |options| {
            options.shard = shard.parse().ok()
        })
    };
    let [base, head] = [b"PASS", b"FAIL"]
        .map(|second| format!("{},{}", shard("1/2", b"PASS"), shard("2/2", second)));
    assert_eq!(
        changes(&scene.review(base, head, &CompareOptions::default()).1),
        ["out.txt (shard 2/2) 1 line added, 1 removed"]
    );
}

#[test]
fn an_empty_run_is_a_gap_on_either_side_and_never_preferred() {
    let (scene, some, none) = (Scene::new(), junit("a:passed"), b"<testsuites/>");
    assert_eq!(
        gaps(&scene.compare(&[("a.xml", none)], &[("a.xml", &some)]).1),
        ["base empty_run"]
    );
    assert_eq!(
        gaps(&scene.compare(&[("a.xml", &some)], &[("a.xml", none)]).1),
        ["head empty_run", "head not_run"]
    );
    let commit = "d".repeat(40);
    let [whole, _] = [&some[..], none].map(|report| {
        scene.record(&[("a.xml", report)], |options| {
            options.commit = Some(commit.clone())
        })
    });
    let (review, findings) = scene.review(&commit, whole, &CompareOptions::default());
    assert!(
        findings.ready
            && review.selection().scope.exclusions[0].starts_with("the base's newer run")
    );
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
    let (_, findings) = Scene::new().compare(base, head);
    let expected = [
        "bad.png its bytes changed",
        "crlf.txt only its line endings changed",
        "cut.json 1 line added, 1 removed",
        "wide.txt only its encoding changed",
        "x.bin its bytes changed",
        "new.txt moved",
    ];
    assert_eq!(
        (changes(&findings), gaps(&findings)),
        (
            expected.map(String::from).into(),
            vec!["head undecodable_image".into()]
        )
    );
    assert_eq!(findings.equivalent[0].name, "order.json");
}

#[test]
fn rules_quiet_noise_and_are_part_of_the_selection() {
    let scene = Scene::new();
    let rules = r#"compare.rules = ["timestamps", "durations", "uuids", "addresses", "ansi", { name = "pids", pattern = 'pid \d+' }]"#;
    std::fs::write(scene.directory.path().join("exhibit.toml"), rules).unwrap();
    let log = |n: u8, end| {
        format!(
            "2026-01-0{n}T09:00:0{n}Z \x1b[3{n}mok\x1b[0m in {n}.5s at 0x7f00aa0{n} as {} pid {n}\n{end}\n",
            Id::random()
        )
        .into_bytes()
    };
    let (review, findings) = scene.compare(
        &[("a.log", &log(1, "x")), ("b.log", &log(1, "x"))],
        &[("a.log", &log(2, "x")), ("b.log", &log(2, "y"))],
    );
    assert_eq!(
        (changes(&findings), review.selection().compare.rules.len()),
        (vec!["b.log 1 line added, 1 removed".into()], 6)
    );
}

#[test]
fn knowledge_pages_are_kept_exactly_and_compared() {
    let (scene, mut options) = (Scene::new(), CompareOptions::default());
    let freeze = |pages| {
        scene
            .workspace
            .freeze_knowledge(&scene.folder(pages), Id::random())
    };
    let base = freeze(&[
        ("a.md", b"\xef\xbb\xbf# Prices\r\n"),
        ("b.md", b"same"),
        ("c.txt", b"no page"),
    ])
    .unwrap();
    assert_eq!(
        (
            base.manifest.pages.len(),
            base.manifest.pages[0].title.as_str(),
            base.manifest.pages[0].bytes
        ),
        (2, "Prices", 13)
    );
    (options.knowledge.base, options.knowledge.head) = (
        Some(base.reference()),
        Some(
            freeze(&[("a.md", b"new"), ("b.md", b"same")])
                .unwrap()
                .reference(),
        ),
    );
    let run = scene.record(&[("a.txt", b"")], |_| {});
    assert_eq!(
        scene
            .review(run, run, &options)
            .1
            .knowledge
            .iter()
            .map(|page| format!("{} {}", page.path, page.change))
            .collect::<Vec<_>>(),
        ["a.md changed"]
    );
    assert!(freeze(&[("a.md", &[b'a'; 256 * 1024])]).is_ok());
    assert_eq!(
        freeze(&[("a.md", &[b'a'; 256 * 1024 + 1])])
            .unwrap_err()
            .code(),
        "limit_exceeded"
    );
    assert_eq!(
        freeze(&[("a.md", b"\xff")]).unwrap_err().code(),
        "invalid_argument"
    );
}
