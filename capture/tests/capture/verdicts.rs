//! When a run has passed, and above all when it has not.

use exhibit_capture::{Options, Status};

use crate::samples::{JUNIT, SAMPLES};
use crate::scene::{Scene, assert_no_gaps, gaps, record_file};

#[test]
fn a_report_cut_anywhere_never_passes() {
    for sample in SAMPLES {
        let name = sample.file_name;
        let scene = Scene::new(&[]);
        for len in (0..sample.text.trim_end().len()).step_by(3) {
            scene.write(name, &sample.text.as_bytes()[..len]);
            let run = scene.record();
            assert_ne!(run.status, Status::Passed, "{name} cut at {len}");
            // TAP that is cut inside its last line can still be whole TAP.
            if name != "run.tap" {
                assert!(!run.evidence.gaps.is_empty(), "{name} cut at {len}");
            }
        }
    }
    let inside_third_case = JUNIT.find("<testcase name=\"waits").unwrap() + 12;
    let run = record_file("junit.xml", &JUNIT[..inside_third_case]);
    assert_eq!(run.evidence.counts.total, 2);
    assert_eq!(gaps(&run), ["truncated_report"]);
}

#[test]
fn a_failure_that_no_case_shows_is_not_a_pass() {
    let reports = [
        (
            r#"<testsuite tests="1" errors="1"><testcase name="a"/></testsuite>"#,
            "hidden_failures",
        ),
        (
            r#"<testsuite tests="5"><testcase name="a"/></testsuite>"#,
            "missing_cases",
        ),
        (
            r#"<testsuite name="s"><error message="cannot import"/><testcase name="a"/></testsuite>"#,
            "runner_error",
        ),
        (
            r#"{"config": {"rootDir": "/"}, "suites": [], "errors": [{"message": "SyntaxError"}]}"#,
            "runner_error",
        ),
        (
            "{\"Action\":\"start\",\"Package\":\"p\"}\n{\"Action\":\"fail\",\"Package\":\"p\"}\n",
            "runner_error",
        ),
        (
            "FAIL\tx [build failed]\n{\"Action\":\"pass\",\"Package\":\"p\",\"Test\":\"T\"}\n{\"Action\":\"pass\",\"Package\":\"p\"}\n",
            "runner_error",
        ),
        ("1..2\nok 1 - a\nBail out! no database\n", "runner_error"),
    ];
    for (report, code) in reports {
        let run = record_file("report.json", report);
        assert_eq!(run.status, Status::Failed, "{report}");
        assert!(
            gaps(&run).contains(&code),
            "{report}: {:?}",
            run.evidence.gaps
        );
    }
    let report = r#"<testsuite failures="0"><testcase name="a"><failure/></testcase></testsuite>"#;
    let run = record_file("report", report);
    assert_eq!(run.status, Status::Failed);
    assert_eq!(run.evidence.counts.failed, 1);
}

#[test]
fn what_is_a_report_is_told_from_what_only_resembles_one() {
    let files: [(&str, &str, Status, u64); 9] = [
        ("out.txt", "ok - a\nnot ok - b\n1..2\n", Status::Failed, 2),
        (
            "tests.log",
            "Running tests...\nTAP version 13\n1..1\nnot ok 1\n",
            Status::Failed,
            1,
        ),
        (
            "perl",
            "# Subtest: inner\n    ok 1 - a\n    1..1\nok 1 - inner\n1..1\n",
            Status::Passed,
            1,
        ),
        ("health.txt", "ok 1 replica\n", Status::Passed, 0),
        ("latest.json", "", Status::Passed, 0),
        ("go.json", "", Status::Failed, 0),
        ("test-results/web.json", "{\n  \"con", Status::Failed, 0),
        (
            "ctrf.json",
            r#"{"results": {"summary": {"tests": "1", "failed": 0.0}, "tests": [{"name": "a", "status": "passed"}]}}"#,
            Status::Passed,
            1,
        ),
        (
            "node.xml",
            "<testsuites><testcase name='a'/><testcase name='b'><skipped type='todo'/><failure/></testcase></testsuites>",
            Status::Passed,
            2,
        ),
    ];
    for (name, content, status, total) in files {
        let run = record_file(name, content);
        assert_eq!(run.status, status, "{name}: {:?}", run.evidence.gaps);
        assert_eq!(run.evidence.counts.total, total, "{name}");
    }
}

#[test]
fn a_run_with_nothing_in_it_is_a_gap() {
    for run in [
        record_file("junit.xml", "<testsuites/>"),
        Scene::new(&[]).record(),
    ] {
        assert_eq!(run.status, Status::Skipped);
        assert_eq!(gaps(&run), ["empty_run"]);
    }
}

#[test]
fn a_declared_pass_hides_no_failure_and_a_declared_failure_needs_a_reason() {
    let record_as = |declared, report: &str| {
        let mut options = Options::default();
        options.status = Some(declared);
        let scene = Scene::new(&[("a.tap", report.as_bytes())]);
        scene.record_with(&options).unwrap()
    };
    let run = record_as(Status::Passed, "1..1\nnot ok 1\n");
    assert_eq!(run.status, Status::Failed);
    assert_no_gaps(&run);

    let run = record_as(Status::Failed, "1..1\nok 1\n");
    assert_eq!(run.status, Status::Failed);
    assert_eq!(gaps(&run), ["unexplained_failure"]);
}
