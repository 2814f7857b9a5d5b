//! Hashes a check's inputs. As in Git, files are not read again while their sizes, times and inodes stay the same.

use std::fs::{File, Metadata};
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use exhibit_cas::{Digest, Store, canonical};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::collect::FileStamp;

/// Two edits this close may leave a file with one time. The coarsest file systems count in steps of two seconds.
const CLOCK_GRAIN: Duration = Duration::from_secs(3);
const STAMPED_AT_ONCE: usize = 512;

/// The input files of one check.
pub(super) struct Inputs {
    pub files: Vec<InputFile>,
    /// The patterns that match no file.
    pub unmatched: Vec<String>,
    /// The index of the store that keeps their digests, if those are worth keeping.
    pub index_name: Option<String>,
}

/// Inputs are hashed in the order that these fields sort them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct InputFile {
    pub name: String,
    /// Whether it is tracked, and no check's output.
    pub is_tracked_source: bool,
    pub path: PathBuf,
}

/// Digests of the names, contents and modes of some inputs, at one time.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct InputDigests {
    pub all: Digest,
    pub tracked: Digest,
}

impl Inputs {
    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// The digests of the files as they are now.
    pub(super) fn hash(&self, store: &Store) -> InputDigests {
        let Some(index_name) = &self.index_name else {
            return self.read_all();
        };
        // The stamps are taken first, so an edit made while the files are read outdates them.
        let Some(stamps) = self.settled_stamps() else {
            return self.read_all();
        };
        let index = store.index_file(index_name);
        if let Some(bytes) = index.read()
            && let Ok(known) = serde_json::from_slice::<KnownInputs>(&bytes)
            && known.stamps == stamps
        {
            return known.digests;
        }

        let digests = self.read_all();
        if let Err(error) = index.write(&canonical::to_vec(&KnownInputs { stamps, digests })) {
            tracing::debug!(%error, "the digests of a check's inputs were not kept");
        }
        digests
    }

    /// One digest of all the files' stamps. `None` if one is so new that a further edit might not show in it.
    fn settled_stamps(&self) -> Option<Digest> {
        let settled_before = SystemTime::now().checked_sub(CLOCK_GRAIN)?;
        let stamp_all = |files: &[InputFile]| {
            let mut stamps = Vec::new();
            for file in files {
                stamps.push((
                    &file.name,
                    file.is_tracked_source,
                    file.stamps(settled_before)?,
                ));
            }
            Some(Digest::of(&serde_json::to_vec(&stamps).ok()?))
        };
        let parts: Option<Vec<Digest>> = self
            .files
            .par_chunks(STAMPED_AT_ONCE)
            .map(stamp_all)
            .collect();
        Some(canonical::digest(&parts?))
    }

    fn read_all(&self) -> InputDigests {
        let all: Vec<HashedFile> = self.files.par_iter().map(HashedFile::read).collect();
        let mut tracked = Vec::new();
        for (file, hashed) in self.files.iter().zip(&all) {
            if file.is_tracked_source {
                tracked.push(hashed);
            }
        }
        InputDigests {
            all: Digest::of(&canonical::to_vec_presorted(&all)),
            tracked: Digest::of(&canonical::to_vec_presorted(&tracked)),
        }
    }
}

impl InputFile {
    /// Its own stamp and, if it is a link that leads somewhere, that of its target.
    fn stamps(&self, settled_before: SystemTime) -> Option<Vec<FileStamp>> {
        let own = self.path.symlink_metadata().ok()?;
        let mut stamps = vec![FileStamp::of(&own)];
        if own.is_symlink()
            && let Ok(target) = self.path.metadata()
        {
            stamps.push(FileStamp::of(&target));
        }
        if stamps
            .iter()
            .all(|stamp| stamp.is_from_before(settled_before))
        {
            Some(stamps)
        } else {
            None
        }
    }
}

/// What some inputs hashed to when they had these stamps.
#[derive(Serialize, Deserialize)]
struct KnownInputs {
    stamps: Digest,
    digests: InputDigests,
}

/// A file's name, its content if it can be read, and its target if it is a link. Fingerprints hash
/// this as an array, so it is frozen.
#[derive(Serialize)]
struct HashedFile<'a>(&'a str, Option<HashedContent>, Option<String>);

/// The digest of a file's bytes, and whether it is executable.
#[derive(Serialize)]
struct HashedContent(Digest, bool);

impl<'a> HashedFile<'a> {
    fn read(file: &'a InputFile) -> Self {
        let content = HashedContent::read(&file.path);
        let link_target = match file.path.read_link() {
            Ok(target) => Some(target.to_string_lossy().into_owned()),
            Err(_) => None,
        };
        Self(&file.name, content, link_target)
    }
}

impl HashedContent {
    fn read(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        if !metadata.is_file() {
            return None;
        }
        let file = File::open(path).ok()?;
        let digest = Digest::of_reader(file).ok()?;
        Some(Self(digest, is_executable(&metadata)))
    }
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> bool {
    const OWNER_MAY_EXECUTE: u32 = 0o100;
    metadata.mode() & OWNER_MAY_EXECUTE != 0
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> bool {
    false
}
