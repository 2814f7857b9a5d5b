//! Test reports that are recognised and not read. Taking one for a plain file would make it a pass.

use std::sync::LazyLock;

use regex::Regex;

use super::reader::{Reader, Start};
use super::report::{Report, Unread};
use super::sniff::HEAD_BYTES;
use crate::limits::Limit;
use crate::{Gap, GapCode};

pub(super) const READER: Reader = Reader {
    first_keys: &["stats", "uuid", "name", "pytest_version", "created", "meta"],
    ..Reader::of_tests("unread", recognises, read)
};

struct KnownFormat {
    what: &'static str,
    recognises: fn(&Start) -> bool,
    /// Its group is the name of a test, or enough of it to look for in another report.
    name_pattern: &'static str,
    /// How to get a report that is read.
    cure: &'static str,
}

const FORMATS: &[KnownFormat] = &[
    KnownFormat {
        what: "Robot Framework's output",
        recognises: |start| {
            start.xml_root == Some("robot") && start.has_any(&["generator=", "<suite"])
        },
        name_pattern: r#"<test [^>]*?\bname="([^"]*)""#,
        cure: "add `--xunit junit.xml`",
    },
    KnownFormat {
        what: "TestNG's own report",
        recognises: |start| start.xml_root == Some("testng-results"),
        // A configuration method has `is-config` among the attributes before its name.
        name_pattern: r#"<test-method(?: (?:[^i\s>]|i[^s])[\w-]*="[^"]*")*? name="([^"]*)""#,
        cure: "collect its `junitreports` folder, or Surefire's or Gradle's `TEST-*.xml`",
    },
    KnownFormat {
        what: "Cucumber's JSON",
        recognises: |start| is_list_with(start, &["\"elements\"", "\"keyword\"", "\"steps\""]),
        name_pattern: r#""id"\s*:\s*"[^";]*;([^";]*)"#,
        cure: "add its `junit` formatter",
    },
    KnownFormat {
        what: "Cucumber's messages",
        recognises: |start| {
            start.first_key() == Some("meta")
                && start.has_key("protocolVersion")
                && start.has_key("implementation")
        },
        name_pattern: r#"(?m)^\{"pickle":.*?"name":"([^"]*)""#,
        cure: "add its `junit` formatter",
    },
    KnownFormat {
        what: "Ginkgo's JSON",
        recognises: |start| {
            is_list_with(start, &["\"SuiteSucceeded\""])
                || is_list_with(start, &["\"SpecReports\""])
        },
        name_pattern: r#""LeafNodeText"\s*:\s*"([^"]*)""#,
        cure: "add `--junit-report=junit.xml`",
    },
    KnownFormat {
        what: "an Allure result",
        recognises: |start| {
            let is_named_so =
                start.name.ends_with("-result.json") && start.has_any_key(&["uuid", "stage"]);
            start.has_key("status")
                && (is_named_so || (start.has_key("historyId") && start.has_key("uuid")))
        },
        name_pattern: r#""fullName"\s*:\s*"(?:[^"]*[#.])?([^"]*)""#,
        cure: "have the runner write JUnit XML too",
    },
    KnownFormat {
        what: "pytest's report log",
        recognises: |start| start.has_key("$report_type"),
        name_pattern: NODE_ID,
        cure: "add `--junitxml=junit.xml`",
    },
    KnownFormat {
        what: "pytest-json-report's JSON",
        recognises: |start| {
            start.first_key() == Some("created")
                && start.has_key("exitcode")
                && start.has_key("summary")
        },
        name_pattern: NODE_ID,
        cure: "add `--junitxml=junit.xml`",
    },
    KnownFormat {
        what: "Mochawesome's JSON",
        recognises: |start| start.has_key("stats") && start.has_key("passPercent"),
        name_pattern: r#""fullTitle"\s*:\s*"([^"]*)""#,
        cure: "add Mocha's `json` reporter, or a JUnit one",
    },
    KnownFormat {
        what: "Dart's JSON",
        recognises: |start| {
            start.first_key() == Some("protocolVersion") && start.has_key("runnerVersion")
        },
        name_pattern: r#""name":"([^"]*)"[^\n]*"line":\d"#,
        cure: "convert it with the `junitreport` package",
    },
    KnownFormat {
        what: "Karma's JSON",
        recognises: |start| start.first_key() == Some("browsers") && start.has_key("lastResult"),
        name_pattern: r#""description"\s*:\s*"([^"]*)""#,
        cure: "add `karma-junit-reporter`",
    },
    KnownFormat {
        what: "TestCafe's JSON",
        recognises: |start| {
            start.first_key() == Some("startTime")
                && start.has_key("userAgents")
                && start.has_key("fixtures")
        },
        name_pattern: r#""name"\s*:\s*"([^"]*)""#,
        cure: "add its `xunit` reporter",
    },
    KnownFormat {
        what: "GoogleTest's JSON",
        recognises: |start| start.first_key() == Some("tests") && start.has_key("testsuites"),
        name_pattern: r#""classname"\s*:\s*"([^"]*)""#,
        cure: "use `--gtest_output=xml`",
    },
    KnownFormat {
        what: "Catch2's own XML",
        recognises: |start| matches!(start.xml_root, Some("Catch2TestRun" | "Catch")),
        name_pattern: TEST_CASE,
        cure: "use `--reporter junit`",
    },
    KnownFormat {
        what: "Boost.Test's log",
        recognises: |start| start.xml_root == Some("TestLog"),
        name_pattern: TEST_CASE,
        cure: "use `--log_format=JUNIT`",
    },
    KnownFormat {
        what: "CTest's dashboard XML",
        recognises: |start| start.xml_root == Some("Site") && start.has("<Testing>"),
        name_pattern: r"<Name>([^<]*)</Name>",
        cure: "add `--output-junit junit.xml`",
    },
];

const NODE_ID: &str = r#""nodeid"\s*:\s*"[^":]*::([^"\[]*)"#;
const TEST_CASE: &str = r#"<TestCase name="([^"]*)""#;

/// Whether it is a JSON list that has all these quoted `keys`.
fn is_list_with(start: &Start, keys: &[&str]) -> bool {
    start.text.starts_with('[') && keys.iter().all(|key| start.has(key))
}

fn recognises(start: &Start) -> bool {
    start.text.starts_with(['<', '{', '['])
        && FORMATS.iter().any(|format| (format.recognises)(start))
}

fn read(document: &str, report: &mut Report) -> Result<(), Limit> {
    // The name is not known here, and only Allure's results are told by theirs.
    let head = &document[..document.floor_char_boundary(2 * HEAD_BYTES)];
    let start = Start::new(head, "-result.json");
    let Some(position) = FORMATS
        .iter()
        .position(|format| (format.recognises)(&start))
    else {
        report.is_something_else = true;
        return Ok(());
    };

    let mut names = Vec::new();
    for found in NAME_PATTERNS[position].captures_iter(document) {
        names.push(found[1].to_owned());
    }
    let KnownFormat { what, cure, .. } = FORMATS[position];
    let message = format!("is {what}, which is not read; to get a report that is, {cure}");
    report.unread = Some(Unread {
        names,
        gap: Gap::of(GapCode::UnreadReport, message),
    });
    Ok(())
}

static NAME_PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile =
        |format: &KnownFormat| Regex::new(format.name_pattern).expect("the pattern is valid");
    FORMATS.iter().map(compile).collect()
});
