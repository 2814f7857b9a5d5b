//! Budgets, damage, forgetting, packs and a directory as the remote.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::sandbox::{Sandbox, column, noise, text};

#[test]
fn a_full_store_refuses_new_runs_and_goes_on_reading() {
    let sandbox = Sandbox::new()
        .with("EXHIBIT_STORE_BYTES", "0.1 MB")
        .with("EXHIBIT_CACHE_BYTES", "2 GiB");
    sandbox.write("out/a.bin", noise(1, 300_000));
    let run = sandbox.record(&["out"]);
    assert_eq!(
        [
            sandbox.fails(&["record", "out"]),
            sandbox.fails(&["run", "--", "touch", "ran"])
        ],
        ["3 store_full"; 2]
    );
    assert!(!sandbox.path("ran").exists());
    sandbox.ok(&["compare", &run, &run, "--export", "review"]);
    let copy = std::path::PathBuf::from(text(&sandbox.ok(&["cat", &run, "a.bin"])["path"]));
    assert_eq!(
        [&copy, &sandbox.path("../store")].map(|path| path
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o077),
        [0, 0]
    );
    let status = sandbox.ok(&["store", "status"]);
    assert_eq!(
        json!([
            status["originals"]["limitBytes"],
            status["cache"]["limitBytes"],
            status["cache"]["files"]
        ]),
        json!([100_000, 2_u64 << 30, 1])
    );
}

#[test]
fn damage_gives_no_data_and_recording_again_repairs_it() {
    let sandbox = Sandbox::new();
    sandbox.write("out/a.bin", noise(1, 900_000));
    let run = sandbox.record(&["out"]);
    sandbox.sh("printf x | dd of=$(ls ../store/objects/*) bs=1 seek=300000 conv=notrunc");
    assert_eq!(sandbox.fails(&["page", &run, "a.bin"]), "3 corrupt");
    assert!(
        sandbox
            .transcript(&["cat", &run, "a.bin"])
            .starts_with("exit 3\n--- stdout\n--- stderr")
    );
    assert_eq!(
        sandbox.ok(&["page", &run, "a.bin", "--verify", "range"])["verified"],
        "range"
    );
    let (exit, report) = sandbox.attempt(&["store", "check"]);
    assert_eq!(
        (exit, column(&report["problems"][0]["records"], "id")),
        (1, vec![run.as_str()])
    );
    sandbox.record(&["out"]);
    sandbox.sh(&format!(
        "exhibit store check; exhibit cat {run} a.bin | cmp - out/a.bin"
    ));
}

#[test]
fn forgetting_never_breaks_a_review_and_a_dry_run_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("out/a.txt", "kept");
    let run = sandbox.record(&["out"]);
    let review = sandbox.ok(&["compare", &run, &run])["id"].take();
    sandbox.ok(&["annotate", text(&review), "--comment", "noted"]);
    assert_eq!(
        sandbox.ok(&["store", "forget", &run])["kept"][0]["heldBy"]["id"],
        review
    );
    sandbox.sh(&format!(
        "exhibit store gc; exhibit store forget --older-than 1d; exhibit export {review} review --originals"
    ));

    let planned =
        sandbox.ok(&["store", "forget", "--older-than", "0s", "--dry-run"])["forgotten"].take();
    assert_eq!(
        sandbox.ok(&["store", "forget", "--older-than", "0s"])["forgotten"],
        planned
    );
    let garbage = sandbox.ok(&["store", "gc", "--dry-run"])["objects"].take();
    assert_eq!(sandbox.ok(&["store", "gc"])["objects"], garbage);
    assert_eq!(sandbox.ok(&["store", "status"])["originals"]["bytes"], 0);
}

