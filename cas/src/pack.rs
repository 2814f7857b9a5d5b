//! Packs: records and all their objects in one `.tar.zst`.
//!
//! The archive is `index.cbor`, then `objects/<hex>.zst` for each digest of the index, in its order.
//! A reader expects exactly those names. So no name in an archive is ever used as a path, and no
//! extension header is ever interpreted.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use zstd::bulk::Compressor;

use crate::frames::FRAME_BYTES;
use crate::source::FileSource;
use crate::{Digest, Error, Object, Objects, Record, RecordKey, Result, Store, writer};

const FORMAT_VERSION: u64 = 1;
const INDEX_NAME: &str = "index.cbor";
const BLOCK_BYTES: u64 = 512;
const MAX_INDEX_BYTES: u64 = 256 << 20;

/// Objects are compressed before they are archived, and each frame of the archive starts afresh, so a
/// true pack grows about 40 times at the very most. One that grows past this is a bomb.
const MAX_EXPANSION: u64 = 128;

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

impl Store {
    /// Writes a pack of the records `roots` and all that they hold. The same records give the same
    /// bytes. Errors call the output `name`.
    pub fn pack(&self, roots: &[RecordKey], output: &mut dyn Write, name: &Path) -> Result<()> {
        let failed = Error::io("write", name);
        let records = self.closure(roots)?;
        let mut objects = BTreeSet::new();
        for record in &records {
            objects.extend(record.all_objects(self)?);
        }
        let records = records
            .iter()
            .map(|record| ByteBuf::from(record.body()))
            .collect();
        let index = Index {
            version: FORMAT_VERSION,
            records,
            objects: objects.into_iter().collect(),
        };
        self.prefetch(&index.objects)?;
        let mut cbor = Vec::new();
        ciborium::into_writer(&index, &mut cbor).expect("writing to memory does not fail");

        let mut archive = Framing::new(output).map_err(&failed)?;
        let mut append = |name: &str, len: u64, write: &dyn Fn(&mut dyn Write) -> Result<()>| {
            let mut header = tar::Header::new_ustar();
            header.set_path(name).map_err(&failed)?;
            header.set_size(len);
            header.set_mode(0o644);
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(0);
            header.set_entry_type(tar::EntryType::Regular);
            header.set_cksum();
            archive.write_all(header.as_bytes()).map_err(&failed)?;
            write(&mut archive)?;
            archive
                .write_all(&vec![0; (len.next_multiple_of(BLOCK_BYTES) - len) as usize])
                .map_err(&failed)
        };
        append(INDEX_NAME, cbor.len() as u64, &|output| {
            output.write_all(&cbor).map_err(&failed)
        })?;
        for digest in &index.objects {
            let object = self.open(digest)?;
            append(&entry_name(digest), object.stored_len(), &|output| {
                object.copy_stored(output, &failed)
            })?;
        }
        archive
            .write_all(&[0; 2 * BLOCK_BYTES as usize])
            .and_then(|()| archive.flush())
            .map_err(&failed)
    }

    /// Adds the records of `pack` and their objects, together or not at all.
    pub fn unpack(&self, pack: &Pack) -> Result<()> {
        let mut is_new = false;
        for record in &pack.records {
            is_new |= self
                .database
                .read(|sql| writer::existing(sql, record))?
                .is_none();
        }
        if is_new {
            self.admit()?;
        }
        let writer = self.writer()?;
        pack.spans
            .par_iter()
            .try_for_each(|(digest, _)| match writer.has(digest)? {
                true => Ok(()),
                false => writer.put_object(*digest, &pack.open(digest)?),
            })?;
        writer.finish(|sql, _| {
            pack.records
                .iter()
                .try_for_each(|record| match writer::insert(sql, record)? {
                    first if first == *record => sql.set_locations(record, None),
                    _ => Ok(()),
                })
        })
    }
}

/// Compresses what is written to it as independent frames with checksums.
struct Framing<'a> {
    output: &'a mut dyn Write,
    compressor: Compressor<'static>,
    pending: Vec<u8>,
}

impl<'a> Framing<'a> {
    fn new(output: &'a mut dyn Write) -> io::Result<Self> {
        let mut compressor = Compressor::new(1)?;
        compressor.include_checksum(true)?;
        Ok(Self {
            output,
            compressor,
            pending: Vec::new(),
        })
    }
}

impl Write for Framing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() == FRAME_BYTES {
            self.flush()?;
        }
        let count = bytes.len().min(FRAME_BYTES - self.pending.len());
        self.pending.extend(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output
            .write_all(&self.compressor.compress(&self.pending)?)?;
        self.pending.clear();
        Ok(())
    }
}

/// An open pack. Every object in it has been proved, and every record has all that it holds.
#[derive(Debug)]
pub struct Pack {
    records: Vec<Record>,
    spool: Arc<File>,
    spool_directory: PathBuf,
    spans: HashMap<Digest, Range<u64>>,
}

fn invalid(reason: impl std::fmt::Display) -> Error {
    Error::InvalidPack(reason.to_string())
}

