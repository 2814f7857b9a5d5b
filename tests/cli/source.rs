//! The list of changed paths, and the absences that it explains.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column};

/// Stands in for Gradle: a report for each test class, unless `crashes` names it. `Old` always fails.
const BUILD: &str = r#"
rm -rf build; mkdir build
for file in src/test/*.java; do
  class=$(basename "$file" .java)
  grep -qx "$class" crashes && continue
  result=; [ "$class" = OldTest ] && result='<failure/>'
  echo "<testsuite name='app.$class'><testcase name='works' classname='app.$class'>$result</testcase></testsuite>" \
    > "build/TEST-app.$class.xml"
done
[ ! -e src/test/OldTest.java ]
"#;

fn project(more_config: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("build.sh", BUILD);
    sandbox.write(
        "exhibit.toml",
        format!("[checks.unit]\ncommand = 'sh build.sh'\ncollect = ['build']\n{more_config}"),
    );
    sandbox.sh("echo build > .gitignore; touch crashes; mkdir -p src/test
        for name in Cart Old Pay; do echo \"class ${name}Test {}\" > src/test/${name}Test.java; done
        seq 20 > src/Cart.java
        git init -qb main; git add .; git commit -qm base; git checkout -qb topic");
    sandbox
}

/// The findings of a review of the checkout after `edit`, and whether the gate is open.
fn review(sandbox: &Sandbox, edit: &str) -> (Value, bool) {
    sandbox.sh(edit);
    let (exit, _) = sandbox.attempt(&[
        "review",
        "--export",
        "../review",
        "--fail-on",
        "new-failures",
    ]);
    sandbox.ok(&["verify", "../review"]);
    (sandbox.read_json("../review/findings.json"), exit == 0)
}

#[test]
fn a_report_may_go_with_its_test_file() {
    let (findings, is_open) = review(
        &project(""),
        "git rm -q src/test/PayTest.java; git commit -qm drop",
    );
    assert_eq!(
        column(&findings["cases"], "change"),
        ["still_failing", "removed"]
    );
    assert!(is_open);
}

#[test]
fn a_report_that_is_gone_is_a_gap_though_another_test_file_was_deleted() {
    let (findings, is_open) = review(
        &project(""),
        "rm src/test/PayTest.java; echo CartTest > crashes",
    );
    assert_eq!(
        column(&findings["cases"], "change"),
        ["still_failing", "not_run", "removed"]
    );
    assert_eq!(
        column(&findings["gaps"], "code"),
        ["missing_report", "not_run"]
    );
    assert!(!is_open);
}

#[test]
fn a_command_that_exits_0_may_leave_any_report_out() {
    let (findings, is_open) = review(
        &project(""),
        "rm src/test/OldTest.java; echo CartTest > crashes",
    );
    assert_eq!(column(&findings["cases"], "change"), ["removed", "removed"]);
    assert!(is_open);
}

#[test]
fn only_the_base_can_say_that_a_deleted_file_explains_its_tests() {
    let sandbox = project("[source]\ntests = ['checks']\n");
    let edit = "rm src/test/PayTest.java; sed -i \"s/'checks'/'*.java'/\" exhibit.toml";
    let (findings, is_open) = review(&sandbox, edit);
    assert_eq!(
        column(&findings["source"]["files"], "kind"),
        ["other", "test"]
    );
    assert_eq!(findings["source"]["files"][1]["claimed"], true);
    assert!(column(&findings["notes"], "code").contains(&"source_changed"));
    assert!(!is_open);
}

#[test]
fn changed_paths_are_frozen_into_the_selection() {
    let sandbox = project("");
    let edit = "git mv src/Cart.java src/Basket.java; echo 21 >> src/Basket.java; touch build.sh
        rm src/test/PayTest.java; mkdir __snapshots__; printf 'a\\nb' > '__snapshots__/é a.snap'";
    let (findings, _) = review(&sandbox, edit);
    let files = json!([
        {"path": "__snapshots__/é a.snap", "kind": "snapshot", "added": 2, "removed": 0},
        {"path": "src/Basket.java", "from": "src/Cart.java", "kind": "source", "added": 1, "removed": 0},
        {"path": "src/test/PayTest.java", "deleted": true, "kind": "test", "added": 0, "removed": 1},
    ]);
    assert_eq!(findings["source"]["files"], files);

    sandbox.sh("sed -i s/PayTest/CartTest/ ../review/source.json");
    assert_eq!(sandbox.attempt(&["verify", "../review"]).0, 1);
}

#[test]
fn a_branch_that_starts_to_take_repeats_as_retries_says_so() {
    let edit = "echo \"repeats = 'retries'\" >> exhibit.toml
        sed -i 's|</testcase>|&<testcase name=\\\\\"works\\\\\" classname=\\\\\"app.$class\\\\\"/>|' build.sh
        echo 'exit 0' >> build.sh";
    let (findings, is_open) = review(&project(""), edit);
    assert_eq!(column(&findings["cases"], "change"), ["flaky"]);
    assert_eq!(
        column(&findings["notes"], "code")[..2],
        ["repeats_as_retries", "check_changed"]
    );
    assert!(is_open);
}
