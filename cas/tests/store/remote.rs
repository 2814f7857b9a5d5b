use exhibit_cas::{Objects, Options, Remote};

use super::*;

/// A remote with one record, and an empty store with a small cache that has accepted it.
fn shared(contents: &[&[u8]]) -> (tempfile::TempDir, Store, Vec<Digest>, std::path::PathBuf) {
    let (directory, source) = open();
    let (remote, digests) = (
        Remote::open(directory.path().join("remote").to_str().unwrap()).unwrap(),
        keep(&source, "a", contents),
    );
    assert_eq!(source.push(&remote, &[key("a")]).unwrap(), [key("a")]);
    assert_eq!(source.push(&remote, &[key("a")]).unwrap(), []);
    let mut options = Options::default();
    options.cache_bytes = 3 * FRAME as u64;
    let store = Store::open_with(&directory.path().join("other"), options).unwrap();
    store
        .accept(&remote.offer(&key("a")).unwrap().unwrap(), false)
        .unwrap();
    let file = std::fs::read_dir(directory.path().join("remote/v1/objects/note"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    (directory, store, digests, file)
}

#[test]
fn objects_are_fetched_when_needed_and_stay_within_the_cache_budget() {
    let contents = [
        noise(1, 2 * FRAME),
        noise(2, 2 * FRAME),
        noise(3, 5 * FRAME),
        noise(4, 10),
    ];
    let (_directory, store, digests, _) = shared(&contents.each_ref().map(Vec::as_slice));
    assert!(store.usage().unwrap().bytes < 1000);
    for at in [0, 1, 2, 3, 0] {
        assert!(store.read(&digests[at]).unwrap() == contents[at]);
        assert!(store.usage().unwrap().cache.bytes <= 3 * FRAME as u64);
    }
    assert!(store.check().unwrap().problems.is_empty());
}

#[test]
fn wrong_bytes_never_enter_and_a_removed_file_is_missing() {
    let (_directory, store, digests, file) = shared(&[&noise(1, 2 * FRAME)]);
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[FRAME] ^= 1;
    std::fs::write(&file, bytes).unwrap();
    assert_eq!(
        (
            store.read(&digests[0]).unwrap_err().code(),
            store.usage().unwrap().cache.bytes
        ),
        ("corrupt", 0)
    );
    std::fs::remove_file(file).unwrap();
    let error = store.read(&digests[0]).unwrap_err();
    assert!(
        error.code() == "missing" && error.to_string().contains("retention"),
        "{error}"
    );
}

#[test]
fn a_rival_for_an_id_is_a_conflict_and_harms_nothing() {
    let (directory, store, digests, _) = shared(&[b"first"]);
    let (_other, rival) = open();
    keep(&rival, "a", &[b"second"]);
    assert_eq!(
        rival
            .push(
                &Remote::open(directory.path().join("remote").to_str().unwrap()).unwrap(),
                &[key("a")]
            )
            .unwrap_err()
            .code(),
        "conflict"
    );
    assert_eq!(store.read(&digests[0]).unwrap(), b"first");
}
