//! Released bundles verify as they did, their forgeries fail as they did, and their records are taken.

use super::{assert_holds, kept, kept_list, released_project, words};
use crate::sandbox::{Sandbox, files, text};

const REVIEW: &str = "00000031-0000-4000-8000-000000000000";

#[test]
fn each_bundle_and_forgery_gets_the_verdict_that_it_got() {
    for verdict in kept_list("verdicts.json") {
        let sandbox = Sandbox::new();
        let mut name = text(&verdict["bundle"]);
        sandbox.write("key.pub", std::fs::read(kept("key.pub")).unwrap());
        sandbox.copy(kept(&format!("bundles/{name}")), "bundle");
        if let Some(forgery) = verdict["forgery"].as_str() {
            name = forgery;
            sandbox.copy(kept(&format!("forgeries/{forgery}")), "bundle");
            for file in words(&verdict["removed"]) {
                std::fs::remove_file(sandbox.path("bundle").join(file)).unwrap();
            }
        }

        let mut command = vec!["verify", "bundle"];
        command.extend(words(&verdict["arguments"]));
        let (exit, reply) = sandbox.attempt(&command);
        assert_eq!(exit, verdict["exit"], "{name}: {reply}");
        assert_holds(&verdict["reply"], &reply, name);
    }
}

#[test]
fn a_stored_review_exports_the_bytes_that_it_did() {
    let sandbox = released_project();
    for export in kept_list("exports.json") {
        let name = text(&export["bundle"]);
        let mut command = vec!["export", text(&export["review"]), name];
        command.extend(words(&export["arguments"]));
        sandbox.ok(&command);

        let released = files(kept(&format!("bundles/{name}")).as_ref());
        let again = files(&sandbox.path(name));
        assert!(
            released.keys().eq(again.keys()),
            "{name}: {:?}",
            again.keys()
        );
        for (file, bytes) in &released {
            assert!(again[file] == *bytes, "{name}/{file} differs");
        }
    }
}

/// A record from outside is taken only if it is exactly the draft that its manifest gives today.
#[test]
fn each_shared_kind_of_record_is_still_the_draft_of_its_manifest() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["unpack", &kept("review.tar.zst")]);
    sandbox.ok(&["unpack", &kept("relabelled.tar.zst")]);

    let store = exhibit_cas::Store::open(&sandbox.path("../store")).unwrap();
    let mut kinds = std::collections::BTreeSet::new();
    for body in kept_list("records.json") {
        let released: exhibit_cas::Record = serde_json::from_value(body).unwrap();
        if let Some(taken) = store.find(&released.key).unwrap() {
            assert_eq!(taken, released);
            kinds.insert(taken.key.kind);
        }
    }
    assert!(
        kinds
            .iter()
            .eq(["annotation", "knowledge", "publication", "review"])
    );

    sandbox.ok(&[
        "--store",
        "pulled",
        "--remote",
        &kept("remote"),
        "pull",
        REVIEW,
        "--keep",
    ]);
    let shown = sandbox.ok(&["--store", "pulled", "show", REVIEW]);
    assert_eq!(shown["annotations"].as_array().unwrap().len(), 2);
}
