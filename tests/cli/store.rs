//! Budgets, damage, forgetting, packs and a directory as the remote.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::sandbox::{ID, Sandbox, column, list, noise, source, text};

fn is_for_its_owner_alone(path: &Path) -> bool {
    path.metadata().unwrap().permissions().mode() & 0o077 == 0
}

#[test]
fn a_full_store_refuses_new_runs_and_goes_on_reading() {
    let sandbox = Sandbox::new()
        .with("EXHIBIT_STORE_BYTES", "0.1 MB")
        .with("EXHIBIT_CACHE_BYTES", "2 GiB");
    sandbox.write("out/a.bin", noise(1, 300_000));
    let run = sandbox.record(&["out"]);
    assert_eq!(sandbox.fails(&["record", "out"]), "3 store_full");
    assert_eq!(
        sandbox.fails(&["run", "--", "touch", "ran"]),
        "3 store_full"
    );
    assert!(!sandbox.path("ran").exists());

    sandbox.ok(&["compare", &run, &run, "--export", "review"]);
    let copy = sandbox.ok(&["cat", &run, "a.bin"]);
    assert!(is_for_its_owner_alone(Path::new(text(&copy["path"]))));
    assert!(is_for_its_owner_alone(&sandbox.path("../store")));

    let status = sandbox.ok(&["store", "status"]);
    assert_eq!(status["originals"]["limitBytes"], 100_000);
    assert_eq!(status["cache"]["limitBytes"], 2_u64 << 30);
    assert_eq!(status["cache"]["files"], 1);
}

#[test]
fn damage_gives_no_data_and_recording_again_repairs_it() {
    let sandbox = Sandbox::new();
    sandbox.write("out/a.bin", noise(1, 900_000));
    let run = sandbox.record(&["out"]);
    sandbox.sh("printf x | dd of=$(ls ../store/objects/*) bs=1 seek=300000 conv=notrunc");
    assert_eq!(sandbox.fails(&["page", &run, "a.bin"]), "3 corrupt");
    let printed = sandbox.transcript(&["cat", &run, "a.bin"]);
    assert!(printed.starts_with("exit 3\n--- stdout\n--- stderr"));
    // The first page lies before the damage.
    let first_page = sandbox.ok(&["page", &run, "a.bin", "--verify", "range"]);
    assert_eq!(first_page["verified"], "range");

    let (exit, report) = sandbox.attempt(&["store", "check"]);
    assert_eq!(exit, 1);
    assert_eq!(column(&report["problems"][0]["records"], "id"), [&run]);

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

    let refused = sandbox.ok(&["store", "forget", &run]);
    assert_eq!(refused["kept"][0]["heldBy"]["id"], review);
    sandbox.sh("exhibit store gc; exhibit store forget --older-than 1d");
    sandbox.sh(&format!("exhibit export {review} review --originals"));

    let planned = sandbox.ok(&["store", "forget", "--older-than", "0s", "--dry-run"]);
    let done = sandbox.ok(&["store", "forget", "--older-than", "0s"]);
    assert_eq!(done["forgotten"], planned["forgotten"]);

    let garbage = sandbox.ok(&["store", "gc", "--dry-run"])["objects"].take();
    assert_eq!(sandbox.ok(&["store", "gc"])["objects"], garbage);
    assert_eq!(sandbox.ok(&["store", "status"])["originals"]["bytes"], 0);
}

#[test]
fn a_pack_carries_a_review_and_a_damaged_one_adds_nothing() {
    let sandbox = Sandbox::new();
    let review = sandbox.compare_shop(&[])["id"].take();
    sandbox.sh(&format!("exhibit annotate {review} --comment noted"));
    sandbox.sh(&format!("exhibit pack {review} a.tar.zst"));
    sandbox.sh("head -c 90000 a.tar.zst > cut.tar.zst");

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
    let shown = sandbox.ok(&["show", text(&review)]);
    assert_eq!(shown["annotations"][0]["content"]["comment"], "noted");
}

