//! What this process has proved of large objects, so that opening one again reads no table.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::Digest;
use crate::proof::Proof;
use crate::source::Identity;

/// A proof takes about 40 bytes for each 256 KiB of its object, so this covers 100 GiB or more.
const CAPACITY_BYTES: u64 = 32 << 20;

/// Not a limit. The cache splits its capacity among shards of at least 32 expected entries, and turns
/// away a proof that is larger than a shard. This makes a shard 4 MiB or more.
const EXPECTED_PROOFS: usize = 256;

/// Proofs by digest, within a budget of memory. Each holds only while its source is unchanged.
pub(crate) struct ProofCache {
    entries: Cache<Digest, Entry, MemoryWeighter>,
}

#[derive(Clone)]
struct Entry {
    /// The source as it was when it was proved.
    identity: Identity,
    proof: Arc<Proof>,
}

#[derive(Clone)]
struct MemoryWeighter;

impl Weighter<Digest, Entry> for MemoryWeighter {
    fn weight(&self, _digest: &Digest, entry: &Entry) -> u64 {
        (size_of::<Digest>() + size_of::<Entry>() + entry.proof.memory_bytes()) as u64
    }
}

impl ProofCache {
    pub(crate) fn new() -> Self {
        Self {
            entries: Cache::with_weighter(EXPECTED_PROOFS, CAPACITY_BYTES, MemoryWeighter),
        }
    }

    /// The proof of `digest`, if it was made from a source with this `identity`.
    pub(crate) fn get(&self, digest: &Digest, identity: Identity) -> Option<Arc<Proof>> {
        let entry = self.entries.get(digest)?;
        if entry.identity != identity {
            return None;
        }
        Some(entry.proof)
    }

    pub(crate) fn insert(&self, digest: Digest, identity: Identity, proof: Arc<Proof>) {
        self.entries.insert(digest, Entry { identity, proof });
    }

    pub(crate) fn remove(&self, digest: &Digest) {
        self.entries.remove(digest);
    }
}
