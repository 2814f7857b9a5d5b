//! What is kept of why a test failed or was skipped.

use exhibit_capture::Case;

use crate::runners::go_events;
use crate::scene::record_file;

fn first_case(report: &str) -> Case {
    record_file("report", report).evidence.cases.remove(0)
}

/// The message of the first case's failure, and its place.
fn failure(report: &str) -> (String, String) {
    let failure = first_case(report).failure.unwrap();
    let place = failure.location.map(|place| place.to_string());
    (failure.message, place.unwrap_or_default())
}

#[test]
fn a_junit_failure_keeps_its_body_without_the_stack() {
    let report = |body| {
        format!(
            "<testsuite><testcase name='a'><failure message='Check failed'>{body}</failure></testcase></testsuite>"
        )
    };
    assert_eq!(
        failure(&report("got 3\nwant 4\n  at a.js:7")).0,
        "Check failed\n\ngot 3\nwant 4"
    );
    assert_eq!(
        failure(&report("at a.js:7")),
        ("Check failed".into(), "a.js:7".into())
    );
    assert_eq!(
        failure(&report("at f (file:///ci/a.mjs:7:1)")).1,
        "/ci/a.mjs:7"
    );
}

#[test]
fn pytest_keeps_the_line_that_failed_and_is_placed_in_the_project() {
    let (message, place) = failure(
        r#"<testsuite name="pytest"><testcase classname="test_a" name="t"><failure message="KeyError: 7">def t():
&gt;   load(7)
/usr/lib/python3.11/importlib/__init__.py:126: in import_module
shop/db.py:4: in load
E   KeyError: 7
E   while loading</failure></testcase></testsuite>"#,
    );
    assert_eq!(message, "KeyError: 7\n\n>   load(7)\nE   while loading");
    assert_eq!(place, "shop/db.py:4");
}

#[test]
fn go_keeps_its_diff_and_is_placed_in_the_project() {
    let diff = [
        "run T",
        "output T     a_test.go:3: differs",
        "output T         --- Expected",
        "output T --- FAIL: T (0.00s)",
        "fail T",
        "fail",
    ];
    assert_eq!(
        failure(&go_events(&diff)).0,
        "a_test.go:3: differs\n    --- Expected"
    );

    let panic = [
        "run T",
        "output T panic: nil map",
        "output T goroutine 4 [running]:",
        "output T \t/usr/local/go/src/testing/testing.go:1872 +0x1",
        "output T \t/ci/shop/cart.go:9 +0x2",
        "fail T",
        "fail",
    ];
    assert_eq!(
        failure(&go_events(&panic)),
        ("panic: nil map".into(), "/ci/shop/cart.go:9".into())
    );
}

#[test]
fn a_skip_keeps_its_reason() {
    let reports = [
        "<testsuite><testcase name='a'><skipped>not today</skipped></testcase></testsuite>"
            .to_owned(),
        "1..1\nok 1 a # skip not today\n".to_owned(),
        go_events(&[
            "run T",
            "output T     a_test.go:3: not today",
            "skip T",
            "pass",
        ]),
        "running 1 test\ntest a ... ignored, not today\n".to_owned(),
    ];
    for report in reports {
        assert_eq!(
            first_case(&report).note.as_deref(),
            Some("not today"),
            "{report}"
        );
    }
    assert!(first_case("1..1\nnot ok 1 a # TODO\n").expected_failure);
}
