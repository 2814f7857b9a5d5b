//! `review` runs a check again to confirm what it found.

use serde_json::json;

use super::{assert_says, only_case};
use crate::branch::ran;
use crate::cross::{RAISE_FEE, commit, passes, review, shop};
use crate::sandbox::{Sandbox, column};

/// Has the tax come out wrong the first time that it is asked for.
const FLAKY_TAX: &str =
    "echo 'tax() { mkdir ~/asked 2>/dev/null && echo 0 || echo 20; }' >> src/shop.sh";

fn count_runs(sandbox: &Sandbox, file: &str) -> usize {
    sandbox
        .read("../ran")
        .lines()
        .filter(|line| *line == file)
        .count()
}

#[test]
fn a_real_failure_is_run_again_on_both_sides_with_only_its_file() {
    let sandbox = shop();
    commit(&sandbox, &[RAISE_FEE, "echo 'confirm = 2' >> exhibit.toml"]);

    let findings = review(&sandbox, &[]);
    assert_eq!(only_case(&findings)["change"], "newly_failing");
    assert_eq!(findings["counts"]["head"]["total"], 3);
    assert_says(
        &sandbox.comment(),
        "failed 3 of 3 here, passed 3 of 3 at the base",
    );
    assert_eq!(count_runs(&sandbox, "fee_test.sh"), 6);
    assert_eq!(count_runs(&sandbox, "tax_test.sh"), 2);

    // The reruns stand for no commit, and are found again.
    let compared = sandbox.findings(&["main", "topic"]);
    assert_eq!(compared["cases"], findings["cases"]);
    assert_eq!(
        sandbox.read_json("../review/selection.json")["scope"]["exclusions"],
        json!([])
    );
    review(&sandbox, &[]);
    assert_eq!(count_runs(&sandbox, "fee_test.sh"), 7);
}

#[test]
fn a_chance_failure_is_a_new_flake_after_one_rerun() {
    for is_committed in [true, false] {
        let sandbox = shop();
        sandbox.sh(FLAKY_TAX);
        if is_committed {
            sandbox.sh("git commit -qam flaky");
        }
        let findings = review(&sandbox, &["--confirm", "5"]);
        assert_eq!(findings["headline"], "1 flaky");
        assert_says(
            &sandbox.comment(),
            "failed 1 of 2 here, passed 2 of 2 at the base, it passed only when its file ran alone",
        );
        assert_says(&sandbox.comment(), "0 is not 20");
        assert!(passes(&sandbox, "failures"));
    }
}

#[test]
fn reviewing_again_until_it_passes_leaves_a_trace() {
    let sandbox = shop();
    sandbox.sh(FLAKY_TAX);
    assert_eq!(review(&sandbox, &[])["headline"], "1 new failure");
    assert_eq!(review(&sandbox, &[])["headline"], "1 flaky");
    sandbox.sh("git commit -qam flaky");
    assert_eq!(review(&sandbox, &[])["headline"], "1 flaky");

    sandbox.ok(&["taint", "unit"]);
    assert_eq!(review(&sandbox, &[])["cases"], json!([]));
}

#[test]
fn nothing_runs_again_without_a_finding() {
    let sandbox = shop();
    commit(&sandbox, &["echo more >> README.md"]);
    review(&sandbox, &["--confirm", "3"]);
    assert_eq!(ran(&sandbox).split(' ').count(), 4);
}

#[test]
fn a_changed_file_is_run_again_until_its_noise_is_known() {
    let sandbox = shop();
    let receipt =
        r#"echo "order $$ is paid" > out/order.txt; echo "fee $(fee) for order $$" > out/fee.txt"#;
    sandbox.write(
        "runner.sh",
        format!("{}{receipt}\n", sandbox.read("runner.sh")),
    );
    sandbox.sh("git checkout -q main; git commit -qam receipts; git checkout -qB topic");
    commit(
        &sandbox,
        &[RAISE_FEE, "sed -i 's/490/*/' tests/fee_test.sh"],
    );

    let findings = review(&sandbox, &["--confirm", "1", "--no-cross"]);
    assert_eq!(findings["headline"], "1 file changed");
    assert_eq!(
        column(&findings["files"], "name"),
        ["out/fee.txt", "out/order.txt"]
    );
    assert_eq!(findings["files"][1]["noise"], true);
}

#[test]
fn too_many_reruns_are_refused() {
    let sandbox = shop();
    assert_eq!(
        sandbox.fails(&["review", "--confirm", "21"]),
        "2 invalid_argument"
    );
    sandbox.sh("echo 'confirm = 21' >> exhibit.toml");
    assert_says(
        &sandbox.transcript(&["review"]),
        "`checks.unit.confirm`: it may be at most 20",
    );
}
