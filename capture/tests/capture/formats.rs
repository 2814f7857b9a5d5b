//! What is read from each format, and how several reports are merged.

use exhibit_capture::{FailureKind, Options, Role, Status};
use exhibit_cas::Digest;

use crate::samples::{CTRF, SAMPLES};
use crate::scene::{Scene, assert_no_gaps, cases, gaps, record_file, roles};

#[test]
fn each_format_is_known_by_its_content() {
    for sample in SAMPLES {
        let run = record_file("output", sample.text);
        assert_eq!(cases(&run), sample.cases);
        assert_eq!(run.status, Status::Failed);
        assert_no_gaps(&run);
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
    for report in [native, ctrf] {
        assert_eq!(record_file("a.json", report).evidence.counts.failed, 5000);
    }
    for other in [
        r#"{"cases": [1]}"#,
        r#"{"results": {"tests": []}}"#,
        r#"{"results": []}"#,
    ] {
        assert_eq!(roles(&record_file("a.json", other)), ["file a.json"]);
    }
}

/// `report` as various tools and systems would save it.
fn saved_variants(report: &str) -> Vec<Vec<u8>> {
    let with_bom = format!("\u{feff}{report}");
    let utf16_le = with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let utf16_be = with_bom.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let declared = report.replace("version=\"1.0\"", "version=\"1.0\" encoding=\"ISO-8859-1\"");
    let latin1 = declared.chars().map(|character| character as u8).collect();
    vec![
        with_bom.into(),
        report.replace('\n', "\r\n").into(),
        report.replace('\n', "\r").into(),
        format!("\n\n{report}").into(),
        format!("\n> shop@1.0.0 test\n> jest\n\n{report}").into(),
        report.replace('é', "e\u{301}").into(),
        utf16_le,
        utf16_be,
        latin1,
    ]
}

#[test]
fn a_report_reads_the_same_however_it_was_saved() {
    for sample in SAMPLES {
        let name = sample.file_name;
        let plain = record_file(name, sample.text);
        for (number, bytes) in saved_variants(sample.text).into_iter().enumerate() {
            let run = record_file(&name.to_uppercase(), bytes);
            assert_eq!(cases(&run), cases(&plain), "{name}, variant {number}");
            assert_eq!(run.evidence.gaps, [], "{name}, variant {number}");
        }
    }
}

#[test]
fn odd_messages_times_and_names_are_read() {
    let run = record_file(
        "junit.xml",
        "<testsuite>
        <testcase name='a&#10;b' time='NaN'><failure message='\x1b[31mred&#27;[0m &#0; & more'/></testcase>
        <testcase name='c' time='1,234.5'/><testcase name='c' time='0,5'/><testcase name='d'/></testsuite>",
    );
    assert_eq!(
        cases(&run),
        ["failed a\nb", "passed c", "passed c #2", "passed d"]
    );
    let failure = run.evidence.cases[0].failure.as_ref().unwrap();
    assert!(failure.message.starts_with("red "));
    let durations: Vec<_> = run
        .evidence
        .cases
        .iter()
        .map(|case| case.duration_ms)
        .collect();
    assert_eq!(durations, [None, Some(1_234_500), Some(500), None]);
}

#[test]
fn retries_are_attempts_and_a_machine_is_no_project() {
    let run = record_file(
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
    let run = record_file(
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
    let run = record_file(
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
fn each_test_of_several_reports_keeps_its_own_output() {
    let report = |suite: &str| {
        let case = |name| {
            format!("<testcase name='{name}'><system-out>{suite} › {name}</system-out></testcase>")
        };
        format!(
            "<testsuite name='{suite}'>{}{}</testsuite>",
            case("a"),
            case("b")
        )
    };
    let run = Scene::new(&[
        ("cart.xml", report("cart").as_bytes()),
        ("stock.xml", report("stock").as_bytes()),
    ])
    .record();
    let originals = &run.evidence.originals;
    let logs: Vec<_> = originals
        .iter()
        .filter(|log| log.role == Role::Log)
        .collect();
    assert_eq!(logs.len(), 4);
    for log in logs {
        let name = run.evidence.cases[log.case.unwrap()].full_name();
        assert_eq!(log.content_hash, Digest::of(name.as_bytes()), "{name}");
    }
}

#[test]
fn no_entity_is_expanded_and_limits_are_named() {
    let run = record_file(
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
        assert!(error.to_string().contains("nesting_depth"), "{error}");
        assert_eq!(error.code(), "limit_exceeded");
    }
}

#[test]
fn formats_of_one_run_count_once_and_reports_of_one_format_never_cancel() {
    let junit = |outcome| {
        format!(
            "<testsuite><testcase name='adds é'/><testcase name='pays'>{outcome}</testcase></testsuite>"
        )
    };
    let passing = junit("");
    let failing = junit("<failure/>");
    let record_both = |names: [&str; 2], first: &str, second: &str| {
        Scene::new(&[(names[0], first.as_bytes()), (names[1], second.as_bytes())]).record()
    };

    let run = record_both(["ctrf.json", "junit.xml"], CTRF, &failing);
    assert_eq!(run.evidence.counts.total, 2);
    assert_no_gaps(&run);

    let run = record_both(["ctrf.json", "junit.xml"], CTRF, &passing);
    assert_eq!(run.evidence.counts.total, 2);
    assert_eq!(gaps(&run), ["reports_disagree"]);

    let run = record_both(["1/report.xml", "2/report.xml"], &passing, &failing);
    assert_eq!(run.evidence.counts.total, 4);
    assert_eq!(run.evidence.counts.failed, 1);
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
    assert_eq!(file.path, "src/a.py");
    assert_eq!(file.covered, [(1, 2)]);
    assert_eq!(file.uncovered, [(4, 4)]);
}

#[test]
fn a_native_report_has_steps_that_never_reported_and_mask_observations() {
    let report = r#"{"format": "exhibit-report", "formatVersion": 1, "cases": [{"name": "a", "status": "failed", "failureKind": "environment",
        "plannedSteps": ["boot", "pay"], "steps": [{"title": "boot", "status": "failed"}],
        "attachments": [{"name": "home", "path": "home.png", "maskMatches": [{"selector": ".clock", "beforeCapture": 1, "afterCapture": 0}]}]}]}"#;
    let run = Scene::new(&[("report.json", report.as_bytes()), ("home.png", b"x")]).record();
    assert_eq!(gaps(&run), ["step_not_reported"]);
    let failure = run.evidence.cases[0].failure.as_ref().unwrap();
    assert_eq!(failure.kind, FailureKind::Environment);
    let masks = run.evidence.originals[0].mask_matches.as_ref().unwrap();
    assert_eq!(masks[0].selector, ".clock");
}
