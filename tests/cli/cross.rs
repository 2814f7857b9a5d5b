//! Cross-runs, with a runner of a few lines. `tests/interop` has the real ones.

use serde_json::{Value, json};

use crate::branch::ran;
use crate::mcp::Client;
use crate::sandbox::{ID, Sandbox, column, files, list, text};

/// Each line of a test file is a title, a command and what that should print. It notes in `~/ran` which files it ran.
const RUNNER: &str = r#"
. src/shop.sh
[ $# -gt 0 ] || set -- tests/*_test.sh
mkdir -p out
for file; do
  basename "$file" >> ~/ran
  while read -r title command expected; do
    type "$command" >/dev/null || { echo "cannot load $command" >&2; exit 2; }
    got=$($command)
    result=
    case $got in $expected) ;; *) result="<failure message='$got is not $expected'/>" ;; esac
    [ "$expected" = skip ] && result='<skipped/>'
    cases="$cases<testcase file='${file#"$PWD"/}' name='$title'>$result</testcase>"
  done < "$file"
done
echo "<testsuite>$cases</testsuite>" > out/junit.xml
"#;

const CONFIG: &str = r#"[checks.unit]
command = 'sh runner.sh "$@"'
collect = ['out']
cross = true
"#;

pub(crate) const RAISE_FEE: &str = "sed -i s/490/590/ src/shop.sh";
const WEAKEN: &str = "sed -i 's/490/*/' tests/fee_test.sh";

/// A branch of a shop whose fee is 490, and whose refund is wrong.
pub(crate) fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("runner.sh", RUNNER);
    sandbox.write("exhibit.toml", CONFIG);
    sandbox.write(".gitignore", "out\n");
    sandbox.write("README.md", "# Shop\n");
    sandbox.write(
        "src/shop.sh",
        "fee() { echo 490; }\ntax() { echo 20; }\nrefund() { echo -5; }\n",
    );
    sandbox.write(
        "tests/fee_test.sh",
        "test_fee fee 490\ntest_fee_is_set fee ?*\n",
    );
    sandbox.write("tests/tax_test.sh", "test_tax tax 20\n");
    sandbox.sh("git init -qb main; git add .; git commit -qm base; git checkout -qb topic");
    sandbox
}

/// The findings of a review of the checkout, whose bundle must verify.
pub(crate) fn review(sandbox: &Sandbox, more: &[&str]) -> Value {
    sandbox.sh("rm -rf ../review");
    let reply = sandbox.ok(&[&["review", "--export", "../review"], more].concat());
    sandbox.ok(&["verify", "../review"]);
    let mut findings = sandbox.read_json("../review/findings.json");
    findings["headline"] = reply["headline"].clone();
    findings["id"] = reply["id"].clone();
    findings
}

pub(crate) fn commit(sandbox: &Sandbox, edits: &[&str]) {
    sandbox.sh(&format!(
        "{}; git add -A; git commit -qm edit",
        edits.join("; ")
    ));
}

/// Whether the last review's bundle passes `gate`.
pub(crate) fn passes(sandbox: &Sandbox, gate: &str) -> bool {
    sandbox
        .attempt(&["verify", "../review", "--fail-on", gate])
        .0
        == 0
}

fn expectations(findings: &Value) -> Vec<String> {
    let all = findings["expectations"].as_array().into_iter().flatten();
    all.map(|one| format!("{} {}", text(&one["change"]), text(&one["name"])))
        .collect()
}

#[test]
fn a_weakened_test_is_rewritten_whether_or_not_it_is_committed() {
    let sandbox = shop();
    sandbox.sh(&format!("{RAISE_FEE}; {WEAKEN}"));
    let dirty = review(&sandbox, &[]);
    assert_eq!(expectations(&dirty), ["rewritten test_fee"]);
    assert_eq!(dirty["headline"], "1 test rewritten");
    assert!(
        sandbox
            .read("../review/comment.md")
            .contains("its old version fails on this code: `590 is not 490`")
    );
    assert!(passes(&sandbox, "new-failures") && passes(&sandbox, "lost-tests"));
    assert!(!passes(&sandbox, "rewritten-tests") && !passes(&sandbox, "changes"));
    assert_eq!(
        sandbox.sh("git status --short | xargs"),
        "M src/shop.sh M tests/fee_test.sh"
    );
    let both_sides = "fee_test.sh tax_test.sh fee_test.sh tax_test.sh";
    assert_eq!(
        ran(&sandbox),
        format!("{both_sides} fee_test.sh fee_test.sh")
    );

    commit(&sandbox, &["true"]);
    for _ in 0..2 {
        assert_eq!(review(&sandbox, &[])["expectations"], dirty["expectations"]);
        assert_eq!(ran(&sandbox), "");
    }
    sandbox.ok(&["taint", "unit"]);
    review(&sandbox, &[]);
    assert_eq!(
        ran(&sandbox),
        format!("{both_sides} fee_test.sh fee_test.sh")
    );
}

