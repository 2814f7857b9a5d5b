use std::io::{Read, Write};

use exhibit_cas::{Objects, Pack, Query};

use super::*;

fn packed(order: [usize; 2]) -> Vec<u8> {
    let ((_directory, store), contents) = (open(), [noise(1, 2 * FRAME), b"small".to_vec()]);
    keep(&store, "other", &[&contents[order[0]]]);
    keep(&store, "a", &[&contents[0], &contents[1]]);
    let mut pack = Vec::new();
    store.pack(&[key("a")], &mut pack, "pack".as_ref()).unwrap();
    pack
}

fn open_pack(bytes: &[u8]) -> exhibit_cas::Result<Pack> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Pack::open(file.path())
}

type Entries = Vec<(tar::Header, Vec<u8>)>;

fn rewritten(change: impl Fn(&mut Entries)) -> Vec<u8> {
    let archive = zstd::decode_all(&packed([0, 1])[..]).unwrap();
    let read = |mut entry: tar::Entry<&[u8]>| {
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).unwrap();
        (entry.header().clone(), bytes)
    };
    let mut entries: Entries = tar::Archive::new(&archive[..])
        .entries()
        .unwrap()
        .flatten()
        .map(read)
        .collect();
    change(&mut entries);
    let mut builder = tar::Builder::new(Vec::new());
    for (mut header, bytes) in entries {
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        builder.append(&header, &bytes[..]).unwrap();
    }
    zstd::encode_all(&builder.into_inner().unwrap()[..], 1).unwrap()
}

#[test]
fn a_pack_is_the_same_from_any_store_and_unpacks_twice() {
    assert!(packed([0, 1]) == packed([1, 0]));
    let ((_directory, store), pack) = (open(), open_pack(&rewritten(|_| {})).unwrap());
    store
        .unpack(&pack)
        .and_then(|()| store.unpack(&pack))
        .unwrap();
    assert!(
        store.read(&Digest::of(&noise(1, 2 * FRAME))).is_ok()
            && store.check().unwrap().problems.is_empty()
    );
    assert_eq!(store.count(&Query::new("note")).unwrap(), 1);
}

#[test]
fn no_name_link_size_or_header_is_trusted() {
    let changes: [fn(&mut Entries); 8] = [
        |entries| entries[1].0.as_old_mut().name[..6].copy_from_slice(b"../../"),
        |entries| entries[1].0.set_entry_type(tar::EntryType::Symlink),
        |entries| entries[0].0.set_entry_type(tar::EntryType::GNULongName),
        |entries| entries[0].0.set_entry_type(tar::EntryType::XHeader),
        |entries| *entries[1].1.last_mut().unwrap() ^= 1,
        |entries| drop(entries.pop()),
        |entries| entries.push(entries[1].clone()),
        |entries| entries[0].1 = vec![0x9b, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff],
    ];
    for (number, change) in changes.into_iter().enumerate() {
        assert_eq!(
            open_pack(&rewritten(change)).unwrap_err().code(),
            "invalid_pack",
            "change {number}"
        );
    }
    let whole = packed([0, 1]);
    for len in [0, 3, whole.len() / 2, whole.len() - 1] {
        assert_eq!(
            open_pack(&whole[..len]).unwrap_err().code(),
            "invalid_pack",
            "cut at {len}"
        );
    }
}

#[test]
fn a_bomb_is_refused_by_its_header() {
    let mut header = tar::Header::new_ustar();
    header.set_path("index.cbor").unwrap();
    header.set_size(1 << 32);
    header.set_cksum();
    let zeros = zstd::encode_all(&vec![0; 1 << 22][..], 1)
        .unwrap()
        .repeat(1024);
    assert_eq!(
        open_pack(&[zstd::encode_all(&header.as_bytes()[..], 1).unwrap(), zeros].concat())
            .unwrap_err()
            .code(),
        "limit_exceeded"
    );
}
