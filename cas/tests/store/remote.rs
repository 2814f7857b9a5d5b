//! Sharing records through a directory.

use std::fs;
use std::path::PathBuf;

use exhibit_cas::{Digest, Objects, Options, Remote, Store};
use tempfile::TempDir;

use crate::{FRAME_BYTES, error_code, keep, key, new_store, noise};

const CACHE_BYTES: u64 = 3 * FRAME_BYTES as u64;

/// A remote with one record, and an empty store with a small cache that has accepted it.
struct Shared {
    store: Store,
    remote: Remote,
    /// The objects that the record holds.
    digests: Vec<Digest>,
    directory: TempDir,
}

impl Shared {
    fn new(contents: &[&[u8]]) -> Self {
        let (directory, source) = new_store();
        let digests = keep(&source, "a", contents);
        let remote = Remote::open(directory.path().join("remote").to_str().unwrap()).unwrap();
        assert_eq!(source.push(&remote, &[key("a")]).unwrap(), [key("a")]);
        assert_eq!(source.push(&remote, &[key("a")]).unwrap(), []);

        let mut options = Options::default();
        options.cache_bytes = CACHE_BYTES;
        let store = Store::open_with(&directory.path().join("other"), options).unwrap();
        let offer = remote.offer(&key("a")).unwrap().unwrap();
        let keep_objects = false;
        store.accept(&offer, keep_objects).unwrap();
        Self {
            store,
            remote,
            digests,
            directory,
        }
    }

    /// The remote's file with the record's objects.
    fn remote_file(&self) -> PathBuf {
        let folder = self.directory.path().join("remote/v1/objects/note");
        let only_entry = fs::read_dir(folder).unwrap().next().unwrap();
        only_entry.unwrap().path()
    }
}

#[test]
fn objects_are_fetched_when_needed_and_stay_within_the_cache_budget() {
    let contents: [&[u8]; 4] = [
        &noise(1, 2 * FRAME_BYTES),
        &noise(2, 2 * FRAME_BYTES),
        &noise(3, 5 * FRAME_BYTES),
        &noise(4, 10),
    ];
    let shared = Shared::new(&contents);
    let store = &shared.store;

    assert!(store.usage().unwrap().bytes < 1000);
    for index in [0, 1, 2, 3, 0] {
        assert!(store.read(&shared.digests[index]).unwrap() == contents[index]);
        assert!(store.usage().unwrap().cache.bytes <= CACHE_BYTES);
    }
    assert!(store.check().unwrap().problems.is_empty());
}

#[test]
fn wrong_bytes_never_enter_and_a_removed_file_is_missing() {
    let shared = Shared::new(&[&noise(1, 2 * FRAME_BYTES)]);
    let store = &shared.store;
    let file = shared.remote_file();

    let mut bytes = fs::read(&file).unwrap();
    bytes[FRAME_BYTES] ^= 1;
    fs::write(&file, bytes).unwrap();
    assert_eq!(error_code(store.read(&shared.digests[0])), "corrupt");
    assert_eq!(store.usage().unwrap().cache.bytes, 0);

    fs::remove_file(file).unwrap();
    let error = store.read(&shared.digests[0]).unwrap_err();
    assert_eq!(error.code(), "missing", "{error}");
    assert!(error.to_string().contains("retention"), "{error}");
}

#[test]
fn a_record_larger_than_one_part_arrives_whole() {
    let bytes = noise(1, 17 << 20);
    let shared = Shared::new(&[&bytes]);
    assert!(shared.store.read(&shared.digests[0]).unwrap() == bytes);
}

#[test]
fn a_rival_for_an_id_is_a_conflict_and_harms_nothing() {
    let shared = Shared::new(&[b"first"]);
    let (_directory, rival) = new_store();
    keep(&rival, "a", &[b"second"]);

    assert_eq!(
        error_code(rival.push(&shared.remote, &[key("a")])),
        "conflict"
    );
    assert_eq!(shared.store.read(&shared.digests[0]).unwrap(), b"first");
}
