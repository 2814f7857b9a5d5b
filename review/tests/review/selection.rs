//! Which selections are published, and which are refused.

use exhibit_cas::{Digest, Id, canonical};
use exhibit_review::Subject;
use serde_json::{Value, json};

use crate::scene::Scene;

/// Publishes a review, and returns its selection.
fn published_selection(scene: &Scene) -> Value {
    let compared = scene.compare(&[("a.txt", b"1")], &[("a.txt", b"2")]);
    serde_json::from_slice(compared.review.selection_text()).unwrap()
}

#[test]
fn the_same_selection_is_one_review_and_its_id_with_other_content_is_a_conflict() {
    let scene = Scene::new();
    let workspace = &scene.workspace;
    let mut selection = published_selection(&scene);

    let indented = format!("{selection:#}");
    let again = workspace.publish(indented.as_bytes()).unwrap();
    assert_eq!(again.hash(), canonical::digest(&selection));
    assert_eq!(workspace.reviews(0, 9).unwrap().len(), 1);

    selection["title"] = "another".into();
    let retitled = selection.to_string();
    let error = workspace.publish(retitled.as_bytes()).unwrap_err();
    assert_eq!(error.code(), "conflict");
}

#[test]
fn a_selection_that_disagrees_is_refused_by_the_name_of_its_field() {
    let scene = Scene::new();
    let selection = published_selection(&scene);
    let assert_refused = |text: &str, field: &str| {
        let error = scene.workspace.publish(text.as_bytes()).unwrap_err();
        assert_eq!(error.code(), "invalid_selection", "{field}: {error}");
        assert!(error.to_string().contains(field), "{field}: {error}");
    };

    let hash = json!(Digest::of(b""));
    let edits = [
        ("/formatVersion", json!(3), "formatVersion"),
        ("/teamId", json!("theirs"), "teamId"),
        ("/app", json!("other"), "app"),
        ("/repository", json!("a/b"), "repository"),
        ("/runs/0/manifestHash", hash.clone(), "runs[0].manifestHash"),
        ("/runs/1/id", json!(Id::random()), "runs[1].id"),
        ("/runs/1/key", json!("e2e"), "runs[1].key"),
        ("/base/checks/0/testSource/digest", hash, "base.checks"),
        (
            "/head/revision/commit",
            json!("abc"),
            "head.revision.commit",
        ),
        ("/head/revision/tree", json!("abc"), "head.revision.tree"),
        ("/scope", json!({"label": "", "lable": ""}), "lable"),
    ];
    for (pointer, value, field) in edits {
        let mut edited = selection.clone();
        *edited.pointer_mut(pointer).unwrap() = value;
        assert_refused(&edited.to_string(), field);
    }

    let text = selection.to_string();
    let with_two_titles = text.replacen('{', r#"{"title":"twice","#, 1);
    assert_refused(&with_two_titles, "title");
}

#[test]
fn a_prefix_that_matches_several_ids_names_them() {
    let scene = Scene::new();
    let ids = [
        "aaaaaaaa-0000-4000-8000-000000000001",
        "aaaaaaaa-0000-4000-8000-000000000002",
    ];
    for id in ids {
        scene.record_with(&[], |options| options.id = id.parse().ok());
    }
    let error = scene
        .workspace
        .resolve("aaaaaaaa", &[Subject::Run])
        .unwrap_err();
    assert_eq!(error.code(), "ambiguous_id", "{error}");
    for id in ids {
        assert!(error.to_string().contains(id), "{error}");
    }
}
