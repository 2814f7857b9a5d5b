use exhibit_capture::{FailureKind, Role, Status};

use super::*;

const JUNIT: &str = r#"<?xml version="1.0"?>
<testsuites><testsuite name="cart" tests="3" failures="1">
<testcase name="adds é"/>
<testcase name="pays"><failure message="expected 2">at cart.js:7</failure></testcase>
<testcase name="waits"><skipped/></testcase>
</testsuite></testsuites>
"#;

const PLAYWRIGHT: &str = r#"{"config": {"rootDir": "/ci/e2e"}, "suites": [{"title": "a.spec.js", "specs": [
 {"title": "adds é", "tests": [
  {"projectName": "chromium", "status": "flaky", "results": [{"status": "failed", "error": {"message": "boom"}}, {"status": "passed"}]},
  {"projectName": "firefox", "status": "unexpected", "results": [{"status": "timedOut"}]}]},
 {"title": "known bug", "tests": [{"projectName": "chromium", "expectedStatus": "failed", "status": "expected", "results": [{"status": "failed"}]}]}
]}], "errors": []}
"#;

const CTRF: &str = r#"{"reportFormat": "CTRF", "results": {"tool": {"name": "x"}, "tests": [
 {"name": "adds é", "status": "passed"}, {"name": "pays", "status": "failed", "message": "no"}]}}
"#;

const TRX: &str = r#"<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
<UnitTestResult testName="Adds é" outcome="Passed"/><UnitTestResult testName="Pays" outcome="Failed"/>
</Results></TestRun>
"#;

const GO: &str = r#"{"Action":"run","Package":"shop","Test":"TestAddsé"}
{"Action":"pass","Package":"shop","Test":"TestAddsé"}
{"Action":"run","Package":"shop","Test":"TestPays"}
{"Action":"output","Package":"shop","Test":"TestPays","Output":"    cart_test.go:7: no\n"}
{"Action":"fail","Package":"shop","Test":"TestPays"}
{"Action":"fail","Package":"shop"}
"#;

const TAP: &str = "TAP version 13\n1..4\nok 1 - adds é\nnot ok 2 - pays\nok 3 - waits # SKIP later\nnot ok 4 - dreams # TODO\n";

const NATIVE: &str = r#"{"format": "exhibit-report", "formatVersion": 1, "cases": [
 {"name": "boots é", "project": "pixel", "status": "failed", "failureKind": "environment", "message": "no device"}]}
"#;

pub(crate) const REPORTS: [(&str, &str); 7] = [
    ("junit.xml", JUNIT),
    ("results.json", PLAYWRIGHT),
    ("ctrf.json", CTRF),
    ("run.trx", TRX),
    ("go-test.json", GO),
    ("run.tap", TAP),
    ("report.json", NATIVE),
];

#[test]
fn each_format_is_known_by_its_content() {
    let expected: [&[&str]; 7] = [
        &[
            "passed cart › adds é",
            "failed cart › pays",
            "skipped cart › waits",
        ],
        &[
            "flaky [chromium] a.spec.js › adds é",
            "failed [firefox] a.spec.js › adds é",
            "passed [chromium] a.spec.js › known bug",
        ],
        &["passed adds é", "failed pays"],
        &["passed Adds é", "failed Pays"],
        &["passed shop › TestAddsé", "failed shop › TestPays"],
        &[
            "passed adds é",
            "failed pays",
            "skipped waits",
            "skipped dreams",
        ],
        &["failed [pixel] boots é"],
    ];
    for ((_, report), expected) in REPORTS.into_iter().zip(expected) {
        let run = read("output", report);
        assert_eq!(
            (cases(&run), gaps(&run.evidence), run.status),
            (
                expected.iter().map(ToString::to_string).collect(),
                vec![],
                Status::Failed
            )
        );
    }
}