#[test]
fn a_pack_carries_a_review_and_a_damaged_one_adds_nothing() {
    let sandbox = Sandbox::new();
    let review = sandbox.compare_shop(&[])["id"].take();
    sandbox.sh(&format!("exhibit annotate {review} --comment noted; exhibit pack {review} a.tar.zst; head -c 90000 a.tar.zst > cut.tar.zst"));
    assert_eq!(sandbox.ok(&["verify", "a.tar.zst"])["recomputed"], "all");
    assert_eq!(
        sandbox.fails(&["verify", "a.tar.zst", "--fail-on", "new-failures"]),
        "1 gate_closed"
    );
    assert_eq!(
        sandbox.fails(&["verify", "cut.tar.zst"]),
        "1 verification_failed"
    );

    let sandbox = sandbox.with("EXHIBIT_STORE", "../other");
    assert_eq!(sandbox.fails(&["unpack", "cut.tar.zst"]), "2 invalid_pack");
    assert_eq!(sandbox.ok(&["store", "check"])["objects"], 0);
    assert_eq!(sandbox.ok(&["unpack", "a.tar.zst"])["id"], review);
    assert_eq!(
        sandbox.ok(&["show", text(&review)])["annotations"][0]["content"]["comment"],
        "noted"
    );
}

#[test]
fn evidence_from_elsewhere_never_hides_a_run_with_its_id() {
    let (sandbox, id) = (
        Sandbox::new().with("EXHIBIT_REMOTE", "../remote"),
        "11111111-2222-4333-8444-555555555555",
    );
    sandbox.sh(&format!("echo theirs > a; export EXHIBIT_STORE=../theirs; exhibit record a --id {id}; exhibit pack {id} pack; exhibit push {id}"));
    sandbox.sh(&format!(
        "echo ours > a; exhibit record a --id {id}; exhibit --store ../empty unpack pack"
    ));
    let clashes: [&[&str]; 3] = [
        &["unpack", "pack"],
        &["pull", id],
        &["--store", "../empty", "record", "a", "--id", id],
    ];
    assert_eq!(
        clashes.map(|command| sandbox.fails(command)),
        ["2 conflict"; 3]
    );
    assert_eq!(
        column(
            &sandbox.ok(&["--store", "../empty", "runs", "--published"])["runs"],
            "runId"
        ),
        [id]
    );
}

#[test]
fn an_empty_store_finds_runs_by_commit_and_fetches_only_what_differs() {
    let sandbox = Sandbox::new().with("EXHIBIT_REMOTE", "../remote");
    let commits = ["a", "b"].map(|digit| digit.repeat(40));
    for commit in &commits {
        sandbox.write("out/same.bin", noise(1, 600_000));
        sandbox.write("out/note.txt", commit);
        sandbox.ok(&["push", &sandbox.record(&["out", "--commit", commit])]);
    }
    let sandbox = sandbox.with("EXHIBIT_STORE", "../laptop");
    let review = sandbox.ok(&["compare", &commits[0], &commits[1], "--export", "review"]);
    let used = sandbox.ok(&["store", "status"]);
    assert!(
        review["changes"]["files"] == 1
            && used["cache"]["bytes"].as_u64() < Some(1000)
            && used["originals"]["bytes"].as_u64() < Some(20_000),
        "{used}"
    );
    assert_eq!(
        sandbox.fails(&["compare", &"c".repeat(40), &commits[1]]),
        "2 no_runs"
    );
    sandbox.sh(&format!(
        "exhibit annotate {0} --comment noted; exhibit push {0}; exhibit pull {1} --keep",
        review["id"], commits[1]
    ));

    let third = sandbox.ok(&["--store", "../third", "show", &text(&review["id"])[..8]]);
    assert_eq!(
        (
            &third["selectionHash"],
            third["annotations"].as_array().unwrap().len()
        ),
        (&review["selectionHash"], 1)
    );
    sandbox.sh(&format!(
        "rm -r ../remote/v1/objects/annotation; exhibit --store ../fourth pull {}; mv ../remote ../away",
        review["id"]
    ));
    assert_eq!(
        sandbox.fails(&["compare", &commits[0], &commits[1]]),
        "3 remote_unreachable"
    );
    sandbox.ok(&["page", text(&third["sources"][1]["sourceId"]), "same.bin"]);
    assert_eq!(
        sandbox.fails(&["--remote", "s3://bucket", "pull", &commits[0]]),
        "3 remote_credentials"
    );
}
