//! The store's promises, through its public API.

mod cache;
mod damage;
mod model;
mod pack;
mod remote;

use exhibit_cas::{Digest, Draft, RecordKey, Store};

const FRAME: usize = 256 * 1024;

fn open() -> (tempfile::TempDir, Store) {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(&directory.path().join("store")).unwrap();
    (directory, store)
}

fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn key(id: &str) -> RecordKey {
    RecordKey::new("note", format!("{id:0>8}"))
}

/// Writes a record that holds `contents`.
fn keep(store: &Store, id: &str, contents: &[&[u8]]) -> Vec<Digest> {
    let writer = store.writer().unwrap();
    let digests: Vec<_> = contents
        .iter()
        .map(|bytes| writer.put(bytes).unwrap())
        .collect();
    writer
        .commit(vec![
            Draft::new(key(id), format!("{digests:?}").into_bytes()).holding(digests.clone()),
        ])
        .unwrap();
    digests
}

fn object_path(store: &Store, digest: &Digest) -> std::path::PathBuf {
    store.path().join(format!("objects/{}.zst", digest.hex()))
}
