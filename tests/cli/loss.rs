//! What is reported as kept is kept: in a store that moves, and in a remote that ages or is damaged.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::mcp::Client;
use crate::sandbox::{Sandbox, files, list, noise, text};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

fn with_remote() -> Sandbox {
    let sandbox = Sandbox::new().with("EXHIBIT_REMOTE", "../remote");
    sandbox.write("base/a.bin", noise(1, 300_000));
    sandbox.write("head/a.bin", noise(2, 300_000));
    sandbox
}

fn make_old(sandbox: &Sandbox, path: &str) {
    let file = File::open(sandbox.path(path)).unwrap();
    file.set_modified(SystemTime::now() - 100 * DAY).unwrap();
}

#[test]
fn a_server_goes_on_in_the_store_that_took_the_place_of_its_own() {
    let sandbox = with_remote();
    let first = sandbox.record(&["base"]);
    let mut client = Client::start(&sandbox, &[]);
    client.call("list_runs", json!({}));

    sandbox.sh("mv ../store ../aside");
    let recorded = client.manage(json!({"action": "record", "paths": ["head"]}));
    client.end();

    sandbox.sh(&format!(
        "exhibit cat {} a.bin | cmp - head/a.bin",
        text(&recorded["runId"])
    ));
    sandbox.sh(&format!(
        "exhibit --store ../aside cat {first} a.bin | cmp - base/a.bin"
    ));
    sandbox.ok(&["store", "check"]);
    sandbox.ok(&["--store", "../aside", "store", "check"]);
}

#[test]
fn a_run_whose_store_moves_under_it_is_not_reported_as_recorded() {
    let sandbox = Sandbox::new();
    let move_store = "mv ../store ../aside; exhibit runs >/dev/null";
    assert_eq!(
        sandbox.fails(&["run", "--", "sh", "-c", move_store]),
        "3 io_error"
    );
    sandbox.ok(&["store", "check"]);
    sandbox.ok(&["--store", "../aside", "store", "check"]);
}

#[test]
fn a_push_mends_any_file_of_the_remote_that_was_cut_short() {
    let sandbox = with_remote();
    let run = sandbox.record(&["base"]);
    sandbox.ok(&["push", &run]);
    let whole = files(&sandbox.path("../remote"));
    // No reader needs the name of the newest file, and the next run replaces it.
    let is_needed = |name: &str| !name.starts_with("v1/index/newest/");
    for (name, bytes) in whole
        .iter()
        .filter(|(name, bytes)| is_needed(name) && !bytes.is_empty())
    {
        for length in [0, bytes.len() / 2, bytes.len() - 1] {
            sandbox.write(&format!("../remote/{name}"), &bytes[..length]);
            let pushed = sandbox.ok(&["push", &run]);
            assert_eq!(list(&pushed["sent"]).len(), 1, "{name} at {length}");
            assert!(
                files(&sandbox.path("../remote")) == whole,
                "{name} at {length}"
            );
        }
    }
}

#[test]
fn a_review_outlives_the_age_rule_for_its_base() {
    let sandbox = with_remote();
    let commit = "a".repeat(40);
    let base = sandbox.record(&["base", "--commit", &commit]);
    sandbox.ok(&["push", &base]);
    for name in files(&sandbox.path("../remote")).keys() {
        make_old(&sandbox, &format!("../remote/{name}"));
    }

    let review = sandbox.ok(&["compare", &base, "head"]);
    sandbox.ok(&["push", text(&review["id"])]);
    sandbox.sh("find ../remote -type f -mtime +90 -delete");
    sandbox.ok(&[
        "--store",
        "../second",
        "pull",
        text(&review["id"]),
        "--keep",
    ]);
    sandbox.ok(&["--store", "../third", "pull", &commit, "--keep"]);
}

#[test]
fn the_next_export_pack_or_push_clears_what_a_killed_one_left() {
    let sandbox = with_remote();
    let review = sandbox.ok(&["compare", "base", "head"]);
    let id = text(&review["id"]);
    let commands: [(&str, &[&str]); 3] = [
        ("bundles", &["export", id, "bundles/review"]),
        ("packs", &["pack", id, "packs/review.tar.zst"]),
        ("../remote/v1/tmp", &["push", id]),
    ];
    for (folder, command) in commands {
        let part = |name: &str| format!("{folder}/.exhibit-part-{name}");
        sandbox.write(&part("file"), "half");
        sandbox.write(&part("folder/comment.md"), "half");
        sandbox.write(&part("empty"), "");
        make_old(&sandbox, &part("empty"));
        sandbox.write(&part("busy"), "half");
        let busy = File::open(sandbox.path(&part("busy"))).unwrap();
        busy.lock().unwrap();

        sandbox.ok(command);
        for name in ["file", "folder", "empty"] {
            assert!(!sandbox.path(&part(name)).exists(), "{}", part(name));
        }
        assert_eq!(fs::read(sandbox.path(&part("busy"))).unwrap(), b"half");
    }
}
