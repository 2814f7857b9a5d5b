//! Writing a pack.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use serde_bytes::ByteBuf;
use zstd::bulk::Compressor;

use super::{BLOCK_BYTES, FORMAT_VERSION, INDEX_NAME, Index, entry_name};
use crate::frames::FRAME_BYTES;
use crate::{Error, Objects, Outgoing, RecordKey, Result, Store};

/// The fastest level, since the objects are compressed already.
const LEVEL: i32 = 1;
const ENTRY_MODE: u32 = 0o644;
const EMPTY_BLOCK: [u8; BLOCK_BYTES as usize] = [0; BLOCK_BYTES as usize];

impl Store {
    /// Writes a pack of the records `roots` and all that they hold. The same records give the same
    /// bytes. Errors call the output `name`.
    pub fn pack(&self, roots: &[RecordKey], output: &mut dyn Write, name: &Path) -> Result<()> {
        self.outgoing(roots)?.pack(output, name)
    }
}

impl Outgoing<'_> {
    /// See [`Store::pack`].
    pub fn pack(&self, output: &mut dyn Write, name: &Path) -> Result<()> {
        let index = self.pack_index()?;
        self.prefetch(&index.objects)?;

        let failed = Error::io("write", name);
        let mut archive = FrameWriter::new(output).map_err(&failed)?;
        write_index(&mut archive, &index).map_err(&failed)?;
        for digest in &index.objects {
            let object = self.open(digest)?;
            let len = object.stored_len();
            write_header(&mut archive, &entry_name(digest), len).map_err(&failed)?;
            object.copy_stored(&mut archive, &failed)?;
            write_padding(&mut archive, len).map_err(&failed)?;
        }
        write_end(&mut archive).map_err(&failed)
    }

    fn pack_index(&self) -> Result<Index> {
        let mut bodies = Vec::new();
        let mut objects = BTreeSet::new();
        for record in &self.records {
            objects.extend(record.all_objects(self)?);
            bodies.push(ByteBuf::from(record.body()));
        }
        Ok(Index {
            version: FORMAT_VERSION,
            records: bodies,
            objects: objects.into_iter().collect(),
        })
    }
}

fn write_index(archive: &mut FrameWriter, index: &Index) -> io::Result<()> {
    let mut cbor = Vec::new();
    ciborium::into_writer(index, &mut cbor).expect("writing to memory does not fail");
    write_header(archive, INDEX_NAME, cbor.len() as u64)?;
    archive.write_all(&cbor)?;
    write_padding(archive, cbor.len() as u64)
}

/// Starts an entry of `len` bytes. Its header says nothing of who wrote it, or when.
fn write_header(archive: &mut FrameWriter, name: &str, len: u64) -> io::Result<()> {
    let mut header = tar::Header::new_ustar();
    header.set_path(name)?;
    header.set_size(len);
    header.set_mode(ENTRY_MODE);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header.set_entry_type(tar::EntryType::Regular);
    header.set_cksum();
    archive.write_all(header.as_bytes())
}

/// Fills the last block of an entry of `len` bytes.
fn write_padding(archive: &mut FrameWriter, len: u64) -> io::Result<()> {
    let padding_bytes = len.next_multiple_of(BLOCK_BYTES) - len;
    archive.write_all(&EMPTY_BLOCK[..padding_bytes as usize])
}

/// Two empty blocks end a tar archive.
fn write_end(archive: &mut FrameWriter) -> io::Result<()> {
    archive.write_all(&EMPTY_BLOCK)?;
    archive.write_all(&EMPTY_BLOCK)?;
    archive.flush()
}

/// Compresses what is written to it as independent frames with checksums.
struct FrameWriter<'a> {
    output: &'a mut dyn Write,
    compressor: Compressor<'static>,
    pending: Vec<u8>,
}

impl<'a> FrameWriter<'a> {
    fn new(output: &'a mut dyn Write) -> io::Result<Self> {
        let mut compressor = Compressor::new(LEVEL)?;
        compressor.include_checksum(true)?;
        Ok(Self {
            output,
            compressor,
            pending: Vec::new(),
        })
    }
}

impl Write for FrameWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() == FRAME_BYTES {
            self.flush()?;
        }
        let count = bytes.len().min(FRAME_BYTES - self.pending.len());
        self.pending.extend(&bytes[..count]);
        Ok(count)
    }

    /// Ends the frame.
    fn flush(&mut self) -> io::Result<()> {
        let frame = self.compressor.compress(&self.pending)?;
        self.output.write_all(&frame)?;
        self.pending.clear();
        Ok(())
    }
}
