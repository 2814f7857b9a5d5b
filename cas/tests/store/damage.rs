//! Stores that were harmed from outside.

use std::fs::{self, File};
#[cfg(unix)]
use std::os::unix::fs::symlink;
use std::path::Path;

use exhibit_cas::{Digest, Objects, Store};
use rusqlite::Connection;

use crate::{FRAME_BYTES, collect_garbage, error_code, keep, key, new_store, noise, object_path};

fn flip_bit(path: &Path, offset: usize) {
    let mut bytes = fs::read(path).unwrap();
    bytes[offset] ^= 4;
    fs::write(path, bytes).unwrap();
}

fn file_len(path: &Path) -> usize {
    fs::metadata(path).unwrap().len() as usize
}

fn open_database(store: &Store) -> Connection {
    Connection::open(store.path().join("store.db")).unwrap()
}

#[derive(Clone, Copy, Debug)]
enum Harm {
    BitInFrame,
    BitInTable,
    Cut,
    Swap,
    Loss,
    BitInInlineObject,
}

impl Harm {
    /// Harms `victim`. A swap puts the file of `other` in its place.
    fn apply(self, store: &Store, victim: &Digest, other: &Digest) {
        let path = object_path(store, victim);
        match self {
            Self::BitInFrame => flip_bit(&path, file_len(&path) / 2),
            Self::BitInTable => flip_bit(&path, file_len(&path) - 20),
            Self::Cut => {
                let file = File::options().write(true).open(&path).unwrap();
                file.set_len(FRAME_BYTES as u64).unwrap();
            }
            Self::Swap => {
                fs::copy(object_path(store, other), &path).unwrap();
            }
            Self::Loss => fs::remove_file(&path).unwrap(),
            Self::BitInInlineObject => flip_inline_bit(store, victim),
        }
    }
}

fn flip_inline_bit(store: &Store, digest: &Digest) {
    let database = open_database(store);
    let digest = hex::decode(digest.hex()).unwrap();
    let select = "SELECT data FROM objects WHERE digest = ?";
    let mut stored: Vec<u8> = database
        .query_one(select, [&digest], |row| row.get(0))
        .unwrap();
    stored[50] ^= 1;
    let update = "UPDATE objects SET data = ? WHERE digest = ?";
    database.execute(update, [&stored, &digest]).unwrap();
}

/// Does `harm` to the object `original`, and expects the error `code` until it is put again.
fn assert_detected_and_repaired(harm: Harm, original: &[u8], code: &str) {
    let (_directory, store) = new_store();
    let digests = keep(&store, "a", &[original, &noise(2, 3 * FRAME_BYTES)]);
    let victim = digests[0];
    let opened_before = store.open(&victim).unwrap();
    opened_before.verify().unwrap();

    harm.apply(&store, &victim, &digests[1]);

    let verified = store.open(&victim).and_then(|object| object.verify());
    assert_eq!(error_code(verified), code, "{harm:?}");
    if let Ok(bytes) = opened_before.read_at(0, usize::MAX) {
        assert!(bytes == original, "{harm:?}");
    }
    let problems = store.check().unwrap().problems;
    assert_eq!(problems.len(), 1, "{harm:?}");
    assert_eq!(problems[0].code, code, "{harm:?}");
    assert_eq!(problems[0].object, Some(victim), "{harm:?}");
    assert_eq!(problems[0].records, [key("a")], "{harm:?}");

    keep(&store, "b", &[original]);
    assert!(store.check().unwrap().problems.is_empty(), "{harm:?}");
    assert!(store.read(&victim).unwrap() == original, "{harm:?}");
}

#[test]
fn no_damage_yields_a_wrong_byte_and_putting_again_repairs_it() {
    let large = noise(1, 3 * FRAME_BYTES);
    assert_detected_and_repaired(Harm::BitInFrame, &large, "corrupt");
    assert_detected_and_repaired(Harm::BitInTable, &large, "corrupt");
    assert_detected_and_repaired(Harm::Cut, &large, "corrupt");
    assert_detected_and_repaired(Harm::Swap, &large, "corrupt");
    assert_detected_and_repaired(Harm::Loss, &large, "missing");

    let small = noise(3, 100);
    assert_detected_and_repaired(Harm::BitInInlineObject, &small, "corrupt");
}

#[test]
fn a_range_proves_its_own_frames_while_the_whole_fails() {
    let (_directory, store) = new_store();
    let bytes = noise(1, 4 * FRAME_BYTES);
    let digest = keep(&store, "a", &[&bytes])[0];
    let in_second_frame = FRAME_BYTES + 100;
    flip_bit(&object_path(&store, &digest), in_second_frame);

    let object = store.open_for_ranges(&digest).unwrap();
    assert_eq!(object.read_at(5, 10).unwrap(), bytes[5..15]);
    assert_eq!(error_code(object.read_at(FRAME_BYTES as u64, 1)), "corrupt");
    assert_eq!(error_code(object.verify()), "corrupt");
}

#[test]
fn nothing_is_collected_while_a_record_is_unreadable() {
    let (_directory, store) = new_store();
    let digest = keep(&store, "a", &[b"only copy"])[0];
    let changed_rows = open_database(&store)
        .execute("UPDATE records SET body = x'00'", [])
        .unwrap();
    assert!(changed_rows > 0);

    assert_eq!(error_code(store.collector().unwrap().garbage()), "corrupt");
    assert_eq!(store.read(&digest).unwrap(), b"only copy");
    assert_eq!(store.check().unwrap().problems[0].records, [key("a")]);
}

#[cfg(unix)]
#[test]
fn collection_follows_no_symlink() {
    let (directory, store) = new_store();
    let precious = directory.path().join("precious");
    fs::create_dir(&precious).unwrap();
    fs::write(precious.join("file"), "mine").unwrap();
    let staging = store.path().join("tmp");

    symlink(&precious, staging.join("link")).unwrap();
    collect_garbage(&store);
    assert_eq!(fs::read(precious.join("file")).unwrap(), b"mine");

    // Nor one in place of the directory itself.
    fs::remove_dir_all(&staging).unwrap();
    symlink(&precious, &staging).unwrap();
    collect_garbage(&store);
    assert_eq!(fs::read(precious.join("file")).unwrap(), b"mine");
}

/// Overwrites `file` in a store with `content`, and expects the error `code` and no attempt at repair.
fn assert_refused_and_untouched(file: &str, content: &[u8], code: &str) {
    let (_directory, store) = new_store();
    keep(&store, "a", &[b"kept"]);
    let root = store.path().to_owned();
    drop(store);
    fs::write(root.join(file), content).unwrap();

    let found = Store::open(&root).and_then(|store| store.find(&key("a")));
    assert_eq!(error_code(found), code);
    assert_eq!(fs::read(root.join(file)).unwrap(), content);
}

#[test]
fn a_damaged_or_newer_store_is_refused_and_left_as_it_is() {
    let not_a_database = b"not a database, but long enough to be looked at";
    assert_refused_and_untouched("store.db", not_a_database, "store_damaged");
    assert_refused_and_untouched("store.db", b"", "store_damaged");
    assert_refused_and_untouched("format", b"exhibit store 2\n", "newer_format");
}

#[test]
fn a_directory_of_other_files_is_not_a_store() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("thesis.tex"), "mine").unwrap();
    assert_eq!(error_code(Store::open(directory.path())), "not_a_store");
}
