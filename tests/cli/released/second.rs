//! The second release's store, remote, pack and bundles open whole, and its flags and tools are still there.

use std::fs;

use regex::Regex;

use super::assert_holds;
use crate::sandbox::{Sandbox, files, source};

fn kept(path: &str) -> String {
    source(&format!("tests/fixtures/release-2/{path}"))
}

/// The checkout, with all that the release wrote beside it. `$review` is the review's id.
fn released_project() -> Sandbox {
    let review = fs::read_to_string(kept("review-id")).unwrap();
    let sandbox = Sandbox::new().with("review", review.trim());
    sandbox.copy(kept(""), "..");
    sandbox.sh("git clone -q --branch raise-fee ../checkout.bundle .
        git branch -q main origin/main
        git remote set-url origin https://example.com/acme/shop.git");
    sandbox
}

#[test]
fn its_store_is_sound_and_gives_the_replies_that_it_gave() {
    let sandbox = released_project();
    sandbox.ok(&["store", "check"]);
    for line in sandbox.read("../commands").lines() {
        let (name, command) = line.split_once(' ').unwrap();
        let reply = sandbox.sh(&format!("exhibit {command} --json"));
        let released = sandbox.read_json(&format!("../replies/{name}.json"));
        assert_holds(&released, &serde_json::from_str(&reply).unwrap(), name);
    }
}

#[test]
fn its_bundles_verify_by_being_made_again() {
    let sandbox = released_project();
    for (name, recomputed) in [
        ("plain", "manifests"),
        ("compact", "manifests"),
        ("signed", "all"),
    ] {
        let bundle = format!("../bundles/{name}");
        let reply = sandbox.ok(&["verify", &bundle, "--approvers", "../key.pub"]);
        assert_eq!(reply["recomputed"], recomputed, "{name}");
    }
}

#[test]
fn its_store_pack_and_remote_each_give_the_bundle_that_it_exported() {
    let sandbox = released_project();
    sandbox.sh("exhibit export $review from-store
        exhibit --store unpacked unpack ../review.tar.zst
        exhibit --store unpacked export $review from-pack
        exhibit --store pulled --remote ../remote pull $review --keep
        exhibit --store pulled --remote ../remote export $review from-remote
        exhibit --store pulled store check");

    let mut released = files(kept("bundles/plain").as_ref());
    // A later release may put the same data into a newer page.
    released.retain(|name, _| name != "report.html" && name != "receipt.json");
    for bundle in ["from-store", "from-pack", "from-remote"] {
        let again = files(&sandbox.path(bundle));
        for (name, bytes) in &released {
            assert!(again[name] == *bytes, "{bundle}/{name} differs");
        }
    }
}

#[test]
fn a_new_machine_finds_its_baseline_knowledge_and_flow_in_the_remote() {
    let sandbox = released_project().with("EXHIBIT_REMOTE", "../remote");
    sandbox.sh("rm -r ../store; mkdir out; cp data/* out; sh tests/fee_test.sh > out/fee.tap");
    let run = sandbox.record(&["out", "--check", "pictures"]);
    sandbox.ok(&["baseline", "check", &run, "--approvers", "../key.pub"]);
    assert!(
        sandbox
            .sh("exhibit knowledge read fees.md")
            .contains("shipping fee")
    );
    assert!(
        sandbox
            .sh("exhibit flows read fee-probe")
            .contains("cat fee.txt")
    );
}

/// Each heading of a generated page, with each flag or argument under it.
fn names_in(path: &str) -> Vec<(String, String)> {
    let name = Regex::new(r"^ +(?:-\w, )?(--[\w-]+)|^\| `([\w.\[\]-]+)").unwrap();
    let mut heading = "";
    let mut names = Vec::new();
    let page = fs::read_to_string(path).unwrap();
    for line in page.lines() {
        if line.starts_with('#') {
            heading = line;
            names.push((heading.to_owned(), String::new()));
        } else if let Some(found) = name.captures(line) {
            let (_, [name]) = found.extract();
            names.push((heading.to_owned(), name.to_owned()));
        }
    }
    names
}

#[test]
fn each_of_its_commands_flags_tools_and_arguments_is_still_there() {
    for page in ["commands.md", "tools.md"] {
        let released = names_in(&kept(page));
        let now = names_in(&source(&format!("docs/{page}")));
        assert!(released.len() > 150, "{page} has {}", released.len());
        for name in released {
            assert!(now.contains(&name), "{page} has lost {name:?}");
        }
    }
}