#[test]
fn a_format_is_known_though_its_name_comes_last() {
    let cases = vec![r#"{"name": "a", "status": "failed"}"#; 5000].join(",");
    let native =
        format!(r#"{{"cases": [{cases}], "format": "exhibit-report", "formatVersion": 1}}"#);
    let ctrf = format!(
        r#"{{"results": {{"tests": [{cases}], "tool": {{"name": "x"}}}}, "reportFormat": "CTRF"}}"#
    );
    assert_eq!(
        [native, ctrf].map(|report| read("a.json", report).evidence.counts.failed),
        [5000; 2]
    );
    for other in [
        r#"{"cases": [1]}"#,
        r#"{"results": {"tests": []}}"#,
        r#"{"results": []}"#,
    ] {
        assert_eq!(roles(&read("a.json", other)), ["file a.json"]);
    }
}

#[test]
fn a_report_reads_the_same_however_it_was_saved() {
    for (name, report) in REPORTS {
        let utf16 = |order: fn(u16) -> [u8; 2]| {
            format!("\u{feff}{report}")
                .encode_utf16()
                .flat_map(order)
                .collect::<Vec<u8>>()
        };
        let latin1 = report
            .replace("version=\"1.0\"", "version=\"1.0\" encoding=\"ISO-8859-1\"")
            .chars()
            .map(|c| c as u8)
            .collect();
        let texts = [
            format!("\u{feff}{report}"),
            report.replace('\n', "\r\n"),
            report.replace('\n', "\r"),
            format!("\n\n{report}"),
            format!("\n> shop@1.0.0 test\n> jest\n\n{report}"),
            report.replace('é', "e\u{301}"),
        ];
        for (number, bytes) in texts
            .map(String::into_bytes)
            .into_iter()
            .chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), latin1])
            .enumerate()
        {
            let run = read(&name.to_uppercase(), bytes);
            assert_eq!(
                (cases(&run), gaps(&run.evidence)),
                (cases(&read(name, report)), vec![]),
                "{name}, variant {number}"
            );
        }
    }
}

#[test]
fn a_report_cut_anywhere_never_passes() {
    for (name, report) in REPORTS {
        let scene = Scene::new(&[]);
        for len in (0..report.trim_end().len()).step_by(3) {
            std::fs::write(scene.path(name), &report.as_bytes()[..len]).unwrap();
            let run = scene.record();
            assert!(run.status != Status::Passed, "{name} cut at {len}");
            assert!(
                name == "run.tap" || !run.evidence.gaps.is_empty(),
                "{name} cut at {len}"
            );
        }
    }
    let run = read(
        "junit.xml",
        &JUNIT[..JUNIT.find("<testcase name=\"waits").unwrap() + 12],
    );
    assert_eq!(
        (run.evidence.counts.total, gaps(&run.evidence)),
        (2, vec!["truncated_report"])
    );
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
        let run = read("report.json", report);
        assert!(
            run.status == Status::Failed && gaps(&run.evidence).contains(&code),
            "{report}: {:?}",
            run.evidence.gaps
        );
    }
    let run = read(
        "report",
        r#"<testsuite failures="0"><testcase name="a"><failure/></testcase></testsuite>"#,
    );
    assert_eq!(
        (run.status, run.evidence.counts.failed),
        (Status::Failed, 1)
    );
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
        let run = read(name, content);
        assert_eq!(
            (run.status, run.evidence.counts.total),
            (status, total),
            "{name}: {:?}",
            run.evidence.gaps
        );
    }
}

#[test]
fn a_run_with_nothing_in_it_is_a_gap() {
    for run in [read("junit.xml", "<testsuites/>"), Scene::new(&[]).record()] {
        assert_eq!(
            (run.status, gaps(&run.evidence)),
            (Status::Skipped, vec!["empty_run"])
        );
    }
}

#[test]
fn odd_messages_times_and_names_are_read() {
    let run = read(
        "junit.xml",
        "<testsuite>
        <testcase name='a&#10;b' time='NaN'><failure message='\x1b[31mred&#27;[0m &#0; & more'/></testcase>
        <testcase name='c' time='1,234.5'/><testcase name='c' time='0,5'/><testcase name='d'/></testsuite>",
    );
    assert_eq!(
        cases(&run),
        ["failed a\nb", "passed c", "passed c #2", "passed d"]
    );
    assert!(
        run.evidence.cases[0]
            .failure
            .as_ref()
            .unwrap()
            .message
            .starts_with("red ")
    );
    assert_eq!(
        run.evidence
            .cases
            .iter()
            .map(|case| case.duration_ms)
            .collect::<Vec<_>>(),
        [None, Some(1_234_500), Some(500), None]
    );
}

#[test]
fn retries_are_attempts_and_a_machine_is_no_project() {
    let run = read(
        "junit.xml",
        r#"<testsuite name="outer" hostname="runner-7"><testsuite name="inner">
        <testcase name="a"><flakyFailure message="once"/></testcase>
        <testcase name="b"><failure/><rerunFailure/><rerunFailure/></testcase></testsuite></testsuite>"#,
    );
    assert_eq!(
        cases(&run),
        ["flaky outer › inner › a", "failed outer › inner › b"]
    );
    assert_eq!(run.evidence.cases[1].attempts.len(), 3);
    let suite = |host| {
        format!(
            r#"<testsuite name="a.spec.ts" hostname="{host}"><testcase name="x" classname="a.spec.ts"/></testsuite>"#
        )
    };
    let run = read(
        "junit.xml",
        format!(
            "<testsuites>{}{}</testsuites>",
            suite("chromium"),
            suite("webkit")
        ),
    );
    assert_eq!(
        cases(&run),
        [
            "passed [chromium] a.spec.ts › x",
            "passed [webkit] a.spec.ts › x"
        ]
    );
}

