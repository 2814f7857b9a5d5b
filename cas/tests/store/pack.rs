//! Packs, sound and tampered with.

use std::io::{Read, Write};

use exhibit_cas::{Digest, Objects, Pack, Query, Result};
use tar::{EntryType, Header};
use tempfile::NamedTempFile;

use crate::{FRAME_BYTES, error_code, keep, key, new_store, noise};

const SMALL: &[u8] = b"small";

fn large() -> Vec<u8> {
    noise(1, 2 * FRAME_BYTES)
}

/// A pack of one record with a large and a small object, from a store that was given `first` before.
fn pack_after(first: &[u8]) -> Vec<u8> {
    let (_directory, store) = new_store();
    keep(&store, "other", &[first]);
    keep(&store, "a", &[&large(), SMALL]);
    let mut pack = Vec::new();
    store.pack(&[key("a")], &mut pack, "pack".as_ref()).unwrap();
    pack
}

fn sound_pack() -> Vec<u8> {
    pack_after(&large())
}

fn open_pack(bytes: &[u8]) -> Result<Pack> {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Pack::open(file.path())
}

fn compress(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

#[derive(Clone)]
struct Entry {
    header: Header,
    bytes: Vec<u8>,
}

/// The entries of a sound pack: the index, and then the objects.
fn sound_entries() -> Vec<Entry> {
    let archive = zstd::decode_all(sound_pack().as_slice()).unwrap();
    let mut entries = Vec::new();
    for entry in tar::Archive::new(archive.as_slice()).entries().unwrap() {
        let mut entry = entry.unwrap();
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).unwrap();
        let header = entry.header().clone();
        entries.push(Entry { header, bytes });
    }
    entries
}

/// Archives `entries` with stock tar and zstd.
fn repack(entries: Vec<Entry>) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for Entry { mut header, bytes } in entries {
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        builder.append(&header, bytes.as_slice()).unwrap();
    }
    compress(&builder.into_inner().unwrap())
}

#[test]
fn a_pack_is_the_same_from_any_store_and_unpacks_twice() {
    assert!(pack_after(&large()) == pack_after(SMALL));

    let (_directory, store) = new_store();
    let pack = open_pack(&repack(sound_entries())).unwrap();
    store.unpack(&pack).unwrap();
    store.unpack(&pack).unwrap();
    assert!(store.read(&Digest::of(&large())).is_ok());
    assert!(store.check().unwrap().problems.is_empty());
    assert_eq!(store.count(&Query::new("note")).unwrap(), 1);
}

#[track_caller]
fn assert_invalid_after(change: impl FnOnce(&mut Vec<Entry>)) {
    let mut entries = sound_entries();
    change(&mut entries);
    assert_eq!(error_code(open_pack(&repack(entries))), "invalid_pack");
}

#[test]
fn no_name_link_size_or_header_is_trusted() {
    const INDEX: usize = 0;
    const OBJECT: usize = 1;
    /// CBOR that promises an array of 2^64 - 1 items.
    const ENDLESS_ARRAY: [u8; 9] = [0x9b, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff];

    assert_invalid_after(|entries| {
        let name = &mut entries[OBJECT].header.as_old_mut().name;
        name[..6].copy_from_slice(b"../../");
    });
    assert_invalid_after(|entries| entries[OBJECT].header.set_entry_type(EntryType::Symlink));
    assert_invalid_after(|entries| entries[INDEX].header.set_entry_type(EntryType::GNULongName));
    assert_invalid_after(|entries| entries[INDEX].header.set_entry_type(EntryType::XHeader));
    assert_invalid_after(|entries| *entries[OBJECT].bytes.last_mut().unwrap() ^= 1);
    assert_invalid_after(|entries| entries.truncate(entries.len() - 1));
    assert_invalid_after(|entries| entries.push(entries[OBJECT].clone()));
    assert_invalid_after(|entries| entries[INDEX].bytes = ENDLESS_ARRAY.to_vec());
}

#[test]
fn a_pack_that_is_cut_short_is_invalid() {
    let whole = sound_pack();
    for len in [0, 3, whole.len() / 2, whole.len() - 1] {
        assert_eq!(
            error_code(open_pack(&whole[..len])),
            "invalid_pack",
            "cut at {len}"
        );
    }
}

#[test]
fn a_bomb_is_refused_by_its_header() {
    const BOMB_BYTES: u64 = 4 << 30;
    const PIECE_BYTES: u64 = 4 << 20;

    let mut header = Header::new_ustar();
    header.set_path("index.cbor").unwrap();
    header.set_size(BOMB_BYTES);
    header.set_cksum();
    let piece = compress(&vec![0; PIECE_BYTES as usize]);
    let mut bomb = compress(header.as_bytes());
    bomb.extend(piece.repeat((BOMB_BYTES / PIECE_BYTES) as usize));

    assert_eq!(error_code(open_pack(&bomb)), "limit_exceeded");
}
