use std::fs;

use exhibit_cas::Objects;

use super::*;

fn flip(path: &std::path::Path, at: impl Fn(usize) -> usize) {
    let mut bytes = fs::read(path).unwrap();
    let at = at(bytes.len());
    bytes[at] ^= 4;
    fs::write(path, bytes).unwrap();
}

fn sql(store: &Store, statement: &str) {
    assert!(
        rusqlite::Connection::open(store.path().join("store.db"))
            .unwrap()
            .execute(statement, [])
            .unwrap()
            > 0
    );
}

#[test]
fn no_damage_yields_a_wrong_byte_and_putting_again_repairs_it() {
    let (large, other, small) = (noise(1, 3 * FRAME), noise(2, 3 * FRAME), noise(3, 100));
    type Harm = fn(&Store, &[Digest]);
    let harms: [(&str, usize, &str, Harm); 6] = [
        ("a bit in a frame", 0, "corrupt", |store, digests| {
            flip(&object_path(store, &digests[0]), |len| len / 2)
        }),
        ("a bit in the table", 0, "corrupt", |store, digests| {
            flip(&object_path(store, &digests[0]), |len| len - 20)
        }),
        ("a cut", 0, "corrupt", |store, digests| {
            fs::File::options()
                .write(true)
                .open(object_path(store, &digests[0]))
                .unwrap()
                .set_len(FRAME as u64)
                .unwrap()
        }),
        ("a swap", 0, "corrupt", |store, digests| {
            fs::copy(
                object_path(store, &digests[1]),
                object_path(store, &digests[0]),
            )
            .map(drop)
            .unwrap()
        }),
        ("a loss", 0, "missing", |store, digests| {
            fs::remove_file(object_path(store, &digests[0])).unwrap()
        }),
        ("a bit in an inline object", 2, "corrupt", |store, _| {
            let database = rusqlite::Connection::open(store.path().join("store.db")).unwrap();
            let mut stored: Vec<u8> = database
                .query_one(
                    "SELECT data FROM objects WHERE size_bytes = 100",
                    [],
                    |row| row.get(0),
                )
                .unwrap();
            stored[50] ^= 1;
            database
                .execute(
                    "UPDATE objects SET data = ? WHERE size_bytes = 100",
                    [stored],
                )
                .unwrap();
        }),
    ];
    for (what, victim, code, harm) in harms {
        let ((_directory, store), contents) = (open(), [&large[..], &other, &small]);
        let digests = keep(&store, "a", &contents);
        let opened_before = store.open(&digests[victim]).unwrap();
        opened_before.verify().unwrap();
        harm(&store, &digests);

        assert_eq!(
            store
                .open(&digests[victim])
                .and_then(|object| object.verify())
                .unwrap_err()
                .code(),
            code,
            "{what}"
        );
        assert!(
            opened_before
                .read_at(0, usize::MAX)
                .ok()
                .is_none_or(|bytes| bytes == contents[victim]),
            "{what}"
        );
        let problems = store.check().unwrap().problems;
        assert_eq!(
            (
                problems.len(),
                problems[0].code,
                problems[0].object,
                &problems[0].records
            ),
            (1, code, Some(digests[victim]), &vec![key("a")]),
            "{what}"
        );

        keep(&store, "b", &[contents[victim]]);
        assert!(
            store.check().unwrap().problems.is_empty()
                && store.read(&digests[victim]).unwrap() == contents[victim],
            "{what}"
        );
    }
}

#[test]
fn a_range_proves_its_own_frames_while_the_whole_fails() {
    let ((_directory, store), bytes) = (open(), noise(1, 4 * FRAME));
    let digest = keep(&store, "a", &[&bytes])[0];
    flip(&object_path(&store, &digest), |_| FRAME + 100);
    let object = store.open_for_ranges(&digest).unwrap();
    assert_eq!(object.read_at(5, 10).unwrap(), bytes[5..15]);
    assert_eq!(
        (
            object.read_at(FRAME as u64, 1).unwrap_err().code(),
            object.verify().unwrap_err().code()
        ),
        ("corrupt", "corrupt")
    );
}

#[test]
fn nothing_is_collected_while_a_record_is_unreadable() {
    let (_directory, store) = open();
    let digest = keep(&store, "a", &[b"only copy"])[0];
    sql(&store, "UPDATE records SET body = x'00'");
    assert_eq!(
        store.collector().unwrap().garbage().err().unwrap().code(),
        "corrupt"
    );
    assert_eq!(store.read(&digest).unwrap(), b"only copy");
    assert_eq!(store.check().unwrap().problems[0].records, [key("a")]);
}

#[cfg(unix)]
#[test]
fn collection_follows_no_symlink() {
    let (directory, store) = open();
    let precious = directory.path().join("precious");
    fs::create_dir(&precious)
        .and_then(|()| fs::write(precious.join("file"), "mine"))
        .unwrap();
    std::os::unix::fs::symlink(&precious, store.path().join("tmp/link")).unwrap();
    store
        .collector()
        .unwrap()
        .garbage()
        .unwrap()
        .delete()
        .unwrap();
    assert_eq!(fs::read(precious.join("file")).unwrap(), b"mine");
}

#[test]
fn a_damaged_or_newer_store_is_refused_and_left_as_it_is() {
    for (file, content, code) in [
        (
            "store.db",
            &b"not a database, but long enough to be looked at"[..],
            "store_damaged",
        ),
        ("store.db", b"", "store_damaged"),
        ("format", b"exhibit store 2\n", "newer_format"),
    ] {
        let (_directory, store) = open();
        keep(&store, "a", &[b"kept"]);
        let root = store.path().to_owned();
        drop(store);
        fs::write(root.join(file), content).unwrap();
        assert_eq!(
            Store::open(&root)
                .and_then(|store| store.find(&key("a")))
                .unwrap_err()
                .code(),
            code
        );
        assert_eq!(fs::read(root.join(file)).unwrap(), content);
    }
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("thesis.tex"), "mine").unwrap();
    assert_eq!(
        Store::open(directory.path()).unwrap_err().code(),
        "not_a_store"
    );
}
