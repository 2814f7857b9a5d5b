//! Copies and budgets.

use std::fs;
use std::path::PathBuf;

use exhibit_cas::{Digest, Objects, Options, Store};

use crate::{error_code, keep, new_store, noise};

fn copy(store: &Store, digest: &Digest) -> PathBuf {
    let object = store.open(digest).unwrap();
    store.copy(&object, "txt").unwrap()
}

#[test]
fn the_least_recently_used_copy_goes_first_and_never_the_one_handed_out() {
    let directory = tempfile::tempdir().unwrap();
    let mut options = Options::default();
    options.cache_files = 2;
    options.cache_bytes = 1000;
    let store = Store::open_with(directory.path(), options).unwrap();
    let digests = keep(&store, "a", &[b"a", b"b", b"c", &noise(1, 5000)]);

    let a = copy(&store, &digests[0]);
    let b = copy(&store, &digests[1]);
    // Using `a` again leaves `b` as the oldest.
    copy(&store, &digests[0]);
    let c = copy(&store, &digests[2]);
    assert!(a.exists());
    assert!(!b.exists());
    assert!(c.exists());

    let over_budget = copy(&store, &digests[3]);
    assert!(over_budget.exists());
    assert!(!a.exists());
    assert!(!c.exists());
}

#[test]
fn a_copy_that_was_edited_is_replaced() {
    let (_directory, store) = new_store();
    let digest = keep(&store, "a", &[b"original"])[0];
    fs::write(copy(&store, &digest), "0riginal").unwrap();
    assert_eq!(fs::read(copy(&store, &digest)).unwrap(), b"original");
}

#[test]
fn what_was_admitted_is_kept_whole_and_then_the_store_is_full() {
    let directory = tempfile::tempdir().unwrap();
    let mut options = Options::default();
    options.store_bytes = 1000;
    let store = Store::open_with(directory.path(), options).unwrap();

    store.admit().unwrap();
    let digest = keep(&store, "a", &[&noise(1, 5000)])[0];
    assert_eq!(error_code(store.admit()), "store_full");
    assert_eq!(store.read(&digest).unwrap().len(), 5000);
}
