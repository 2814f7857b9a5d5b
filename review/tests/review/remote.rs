//! Taking many runs from a remote at once.

use std::path::Path;

use exhibit_cas::Remote;

use crate::scene::{Scene, junit};

/// More shards than are fetched at a time.
const SHARDS: usize = 11;

fn scene_with_remote(remote: &Path) -> Scene {
    let mut scene = Scene::new();
    let remote = Remote::open(remote.to_str().unwrap()).unwrap();
    scene.workspace = scene.workspace.with_remote(remote);
    scene
}

#[test]
fn every_shard_is_fetched_for_a_commit_and_for_a_selection() {
    let remote = tempfile::tempdir().unwrap();
    let commit = "c".repeat(40);
    let origin = scene_with_remote(remote.path());
    for index in 1..=SHARDS {
        let report = junit(&format!("test{index}:passed"));
        let id = origin.record_with(&[("a.xml", &report)], |options| {
            options.shard = format!("{index}/{SHARDS}").parse().ok();
            options.commit = Some(commit.clone());
        });
        origin.workspace.push(&id.to_string()).unwrap();
    }

    let by_commit = scene_with_remote(remote.path()).review(&commit, &commit);
    assert!(by_commit.findings.ready);
    assert_eq!(by_commit.review.publications().count(), 2 * SHARDS);

    let selection = by_commit.review.selection_text();
    let elsewhere = scene_with_remote(remote.path());
    let by_selection = elsewhere.workspace.publish(selection).unwrap();
    assert_eq!(by_selection.hash(), by_commit.review.hash());
}
