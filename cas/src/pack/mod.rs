//! Packs: records and all their objects in one `.tar.zst`.
//!
//! The archive is `index.cbor`, then `objects/<hex>.zst` for each digest of the index, in its order.
//! A reader expects exactly those names. So no name in an archive is ever used as a path, and no
//! extension header is ever interpreted.

mod read;
mod unpack;
mod write;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

pub use read::Pack;

use crate::Digest;

const FORMAT_VERSION: u64 = 1;
const INDEX_NAME: &str = "index.cbor";

/// A tar header takes one block, and an entry's contents are padded to whole blocks.
const BLOCK_BYTES: u64 = 512;

#[derive(Serialize, Deserialize)]
struct Index {
    version: u64,
    /// Record bodies, each after those that it holds.
    #[serde(default)]
    records: Vec<ByteBuf>,
    #[serde(default)]
    objects: Vec<Digest>,
}

fn entry_name(digest: &Digest) -> String {
    format!("objects/{}.zst", digest.hex())
}
