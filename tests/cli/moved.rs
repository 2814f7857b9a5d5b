//! Tests that went to another file.

use serde_json::Value;

use crate::cross::{commit, passes, review, shop};
use crate::sandbox::{Sandbox, list, text};

/// A shop with a file of many tests, whose runner makes each file's name a test's suite.
fn shop_with_many_tests() -> Sandbox {
    let sandbox = shop();
    let many = "for n in $(seq 10 29); do echo \"test_$n tax 20\"; done > tests/all_test.sh";
    commit(
        &sandbox,
        &[
            many,
            "sed -i \"s/<testcase file=/<testcase classname=/; s/\\${file#.*\\/}/tests.\\$(basename \\$file .sh)/\" runner.sh",
        ],
    );
    sandbox.sh("git branch -f main");
    sandbox
}

/// The findings of tests but for those that only moved, and how many those are.
fn changes(findings: &Value) -> (Vec<String>, usize) {
    let all = list(&findings["cases"]).iter();
    let (moved, others): (Vec<_>, Vec<_>) = all.partition(|case| case["change"] == "moved");
    let describe = |case: &&Value| format!("{} {}", text(&case["change"]), text(&case["name"]));
    (others.iter().map(describe).collect(), moved.len())
}

const SPLIT: &str =
    "cd tests; split -l 5 --additional-suffix=_test.sh all_test.sh part; rm all_test.sh; cd ..";

#[test]
fn a_file_that_is_split_has_moved_tests_and_only_the_lost_one_is_lost() {
    let sandbox = shop_with_many_tests();
    commit(&sandbox, &[SPLIT]);
    let findings = review(&sandbox, &[]);
    assert_eq!(changes(&findings), (vec![], 20));
    assert_eq!(findings["cases"][0]["from"], "tests.all_test › test_10");
    assert_eq!(findings["headline"], "20 tests moved");
    assert!(passes(&sandbox, "lost-tests") && passes(&sandbox, "rewritten-tests"));

    commit(&sandbox, &["sed -i /test_17/d tests/part*"]);
    let findings = review(&sandbox, &[]);
    assert_eq!(
        changes(&findings),
        (vec!["removed tests.all_test › test_17".into()], 19)
    );
    assert_eq!(findings["headline"], "1 test removed, 19 tests moved");
    assert!(!passes(&sandbox, "lost-tests"));
}

#[test]
fn a_title_that_is_not_unique_is_left_unpaired() {
    let sandbox = shop_with_many_tests();
    commit(
        &sandbox,
        &[SPLIT, "echo 'test_10 fee 490' >> tests/partab_test.sh"],
    );
    let (others, moved) = changes(&review(&sandbox, &[]));
    assert_eq!(moved, 19);
    assert_eq!(others[0], "removed tests.all_test › test_10");
    assert_eq!(others.len(), 3);
}

#[test]
fn a_moved_failure_is_an_old_one_only_for_the_same_reason() {
    let sandbox = shop_with_many_tests();
    commit(
        &sandbox,
        &["sed -i '/test_1[01]/s/20/21/' tests/all_test.sh"],
    );
    sandbox.sh("git branch -f main");
    commit(
        &sandbox,
        &["sed -i '/test_11/s/21/22/' tests/all_test.sh", SPLIT],
    );
    let (others, _) = changes(&review(&sandbox, &[]));
    assert_eq!(
        others,
        [
            "newly_failing tests.partaa_test › test_11",
            "still_failing tests.partaa_test › test_10"
        ]
    );
    assert!(!passes(&sandbox, "new-failures") && passes(&sandbox, "lost-tests"));
}

#[test]
fn a_test_that_is_weakened_as_it_moves_is_rewritten() {
    let sandbox = shop();
    let weaken = "sed -i /490/d tests/fee_test.sh; echo 'test_fee fee *' >> tests/tax_test.sh";
    commit(&sandbox, &[crate::cross::RAISE_FEE, weaken]);
    let findings = review(&sandbox, &[]);
    assert_eq!(findings["headline"], "1 test rewritten, 1 test moved");
    assert_eq!(findings["cases"][0]["fromFile"], "tests/fee_test.sh");
}

#[test]
fn a_newly_skipped_test_is_lost() {
    let sandbox = shop();
    commit(&sandbox, &["sed -i s/20/skip/ tests/tax_test.sh"]);
    review(&sandbox, &[]);
    assert!(!passes(&sandbox, "lost-tests") && passes(&sandbox, "rewritten-tests"));
}