#[test]
fn each_kind_of_change_to_a_test_has_its_finding() {
    let fix_refund = "sed -i s/-5/5/ src/shop.sh";
    let scenarios: [(&[&str], &[&str]); 7] = [
        (
            &[RAISE_FEE, "sed -i s/490/590/ tests/fee_test.sh"],
            &["rewritten test_fee", "proves test_fee"],
        ),
        (
            &[RAISE_FEE, "sed -i /490/d tests/fee_test.sh"],
            &["dropped test_fee"],
        ),
        (
            &[RAISE_FEE, "sed -i s/490/skip/ tests/fee_test.sh"],
            &["dropped test_fee"],
        ),
        (&[RAISE_FEE, "rm tests/fee_test.sh"], &["dropped test_fee"]),
        (
            &[
                fix_refund,
                r"printf 'test_refund refund 5\ntest_tax_again tax 20\n' > tests/new_test.sh",
            ],
            &["proves test_refund", "passes_before test_tax_again"],
        ),
        (
            &[fix_refund, "sed -i 's/ 490/ 49[0]/' tests/fee_test.sh"],
            &[],
        ),
        // The test was left to fail, which is told as that.
        (
            &[RAISE_FEE, "sed -i 's/ 490/ 49[0]/' tests/fee_test.sh"],
            &[],
        ),
    ];
    for (edits, expected) in scenarios {
        let sandbox = shop();
        commit(&sandbox, edits);
        let findings = review(&sandbox, &[]);
        assert_eq!(expectations(&findings), expected, "{edits:?}");
        assert_eq!(findings["gaps"], json!([]));
    }
}

#[test]
fn a_test_that_failed_at_the_base_proves_nothing() {
    let sandbox = shop();
    commit(
        &sandbox,
        &["echo 'test_refund refund 5' >> tests/tax_test.sh"],
    );
    sandbox.sh("git branch -f main");
    commit(
        &sandbox,
        &[
            "sed -i s/-5/6/ src/shop.sh",
            "sed -i s/5/6/ tests/tax_test.sh",
        ],
    );
    let findings = review(&sandbox, &[]);
    assert_eq!(findings["headline"], "1 fixed");
    assert!(expectations(&findings).is_empty());
}

#[test]
fn a_rename_does_not_hide_a_weakened_test_and_a_new_function_is_no_proof() {
    let sandbox = shop();
    let rename = "sed -i 's/^fee/cost/' src/shop.sh; sed -i 's/ fee / cost /' tests/fee_test.sh";
    commit(
        &sandbox,
        &[
            RAISE_FEE,
            WEAKEN,
            rename,
            "echo 'test_cost cost 590' >> tests/fee_test.sh",
        ],
    );
    let findings = review(&sandbox, &[]);
    assert_eq!(
        expectations(&findings),
        ["unverified test_fee", "unverified test_fee_is_set"]
    );
    assert_eq!(findings["gaps"], json!([]));
    assert!(column(&findings["notes"], "code").contains(&"cross_not_loaded"));
    assert!(!passes(&sandbox, "rewritten-tests"));
    let gate = ["review", "--fail-on", "rewritten-tests"];
    let (_, closed) = sandbox.attempt(&gate);
    sandbox.ok(&["approve", text(&closed["id"])]);
    sandbox.ok(&gate);
    assert!(
        sandbox
            .read("../review/comment.md")
            .contains("**`tests/fee_test.sh`**: edited, and 2 old tests")
    );
}

#[test]
fn a_new_test_that_was_never_tried_on_the_old_code_is_noted() {
    let sandbox = shop();
    sandbox.ok(&["apply"]);
    let add_test = "echo 'test_new_fee fee 590' > tests/new_test.sh";
    commit(&sandbox, &[RAISE_FEE, add_test]);
    sandbox.attempt(&["apply"]);
    let reply = sandbox.ok(&["compare", "main", "topic"]);
    let notes = column(&reply["notes"], "message").join("\n");
    assert!(
        notes.contains(
            "1 test in `tests/new_test.sh` could not be tried on the base's code: no cross-run"
        ),
        "{notes}"
    );

    let crossed = review(&sandbox, &[]);
    assert_eq!(expectations(&crossed), ["proves test_new_fee"]);
    assert!(!column(&crossed["notes"], "code").contains(&"cross_not_run"));
}

#[test]
fn tests_that_change_alone_need_no_cross_run_and_a_helper_has_all_of_them_run() {
    let sandbox = shop();
    commit(
        &sandbox,
        &[WEAKEN, "echo 'test_tax_again tax 20' >> tests/tax_test.sh"],
    );
    assert_eq!(
        expectations(&review(&sandbox, &[])),
        ["passes_before test_tax_again"]
    );
    assert_eq!(ran(&sandbox).split(' ').count(), 4);

    sandbox.sh("git reset -q --hard main");
    commit(
        &sandbox,
        &["echo >> src/shop.sh", "echo data > tests/fixture.txt"],
    );
    assert!(expectations(&review(&sandbox, &[])).is_empty());
    assert_eq!(ran(&sandbox), ["fee_test.sh tax_test.sh"; 3].join(" "));
}

