//! Reading a pack, of which nothing is trusted until it is proved.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt};

use rayon::prelude::*;

use super::{BLOCK_BYTES, FORMAT_VERSION, INDEX_NAME, Index, entry_name};
use crate::frames::FRAME_BYTES;
use crate::source::FileSource;
use crate::{Digest, Error, Object, Objects, Record, Result};

const MAX_INDEX_BYTES: u64 = 256 << 20;

/// Objects are compressed before they are archived, and each frame of the archive starts afresh, so a
/// true pack grows about 40 times at the very most. One that grows past this is a bomb.
const MAX_EXPANSION: u64 = 128;

/// Any pack may grow by this much more, since a tiny one is mostly padding.
const EXPANSION_SLACK_BYTES: u64 = 1 << 20;

/// No frame may ask for a window of more than 16 MiB.
const MAX_WINDOW_LOG: u32 = 24;

/// Fewer zeros than this may follow the archive's end.
const PADDING_LIMIT_BYTES: usize = FRAME_BYTES;

/// An open pack. Every object in it has been proved, and every record has all that it holds.
#[derive(Debug)]
pub struct Pack {
    records: Vec<Record>,
    /// A nameless file with the stored objects, one after another.
    spool: Arc<File>,
    /// What errors call the spool.
    spool_directory: PathBuf,
    /// Where each object lies in the spool.
    spans: HashMap<Digest, Range<u64>>,
}

impl Pack {
    /// Reads and proves the pack at `path`, with a temporary file of about its size.
    pub fn open(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path).map_err(Error::io("open", path))?;
        if !metadata.is_file() {
            return Err(invalid("it is not a file"));
        }
        let spool_directory = env::temp_dir();
        let spool = tempfile::tempfile().map_err(Error::io("write in", &spool_directory))?;
        let mut pack = Self {
            records: Vec::new(),
            spool: Arc::new(spool),
            spool_directory,
            spans: HashMap::new(),
        };
        let file = File::open(path).map_err(Error::io("open", path))?;
        pack.load(file, metadata.len())?;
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

    /// Its objects, in no order.
    pub(super) fn digests(&self) -> impl ParallelIterator<Item = &Digest> {
        self.spans.par_iter().map(|(digest, _span)| digest)
    }

    /// Reads the archive's records into memory, and its objects into the spool.
    fn load(&mut self, file: File, file_bytes: u64) -> Result<()> {
        let mut decoder = zstd::Decoder::new(file).map_err(invalid)?;
        decoder.window_log_max(MAX_WINDOW_LOG).map_err(invalid)?;
        let mut archive = tar::Archive::new(decoder);
        let mut entries = Entries::new(&mut archive, file_bytes)?;

        let index = read_index(&mut entries)?;
        for body in &index.records {
            let record = serde_json::from_slice(body)
                .map_err(|error| invalid(format!("a record cannot be read: {error}")))?;
            self.records.push(record);
        }
        self.spool_objects(&mut entries, index.objects)?;

        let has_more_entries = entries.has_more()?;
        let ends_in_padding = is_only_padding(archive.into_inner())?;
        if has_more_entries || !ends_in_padding {
            return Err(invalid("it holds more than its index lists"));
        }
        Ok(())
    }

    fn spool_objects(
        &mut self,
        entries: &mut Entries<impl Read>,
        digests: Vec<Digest>,
    ) -> Result<()> {
        let write_error = Error::io("write in", &self.spool_directory);
        let mut spool = BufWriter::new(&*self.spool);
        let mut buffer = vec![0; FRAME_BYTES];
        let mut end = 0;
        for digest in digests {
            let mut entry = entries.next_file(&entry_name(&digest))?;
            let start = end;
            // Not `io::copy`, whose error would not tell a bad pack from a full disk.
            loop {
                let count = entry.read(&mut buffer).map_err(invalid)?;
                if count == 0 {
                    break;
                }
                spool.write_all(&buffer[..count]).map_err(&write_error)?;
                end += count as u64;
            }
            if self.spans.insert(digest, start..end).is_some() {
                return Err(invalid(format!("it holds `{digest}` twice")));
            }
        }
        spool.flush().map_err(&write_error)
    }

