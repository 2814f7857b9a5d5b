//! A review keeps the method that it was given, and a store is migrated or refused.

use serde_json::Value;

use crate::bundle::{edit_document, exported, fix_up_receipt, problems};
use crate::sandbox::{ID, Sandbox, column, source, text};

/// Publishes the selection of `review` again under [`ID`], with this `compare.method`.
fn publish_with_method(sandbox: &Sandbox, method: Option<u64>) -> (i32, Value) {
    let mut selection = sandbox.read_json("review/selection.json");
    selection["id"] = ID.into();
    let settings = selection["compare"].as_object_mut().unwrap();
    settings.remove("method");
    if let Some(method) = method {
        settings.insert("method".into(), method.into());
    }
    sandbox.write("selection.json", selection.to_string());
    sandbox.attempt(&["publish", "selection.json"])
}

#[test]
fn compare_pins_the_newest_method_and_a_selection_without_one_gets_it_too() {
    let (sandbox, _) = exported(&[]);
    let selection = sandbox.read_json("review/selection.json");
    assert_eq!(selection["compare"]["method"], 2);
    let verified = sandbox.ok(&["verify", "review", "--require-method", "2"]);
    assert_eq!(verified["method"], 2);
    assert_eq!(problems(&sandbox, &["--require-method", "3"]).len(), 1);

    assert_eq!(publish_with_method(&sandbox, None).0, 0);
    sandbox.ok(&["export", ID, "unpinned"]);
    assert_eq!(sandbox.ok(&["verify", "unpinned"])["method"], 2);
}

#[test]
fn a_selection_may_pin_the_first_method_and_a_gate_may_refuse_that() {
    let (sandbox, _) = exported(&[]);
    assert_eq!(publish_with_method(&sandbox, Some(1)).0, 0);
    sandbox.sh(&format!(
        "rm -r review; exhibit export {ID} review --originals"
    ));
    let verified = sandbox.ok(&["verify", "review"]);
    assert_eq!(verified["method"], 1);
    assert_eq!(verified["recomputed"], "all");
    let refused = problems(&sandbox, &["--require-method", "2"]);
    assert!(refused[0].starts_with("old_method"), "{refused:?}");
}

#[test]
fn a_method_of_a_later_release_is_refused() {
    let (sandbox, _) = exported(&[]);
    let (exit, reply) = publish_with_method(&sandbox, Some(3));
    assert_ne!(exit, 0);
    assert_eq!(reply["code"], "newer_format");
}

#[test]
fn a_receipt_cannot_claim_another_method_than_its_selection_pins() {
    for method in [1, 3] {
        let (sandbox, _) = exported(&[]);
        edit_document(&sandbox, "findings.json", |findings| {
            findings["methodVersion"] = method.into();
        });
        edit_document(&sandbox, "receipt.json", |receipt| {
            assert_eq!(receipt["predicate"]["methodVersion"], 2);
            receipt["predicate"]["methodVersion"] = method.into();
            receipt["predicate"]["templateVersion"] = method.into();
        });
        fix_up_receipt(&sandbox);
        assert!(!problems(&sandbox, &[]).is_empty());
    }
}

fn database(sandbox: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(sandbox.path("../store/store.db")).unwrap()
}

fn database_version(sandbox: &Sandbox) -> u32 {
    let database = database(sandbox);
    let version = database.query_row("PRAGMA user_version", [], |row| row.get(0));
    version.unwrap()
}

fn released_store() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(source("tests/fixtures/format-1/store"), "../store");
    sandbox
}

#[test]
fn processes_that_open_a_released_store_together_migrate_it_once() {
    let sandbox = released_store();
    assert_eq!(database_version(&sandbox), 1);
    sandbox.sh("for n in 1 2 3 4 5 6; do exhibit reviews > listed-$n & done; wait");
    assert_eq!(database_version(&sandbox), 3);
    for n in 1..=6 {
        assert!(sandbox.read(&format!("listed-{n}")).contains("00000003"));
    }
    sandbox.ok(&["store", "check"]);
}

#[test]
fn a_store_of_a_later_release_is_refused_untouched() {
    let sandbox = released_store();
    let later = "PRAGMA user_version = 99";
    database(&sandbox).execute_batch(later).unwrap();
    assert!(sandbox.fails(&["runs"]).ends_with("newer_format"));
    assert_eq!(database_version(&sandbox), 99);
}

#[test]
fn a_released_review_keeps_its_method_and_a_new_one_of_its_runs_gets_the_newest() {
    let sandbox = released_store();
    let reviews = sandbox.ok(&["reviews"]);
    let released = column(&reviews["reviews"], "id")[0];
    sandbox.ok(&["export", released, "released"]);
    assert_eq!(sandbox.ok(&["verify", "released"])["method"], 1);

    let again = sandbox.ok(&["compare", "00000001", "00000002"]);
    sandbox.ok(&["export", text(&again["id"]), "again"]);
    assert_eq!(sandbox.ok(&["verify", "again"])["method"], 2);
}