#[test]
fn evidence_from_elsewhere_never_hides_a_run_with_its_id() {
    let sandbox = Sandbox::new().with("EXHIBIT_REMOTE", "../remote");
    sandbox.write("a", "theirs\n");
    sandbox.ok(&["--store", "../theirs", "record", "a", "--id", ID]);
    sandbox.ok(&["--store", "../theirs", "pack", ID, "pack"]);
    sandbox.ok(&["--store", "../theirs", "push", ID]);

    sandbox.write("a", "ours\n");
    sandbox.ok(&["record", "a", "--id", ID]);
    sandbox.ok(&["--store", "../empty", "unpack", "pack"]);
    assert_eq!(sandbox.fails(&["unpack", "pack"]), "2 conflict");
    assert_eq!(sandbox.fails(&["pull", ID]), "2 conflict");
    assert_eq!(
        sandbox.fails(&["--store", "../empty", "record", "a", "--id", ID]),
        "2 conflict"
    );

    let published = sandbox.ok(&["--store", "../empty", "runs", "--published"]);
    assert_eq!(column(&published["runs"], "runId"), [ID]);
}

#[test]
fn an_empty_store_finds_runs_by_commit_and_fetches_only_what_differs() {
    let sandbox = Sandbox::new().with("EXHIBIT_REMOTE", "../remote");
    let base = "a".repeat(40);
    let head = "b".repeat(40);
    for commit in [&base, &head] {
        sandbox.write("out/same.bin", noise(1, 600_000));
        sandbox.write("out/note.txt", commit);
        let run = sandbox.record(&["out", "--commit", commit]);
        sandbox.ok(&["push", &run]);
    }

    let sandbox = sandbox.with("EXHIBIT_STORE", "../laptop");
    let review = sandbox.ok(&["compare", &base, &head, "--export", "review"]);
    assert_eq!(review["changes"]["files"], 1);
    let used = sandbox.ok(&["store", "status"]);
    assert!(used["cache"]["bytes"].as_u64().unwrap() < 1000, "{used}");
    assert!(
        used["originals"]["bytes"].as_u64().unwrap() < 20_000,
        "{used}"
    );
    let never_pushed = "c".repeat(40);
    assert_eq!(
        sandbox.fails(&["compare", &never_pushed, &head]),
        "2 no_runs"
    );

    let id = text(&review["id"]);
    sandbox.ok(&["annotate", id, "--comment", "noted"]);
    sandbox.ok(&["push", id]);
    sandbox.ok(&["pull", &head, "--keep"]);
    let third = sandbox.ok(&["--store", "../third", "show", &id[..8]]);
    assert_eq!(third["selectionHash"], review["selectionHash"]);
    assert_eq!(list(&third["annotations"]).len(), 1);

    // A review can be pulled though its notes are lost.
    sandbox.sh("rm -r ../remote/v1/objects/annotation");
    sandbox.ok(&["--store", "../fourth", "pull", id]);

    // With the remote gone, what was pulled with `--keep` can still be read.
    sandbox.sh("mv ../remote ../away");
    assert_eq!(
        sandbox.fails(&["compare", &base, &head]),
        "3 remote_unreachable"
    );
    sandbox.ok(&["page", text(&third["sources"][1]["sourceId"]), "same.bin"]);
}

#[test]
fn without_credentials_no_server_is_asked_for_any() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let address = format!("http://{}", server.local_addr().unwrap());
    let sandbox = Sandbox::new()
        .with("AWS_ENDPOINT", &address)
        .with("AWS_METADATA_ENDPOINT", &address);
    assert_eq!(
        sandbox.fails(&["--remote", "s3://bucket", "pull", &"a".repeat(40)]),
        "3 remote_credentials"
    );
    assert!(server.accept().is_err());
}

/// The remote warns of each request that is made from a thread of the pool.
#[test]
fn a_remote_is_never_awaited_on_the_pool_even_when_the_cache_is_too_small() {
    let sandbox = Sandbox::new().with("EXHIBIT_REMOTE", "../remote");
    let base = "a".repeat(40);
    let head = "b".repeat(40);
    for (commit, side) in [(&base, "base"), (&head, "head")] {
        let folder = source(&format!("examples/shop/{side}"));
        let run = sandbox.record(&[&folder, "--commit", commit]);
        sandbox.ok(&["push", &run]);
    }
    for budget in ["1 GiB", "40 KiB"] {
        let mut command = sandbox.command(&["--log-level", "debug", "--store", budget]);
        command.env("EXHIBIT_CACHE_BYTES", budget);
        command.args(["compare", &base, &head, "--originals", "--export"]);
        let output = command.arg(format!("review {budget}")).output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{log}");
        assert!(log.contains("remote::bucket"), "{log}");
        assert!(!log.contains("WARN"), "{log}");
    }
}
