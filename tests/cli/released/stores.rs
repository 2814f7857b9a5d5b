//! A store, a pack and a remote of the first release open whole.

use crate::sandbox::{Sandbox, files, source};

const REVIEW: &str = "00000003-0000-4000-8000-000000000000";
const HEADLINE: &str =
    "1 new failure, 1 fixed, 1 image changed, 2 files changed, 1 line lost coverage";
/// A pack and a remote hold no findings, so theirs are made by the newest method.
const NEWEST_HEADLINE: &str = "1 new failure, 1 image changed, 2 files changed, and more";

fn fixtures() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(source("tests/fixtures/format-1"), ".");
    sandbox
}

/// Every original, note and finding of the review is there, and is what the bundle has.
fn assert_whole(sandbox: &Sandbox, headline: &str) {
    assert_eq!(sandbox.ok(&["show", REVIEW])["headline"], headline);
    sandbox.sh(&format!(
        "exhibit export {REVIEW} again --originals; exhibit verify again; exhibit store check"
    ));
    let hashed = |bundle: &str| {
        let is_hashed = |name: &String| {
            ["manifests/", "selection", "annotations", "line-map"]
                .iter()
                .any(|start| name.starts_with(start))
        };
        files(&sandbox.path(bundle))
            .into_iter()
            .filter(|(name, _)| is_hashed(name))
            .collect::<Vec<_>>()
    };
    assert!(hashed("again") == hashed("bundle"));
    assert_eq!(
        sandbox.ok(&["page", "00000002", "ci.log", "--line", "50002"])["text"]["data"],
        "total 2\n"
    );
}

#[test]
fn the_store_opens_and_takes_new_runs() {
    let sandbox = fixtures().with("EXHIBIT_STORE", "store");
    assert_whole(&sandbox, HEADLINE);
    assert_eq!(sandbox.ok(&["runs"])["runs"][0]["counts"]["failed"], 1);
    sandbox.sh("exhibit record commits; exhibit store gc; exhibit store check");
}

#[test]
fn the_pack_opens() {
    let sandbox = fixtures();
    sandbox.ok(&["unpack", "review.tar.zst"]);
    assert_whole(&sandbox, NEWEST_HEADLINE);
}

#[test]
fn the_remote_opens_by_id_and_by_commit() {
    let sandbox = fixtures().with("EXHIBIT_REMOTE", "remote");
    assert!(
        sandbox
            .sh("exhibit --store by-commit compare $(cat commits)")
            .starts_with("1 new failure, 1 image changed")
    );
    assert_whole(&sandbox, NEWEST_HEADLINE);
}

#[test]
fn the_bundle_verifies() {
    let reply = fixtures().ok(&["verify", "bundle", "--key", "key.pub", "--require-ready"]);
    assert_eq!(
        [
            &reply["signature"],
            &reply["recomputed"],
            &reply["headline"]
        ],
        ["verified", "all", HEADLINE]
    );
}
