//! The habits of single runners that `tests/interop/matrix` does not come to.

use exhibit_capture::{Options, Repeats, Role};
use serde_json::json;

use crate::scene::{Scene, assert_no_gaps, cases, gaps, record_file};

/// Go's events for one package, from lines such as `run TestA`.
pub(crate) fn go_events(lines: &[&str]) -> String {
    let mut stream = String::new();
    for line in lines {
        let mut words = line.splitn(3, ' ');
        let mut event = json!({"Action": words.next(), "Package": "p"});
        if let Some(test) = words.next().filter(|test| !test.is_empty()) {
            event["Test"] = test.into();
        }
        if let Some(output) = words.next() {
            event["Output"] = format!("{output}\n").into();
        }
        stream.push_str(&format!("{event}\n"));
    }
    stream
}

#[test]
fn go_counts_are_no_retries_and_neither_is_a_second_run_after_a_pass() {
    let counted = go_events(&["start", "run T", "fail T", "run T", "pass T", "fail"]);
    assert_eq!(
        cases(&record_file("go.json", counted)),
        ["failed p › T", "passed p › T #2"]
    );

    let twice = go_events(&[
        "start", "run T", "pass T", "pass", "start", "run T", "fail T", "fail",
    ]);
    assert_eq!(
        cases(&record_file("go.json", twice)),
        ["passed p › T", "failed p › T #2"]
    );
}

#[test]
fn a_go_panic_is_not_blamed_on_a_test_that_ran_beside_it() {
    let events = [
        "start",
        "run A",
        "pause A",
        "run B",
        "pause B",
        "cont A",
        "cont B",
        "output B panic: no",
        "fail B",
        "fail",
    ];
    let run = record_file("go.json", go_events(&events));
    assert_eq!(cases(&run), ["failed p › B"]);
    assert_eq!(gaps(&run), ["stopped_early"]);
}

#[test]
fn a_go_build_that_fails_for_several_packages_is_told_once() {
    let run = record_file(
        "go.json",
        r##"{"ImportPath":"lib","Action":"build-output","Output":"# lib\n"}
{"ImportPath":"lib","Action":"build-output","Output":"lib/a.go:3:9: undefined: x\n"}
{"ImportPath":"lib","Action":"build-fail"}
{"Action":"start","Package":"one"}
{"Action":"fail","Package":"one","FailedBuild":"lib"}
{"Action":"start","Package":"two"}
{"Action":"fail","Package":"two","FailedBuild":"lib"}
"##,
    );
    let messages: Vec<&str> = run
        .evidence
        .gaps
        .iter()
        .map(|gap| gap.message.as_str())
        .collect();
    assert_eq!(
        messages[0],
        "`go.json` says that `lib` did not build:\nlib/a.go:3:9: undefined: x"
    );
    assert_eq!(gaps(&run), ["runner_error", "empty_run"]);
}

const CARGO: &str = "     Running unittests src/lib.rs (target/debug/deps/shop-1a2b)

running 2 tests
test tests::pays ... FAILED
test tests::adds ... ok

failures:

---- tests::pays stdout ----
running 1 test
test inner ... ok
test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s

thread 'tests::pays' panicked at src/lib.rs:9:5:
no money

failures:
    tests::pays

test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s

   Doc-tests shop

running 3 tests
test src/lib.rs - add (line 12) - compile fail ... ok
test src/lib.rs - add (line 3) ... ignored
test src/lib.rs - (line 1) ... ok

test result: ok. 2 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.10s
";

#[test]
fn cargo_gives_its_doctests_and_nothing_that_a_test_printed() {
    let long_build = "   Compiling dependency v1.0.0\n".repeat(5000);
    for log in [
        CARGO.to_owned(),
        CARGO.replace('\n', "\r\n"),
        format!("{long_build}{CARGO}"),
    ] {
        let run = record_file("tests.log", log);
        let expected = [
            "passed tests::adds",
            "failed tests::pays",
            "passed src/lib.rs",
            "skipped src/lib.rs - add",
            "passed src/lib.rs - add #2",
        ];
        assert_eq!(cases(&run), expected);
        assert_no_gaps(&run);
        let failure = run.evidence.cases[1].failure.as_ref().unwrap();
        assert_eq!(
            failure.message,
            "thread 'tests::pays' panicked at src/lib.rs:9:5:\nno money"
        );
    }
}

#[test]
fn cargo_shows_a_compile_error_once() {
    let error = "error[E0425]: cannot find `x`\n --> src/lib.rs:2:5";
    let verdicts =
        "error: could not compile `shop` (lib)\nerror: could not compile `shop` (lib test)\n";
    let run = record_file(
        "tests.log",
        format!("   Compiling shop v0.1.0\n{error}\n\n{verdicts}"),
    );
    assert_eq!(gaps(&run), ["runner_error", "empty_run"]);
    assert!(run.evidence.gaps[0].message.ends_with(error));
}