    /// Proves every object, and that the records hold exactly those objects.
    fn prove(&self) -> Result<()> {
        self.digests()
            .try_for_each(|digest| self.open(digest)?.verify())?;

        let mut earlier_keys = BTreeSet::new();
        let mut held = BTreeSet::new();
        for record in &self.records {
            let follows_all_it_holds = record.records.iter().all(|key| earlier_keys.contains(key));
            let is_new = earlier_keys.insert(&record.key);
            if !follows_all_it_holds || !is_new {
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
        if self.records.is_empty() {
            return Err(invalid("it holds no record"));
        }
        if held.len() != self.spans.len() {
            return Err(invalid("it holds objects that no record names"));
        }
        Ok(())
    }
}

impl Objects for Pack {
    fn open(&self, digest: &Digest) -> Result<Object> {
        let span = self.spans.get(digest).ok_or(Error::Missing(*digest))?;
        let source = FileSource {
            file: self.spool.clone(),
            path: self.spool_directory.clone(),
            span: span.clone(),
        };
        Object::open(*digest, Arc::new(source))
    }
}

/// The entries of an archive. Each must be the one that is asked for, and within the allowance.
struct Entries<'a, R: Read> {
    raw: tar::Entries<'a, R>,
    /// How much more the archive may expand to.
    allowance_bytes: u64,
}

impl<'a, R: Read> Entries<'a, R> {
    fn new(archive: &'a mut tar::Archive<R>, file_bytes: u64) -> Result<Self> {
        Ok(Self {
            // An extension header comes out as an entry of its own, and is refused like any stranger.
            raw: archive.entries().map_err(invalid)?.raw(true),
            allowance_bytes: file_bytes.saturating_mul(MAX_EXPANSION) + EXPANSION_SLACK_BYTES,
        })
    }

    /// The next entry, which must be the regular file `name`.
    fn next_file(&mut self, name: &str) -> Result<tar::Entry<'a, R>> {
        let Some(entry) = self.raw.next() else {
            return Err(invalid(format!("it ends before `{name}`")));
        };
        let entry = entry.map_err(invalid)?;
        let header = entry.header();
        if !header.entry_type().is_file() || header.path_bytes() != name.as_bytes() {
            return Err(invalid(format!(
                "another entry stands where the file `{name}` should"
            )));
        }

        let bytes_with_header = entry.size().saturating_add(BLOCK_BYTES);
        if bytes_with_header > self.allowance_bytes {
            return Err(Error::Limit {
                name: "pack_expansion",
                limit: MAX_EXPANSION,
            });
        }
        self.allowance_bytes -= bytes_with_header;
        Ok(entry)
    }

    fn has_more(mut self) -> Result<bool> {
        match self.raw.next() {
            None => Ok(false),
            Some(Ok(_)) => Ok(true),
            Some(Err(error)) => Err(invalid(error)),
        }
    }
}

fn read_index(entries: &mut Entries<impl Read>) -> Result<Index> {
    let entry = entries.next_file(INDEX_NAME)?;
    if entry.size() > MAX_INDEX_BYTES {
        return Err(Error::Limit {
            name: "pack_index_bytes",
            limit: MAX_INDEX_BYTES,
        });
    }
    let index: Index = ciborium::from_reader(BufReader::new(entry))
        .map_err(|_| invalid("its index cannot be read"))?;
    if index.version > FORMAT_VERSION {
        return Err(Error::NewerFormat {
            what: "the pack".into(),
            version: index.version,
        });
    }
    Ok(index)
}

/// Whether `rest` is no more than some zeros. Reading to the end also checks the last frame's checksum.
fn is_only_padding(rest: impl Read) -> Result<bool> {
    let mut padding = Vec::new();
    rest.take(PADDING_LIMIT_BYTES as u64)
        .read_to_end(&mut padding)
        .map_err(invalid)?;
    Ok(padding.len() < PADDING_LIMIT_BYTES && padding.iter().all(|byte| *byte == 0))
}

fn invalid(reason: impl fmt::Display) -> Error {
    Error::InvalidPack(reason.to_string())
}
