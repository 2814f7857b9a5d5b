use exhibit_cas::{Digest, canonical};
use serde_json::{Value, json};

use super::*;

fn published() -> (Scene, Value) {
    let scene = Scene::new();
    let selection = serde_json::from_slice(
        scene
            .compare(&[("a.txt", b"1")], &[("a.txt", b"2")])
            .0
            .selection_text(),
    )
    .unwrap();
    (scene, selection)
}

#[test]
fn the_same_selection_is_one_review_and_its_id_with_other_content_is_a_conflict() {
    let (scene, mut selection) = published();
    let again = scene
        .workspace
        .publish(format!("{selection:#}").as_bytes())
        .unwrap();
    assert_eq!(
        (again.hash(), scene.workspace.reviews(0, 9).unwrap().len()),
        (canonical::digest(&selection), 1)
    );
    selection["title"] = "another".into();
    assert_eq!(
        scene
            .workspace
            .publish(selection.to_string().as_bytes())
            .unwrap_err()
            .code(),
        "conflict"
    );
}

#[test]
fn a_selection_that_disagrees_is_refused_by_the_name_of_its_field() {
    let (scene, selection) = published();
    let (hash, id) = (json!(Digest::of(b"")), json!(Id::random()));
    let edits = [
        ("/formatVersion", json!(3), "formatVersion"),
        ("/teamId", json!("theirs"), "teamId"),
        ("/app", json!("other"), "app"),
        ("/repository", json!("a/b"), "repository"),
        ("/runs/0/manifestHash", hash.clone(), "runs[0].manifestHash"),
        ("/runs/1/id", id, "runs[1].id"),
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
    let edited = edits.into_iter().map(|(pointer, value, field)| {
        let mut selection = selection.clone();
        *selection.pointer_mut(pointer).unwrap() = value;
        (selection.to_string(), field)
    });
    for (text, field) in edited.chain([(
        selection
            .to_string()
            .replacen('{', r#"{"title":"twice","#, 1),
        "title",
    )]) {
        let error = scene.workspace.publish(text.as_bytes()).unwrap_err();
        assert!(
            error.code() == "invalid_selection" && error.to_string().contains(field),
            "{field}: {error}"
        );
    }
}

#[test]
fn a_prefix_that_matches_several_ids_names_them() {
    let scene = Scene::new();
    let ids = ["1", "2"].map(|last| {
        scene.record(&[], |options| {
            options.id = format!("aaaaaaaa-0000-4000-8000-00000000000{last}")
                .parse()
                .ok()
        })
    });
    let error = scene
        .workspace
        .resolve("aaaaaaaa", &[exhibit_review::Subject::Run])
        .unwrap_err();
    assert!(
        error.code() == "ambiguous_id"
            && ids
                .iter()
                .all(|id| error.to_string().contains(&id.to_string())),
        "{error}"
    );
}