#[test]
fn long_output_is_an_original_and_stays_out_of_the_manifest() {
    let output = "a line of output\n".repeat(200_000);
    let run = read(
        "junit.xml",
        format!(
            "<testsuite><testcase name='a'><failure>{output}</failure><system-out>{output}</system-out></testcase></testsuite>"
        ),
    );
    assert!(
        run.evidence
            .originals
            .iter()
            .any(|log| log.role == Role::Log && log.bytes == output.len() as u64)
    );
    assert!(serde_json::to_vec(&run).unwrap().len() < 5000);
}

#[test]
fn no_entity_is_expanded_and_limits_are_named() {
    let run = read(
        "junit.xml",
        r#"<!DOCTYPE x [<!ENTITY a "aaaa"><!ENTITY f SYSTEM "file:///etc/hostname">]><testsuite><testcase name="&a;&f;"/></testsuite>"#,
    );
    assert_eq!(cases(&run), ["passed &a;&f;"]);
    for report in [
        "<testsuite>".repeat(300),
        format!(
            "{{\"reportFormat\":\"CTRF\",\"results\":{}",
            "[".repeat(300)
        ),
    ] {
        let error = Scene::new(&[("report", report.as_bytes())])
            .record_with(&Options::default())
            .unwrap_err();
        assert!(
            error.code() == "limit_exceeded" && error.to_string().contains("nesting_depth"),
            "{error}"
        );
    }
}

#[test]
fn formats_of_one_run_count_once_and_reports_of_one_format_never_cancel() {
    let junit = |outcome| {
        format!(
            "<testsuite><testcase name='adds é'/><testcase name='pays'>{outcome}</testcase></testsuite>"
        )
    };
    let run = Scene::new(&[
        ("ctrf.json", CTRF.as_bytes()),
        ("junit.xml", junit("<failure/>").as_bytes()),
    ])
    .record();
    assert_eq!(
        (run.evidence.counts.total, gaps(&run.evidence)),
        (2, vec![])
    );
    let run = Scene::new(&[
        ("ctrf.json", CTRF.as_bytes()),
        ("junit.xml", junit("").as_bytes()),
    ])
    .record();
    assert_eq!(
        (run.evidence.counts.total, gaps(&run.evidence)),
        (2, vec!["reports_disagree"])
    );
    let run = Scene::new(&[
        ("1/report.xml", junit("").as_bytes()),
        ("2/report.xml", junit("<failure/>").as_bytes()),
    ])
    .record();
    assert_eq!(
        (run.evidence.counts.total, run.evidence.counts.failed),
        (4, 1)
    );
}

#[test]
fn coverage_in_two_formats_is_merged_by_file_and_line() {
    let cobertura = r#"<coverage line-rate="1"><sources><source>C:\ci\shop\src</source></sources><packages><package><classes>
        <class filename="a.py"><lines><line number="2" hits="1"/><line number="4" hits="0"/></lines></class></classes></package></packages></coverage>"#;
    let run = Scene::new(&[
        ("lcov.info", b"SF:src/a.py\nDA:1,1\nDA:2,0\nend_of_record\n"),
        ("coverage.xml", cobertura.as_bytes()),
    ])
    .record();
    let [file] = &run.evidence.coverage[..] else {
        panic!("{:?}", run.evidence.coverage)
    };
    assert_eq!(
        (file.path.as_str(), &file.covered[..], &file.uncovered[..]),
        ("src/a.py", &[(1, 2)][..], &[(4, 4)][..])
    );
}

#[test]
fn a_native_report_has_steps_that_never_reported_and_mask_observations() {
    let report = r#"{"format": "exhibit-report", "formatVersion": 1, "cases": [{"name": "a", "status": "failed", "failureKind": "environment",
        "plannedSteps": ["boot", "pay"], "steps": [{"title": "boot", "status": "failed"}],
        "attachments": [{"name": "home", "path": "home.png", "maskMatches": [{"selector": ".clock", "beforeCapture": 1, "afterCapture": 0}]}]}]}"#;
    let run = Scene::new(&[("report.json", report.as_bytes()), ("home.png", b"x")]).record();
    assert_eq!(
        (
            gaps(&run.evidence),
            run.evidence.cases[0].failure.as_ref().unwrap().kind
        ),
        (vec!["step_not_reported"], FailureKind::Environment)
    );
    assert_eq!(
        run.evidence.originals[0].mask_matches.as_ref().unwrap()[0].selector,
        ".clock"
    );
}
