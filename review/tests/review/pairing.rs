//! Which tests are the same on both sides, and what the absence of one means.

use exhibit_capture::Repeats;
use exhibit_review::{CompareOptions, Gate};

use crate::scene::{Compared, Scene, junit};

fn compare(base: &[u8], head: &[u8]) -> Compared {
    Scene::new().compare(&[("junit.xml", base)], &[("junit.xml", head)])
}

fn is_open(compared: &Compared) -> bool {
    Gate::NewFailures.objection(&compared.findings).is_none()
}

fn notes(compared: &Compared) -> Vec<&str> {
    let notes = compared.findings.notes.iter();
    let about_runs = notes.filter(|note| !note.is_about_format());
    about_runs.map(|note| note.code.as_str()).collect()
}

fn failing(suite: &str, name: &str) -> Vec<u8> {
    format!("<testsuite name='{suite}'><testcase name='{name}'><failure/></testcase></testsuite>")
        .into()
}

#[test]
fn what_belongs_to_one_run_is_no_part_of_a_name() {
    let names = [
        ["reads Codec@1b6d3586", "reads Codec@74a1448"],
        ["test[obj at 0x7f3a2c001230]", "test[obj at 0x7f99aa004560]"],
        ["starts (12 ms)", "starts (340 ms)"],
        ["starts in 12ms", "starts in 340ms"],
        [
            "gets http://localhost:41234/a",
            "gets http://localhost:39876/a",
        ],
        [
            "reads[/tmp/job-1/data/a.csv]",
            "reads[/home/ci/x/y/data/a.csv]",
        ],
        ["reads(D:\\a\\1\\a.csv)", "reads(C:\\agent\\a.csv)"],
        ["/builds/7/shop/a.test.js", "a.test.js"],
    ];
    for [base, head] in names {
        for compared in [
            compare(&failing("s", base), &failing("s", head)),
            compare(&failing(base, "t"), &failing(head, "t")),
        ] {
            assert!(is_open(&compared), "{base}: {:?}", compared.changes());
            assert!(
                compared.findings.cases[0]
                    .from
                    .as_ref()
                    .unwrap()
                    .contains(base)
            );
        }
    }
}

#[test]
fn names_that_only_look_alike_hide_no_new_failure() {
    let names = [
        ["GET /api/v1/users", "GET /api/v2/users"],
        ["/users", "/orders"],
        ["waits 100ms", "waits 200ms"],
        ["api/index.test.js", "web/index.test.js"],
        ["/builds/7/a.test.js", "/builds/7/b.test.js"],
        ["mails ann@example.com", "mails ann@sample.com"],
        ["parses 0xff", "parses 0xfe"],
    ];
    for [base, head] in names {
        assert!(
            !is_open(&compare(&failing("s", base), &failing("s", head))),
            "{base}"
        );
        assert!(
            !is_open(&compare(&failing(base, "t"), &failing(head, "t"))),
            "{base}"
        );
    }
}

#[test]
fn stable_parts_pair_only_one_to_one_and_after_exact_names() {
    let twice = compare(
        &junit("A@111111:failed, A@222222:passed"),
        &junit("A@333333:failed, A@444444:passed"),
    );
    assert!(!is_open(&twice));

    let one_exact = compare(
        &junit("A@111111:failed, A@222222:passed"),
        &junit("A@333333:failed, A@111111:passed"),
    );
    assert_eq!(
        one_exact.changes(),
        ["A@333333 newly_failing", "A@111111 fixed"]
    );
}

#[test]
fn one_name_that_fails_in_another_file_is_a_new_failure() {
    let scan = |file| {
        format!("<testsuite><testcase name='a' file='{file}'><failure/></testcase></testsuite>")
    };
    let compared = compare(scan("auth.py").as_bytes(), scan("token.py").as_bytes());
    assert_eq!(compared.changes(), ["a added", "a removed"]);
    let [new, old] = &compared.findings.cases[..] else {
        panic!()
    };
    assert_eq!(new.file.as_deref(), Some("token.py"));
    assert_ne!(new.id, old.id);
}

