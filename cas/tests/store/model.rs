//! What is written is read back, and random operations do what a simple model does.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::slice;

use exhibit_cas::{Digest, Draft, Objects, Query, RecordKey, Store};
use fastrand::Rng;

use crate::{FRAME_BYTES, collect_garbage, error_code, keep, key, new_store, noise, object_path};

fn assert_reads_back(store: &Store, bytes: &[u8]) {
    let len = bytes.len();
    let digest = keep(store, &Digest::of(bytes).short(), &[bytes])[0];
    assert_eq!(digest.hex(), blake3::hash(bytes).to_hex().as_str());
    assert!(store.read(&digest).unwrap() == bytes, "{len}");

    let object = store.open(&digest).unwrap();
    let mut streamed = Vec::new();
    object.reader().read_to_end(&mut streamed).unwrap();
    assert!(streamed == bytes, "{len}");

    // A range across the end of the first frame.
    let start = len.min(FRAME_BYTES - 3);
    let end = len.min(start + 7);
    assert_eq!(object.read_at(start as u64, 7).unwrap(), bytes[start..end]);

    // Stock zstd restores an object of several frames.
    if len > FRAME_BYTES {
        let file = File::open(object_path(store, &digest)).unwrap();
        assert!(zstd::decode_all(file).unwrap() == bytes, "{len}");
    }
}

#[test]
fn objects_of_every_size_read_back_under_their_plain_blake3_hash() {
    let (_directory, store) = new_store();
    let lengths = [
        0,
        1,
        1024,
        FRAME_BYTES - 1,
        FRAME_BYTES,
        FRAME_BYTES + 1,
        2 * FRAME_BYTES,
        3 * FRAME_BYTES + 5,
        17 * FRAME_BYTES - 1,
    ];
    for len in lengths {
        assert_reads_back(&store, &noise(1, len));
        assert_reads_back(&store, &vec![b'a'; len]);
    }
}

/// Yields a byte at a time.
struct Trickle<'a> {
    rest: &'a [u8],
}

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.rest.by_ref().take(1).read(buffer)
    }
}

#[test]
fn a_stream_that_trickles_is_stored_as_the_whole_is() {
    let (_directory, store) = new_store();
    let bytes = noise(2, FRAME_BYTES + 9);
    let writer = store.writer().unwrap();
    let (digest, size) = writer.put_reader(Trickle { rest: &bytes }).unwrap();
    assert_eq!(digest, Digest::of(&bytes));
    assert_eq!(size, bytes.len() as u64);
}

#[test]
fn a_retry_gets_the_first_record_and_another_request_is_a_conflict() {
    let (_directory, store) = new_store();
    let draft = |manifest: &str, request: &str| {
        Draft::new(key("a"), manifest.into()).requested_by(Digest::of(request.as_bytes()))
    };
    let first = store.commit(draft("at nine", "x")).unwrap();
    assert_eq!(store.commit(draft("at ten", "x")).unwrap(), first);
    assert_eq!(error_code(store.commit(draft("at nine", "y"))), "conflict");
}

#[test]
fn a_record_cannot_hold_an_object_that_was_never_put() {
    let (_directory, store) = new_store();
    let draft = Draft::new(key("b"), vec![]).holding([Digest::of(b"never put")]);
    assert_eq!(error_code(store.commit(draft)), "missing");
}

/// A record as the model has it.
#[derive(Clone, Debug, PartialEq)]
struct ModelRecord {
    /// Its objects, as indices into [`Model::contents`].
    held: BTreeSet<usize>,
    needed: Option<RecordKey>,
}

/// What a store should hold. Each operation is done to both, and their answers compared.
struct Model<'a> {
    /// The objects that records choose from.
    contents: &'a [Vec<u8>],
    records: BTreeMap<RecordKey, ModelRecord>,
}

impl Model<'_> {
    fn random_record(&self, random: &mut Rng) -> ModelRecord {
        let count = self.contents.len();
        let held = BTreeSet::from([random.usize(..count), random.usize(..count)]);
        let needed = match random.choice(self.records.keys()) {
            Some(key) if random.bool() => Some(key.clone()),
            _ => None,
        };
        ModelRecord { held, needed }
    }

    fn commit(&mut self, store: &Store, key: RecordKey, record: &ModelRecord) {
        let writer = store.writer().unwrap();
        let mut digests = Vec::new();
        for &index in &record.held {
            digests.push(writer.put(&self.contents[index]).unwrap());
        }
        let draft = Draft::new(key.clone(), format!("{record:?}").into_bytes())
            .holding(digests)
            .needing(record.needed.clone());
        let written = writer.commit(vec![draft]);

        // The first record under a key stands, and only the same one may be written again.
        let standing = self.records.entry(key).or_insert_with(|| record.clone());
        assert_eq!(written.is_ok(), standing == record);
    }

    fn forget(&mut self, store: &Store, key: &RecordKey) {
        let collector = store.collector().unwrap();
        collector.forget(slice::from_ref(key)).unwrap();

        let is_needed = self
            .records
            .values()
            .any(|record| record.needed.as_ref() == Some(key));
        if !is_needed {
            self.records.remove(key);
        }
    }

    fn collect(&self, store: &Store) {
        collect_garbage(store);

        for (index, bytes) in self.contents.iter().enumerate() {
            let is_held = self
                .records
                .values()
                .any(|record| record.held.contains(&index));
            assert_eq!(store.read(&Digest::of(bytes)).is_ok(), is_held);
        }
        assert_eq!(store.usage().unwrap().bytes == 0, self.records.is_empty());
    }

    fn assert_agrees_with(&self, store: &Store) {
        let listed = store.list(&Query::new("note")).unwrap();
        let listed_keys: BTreeSet<_> = listed.iter().map(|record| &record.key).collect();
        assert_eq!(listed_keys, self.records.keys().collect());

        for record in self.records.values() {
            for &index in &record.held {
                let bytes = &self.contents[index];
                assert!(store.read(&Digest::of(bytes)).unwrap() == *bytes);
            }
        }
    }
}

#[test]
fn random_operations_agree_with_a_model() {
    const RUNS: u64 = 6;
    const STEPS: usize = 80;
    const DISTINCT_KEYS: u8 = 6;

    let lengths = [10, FRAME_BYTES, FRAME_BYTES + 1, 3].repeat(2);
    let mut contents = Vec::new();
    for (seed, len) in lengths.into_iter().enumerate() {
        contents.push(noise(seed as u64, len));
    }

    for seed in 0..RUNS {
        let mut random = Rng::with_seed(seed);
        let (_directory, mut store) = new_store();
        let mut model = Model {
            contents: &contents,
            records: BTreeMap::new(),
        };
        for _ in 0..STEPS {
            let key = key(&random.u8(..DISTINCT_KEYS).to_string());
            match random.u8(..8) {
                0..4 => {
                    let record = model.random_record(&mut random);
                    model.commit(&store, key, &record);
                }
                4 | 5 => model.forget(&store, &key),
                6 => model.collect(&store),
                _ => store = Store::open(store.path()).unwrap(),
            }
            model.assert_agrees_with(&store);
        }
        assert!(store.check().unwrap().problems.is_empty());
    }
}
