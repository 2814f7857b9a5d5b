use exhibit_cas::{Objects, Options};

use super::*;

fn budgeted(directory: &tempfile::TempDir, set: impl Fn(&mut Options)) -> Store {
    let mut options = Options::default();
    set(&mut options);
    Store::open_with(directory.path(), options).unwrap()
}

#[test]
fn the_least_recently_used_copy_goes_first_and_never_the_one_handed_out() {
    let directory = tempfile::tempdir().unwrap();
    let store = budgeted(&directory, |options| {
        (options.cache_files, options.cache_bytes) = (2, 1000)
    });
    let digests = keep(&store, "a", &[b"a", b"b", b"c", &noise(1, 5000)]);
    let copy = |at: usize| {
        store
            .copy(&store.open(&digests[at]).unwrap(), "txt")
            .unwrap()
    };
    let [a, b, _, c] = [0, 1, 0, 2].map(copy);
    assert_eq!([a.exists(), b.exists(), c.exists()], [true, false, true]);
    assert!(copy(3).exists() && !a.exists() && !c.exists());
}

#[test]
fn a_copy_that_was_edited_is_replaced() {
    let (_directory, store) = open();
    let object = store.open(&keep(&store, "a", &[b"original"])[0]).unwrap();
    std::fs::write(store.copy(&object, "txt").unwrap(), "0riginal").unwrap();
    assert_eq!(
        std::fs::read(store.copy(&object, "txt").unwrap()).unwrap(),
        b"original"
    );
}

#[test]
fn what_was_admitted_is_kept_whole_and_then_the_store_is_full() {
    let directory = tempfile::tempdir().unwrap();
    let store = budgeted(&directory, |options| options.store_bytes = 1000);
    store.admit().unwrap();
    let digest = keep(&store, "a", &[&noise(1, 5000)])[0];
    assert_eq!(
        (
            store.admit().unwrap_err().code(),
            store.read(&digest).unwrap().len()
        ),
        ("store_full", 5000)
    );
}
