//! With no finding, the verdict says what was compared, what changed in Git, and no more.

use crate::cross::{commit, review, shop};
use crate::sandbox::{Sandbox, column, text};

/// A shop whose coverage has each line of its source and tests, as run unless it says `unused`.
fn shop_with_coverage() -> Sandbox {
    let sandbox = shop();
    let script = r#"for file in src/shop.sh tests/*; do
  echo "SF:$file"; awk '{ print "DA:" NR "," !/unused/ }' "$file"; echo end_of_record
done > out/lcov.info
"#;
    sandbox.write("runner.sh", sandbox.read("runner.sh") + script);
    commit(&sandbox, &["true"]);
    sandbox.sh("git branch -f main");
    sandbox
}

fn headline_after(sandbox: &Sandbox, edit: &str) -> String {
    sandbox.sh("git reset -q --hard main");
    commit(sandbox, &[edit]);
    text(&review(sandbox, &[])["headline"]).to_owned()
}

#[test]
fn it_says_how_far_the_tests_reach_into_the_change() {
    let sandbox = shop_with_coverage();
    let verdicts = [
        ("echo more >> README.md", ""),
        (
            "echo 'more() { :; }' >> src/shop.sh",
            ". 1 source file changed; tests run every changed line that coverage counts",
        ),
        (
            r"printf '# unused\n# unused\n' >> src/shop.sh",
            ". 1 source file changed; 2 of 2 changed lines are untested",
        ),
        (
            "echo : | tee -a src/shop.sh > src/new.sh",
            ". 2 source files changed; coverage does not measure 1 of the files",
        ),
        (
            "sed -i 's/20/2[0unused]/' tests/tax_test.sh",
            ". 1 test file changed, and no source",
        ),
    ];
    for (edit, more) in verdicts {
        assert_eq!(
            headline_after(&sandbox, edit),
            format!("Same results in 3 tests{more}")
        );
    }
    assert_eq!(
        sandbox.read_json("../review/findings.json")["coverage"],
        serde_json::json!([])
    );
}

#[test]
fn without_coverage_it_says_that_this_is_not_known_and_docs_get_one_quiet_line() {
    let sandbox = shop();
    assert_eq!(
        headline_after(&sandbox, "echo >> src/shop.sh"),
        "Same results in 3 tests. 1 source file changed; without coverage, it is not known whether tests reach the change"
    );
    headline_after(&sandbox, "echo more >> README.md");
    let comment = sandbox.read("../review/comment.md");
    assert!(
        comment.starts_with("### ✅ Same results in 3 tests\n"),
        "{comment}"
    );
    assert_eq!(comment.lines().count(), 3);
}

#[test]
fn in_a_shallow_clone_the_missing_history_is_a_note() {
    let sandbox = shop();
    let base = sandbox.sh("git rev-parse main");
    sandbox.ok(&["apply"]);
    commit(
        &sandbox,
        &["sed -i s/490/590/ src/shop.sh tests/fee_test.sh"],
    );
    sandbox.sh("git clone -q --depth 1 \"file://$PWD\" ../fork; cd ../fork; exhibit apply");
    sandbox.sh(&format!(
        "cd ../fork; exhibit compare {base} HEAD --export ../review --fail-on gaps"
    ));
    let findings = sandbox.read_json("../review/findings.json");
    assert!(
        column(&findings["notes"], "code").contains(&"no_source"),
        "{findings}"
    );
    assert!(
        sandbox
            .read("../review/comment.md")
            .contains("as in a shallow clone")
    );
}
