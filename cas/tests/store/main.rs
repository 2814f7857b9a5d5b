//! The store's promises, through its public API.

mod cache;
mod damage;
mod model;
mod pack;
mod remote;

use std::path::PathBuf;

use exhibit_cas::{Digest, Draft, RecordKey, Result, Store};
use tempfile::TempDir;

const FRAME_BYTES: usize = 256 * 1024;

/// An empty store, in a directory that has room for other things beside it.
fn new_store() -> (TempDir, Store) {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(&directory.path().join("store")).unwrap();
    (directory, store)
}

/// Bytes that do not compress, the same for each `seed`.
fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn key(id: &str) -> RecordKey {
    RecordKey::new("note", format!("{id:0>8}"))
}

/// Writes a record that holds `contents`, and returns their digests.
fn keep(store: &Store, id: &str, contents: &[&[u8]]) -> Vec<Digest> {
    let writer = store.writer().unwrap();
    let mut digests = Vec::new();
    for bytes in contents {
        digests.push(writer.put(bytes).unwrap());
    }
    let manifest = format!("{digests:?}").into_bytes();
    let draft = Draft::new(key(id), manifest).holding(digests.clone());
    writer.commit(vec![draft]).unwrap();
    digests
}

fn collect_garbage(store: &Store) {
    let collector = store.collector().unwrap();
    collector.garbage().unwrap().delete().unwrap();
}

fn object_path(store: &Store, digest: &Digest) -> PathBuf {
    store.path().join(format!("objects/{}.zst", digest.hex()))
}

/// The public name of the failure that `result` must be.
#[track_caller]
fn error_code<T>(result: Result<T>) -> &'static str {
    match result {
        Ok(_) => panic!("expected an error"),
        Err(error) => error.code(),
    }
}
