use serde_json::json;

use super::compare;
use crate::chance::{assert_says, junit, repository};

/// The coverage of `fee.js`, with each line's hits, and the hits of the two ways of the line `branching`.
fn lcov(hits: &[u32], branching: u32, ways: [u32; 2]) -> String {
    let mut report = String::from("SF:fee.js\n");
    for (line, count) in (1..).zip(hits) {
        report.push_str(&format!("DA:{line},{count}\n"));
    }
    for (way, count) in ways.iter().enumerate() {
        report.push_str(&format!("BRDA:{branching},0,{way},{count}\n"));
    }
    report + "end_of_record\n"
}

#[test]
fn untested_lines_lead_and_a_lost_branch_is_followed_through_an_edit() {
    let sandbox = repository("");
    sandbox.write("out/junit.xml", junit(&[("fee", "")]));
    sandbox.write("fee.js", "a\nb\n");
    let base = sandbox.commit_with("lcov.info", lcov(&[1, 1], 2, [1, 1]));
    sandbox.write("fee.js", "x\ny\nz\na\nb\n");

    let head = sandbox.commit_with("lcov.info", lcov(&[1, 0, 0, 1, 1], 5, [1, 1]));
    let findings = sandbox.findings(&[&base, &head]);
    assert_eq!(
        findings["headline"],
        "Same result in 1 test. 1 source file changed; 2 of 3 changed lines are untested"
    );
    assert_says(&sandbox.comment(), "lines 2-3");

    let head = sandbox.commit_with("lcov.info", lcov(&[1, 1, 1, 1, 1], 5, [1, 0]));
    assert_eq!(
        sandbox.findings(&[&base, &head])["coverage"][0]["lostBranches"],
        json!([5])
    );
}

#[test]
fn without_git_lines_are_compared_only_where_they_agree() {
    let base = lcov(&[1, 1, 0], 1, [1, 1]);
    let (_, findings) = compare("lcov.info", &base, lcov(&[1, 0, 1], 1, [1, 1]));
    assert_eq!(findings["coverage"][0]["lost"], json!([2]));

    let (sandbox, findings) = compare("lcov.info", &base, lcov(&[1, 1, 1, 1], 2, [0, 1]));
    assert_eq!(findings["coverage"][0]["mapped"], false);
    assert_says(&sandbox.comment(), "2 of 2 branches → 1 of 2 branches");
}