#[test]
fn repeats_stay_apart_with_a_note_until_they_are_said_to_be_retries() {
    let scene = Scene::new();
    let base = scene.record(&[("a.xml", &junit("a:passed, b:passed"))]);
    let head = scene.record(&[("a.xml", &junit("a:failed, b:passed, a:passed, b:failed"))]);
    let apart = scene.review(base, head);
    assert_eq!(apart.findings.counts.head.total, 4);
    assert_eq!(notes(&apart), ["repeated_names"]);

    let mut options = CompareOptions::default();
    options.repeats = Repeats::Retries;
    let merged = scene.review_with(base, head, &options);
    assert_eq!(merged.changes(), ["b newly_failing", "a flaky"]);
    assert_eq!(merged.findings.counts.head.total, 2);
}

const COLLECTION_ERROR: &[u8] = br#"<testsuite name="pytest" errors="1" tests="1">
<testcase classname="" name="test_a"><error message="collection failure">E   SyntaxError</error></testcase></testsuite>"#;

#[test]
fn a_broken_base_is_a_note_only_beside_a_complete_head() {
    let mended = compare(COLLECTION_ERROR, &junit("a:passed"));
    assert_eq!(mended.changes(), ["a added"]);
    assert_eq!(notes(&mended), ["broken_base"]);
    assert!(is_open(&mended));

    assert!(!is_open(&compare(COLLECTION_ERROR, &junit("a:failed"))));

    let both = compare(COLLECTION_ERROR, COLLECTION_ERROR);
    assert_eq!(both.changes(), [""; 0]);
    assert_eq!(both.gaps(), ["base runner_error", "head runner_error"]);

    let cut = compare(b"<testsuite><testcase name='a'/>", &junit("a:passed"));
    assert_eq!(cut.gaps(), ["base truncated_report"]);
}

#[test]
fn a_report_that_is_only_renamed_is_no_gap() {
    let scene = Scene::new();
    let base = [
        ("monday.xml", &junit("a:failed, b:passed")[..]),
        ("other.xml", &junit("c:passed")),
    ];
    let renamed = [
        ("tuesday.xml", &junit("a:failed")[..]),
        ("other.xml", &junit("c:passed")),
    ];
    assert!(is_open(&scene.compare(&base, &renamed)));

    let gone = scene.compare(&base, &base[..1]);
    assert_eq!(gone.changes(), ["a still_failing", "c not_run"]);
    assert_eq!(gone.gaps(), ["head missing_report", "head not_run"]);
}

#[test]
fn a_skip_has_its_reason_and_says_if_a_failure_is_expected() {
    let head = br#"<testsuite><testcase name="a"><skipped type="pytest.xfail" message="bug 7"/></testcase></testsuite>"#;
    let compared = compare(&junit("a:passed"), head);
    let case = &compared.findings.cases[0];
    assert_eq!(case.reason.as_deref(), Some("bug 7"));
    assert!(case.expected_failure);
}

#[test]
fn where_pytest_cuts_its_excerpt_of_a_message_is_no_part_of_the_reason() {
    let report = |excerpt: &str, cause: &str| {
        let message = format!("failed on setup with {excerpt} full report in element text]");
        format!(
            "<testsuite><testcase name='t'><error message='{message}'>E   {cause}</error></testcase></testsuite>"
        )
    };
    let base = report("one [+4 more lines;", "no fixture a");
    for (cause, is_other) in [("no fixture a", false), ("no fixture b", true)] {
        let head = report("one two [+3 more lines;", cause);
        let compared = compare(base.as_bytes(), head.as_bytes());
        assert_eq!(compared.findings.cases[0].reason_changed, Some(is_other));
    }
}
