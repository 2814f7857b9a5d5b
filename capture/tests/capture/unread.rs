//! A report that is compressed, or in a format that is not read, is never a pass.

use std::io::Write;

use exhibit_capture::Status;
use flate2::write::GzEncoder;

use crate::samples::{JUNIT, SAMPLES};
use crate::scene::{Scene, assert_no_gaps, cases, gaps, record_file, roles};

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zstd(text: &str) -> Vec<u8> {
    zstd::encode_all(text.as_bytes(), 3).unwrap()
}

#[test]
fn a_compressed_report_reads_as_a_plain_one() {
    for sample in SAMPLES {
        for (extension, bytes) in [("gz", gzip(sample.text)), ("zst", zstd(sample.text))] {
            let name = format!("{}.{extension}", sample.file_name);
            let run = record_file(&name, &bytes);
            assert_eq!(cases(&run), sample.cases, "{name}");
            assert_eq!(roles(&run)[..].last(), Some(&format!("report {name}")));
            assert_no_gaps(&run);
        }
    }
    assert_eq!(
        roles(&record_file("data.xml.gz", gzip("<data/>"))),
        ["file data.xml.gz"]
    );
}

#[test]
fn a_compressed_report_that_is_cut_anywhere_is_a_gap() {
    let passing = "<testsuite><testcase name='a'/></testsuite>";
    for (name, bytes) in [
        ("e2e.xml.gz", gzip(passing)),
        ("e2e.xml.zst", zstd(passing)),
    ] {
        for length in (0..bytes.len()).step_by(4) {
            let run = record_file(name, &bytes[..length]);
            assert_eq!(run.status, Status::Failed, "{name} cut at {length}");
        }
    }
}

/// Each has one test, `pays`.
const UNREAD: [(&str, &str); 7] = [
    (
        "output.xml",
        r#"<robot generator="Robot 7"><suite name="Cart"><test id="s1-t1" name="Pays"/></suite></robot>"#,
    ),
    (
        "testng-results.xml",
        r#"<testng-results><test-method is-config="true" name="open" status="PASS"/><test-method signature="x" name="pays" status="FAIL"/></testng-results>"#,
    ),
    (
        "cucumber.json",
        r#"[{"keyword": "Feature", "elements": [{"id": "cart;pays", "steps": []}]}]"#,
    ),
    (
        "report.json",
        r#"[{"SuitePath": "/a", "SuiteSucceeded": false, "SpecReports": [{"LeafNodeText": "pays"}]}]"#,
    ),
    (
        "1a2b-result.json",
        r#"{"name": "pays", "status": "failed", "uuid": "1a2b", "fullName": "shop.Cart#pays"}"#,
    ),
    (
        "log.jsonl",
        "{\"pytest_version\": \"9\", \"$report_type\": \"SessionStart\"}\n{\"nodeid\": \"a.py::pays[1]\", \"$report_type\": \"TestReport\"}\n",
    ),
    (
        "mochawesome.json",
        r#"{"stats": {"tests": 1, "passes": 0, "pending": 0, "passPercent": 0}, "results": [{"fullTitle": "cart pays"}]}"#,
    ),
];

#[test]
fn a_known_report_that_is_not_read_is_a_gap_unless_another_has_its_tests() {
    let other = "<testsuite><testcase name='logs in'/></testsuite>";
    for (name, report) in UNREAD {
        let run =
            Scene::new(&[(name, report.as_bytes()), ("junit.xml", other.as_bytes())]).record();
        assert_eq!(gaps(&run), ["unread_report"], "{name}");
        assert_eq!(run.status, Status::Failed, "{name}");

        let run =
            Scene::new(&[(name, report.as_bytes()), ("junit.xml", JUNIT.as_bytes())]).record();
        assert_eq!(run.evidence.gaps, [], "{name}");
    }
}

#[test]
fn what_only_resembles_such_a_report_is_a_plain_file() {
    for (name, content) in [
        (
            "arm.xml",
            r#"<robot name="arm"><link name="base"/></robot>"#,
        ),
        ("assembly.xml", "<assembly><id>dist</id></assembly>"),
        ("order.json", r#"{"uuid": "1a2b", "status": "failed"}"#),
        ("api.json", r#"{"version": "1", "examples": []}"#),
        (
            "build.log",
            "   Compiling shop v0.1.0\n    Finished `dev` profile\n",
        ),
    ] {
        assert_eq!(roles(&record_file(name, content)), [format!("file {name}")]);
    }
}