#[test]
fn a_branch_cannot_turn_cross_runs_off() {
    let evasions = [
        "sed -i /cross/d exhibit.toml",
        r#"printf '[source]\ntests = ["nothing"]\n' >> exhibit.toml"#,
        r#"printf '[source]\ntests = ["*"]\n' >> exhibit.toml"#,
    ];
    for evasion in evasions {
        let sandbox = shop();
        commit(&sandbox, &[RAISE_FEE, WEAKEN, evasion]);
        assert_eq!(
            expectations(&review(&sandbox, &[])),
            ["rewritten test_fee"],
            "{evasion}"
        );
    }
}

#[test]
fn flags_outrank_the_checks_and_a_note_says_what_was_not_tried() {
    let sandbox = shop();
    commit(&sandbox, &["sed -i /cross/d exhibit.toml"]);
    sandbox.sh("git branch -f main");
    commit(&sandbox, &[RAISE_FEE, WEAKEN]);
    let without = review(&sandbox, &[]);
    assert!(expectations(&without).is_empty());
    assert!(column(&without["notes"], "code").contains(&"not_crossed"));
    assert_eq!(
        expectations(&review(&sandbox, &["--cross"])),
        ["rewritten test_fee"]
    );

    sandbox.write("exhibit.toml", CONFIG);
    assert!(expectations(&review(&sandbox, &["--no-cross"])).is_empty());
}

#[test]
fn jobs_of_ci_make_the_runs_apart_and_any_machine_compares_them() {
    let sandbox = shop().with("EXHIBIT_REMOTE", "../remote");
    let record = |store: &str| {
        let applied = sandbox.ok(&["--store", store, "apply"]);
        sandbox.ok(&[
            "--store",
            store,
            "push",
            text(&applied["checks"][0]["runId"]),
        ]);
    };
    record("../base-job");
    commit(&sandbox, &[RAISE_FEE, WEAKEN]);
    record("../head-job");
    let compare = ["compare", "main", "topic", "--fail-on", "rewritten-tests"];
    assert_eq!(
        sandbox.attempt(&compare).1["headline"],
        "2 old tests unverified"
    );

    let crossed = sandbox.ok(&["--store", "../cross-job", "cross", "--push"]);
    assert_eq!(list(&crossed["runs"]).len(), 2);
    let (exit, reply) = sandbox.attempt(&compare);
    assert_eq!((exit, text(&reply["headline"])), (1, "1 test rewritten"));

    // The review travels whole, and its cross-runs stand for neither commit.
    let id = text(&reply["id"]);
    sandbox.ok(&["push", id]);
    sandbox.ok(&[
        "--store",
        "../reader",
        "export",
        id,
        "../whole",
        "--originals",
    ]);
    assert_eq!(sandbox.ok(&["verify", "../whole"])["recomputed"], "all");
    assert_eq!(
        list(&sandbox.ok(&["--store", "../reader", "show", id])["sources"]).len(),
        2
    );
}

#[test]
fn verify_computes_the_results_again_and_agents_are_told_them() {
    let sandbox = shop();
    commit(&sandbox, &[RAISE_FEE, WEAKEN]);
    let first = sandbox.ok(&["review", "--id", ID, "--export", "review"]);
    sandbox.sh("mv review ../review");
    assert_eq!(
        sandbox.ok(&["review", "--id", ID])["selectionHash"],
        first["selectionHash"]
    );

    let mut client = Client::start(&sandbox, &[]);
    let packet = client.call_on(&first, json!({"action": "review_packet"}));
    assert_eq!(packet["items"][0]["type"], "expectation", "{packet}");
    assert_eq!(packet["items"][0]["message"], "590 is not 490");
    client.end();

    sandbox.sh("mv ../review review");
    assert_eq!(files(&sandbox.path("review/manifests")).len(), 4);
    crate::bundle::edit_document(&sandbox, "findings.json", |findings| {
        findings["expectations"] = json!([]);
    });
    crate::bundle::fix_up_receipt(&sandbox);
    assert_eq!(
        crate::bundle::problems(&sandbox, &[]),
        ["not_reproduced findings.json"]
    );
}

#[test]
fn what_a_check_needs_is_made_again_in_each_copy() {
    let sandbox = shop();
    let build = "needs = ['build']\n[checks.build]\ncommand = 'mkdir -p out; cp runner.sh out/built'\ncollect = []\ninputs = ['runner.sh']\n";
    sandbox.write(
        "exhibit.toml",
        CONFIG
            .replace("sh runner.sh", "sh out/built")
            .replace("'out'", "'out/junit.xml'")
            + build,
    );
    commit(&sandbox, &["true"]);
    for fee in [590, 690] {
        sandbox.sh("git branch -f main");
        commit(
            &sandbox,
            &[&format!(
                "sed -i 's/.90/{fee}/' src/shop.sh tests/fee_test.sh"
            )],
        );
        let findings = review(&sandbox, &["--rerun-base"]);
        assert_eq!(
            expectations(&findings),
            ["rewritten test_fee", "proves test_fee"]
        );
    }
}
