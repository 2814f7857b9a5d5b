//! A small report in each format. Every one has a failure.

pub(crate) const JUNIT: &str = r#"<?xml version="1.0"?>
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

pub(crate) const CTRF: &str = r#"{"reportFormat": "CTRF", "results": {"tool": {"name": "x"}, "tests": [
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

pub(crate) struct Sample {
    pub file_name: &'static str,
    pub text: &'static str,
    /// Each case as `status label`.
    pub cases: &'static [&'static str],
}

pub(crate) const SAMPLES: [Sample; 7] = [
    Sample {
        file_name: "junit.xml",
        text: JUNIT,
        cases: &[
            "passed cart › adds é",
            "failed cart › pays",
            "skipped cart › waits",
        ],
    },
    Sample {
        file_name: "results.json",
        text: PLAYWRIGHT,
        cases: &[
            "flaky [chromium] a.spec.js › adds é",
            "failed [firefox] a.spec.js › adds é",
            "passed [chromium] a.spec.js › known bug",
        ],
    },
    Sample {
        file_name: "ctrf.json",
        text: CTRF,
        cases: &["passed adds é", "failed pays"],
    },
    Sample {
        file_name: "run.trx",
        text: TRX,
        cases: &["passed Adds é", "failed Pays"],
    },
    Sample {
        file_name: "go-test.json",
        text: GO,
        cases: &["passed shop › TestAddsé", "failed shop › TestPays"],
    },
    Sample {
        file_name: "run.tap",
        text: TAP,
        cases: &[
            "passed adds é",
            "failed pays",
            "skipped waits",
            "skipped dreams",
        ],
    },
    Sample {
        file_name: "report.json",
        text: NATIVE,
        cases: &["failed [pixel] boots é"],
    },
];