#[test]
fn quiet_cargo_is_a_gap_only_when_it_fails() {
    let summary = |failed| {
        format!(
            "test result: x. 2 passed; {failed} failed; 0 ignored; 0 measured; 0 filtered out\n"
        )
    };
    assert_no_gaps(&record_file(
        "a.log",
        format!("\nrunning 2 tests\n..\n{}", summary(0)),
    ));
    let run = record_file("a.log", format!("\nrunning 3 tests\n..F\n{}", summary(1)));
    assert!(
        gaps(&run).contains(&"hidden_failures"),
        "{:?}",
        run.evidence.gaps
    );
}

#[test]
fn what_fails_outside_any_test_is_a_gap_beside_a_failing_test() {
    let reports = [
        r#"<test-run><test-suite result="Failed" site="TearDown"><test-case name="a" result="Failed"/></test-suite></test-run>"#,
        r#"<test-run><test-suite result="Failed" label="Invalid"/><test-case name="a" result="Failed"/></test-run>"#,
        r#"<assembly run-date=""><errors><error name="db"/></errors><test name="a" result="Fail"/></assembly>"#,
        r#"<testsuite><testcase name="a"><failure/></testcase><testcase classname="B" name="initializationError"><failure/></testcase></testsuite>"#,
        r#"<testsuite><testcase name="a"><failure/></testcase><testcase name='"before all" hook for "b"'><failure/></testcase></testsuite>"#,
        r#"{"numTotalTestSuites": 3, "numFailedTestSuites": 2, "testResults": [{"status": "failed", "assertionResults": [
            {"title": "a", "status": "failed"}, {"ancestorTitles": ["hooked"], "title": "b", "status": "skipped"}]}]}"#,
    ];
    for report in reports {
        assert_eq!(
            gaps(&record_file("report", report)),
            ["runner_error"],
            "{report}"
        );
    }
}

#[test]
fn xunits_echo_of_a_failure_is_no_crash() {
    let run = record_file(
        "a.trx",
        r#"<TestRun><Results><UnitTestResult testName="A" outcome="Failed"/></Results><ResultSummary outcome="Failed">
        <RunInfos><RunInfo outcome="Error"><Text>[xUnit.net 00:00:00.39] A [FAIL]</Text></RunInfo></RunInfos></ResultSummary></TestRun>"#,
    );
    assert_no_gaps(&run);
}

#[test]
fn a_pytest_test_that_was_given_twice_is_not_flaky() {
    let twice = |tests| {
        let case = r#"<testcase classname="test_a" name="test_a"/>"#;
        record_file(
            "junit.xml",
            format!(r#"<testsuite name="pytest" tests="{tests}">{case}{case}</testsuite>"#),
        )
    };
    assert_eq!(
        cases(&twice(2)),
        ["passed test_a › test_a", "passed test_a › test_a #2"]
    );
    assert_eq!(cases(&twice(1)), ["flaky test_a › test_a"]);
}

#[test]
fn retries_in_a_second_report_are_attempts_when_that_is_said() {
    let attempt = |result, picture| {
        format!(
            "<testsuite><testcase name='a'>{result}<system-out>[[ATTACHMENT|{picture}/a.png]]</system-out></testcase></testsuite>"
        )
    };
    let scene = Scene::new(&[("1/a.png", b"1"), ("2/a.png", b"2")]);
    scene.write("1.xml", attempt("<failure/>", 1));
    scene.write("2.xml", attempt("", 2));
    let mut options = Options::default();
    options.repeats = Repeats::Retries;

    let run = scene.record_with(&options).unwrap();
    assert_eq!(cases(&run), ["flaky a"]);
    let pictures = &run.evidence.originals[..2];
    assert_eq!(
        (pictures[0].role, pictures[0].attempt),
        (Role::Diagnostic, Some(1))
    );
    assert_eq!(
        (pictures[1].role, pictures[1].attempt),
        (Role::Attachment, None)
    );
}

#[test]
fn both_of_jests_reports_count_a_test_once() {
    let junit = r#"<testsuites name="jest tests"><testsuite name="cart">
        <testcase classname="cart adds" name="cart adds"/><testcase classname=" pays" name=" pays"/></testsuite></testsuites>"#;
    let json = r#"{"numFailedTestSuites": 0, "testResults": [{"name": "/ci/a.test.js", "assertionResults": [
        {"ancestorTitles": ["cart"], "title": "adds", "status": "passed", "invocations": 2}, {"title": "pays", "status": "passed"}]}]}"#;
    let run = Scene::new(&[
        ("junit.xml", junit.as_bytes()),
        ("jest.json", json.as_bytes()),
    ])
    .record();
    assert_eq!(
        cases(&run),
        ["flaky cart › cart adds", "passed cart ›  pays"]
    );
    assert!(!run.evidence.reports[0].hides_load_errors);
}

#[test]
fn a_go_profile_is_coverage_and_a_line_ran_if_any_of_its_blocks_did() {
    let run = record_file(
        "cover.out",
        "mode: set\nshop/a.go:3.1,5.2 2 1\nshop/a.go:5.2,7.3 1 0\nshop/a.go:3.1,5.2 2 0\n",
    );
    let file = &run.evidence.coverage[0];
    assert_eq!(
        (&file.covered[..], &file.uncovered[..]),
        (&[(3, 5)][..], &[(6, 7)][..])
    );
    assert_eq!(
        gaps(&record_file("cover.out", "mode: set\nshop/a.go:3.1,5")),
        ["broken_coverage"]
    );
}
