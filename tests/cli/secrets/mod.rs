//! A secret reaches no store, bundle, pack or reply.

mod disguises;
mod requests;

use exhibit_cas::{Digest, Objects, Store};

use crate::sandbox::{Sandbox, files};

/// Every object of the store at `path`, decompressed, and every file of it as it lies on the disk.
fn store_contents(sandbox: &Sandbox, path: &str) -> Vec<Vec<u8>> {
    let root = sandbox.path(path);
    let mut contents: Vec<Vec<u8>> = files(&root).into_values().collect();

    let store = Store::open(&root).unwrap();
    let database = rusqlite::Connection::open(root.join("store.db")).unwrap();
    let mut query = database.prepare("SELECT * FROM objects").unwrap();
    for hash in query.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap() {
        let digest: Digest = format!("blake3:{}", hex::encode(hash.unwrap()))
            .parse()
            .unwrap();
        contents.push(store.read(&digest).unwrap());
    }
    contents
}

/// Whether any of `contents` has the ASCII text `trace`, in UTF-8 or UTF-16.
fn shows(contents: &[Vec<u8>], trace: &str) -> bool {
    let characters: Vec<String> = trace
        .chars()
        .map(|c| regex::escape(&c.to_string()))
        .collect();
    let pattern = regex::bytes::Regex::new(&characters.join(r"\x00?")).unwrap();
    contents.iter().any(|bytes| pattern.is_match(bytes))
}
