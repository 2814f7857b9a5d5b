use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use exhibit_cas::{Objects, Query};

use super::*;

#[test]
fn objects_of_every_size_read_back_under_their_plain_blake3_hash() {
    let (_directory, store) = open();
    for len in [
        0,
        1,
        1024,
        FRAME - 1,
        FRAME,
        FRAME + 1,
        2 * FRAME,
        3 * FRAME + 5,
        17 * FRAME - 1,
    ] {
        for bytes in [noise(1, len), vec![b'a'; len]] {
            let digest = keep(&store, &Digest::of(&bytes).short(), &[&bytes])[0];
            assert_eq!(digest.hex(), blake3::hash(&bytes).to_hex().as_str());
            let (object, mut streamed) = (store.open(&digest).unwrap(), Vec::new());
            object.reader().read_to_end(&mut streamed).unwrap();
            assert!(
                streamed == bytes && store.read(&digest).unwrap() == bytes,
                "{len}"
            );
            let from = (FRAME - 3).min(len);
            assert_eq!(
                object.read_at(from as u64, 7).unwrap(),
                bytes[from..len.min(from + 7)]
            );
            if len > FRAME {
                assert!(
                    zstd::decode_all(std::fs::File::open(object_path(&store, &digest)).unwrap())
                        .unwrap()
                        == bytes
                );
            }
        }
    }
}

#[test]
fn a_stream_that_trickles_is_stored_as_the_whole_is() {
    struct Trickle<'a>(&'a [u8]);
    impl Read for Trickle<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
            self.0.by_ref().take(1).read(buffer)
        }
    }
    let ((_directory, store), bytes) = (open(), noise(2, FRAME + 9));
    assert_eq!(
        store.writer().unwrap().put_reader(Trickle(&bytes)).unwrap(),
        (Digest::of(&bytes), bytes.len() as u64)
    );
}

#[test]
fn a_retry_gets_the_first_record_and_another_request_is_a_conflict() {
    let (_directory, store) = open();
    let draft = |manifest: &str, request: &str| {
        Draft::new(key("a"), manifest.into()).requested_by(Digest::of(request.as_bytes()))
    };
    let first = store.commit(draft("at nine", "x")).unwrap();
    assert_eq!(store.commit(draft("at ten", "x")).unwrap(), first);
    assert_eq!(
        store.commit(draft("at nine", "y")).unwrap_err().code(),
        "conflict"
    );
    assert_eq!(
        store
            .commit(Draft::new(key("b"), vec![]).holding([Digest::of(b"never put")]))
            .unwrap_err()
            .code(),
        "missing"
    );
}

#[test]
fn random_operations_agree_with_a_model() {
    let contents: Vec<Vec<u8>> = (0..8)
        .map(|seed| noise(seed, [10, FRAME, FRAME + 1, 3][seed as usize % 4]))
        .collect();
    for seed in 0..6 {
        let (mut random, (_directory, mut store)) = (fastrand::Rng::with_seed(seed), open());
        // Each record's objects, and the record that it needs.
        let mut model = BTreeMap::<RecordKey, (BTreeSet<usize>, Option<RecordKey>)>::new();
        for _ in 0..80 {
            let id = key(&random.u8(..6).to_string());
            match random.u8(..8) {
                0..4 => {
                    let wanted = (
                        BTreeSet::from([random.usize(..8), random.usize(..8)]),
                        random
                            .choice(model.keys())
                            .cloned()
                            .filter(|_| random.bool()),
                    );
                    let writer = store.writer().unwrap();
                    let held: Vec<_> = wanted
                        .0
                        .iter()
                        .map(|at| writer.put(&contents[*at]).unwrap())
                        .collect();
                    let written = writer.commit(vec![
                        Draft::new(id.clone(), format!("{wanted:?}").into_bytes())
                            .holding(held)
                            .needing(wanted.1.clone()),
                    ]);
                    assert_eq!(
                        written.is_ok(),
                        *model.entry(id).or_insert(wanted.clone()) == wanted
                    );
                }
                4 | 5 => {
                    store
                        .collector()
                        .unwrap()
                        .forget(std::slice::from_ref(&id))
                        .unwrap();
                    if model
                        .values()
                        .all(|(_, needed)| needed.as_ref() != Some(&id))
                    {
                        model.remove(&id);
                    }
                }
                6 => {
                    store
                        .collector()
                        .unwrap()
                        .garbage()
                        .unwrap()
                        .delete()
                        .unwrap();
                    for (at, bytes) in contents.iter().enumerate() {
                        assert_eq!(
                            store.read(&Digest::of(bytes)).is_ok(),
                            model.values().any(|(held, _)| held.contains(&at))
                        );
                    }
                    assert_eq!(store.usage().unwrap().bytes == 0, model.is_empty());
                }
                _ => store = Store::open(store.path()).unwrap(),
            }
            let listed: BTreeSet<_> = store
                .list(&Query::new("note"))
                .unwrap()
                .into_iter()
                .map(|record| record.key)
                .collect();
            assert!(listed.iter().eq(model.keys()));
            assert!(
                model
                    .values()
                    .flat_map(|(held, _)| held)
                    .all(|at| store.read(&Digest::of(&contents[*at])).unwrap() == contents[*at])
            );
        }
        assert!(store.check().unwrap().problems.is_empty());
    }
}
