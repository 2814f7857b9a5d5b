//! Files that follow from the records, and so may be thrown away and built again.
//!
//! Each is one zstd frame with a checksum. One that is damaged reads as absent.

use std::fs;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use crate::durable::{self, PRIVATE_DIRECTORY, PRIVATE_FILE};
use crate::layout::regular_files;
use crate::{Digest, Error, Result, Store};

/// The most that an index may hold, stored or not. A remote's is not ours, and could expand without end.
pub(crate) const MAX_INDEX_BYTES: u64 = 512 << 20;

/// One index of a store.
#[doc(hidden)]
pub struct IndexFile<'a> {
    store: &'a Store,
    path: PathBuf,
}

impl Store {
    /// The index `name`, which need not exist yet.
    #[doc(hidden)]
    pub fn index_file(&self, name: &str) -> IndexFile<'_> {
        let hashed = Digest::of(name.as_bytes()).short();
        IndexFile {
            store: self,
            path: self.layout.indexes().join(format!("{hashed}.zst")),
        }
    }

    /// All that exist.
    #[doc(hidden)]
    pub fn index_files(&self) -> Vec<IndexFile<'_>> {
        let mut files = Vec::new();
        for file in regular_files(&self.layout.indexes()) {
            files.push(IndexFile {
                store: self,
                path: file.path,
            });
        }
        files
    }
}

impl IndexFile<'_> {
    /// What it holds, if it is there and sound.
    pub fn read(&self) -> Option<Vec<u8>> {
        decode(&fs::read(&self.path).ok()?)
    }

    /// Replaces it. A store that takes no writes goes on without it.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        match self.replace(bytes) {
            Err(error) if error.is_unwritable() => {
                tracing::debug!(%error, "an index was not kept");
                Ok(())
            }
            result => result,
        }
    }

    /// Throws it away.
    pub fn remove(&self) -> Result<()> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result.map_err(Error::io("remove", &self.path)),
        }
    }

    fn replace(&self, bytes: &[u8]) -> Result<()> {
        let folder = self.store.layout.indexes();
        let failed = Error::io("write", &self.path);
        durable::create_directories(&folder, PRIVATE_DIRECTORY)?;
        durable::remove_abandoned(&folder);
        let mut staged = durable::stage_file(&folder, PRIVATE_FILE)?;
        staged.write_all(&encode(bytes)).map_err(&failed)?;
        // It is not synced, since the checksum shows what a power cut did to it.
        staged
            .persist(&self.path)
            .map_err(|failure| failed(failure.error))?;
        Ok(())
    }
}

pub(crate) fn encode(bytes: &[u8]) -> Vec<u8> {
    const IN_MEMORY: &str = "compressing in memory does not fail";
    let mut compressor = zstd::bulk::Compressor::new(1).expect(IN_MEMORY);
    compressor.include_checksum(true).expect(IN_MEMORY);
    compressor.compress(bytes).expect(IN_MEMORY)
}

pub(crate) fn decode(stored: &[u8]) -> Option<Vec<u8>> {
    let decoder = zstd::Decoder::with_buffer(stored).ok()?;
    let mut bytes = Vec::new();
    let len = decoder.take(MAX_INDEX_BYTES).read_to_end(&mut bytes).ok()?;
    if len == 0 || len as u64 == MAX_INDEX_BYTES {
        return None;
    }
    Some(bytes)
}
