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

const NUNIT_3: &str = r#"<test-run total="2" failed="1" result="Failed"><test-suite type="TestFixture" name="Cart" result="Failed">
<test-case name='Adds("é.x")' fullname='Shop.Cart.Adds("é.x")' result="Passed"/>
<test-case name="Pays" fullname="Shop.Cart.Pays" result="Failed"><failure><message>no</message></failure></test-case>
</test-suite></test-run>
"#;

const NUNIT_2: &str = r#"<test-results total="2" failures="1"><test-suite type="TestFixture" name="Cart" result="Failure"><results>
<test-case name='Shop.Cart.Adds("é.x")' executed="True" result="Success"/>
<test-case name="Shop.Cart.Pays" executed="True" success="False"/><test-case name="Shop.Cart.Waits" executed="False"/>
</results></test-suite></test-results>
"#;

const XUNIT: &str = r#"<assemblies><assembly test-framework="xUnit.net" failed="1"><errors/><collection total="2" failed="1">
<test name="Shop.Cart.Adds é" type="Shop.Cart" result="Pass"/><test name="Shop.Cart.Pays" type="Shop.Cart" result="Fail"/>
</collection></assembly></assemblies>
"#;

const JEST: &str = r#"{"numFailedTestSuites": 1, "numFailedTests": 1, "numTotalTests": "2", "success": false, "testResults": [
 {"name": "a.test.js", "status": "failed", "assertionResults": [
  {"ancestorTitles": ["cart"], "title": "adds é", "status": "passed", "invocations": 2, "duration": null},
  {"ancestorTitles": [], "title": "pays", "status": "failed", "failureMessages": ["no"]}]}]}
"#;

/// With `suites`, a test named `config` gives it the keys of Playwright's report.
const MOCHA: &str = r#"{"stats": {"suites": 1, "tests": 3, "passes": 1, "pending": 1, "failures": 1}, "tests": [
 {"title": "adds é", "fullTitle": "cart adds é", "err": {}}, {"title": "config", "fullTitle": "config", "err": {"message": "no"}},
 {"title": "waits", "fullTitle": "waits", "err": {}}],
 "pending": [{"title": "waits", "fullTitle": "waits"}], "failures": [{"title": "config", "fullTitle": "config"}]}
"#;

const RSPEC: &str = r#"{"version": "3.12.0", "examples": [
 {"description": "adds é", "full_description": "Cart adds é", "status": "passed"},
 {"description": "pays", "full_description": "Cart pays", "status": "failed", "exception": {"message": "no"}}],
 "summary": {"example_count": 2, "failure_count": 1}}
"#;

pub(crate) struct Sample {
    pub file_name: &'static str,
    pub text: &'static str,
    /// Each case as `status label`.
    pub cases: &'static [&'static str],
}

pub(crate) const SAMPLES: [Sample; 13] = [
    Sample {
        file_name: "TestResult.xml",
        text: NUNIT_3,
        cases: &[
            "passed Shop.Cart › Adds(\"é.x\")",
            "failed Shop.Cart › Pays",
        ],
    },
    Sample {
        file_name: "TestResult.xml",
        text: NUNIT_2,
        cases: &[
            "passed Shop.Cart › Adds(\"é.x\")",
            "failed Shop.Cart › Pays",
            "skipped Shop.Cart › Waits",
        ],
    },
    Sample {
        file_name: "test-results.xml",
        text: XUNIT,
        cases: &["passed Shop.Cart › Adds é", "failed Shop.Cart › Pays"],
    },
    Sample {
        file_name: "results.json",
        text: JEST,
        cases: &["flaky a.test.js › cart › adds é", "failed a.test.js › pays"],
    },
    Sample {
        file_name: "results.json",
        text: MOCHA,
        cases: &["passed cart › adds é", "failed config", "skipped waits"],
    },
    Sample {
        file_name: "results.json",
        text: RSPEC,
        cases: &["passed Cart › adds é", "failed Cart › pays"],
    },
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