impl Pack {
    /// Reads and proves the pack at `path`, with a temporary file of about its size.
    pub fn open(path: &Path) -> Result<Self> {
        let metadata = std::fs::metadata(path).map_err(Error::io("open", path))?;
        if !metadata.is_file() {
            return Err(invalid("it is not a file"));
        }
        let spool_directory = std::env::temp_dir();
        let spool = tempfile::tempfile().map_err(Error::io("write in", &spool_directory))?;
        let mut pack = Self {
            records: Vec::new(),
            spool: Arc::new(spool),
            spool_directory,
            spans: HashMap::new(),
        };
        pack.spool(
            File::open(path).map_err(Error::io("open", path))?,
            metadata.len(),
        )?;
        pack.prove().map_err(|error| match error {
            Error::Corrupt { .. } | Error::UnreadableRecord { .. } => invalid(error),
            Error::Missing(digest) => invalid(format!("it lacks the object `{digest}`")),
            other => other,
        })?;
        Ok(pack)
    }

    /// Its records, each after those that it holds.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    fn spool(&mut self, file: File, file_bytes: u64) -> Result<()> {
        let mut decoder = zstd::Decoder::new(file).map_err(invalid)?;
        decoder.window_log_max(24).map_err(invalid)?;
        let mut archive = tar::Archive::new(decoder);
        let mut entries = archive.entries().map_err(invalid)?.raw(true);
        let mut allowance = file_bytes.saturating_mul(MAX_EXPANSION) + (1 << 20);
        let mut next = |name: &str| {
            let entry = entries
                .next()
                .ok_or_else(|| invalid(format!("it ends before `{name}`")))?
                .map_err(invalid)?;
            let expected = entry.header().entry_type().is_file()
                && *entry.header().path_bytes() == *name.as_bytes();
            if !expected {
                return Err(invalid(format!(
                    "another entry stands where the file `{name}` should"
                )));
            }
            let left = allowance.checked_sub(entry.size().saturating_add(BLOCK_BYTES));
            allowance = left.ok_or(Error::Limit {
                name: "pack_expansion",
                limit: MAX_EXPANSION,
            })?;
            Ok(entry)
        };

        let entry = next(INDEX_NAME)?;
        if entry.size() > MAX_INDEX_BYTES {
            return Err(Error::Limit {
                name: "pack_index_bytes",
                limit: MAX_INDEX_BYTES,
            });
        }
        let index: Index = ciborium::from_reader(io::BufReader::new(entry))
            .map_err(|_| invalid("its index cannot be read"))?;
        if index.version > FORMAT_VERSION {
            return Err(Error::NewerFormat {
                what: "the pack".into(),
                version: index.version,
            });
        }
        for body in &index.records {
            self.records.push(
                serde_json::from_slice(body)
                    .map_err(|error| invalid(format!("a record cannot be read: {error}")))?,
            );
        }
        let write_error = Error::io("write in", &self.spool_directory);
        let (mut spool, mut end, mut buffer) =
            (BufWriter::new(&*self.spool), 0, vec![0; FRAME_BYTES]);
        for digest in index.objects {
            let (mut entry, start) = (next(&entry_name(&digest))?, end);
            while let count @ 1.. = entry.read(&mut buffer).map_err(invalid)? {
                spool.write_all(&buffer[..count]).map_err(&write_error)?;
                end += count as u64;
            }
            if self.spans.insert(digest, start..end).is_some() {
                return Err(invalid(format!("it holds `{digest}` twice")));
            }
        }
        spool.flush().map_err(&write_error)?;

        let has_more = entries.next().transpose().map_err(invalid)?.is_some();
        // Reading to the end also checks the last frame's checksum.
        let mut padding = Vec::new();
        archive
            .into_inner()
            .take(FRAME_BYTES as u64)
            .read_to_end(&mut padding)
            .map_err(invalid)?;
        if has_more || padding.len() == FRAME_BYTES || padding.iter().any(|byte| *byte != 0) {
            return Err(invalid("it holds more than its index lists"));
        }
        Ok(())
    }

    fn prove(&self) -> Result<()> {
        self.spans
            .par_iter()
            .try_for_each(|(digest, _)| self.open(digest)?.verify())?;
        let (mut keys, mut held) = (BTreeSet::new(), BTreeSet::new());
        for record in &self.records {
            if !record.records.iter().all(|key| keys.contains(key)) || !keys.insert(&record.key) {
                return Err(invalid(format!(
                    "{} is there twice, or without a record that it holds",
                    record.key
                )));
            }
            held.extend(record.all_objects(self)?);
        }
        if let Some(lost) = held.iter().find(|digest| !self.spans.contains_key(digest)) {
            return Err(Error::Missing(*lost));
        }
        match (keys.is_empty(), held.len() == self.spans.len()) {
            (true, _) => Err(invalid("it holds no record")),
            (_, false) => Err(invalid("it holds objects that no record names")),
            _ => Ok(()),
        }
    }
}

impl Objects for Pack {
    fn open(&self, digest: &Digest) -> Result<Object> {
        let span = self
            .spans
            .get(digest)
            .ok_or(Error::Missing(*digest))?
            .clone();
        Object::open(
            *digest,
            Arc::new(FileSource {
                file: self.spool.clone(),
                path: self.spool_directory.clone(),
                span,
            }),
            None,
        )
    }
}
